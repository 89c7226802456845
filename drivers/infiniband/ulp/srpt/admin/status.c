// SPDX-License-Identifier: GPL-2.0
/*
 * Shows what is going on: in debugfs for srptctl, and in each ACL's info file
 * for targetcli. Nothing here changes any state.
 */

#include <linux/debugfs.h>

#include "admin/paths.h"
#include "admin/refusals.h"
#include "admin/status.h"
#include "listen/client.h"
#include "listen/listeners.h"
#include "nexus/nexus.h"
#include "nexus/registry.h"
#include "task/count.h"

/* configfs shows no more of a file than this, whatever the page size. */
#define INFO_LEN 4096

static struct dentry *dir;

static const char *const discovery_states[] = {
	[SRPT_DISCOVERY_NONE] = "none",
	[SRPT_DISCOVERY_OK] = "ok",
	[SRPT_DISCOVERY_NO_AGENT] = "no-agent",
	[SRPT_DISCOVERY_NO_CAPABILITY] = "no-capability",
};

static const char *link_name(const struct srpt_port *port)
{
	if (srpt_is_infiniband(port))
		return "infiniband";
	return rdma_protocol_iwarp(port->hca->dev, port->num) ? "iwarp" :
								"roce";
}

static void show_device_name(struct seq_file *m, const struct srpt_hca *hca)
{
	seq_puts(m, "device=");
	srpt_show_value(m, hca->dev->name);
}

static void show_port(struct seq_file *m, const struct srpt_port *port)
{
	struct srpt_port_status status = srpt_port_status(port);
	struct srpt_hca *hca = port->hca;
	u8 gid[SRPT_ID_LEN];

	srpt_query_gid(hca->dev, port->num, gid);
	show_device_name(m, hca);
	seq_printf(m, " port=%u gid=%16phN guid=%8phN link=%s", port->num, gid,
		   gid + SRPT_GUID_LEN, link_name(port));
	seq_printf(m,
		   " advertised=%d discovery=%s ib_cm=%d service_id=%016llx\n",
		   status.advertised, discovery_states[status.discovery],
		   status.ib_cm, srpt_cm_ib_service_id());
}

static int ports_show(struct seq_file *m, void *unused)
{
	struct srpt_port *port;
	struct srpt_hca *hca;

	mutex_lock(&srpt_mutex);
	srpt_for_each_hca(hca)
		srpt_for_each_port(port, hca)
			show_port(m, port);
	mutex_unlock(&srpt_mutex);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(ports);

static void show_device(struct seq_file *m, struct srpt_hca *hca)
{
	size_t idle = srpt_pool_idle_bytes(&hca->pool);
	size_t all = READ_ONCE(hca->pool.bytes);
	struct srpt_nexus *nexus;
	unsigned int channels = 0;

	srpt_for_each_nexus(nexus)
		if (nexus->port->hca == hca)
			channels += kref_read(&nexus->ref);
	show_device_name(m, hca);
	seq_printf(m, " channels=%u pool_bytes=%zu busy_bytes=%zu", channels,
		   idle, all - min(all, idle));
	seq_printf(m, " srq_size=%u srq_promised=%u\n",
		   READ_ONCE(hca->srq.size), READ_ONCE(hca->srq.promised));
}

static int devices_show(struct seq_file *m, void *unused)
{
	struct srpt_hca *hca;

	mutex_lock(&srpt_mutex);
	srpt_for_each_hca(hca)
		show_device(m, hca);
	mutex_unlock(&srpt_mutex);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(devices);

static void show_identity(struct seq_file *m, const struct srpt_nexus *nexus)
{
	const struct se_node_acl *acl = srpt_nexus_acl(nexus);
	const struct srpt_endpoints *ends = &nexus->peer.ends;
	char address[SRPT_ADDRESS_TEXT_LEN];

	seq_printf(m, "id=%llu", nexus->id);
	srpt_show_field(m, "target", nexus->tpg->target->dir);
	srpt_show_field(m, "tpg", nexus->tpg->dir);
	if (acl->dynamic_node_acl)
		seq_printf(m, " acl=0x%16phN", ends->initiator_id);
	else
		srpt_show_field(m, "acl", acl->initiatorname);
	seq_printf(m, " dynamic=%d", acl->dynamic_node_acl);
	srpt_show_field(m, "device", nexus->port->hca->dev->name);
	srpt_format_address(ends, address);
	seq_printf(
		m,
		" port=%u cm=%s initiator_id=%16phN initiator_guid=%8phN address=%s",
		nexus->port->num, ends->address_is_gid ? "ib" : "rdma",
		ends->initiator_id, srpt_peer_guid(ends), address);
}

static u64 sum_of(const struct srpt_stats *stats, enum srpt_counter first,
		  enum srpt_counter last)
{
	u64 sum = 0;

	while (first <= last)
		sum += u64_stats_read(&stats->counters[first++]);
	return sum;
}

static void show_totals(struct seq_file *m, const struct srpt_nexus *nexus)
{
	/* srpt_mutex guards this, which is too large for the stack. */
	static struct srpt_stats sum;
	struct srpt_channel *ch;

	sum = nexus->past;
	srpt_for_each_channel(ch, nexus)
		srpt_count_table(&ch->cmdq, &sum);
	srpt_show_counters(m, &sum, SRPT_COMMANDS, SRPT_WRITE_BYTES);
	seq_printf(m, " errors=%llu aborts=%llu",
		   sum_of(&sum, SRPT_FAILED_READ, SRPT_DECLINED_BUSY),
		   sum_of(&sum, SRPT_ABORTED, SRPT_ABORTED));
	srpt_show_counters(m, &sum, SRPT_CREDIT_WAITS, SRPT_POOL_MISSES);
	seq_printf(m, " failures=%llu",
		   sum_of(&sum, SRPT_FAILED_READ, SRPT_FAILED_OTHER));
}

static void show_activity(struct seq_file *m, const struct srpt_nexus *nexus)
{
	u32 channels = 0, credits = 0, limit = 0;
	struct srpt_channel *ch;

	srpt_for_each_channel(ch, nexus) {
		enum srpt_conn_state state = srpt_conn_state(&ch->conn);

		/* A connection that is still opening has no credits yet. */
		if (state == SRPT_CONN_OPENING || state >= SRPT_CONN_CLOSING)
			continue;
		channels++;
		credits += max(atomic_read(&ch->conn.rq.held), 0);
		limit += ch->conn.terms.credits;
	}
	seq_printf(m, " state=%s channels=%u credits=%u credit_limit=%u",
		   channels ? "live" : "closing", channels, credits, limit);
	show_totals(m, nexus);
}

static int sessions_show(struct seq_file *m, void *unused)
{
	struct srpt_nexus *nexus;

	mutex_lock(&srpt_mutex);
	srpt_for_each_nexus(nexus) {
		show_identity(m, nexus);
		show_activity(m, nexus);
		seq_printf(m, " path=%llu\n", nexus->path->id);
	}
	mutex_unlock(&srpt_mutex);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(sessions);

/* rtslib wants both lines of a connection, so what doesn't fit is left out. */
static size_t add_connection(const struct srpt_channel *ch, char *page,
			     size_t len)
{
	struct ib_device *dev = ch->conn.port->hca->dev;
	char address[SRPT_ADDRESS_TEXT_LEN];
	const char *transport = "RoCE";
	size_t added;

	if (srpt_is_infiniband(ch->conn.port))
		transport = "IB";
	else if (rdma_protocol_iwarp(dev, ch->conn.port->num))
		transport = "iWARP";
	srpt_format_address(&ch->conn.peer.ends, address);
	added = snprintf(
		page + len, INFO_LEN - len,
		"CID: %llu  Connection State: TARG_CONN_STATE_LOGGED_IN\n   Address %s %s\n",
		ch->conn.id, address, transport);
	return len + added < INFO_LEN ? len + added : len;
}

static size_t describe_session(const struct srpt_nexus *nexus, char *page)
{
	struct srpt_channel *ch;
	size_t len;

	len = sprintf(
		page,
		"InitiatorName: %s\nInitiatorAlias: %16phN\nLIO Session ID: %llu   SessionType: Normal\nSession State: TARG_SESS_STATE_LOGGED_IN\n",
		srpt_nexus_acl(nexus)->initiatorname,
		nexus->peer.ends.initiator_id, nexus->id);
	srpt_for_each_channel(ch, nexus)
		if (!srpt_conn_closing(&ch->conn))
			len = add_connection(ch, page, len);
	return len;
}

/**
 * srpt_status_of_acl() - Describe an ACL's session, for targetcli
 * @acl: the ACL
 * @page: the buffer of its info file
 *
 * The words are those of LIO's iSCSI target, which are the ones that rtslib
 * parses.
 *
 * Context: Process context. It takes srpt_mutex.
 * Return: the length of the text.
 */
ssize_t srpt_status_of_acl(const struct se_node_acl *acl, char *page)
{
	struct srpt_nexus *nexus;
	size_t len = 0;

	mutex_lock(&srpt_mutex);
	srpt_for_each_nexus(nexus)
		if (!len && !nexus->closing && srpt_nexus_acl(nexus) == acl)
			len = describe_session(nexus, page);
	mutex_unlock(&srpt_mutex);
	return len ?: sprintf(page, "No active SRP session\n");
}

/**
 * srpt_status_init() - Make the files in debugfs
 *
 * Context: Module initialisation.
 */
void srpt_status_init(void)
{
	dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file("ports", 0444, dir, NULL, &ports_fops);
	debugfs_create_file("devices", 0444, dir, NULL, &devices_fops);
	debugfs_create_file("sessions", 0444, dir, NULL, &sessions_fops);
	debugfs_create_file("refusals", 0444, dir, NULL, &srpt_refusals_fops);
	srpt_paths_create_files(dir);
}

/**
 * srpt_status_exit() - Remove the files in debugfs
 *
 * Context: Module exit. It waits for their readers.
 */
void srpt_status_exit(void)
{
	debugfs_remove(dir);
}
