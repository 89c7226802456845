// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's worker. It alone polls the completion queue, and takes and
 * frees command slots. Each pass first collects all that has arrived, and only
 * then calls into LIO, where a backend may sleep.
 */

#include <linux/blkdev.h>
#include <scsi/scsi_proto.h>

#include "lio/quirks.h"
#include "task/command.h"
#include "task/response.h"
#include "task/taskset.h"
#include "task/tmf.h"
#include "task/worker.h"
#include "verbs/lifecycle.h"

static void reset_slot(struct srpt_cmd *cmd)
{
	if (unlikely(cmd->result.sense_len))
		srpt_quirk_forget_sense(&cmd->task);
	cmd->result = (struct srpt_result){ .sense = cmd->task.sense };
	cmd->buffer = NULL;
	cmd->table = NULL;
	cmd->data_in_len = 0;
	cmd->answered = false;
	cmd->doomed = false;
	cmd->doomed_by_sibling = false;
}

/* Parks a request whose credit was good. Returns whether it now owns @iu. */
static bool park(struct srpt_cmdq *q, struct srpt_iu *iu,
		 const struct srpt_request *req, enum srpt_wire_error error)
{
	struct srpt_cmd *cmd = q->free;

	if (WARN_ON_ONCE(!cmd)) {
		srpt_conn_close(q->conn, SRPT_QUEUE_ERROR, "no command slot");
		return false;
	}
	q->free = cmd->next_free;
	q->nr_active++;
	reset_slot(cmd);
	cmd->iu = iu;
	cmd->req = *req;
	cmd->error = error;
	cmd->arrival = ++q->arrivals;
	cmd->tmfs_before = q->tmfs_seen;
	srpt_cmd_set_state(cmd, SRPT_CMD_PARKED);

	if (likely(req->opcode == SRP_CMD)) {
		list_add_tail(&cmd->link, &q->parked_cmds);
	} else {
		list_add_tail(&cmd->link, &q->parked_tmfs);
		srpt_tmf_arrived(cmd);
	}
	return true;
}

/* Returns whether a command now owns @iu. */
static bool receive(struct srpt_cmdq *q, struct srpt_iu *iu)
{
	struct srpt_conn *conn = q->conn;
	enum srpt_wire_error error;
	struct srpt_request req;

	error = srpt_parse_iu(iu->data, iu->len, &conn->terms, &req);
	if (!srpt_wire_answerable(error))
		srpt_conn_close(conn, SRPT_PROTOCOL_ERROR,
				srpt_wire_strerror(error));
	else if (req.opcode == SRP_I_LOGOUT)
		srpt_conn_close(conn, SRPT_LOGOUT, NULL);
	else if (req.opcode == SRP_CRED_RSP)
		srpt_credit_answered(conn);
	else if (srpt_credit_spend(conn))
		return park(q, iu, &req, error);
	return false;
}

static void handle_receive(struct srpt_cmdq *q, const struct ib_wc *wc)
{
	struct srpt_conn *conn = q->conn;
	struct srpt_iu *iu = srpt_recvq_take(&conn->rq, wc);
	enum srpt_conn_state state = srpt_conn_state(conn);

	if (unlikely(state == SRPT_CONN_CONNECTING))
		srpt_conn_heard_from_peer(conn);
	if (state >= SRPT_CONN_CLOSING || !receive(q, iu))
		srpt_sendq_recycle(conn, iu, false);
}

/* Returns the number of the last send that succeeded, or 0. */
static u64 poll_until_empty(struct srpt_cmdq *q)
{
	struct srpt_conn *conn = q->conn;
	struct ib_wc *wc, *wcs = conn->qp.wcs;
	u64 completed = 0;
	int count;

	do {
		count = ib_poll_cq(conn->qp.cq, SRPT_POLL_BATCH, wcs);
		for (wc = wcs; wc < wcs + count; wc++) {
			if (unlikely(wc->status != IB_WC_SUCCESS))
				srpt_qp_close_on_error(conn, wc->status);
			if (!srpt_is_send(wc))
				handle_receive(q, wc);
			else if (wc->status == IB_WC_SUCCESS)
				completed = srpt_send_number(wc);
		}
	} while (count == SRPT_POLL_BATCH);

	if (count < 0)
		srpt_conn_close(conn, SRPT_QUEUE_ERROR,
				"the completion queue can't be polled");
	return completed;
}

static void take_abandoned(struct srpt_cmdq *q, struct list_head *abandoned)
{
	/* Whoever adds to the list kicks the worker afterwards. */
	if (likely(list_empty_careful(&q->abandoned)))
		return;
	spin_lock_irq(&q->conn->lock);
	list_splice_init(&q->abandoned, abandoned);
	spin_unlock_irq(&q->conn->lock);
}

/*
 * A LUN RESET also catches commands that came just after it. The initiator
 * doesn't expect those to vanish, so they are answered.
 */
static void end_abandoned(struct list_head *abandoned)
{
	struct srpt_cmd *cmd, *next;

	list_for_each_entry_safe(cmd, next, abandoned, link) {
		if (!cmd->doomed && cmd->report_abort)
			srpt_cmd_respond_with(cmd, SAM_STAT_TASK_ABORTED);
		else
			srpt_cmd_drop(cmd);
	}
}

static void apply_tmfs(struct srpt_cmdq *q, u64 count)
{
	LIST_HEAD(ready);

	srpt_taskset_apply(q, count, &ready);
	srpt_tmfs_respond(&ready);
}

/* Task management overtakes parked commands, which it may be meant to end. */
static void start_tmfs(struct srpt_cmdq *q)
{
	struct srpt_cmd *tmf, *next;

	list_for_each_entry_safe(tmf, next, &q->parked_tmfs, link) {
		list_del(&tmf->link);
		srpt_tmf_start(tmf);
	}
}

/**
 * srpt_worker_pass() - Collect what has arrived, and move on whatever can move
 * @q: the command table of the connection
 *
 * Context: The connection's work item, which never runs beside itself. A
 * backend may sleep in it.
 */
void srpt_worker_pass(struct srpt_cmdq *q)
{
	struct srpt_conn *conn = q->conn;
	enum srpt_conn_state state = srpt_conn_state(conn);
	bool polling = state == SRPT_CONN_LIVE || state == SRPT_CONN_CONNECTING;
	struct blk_plug plug;
	LIST_HEAD(abandoned);
	u64 tmfs, completed;

	/*
	 * The order of these steps matters. The function that aborted an
	 * abandoned command is among those counted, and every command that came
	 * before one of those is in a slot by the time that they are applied.
	 */
	take_abandoned(q, &abandoned);
	tmfs = READ_ONCE(q->set->tmf_count);
	completed = polling ? poll_until_empty(q) : 0;
	if (unlikely(tmfs != READ_ONCE(q->tmfs_seen)))
		apply_tmfs(q, tmfs);
	if (unlikely(polling && READ_ONCE(conn->check_due)))
		srpt_conn_check_health(conn, completed);

	/*
	 * Setting nr_ios in the plug would save instructions, but on older
	 * stable kernels a submission that sleeps then uses a freed request.
	 */
	blk_start_plug(&plug);
	if (completed)
		srpt_sendq_reap(conn, completed);
	if (unlikely(state == SRPT_CONN_DEAD))
		srpt_sendq_cancel(conn);
	end_abandoned(&abandoned);
	srpt_cmds_start(q);
	start_tmfs(q);
	blk_finish_plug(&plug);

	if (polling)
		srpt_qp_await_completion(conn);
	else if (state == SRPT_CONN_DISCONNECTED)
		srpt_conn_advance(conn, SRPT_CONN_QUIESCED);
	else if (state == SRPT_CONN_DEAD && !q->nr_active)
		srpt_conn_advance(conn, SRPT_CONN_DRAINED);
}
