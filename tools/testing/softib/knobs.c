// SPDX-License-Identifier: GPL-2.0
/* The debugfs files by which tests inject faults and read counters. */
#include <linux/debugfs.h>

#include "completion.h"
#include "cq.h"
#include "device.h"
#include "knobs.h"
#include "qp.h"

static struct dentry *softib_root;

static int softib_plugged_get(void *data, u64 *value)
{
	struct softib_card *card = data;

	*value = READ_ONCE(card->powered);
	return 0;
}

static int softib_plugged_set(void *card, u64 value)
{
	if (value)
		return softib_device_plug(card);
	softib_device_unplug(card);
	return 0;
}

static int softib_fatal_set(void *card, u64 value)
{
	softib_device_fail(card);
	return 0;
}

static int softib_break(struct softib_card *card, bool cqs)
{
	struct softib_qp *qp;
	unsigned long qpn;

	spin_lock_irq(&softib_lock);
	xa_for_each(&card->qps, qpn, qp) {
		if (!softib_qp_is_rc(qp) || qp->state == IB_QPS_RESET)
			continue;
		if (cqs) {
			softib_cq_report_error(qp->ibqp.send_cq);
			softib_cq_report_error(qp->ibqp.recv_cq);
		}
		softib_qp_fail(qp, IB_EVENT_QP_FATAL);
	}
	spin_unlock_irq(&softib_lock);
	return 0;
}

static int softib_break_qps_set(void *card, u64 value)
{
	return softib_break(card, false);
}

static int softib_break_cqs_set(void *card, u64 value)
{
	return softib_break(card, true);
}

static int softib_link_get(void *data, u64 *value)
{
	struct softib_port *port = data;

	*value = READ_ONCE(port->link);
	return 0;
}

static int softib_link_set(void *data, u64 value)
{
	struct softib_port *port = data;

	spin_lock_irq(&softib_lock);
	port->link = value;
	softib_port_train(port);
	spin_unlock_irq(&softib_lock);
	return 0;
}

static int softib_refuse_agent_set(void *port, u64 value)
{
	return softib_device_block_agent(port, value);
}

#define SOFTIB_FILE(name, get)                                          \
	DEFINE_DEBUGFS_ATTRIBUTE(name##_fops, get, softib_##name##_set, \
				 "%llu\n")

SOFTIB_FILE(plugged, softib_plugged_get);
SOFTIB_FILE(fatal, NULL);
SOFTIB_FILE(break_qps, NULL);
SOFTIB_FILE(break_cqs, NULL);
SOFTIB_FILE(link, softib_link_get);
SOFTIB_FILE(refuse_agent, NULL);

static void softib_add_port_knobs(struct dentry *parent,
				  struct softib_port *port)
{
	struct dentry *dir;
	char name[8];

	snprintf(name, sizeof(name), "port%u", port->num);
	dir = debugfs_create_dir(name, parent);
	debugfs_create_file_unsafe("link", 0600, dir, port, &link_fops);
	debugfs_create_file_unsafe("refuse_agent", 0200, dir, port,
				   &refuse_agent_fops);
	debugfs_create_bool("ignore_dm_bit", 0600, dir, &port->ignore_dm_bit);
	debugfs_create_bool("refuse_dm_bit", 0600, dir, &port->refuse_dm_bit);
	debugfs_create_u16("symbol_errors", 0600, dir, &port->symbol_errors);
}

static void softib_add_card_knobs(struct dentry *dir, struct softib_card *card)
{
	struct softib_knobs *knobs = &card->knobs;

	debugfs_create_file_unsafe("plugged", 0600, dir, card, &plugged_fops);
	debugfs_create_file_unsafe("fatal", 0200, dir, card, &fatal_fops);
	debugfs_create_file_unsafe("break_qps", 0200, dir, card,
				   &break_qps_fops);
	debugfs_create_file_unsafe("break_cqs", 0200, dir, card,
				   &break_cqs_fops);
	debugfs_create_u32("fail_post_send", 0600, dir, &knobs->fail_post_send);
	debugfs_create_u32("fail_post_recv", 0600, dir, &knobs->fail_post_recv);
	debugfs_create_u32("fail_send_completion", 0600, dir,
			   &knobs->fail_send_completion);
	debugfs_create_u32("fail_recv_completion", 0600, dir,
			   &knobs->fail_recv_completion);
	debugfs_create_u32("fail_create", 0600, dir, &knobs->fail_create);
	debugfs_create_u32("fail_modify_qp", 0600, dir, &knobs->fail_modify_qp);
	debugfs_create_u32("drop_rtu", 0600, dir, &knobs->drop_rtu);
	debugfs_create_u32("event_delay_us", 0600, dir, &knobs->event_delay_us);
	debugfs_create_u32("max_retry_ms", 0600, dir, &knobs->max_retry_ms);
	debugfs_create_bool("hold_sends", 0600, dir, &knobs->hold_sends);
	debugfs_create_bool("defer_sends", 0600, dir, &knobs->defer_sends);
	debugfs_create_bool("skip_payload", 0600, dir, &knobs->skip_payload);
	debugfs_create_bool("hide_flushed_mrs", 0600, dir,
			    &knobs->hide_flushed_mrs);
}

static void softib_add_counters(struct dentry *dir, struct softib_counters *c)
{
	debugfs_create_u64("send_wrs", 0400, dir, &c->send_wrs);
	debugfs_create_u64("send_doorbells", 0400, dir, &c->send_doorbells);
	debugfs_create_u64("recv_doorbells", 0400, dir, &c->recv_doorbells);
	debugfs_create_u64("completions", 0400, dir, &c->completions);
	debugfs_create_u64("events", 0400, dir, &c->events);
	debugfs_create_u64("rdma_reads", 0400, dir, &c->rdma_reads);
	debugfs_create_u64("rdma_writes", 0400, dir, &c->rdma_writes);
	debugfs_create_u64("slow_reads", 0400, dir, &c->slow_reads);
	debugfs_create_u64("rnr_waits", 0400, dir, &c->rnr_waits);
	debugfs_create_u64("moderations", 0400, dir, &c->moderations);
	debugfs_create_u64("hidden_flushes", 0400, dir, &c->hidden_flushes);
	debugfs_create_u64("violations", 0400, dir, &c->violations);
	debugfs_create_ulong("cq_vectors", 0600, dir, &c->cq_vectors);
	debugfs_create_atomic_t("qps", 0400, dir, &c->qps);
	debugfs_create_atomic_t("cqs", 0400, dir, &c->cqs);
	debugfs_create_atomic_t("srqs", 0400, dir, &c->srqs);
	debugfs_create_atomic_t("mrs", 0400, dir, &c->mrs);
	debugfs_create_atomic_t("pds", 0400, dir, &c->pds);
}

void softib_knobs_add(struct softib_card *cards, unsigned int count)
{
	struct softib_card *card;
	unsigned int i;

	softib_root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	for (card = cards; card < cards + count; card++) {
		struct dentry *dir =
			debugfs_create_dir(card->name, softib_root);

		softib_add_card_knobs(dir, card);
		softib_add_counters(debugfs_create_dir("counters", dir),
				    &card->counters);
		for (i = 0; i < SOFTIB_PORTS; i++)
			softib_add_port_knobs(dir, &card->ports[i]);
	}
}

void softib_knobs_remove(void)
{
	debugfs_remove_recursive(softib_root);
}
