// SPDX-License-Identifier: GPL-2.0
/*
 * Shows each recent refusal and disconnect, with what the configuration would
 * make of that peer now. So srptctl needs no rules of its own for ACLs.
 */

#include <linux/slab.h>

#include "admin/refusals.h"
#include "nexus/advice.h"
#include "nexus/registry.h"

static bool is_port_of(const struct srpt_port *port,
		       const struct srpt_peer *peer)
{
	return port->num == peer->port &&
	       !strcmp(port->hca->dev->name, peer->device);
}

static enum srpt_reason try_port(const struct srpt_port *port,
				 const struct srpt_peer *peer,
				 struct srpt_admission *admission)
{
	struct srpt_endpoints ends = peer->ends;

	srpt_query_gid(port->hca->dev, port->num, ends.port_gid);
	return srpt_admit(&ends, srpt_is_infiniband(port), admission);
}

/* @port is NULL if the peer's port has gone. */
static void show_verdict(struct seq_file *m, const struct srpt_port *port,
			 const struct srpt_peer *peer)
{
	struct srpt_admission admission = {};
	const char *now = "";

	if (port)
		now = srpt_reason_token(try_port(port, peer, &admission));
	srpt_show_field(m, "now", now);
	srpt_show_field(m, "target",
			admission.target ? admission.target->dir : "");
	srpt_show_field(m, "tpg", admission.tpg ? admission.tpg->dir : "");
}

static void show_outlook(struct seq_file *m, const struct srpt_peer *peer)
{
	struct srpt_port *port, *own = NULL;
	struct srpt_admission admission;
	const char *elsewhere = "";
	struct srpt_hca *hca;

	srpt_for_each_hca(hca) {
		srpt_for_each_port(port, hca) {
			if (is_port_of(port, peer))
				own = port;
			else if (!try_port(port, peer, &admission) &&
				 !admission.dynamic)
				elsewhere = admission.target->dir;
		}
	}
	show_verdict(m, own, peer);
	srpt_show_field(m, "admitted_by", elsewhere);
}

static const char *kind_of(enum srpt_reason reason)
{
	if (srpt_reject_code(reason))
		return "login";
	return reason == SRPT_MALFORMED_COMMAND ? "command" : "disconnect";
}

static void show_record(struct seq_file *m, const struct srpt_record *r)
{
	char address[SRPT_ADDRESS_TEXT_LEN];
	u8 gid[SRPT_ID_LEN];

	seq_printf(m, "age=%llu count=%llu kind=%s reason=%s",
		   div_u64(get_jiffies_64() - r->seen, HZ), r->count,
		   kind_of(r->reason), srpt_reason_token(r->reason));
	srpt_show_field(m, "device", r->peer.device);
	seq_printf(m, " port=%u", r->peer.port);
	mutex_lock(&srpt_mutex);
	show_outlook(m, &r->peer);
	mutex_unlock(&srpt_mutex);
	srpt_show_field(m, "host", r->peer.host);
	srpt_advised_acl(&r->peer, gid);
	srpt_format_address(&r->peer.ends, address);
	seq_printf(m, " initiator_gid=%16phN initiator_id=%16phN address=%s",
		   gid, r->peer.ends.initiator_id, address);
	srpt_show_field(m, "text", r->text);
	seq_putc(m, '\n');
}

static int refusals_show(struct seq_file *m, void *unused)
{
	struct srpt_record *record = kmalloc(sizeof(*record), GFP_KERNEL);
	unsigned int i;

	if (!record)
		return -ENOMEM;
	for (i = 0; i < SRPT_NR_REPORTS; i++)
		if (srpt_report_get(i, record))
			show_record(m, record);
	kfree(record);
	return 0;
}

static int refusals_open(struct inode *inode, struct file *file)
{
	return single_open(file, refusals_show, NULL);
}

const struct file_operations srpt_refusals_fops = {
	.owner = THIS_MODULE,
	.open = refusals_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = single_release,
};
