// SPDX-License-Identifier: GPL-2.0
/*
 * Makes a channel out of a connection and a command table, and orders the steps
 * of its teardown across the layers.
 */

#include <linux/slab.h>

#include "nexus/channel.h"
#include "nexus/registry.h"
#include "task/cmdq.h"
#include "task/worker.h"
#include "verbs/lifecycle.h"

static void make_pass(struct srpt_channel *ch)
{
	if (!srpt_conn_begin_pass(&ch->conn))
		return;
	srpt_worker_pass(&ch->cmdq);
	srpt_conn_end_pass(&ch->conn);
}

static void work(struct work_struct *work)
{
	make_pass(container_of(work, struct srpt_channel, conn.work));
}

static void urgent_work(struct work_struct *work)
{
	make_pass(container_of(work, struct srpt_channel, conn.urgent_work));
}

/* The table goes first, since its cache can kick the connection's worker. */
void srpt_channel_free(struct srpt_channel *ch)
{
	srpt_cmdq_destroy(&ch->cmdq);
	srpt_conn_destroy(&ch->conn);
	kfree(ch);
}

static void report_close(struct srpt_channel *ch)
{
	struct srpt_peer peer = ch->conn.peer;

	srpt_stats_name_peer(&ch->member.nexus->path->stats, &peer);
	srpt_report_close(&peer, ch->conn.reason, ch->conn.detail);
}

static void disconnect(struct srpt_channel *ch)
{
	report_close(ch);
	srpt_conn_disconnect(&ch->conn);
}

static void stop_hardware(struct srpt_channel *ch)
{
	srpt_nexus_settle(ch);
	srpt_conn_drain(&ch->conn);
	srpt_cmdq_unregister(&ch->cmdq);
	srpt_conn_destroy_qp(&ch->conn);
}

/*
 * The nexus is put last, because the worker reads its task set until the
 * channel is freed, and because the nexus is what keeps the HCA from being
 * removed.
 */
static void release(struct srpt_channel *ch)
{
	struct srpt_nexus *nexus = ch->member.nexus;

	srpt_nexus_leave(ch);
	srpt_channel_free(ch);
	srpt_nexus_put(nexus);
}

/*
 * The teardown work runs three times, and never beside itself. If it waited in
 * between, for the worker and then for the commands, one stuck backend could
 * fill the workqueue and stop every teardown.
 */
static void teardown(struct work_struct *work)
{
	struct srpt_channel *ch =
		container_of(work, typeof(*ch), conn.teardown);
	enum srpt_conn_state state = srpt_conn_state(&ch->conn);

	if (state == SRPT_CONN_CLOSING)
		disconnect(ch);
	else if (state == SRPT_CONN_QUIESCED)
		stop_hardware(ch);
	else
		release(ch);
}

/*
 * Allocates a channel's queues and slots, and connects it. After a failure the
 * caller closes the connection, and the teardown frees what there is.
 */
int srpt_channel_open(struct srpt_channel *ch, u32 sq_size,
		      enum srpt_receives receives, u8 read_depth)
{
	int ret = srpt_conn_alloc_queues(&ch->conn, receives);

	if (!ret)
		ret = srpt_cmdq_alloc_slots(&ch->cmdq);
	return ret ?: srpt_conn_connect(&ch->conn, sq_size, read_depth);
}

/*
 * Makes just enough of a channel to count against the limits, and to be closed.
 */
struct srpt_channel *srpt_channel_alloc(struct srpt_port *port,
					const struct srpt_peer *peer,
					const struct srpt_cm_ops *cm,
					void *cm_id)
{
	static u64 last_id;
	struct srpt_channel *ch;

	lockdep_assert_held(&srpt_mutex);
	ch = kzalloc_node(sizeof(*ch), GFP_KERNEL,
			  ibdev_to_node(port->hca->dev));
	if (!ch)
		return NULL;
	ch->conn.id = ++last_id;
	ch->conn.port = port;
	ch->conn.peer = *peer;
	ch->conn.cm = cm;
	ch->conn.cm_id = cm_id;
	srpt_conn_init(&ch->conn, work, urgent_work, teardown);
	srpt_cmdq_init(&ch->cmdq, &ch->conn);
	return ch;
}
