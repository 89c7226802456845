// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's worker. It alone polls the completion queue, and takes and
 * frees command slots. It never sleeps in a backend, so aborts, logouts and the
 * health check are served whatever a disk does.
 */

#include "lio/quirks.h"
#include "task/abort.h"
#include "task/lunq.h"
#include "task/overdue.h"
#include "task/response.h"
#include "task/slots.h"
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
	cmd->times.entered = 0;
	cmd->times.fetching = 0;
	cmd->lunq = NULL;
	cmd->abort = SRPT_NOT_ABORTED;
	cmd->progress = SRPT_UNANSWERED;
	cmd->wait.cancelled = false;
	cmd->share = (struct srpt_share){};
	cmd->task.stop = false;
	cmd->task.waited = false;
}

/* The first free slot holds a parsed request whose credit was good. */
static void park(struct srpt_cmdq *q, struct srpt_iu *iu)
{
	struct srpt_cmd *cmd = q->free;

	q->free = cmd->wait.next_free;
	WRITE_ONCE(q->nr_active, q->nr_active + 1);
	reset_slot(cmd);
	cmd->iu = iu;
	cmd->arrival = ++q->arrivals;
	cmd->tmfs_before = q->tmfs_seen;
	srpt_cmd_set_state(cmd, SRPT_CMD_PARKED);

	if (likely(cmd->req.opcode == SRP_CMD)) {
		list_add_tail(&cmd->wait.link, &q->arrived);
	} else {
		list_add_tail(&cmd->wait.link, &q->parked_tmfs);
		srpt_tmf_arrived(cmd);
	}
}

/*
 * Returns whether a command now owns @iu. The IU is parsed in the first free
 * slot, and the table has one more slot than requests can take.
 */
static bool receive(struct srpt_cmdq *q, struct srpt_iu *iu)
{
	struct srpt_conn *conn = q->conn;
	struct srpt_cmd *cmd = q->free;

	cmd->error = srpt_parse_iu(iu->data, iu->len, &conn->terms, &cmd->req);
	if (unlikely(!srpt_wire_answerable(cmd->error))) {
		srpt_conn_close(conn, SRPT_PROTOCOL_ERROR,
				srpt_wire_strerror(cmd->error));
	} else if (unlikely(cmd->req.opcode == SRP_I_LOGOUT)) {
		srpt_conn_close(conn, SRPT_LOGOUT, NULL);
	} else if (unlikely(cmd->req.opcode == SRP_CRED_RSP)) {
		srpt_credit_answered(conn);
	} else if (likely(srpt_credit_spend(conn))) {
		if (!WARN_ON_ONCE(!cmd->wait.next_free)) {
			park(q, iu);
			return true;
		}
		srpt_conn_close(conn, SRPT_QUEUE_ERROR, "no command slot");
	}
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
		if (conn->qp.dim && count > 0)
			rdma_dim(conn->qp.dim, count);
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

/* The slots come first, since whatever a receive brings must find one. */
static void top_up(struct srpt_cmdq *q)
{
	struct srpt_recvq *rq = &q->conn->rq;

	if (srpt_ring_postponed(&rq->ring))
		return;
	if (srpt_slots_provide(q, rq->depth))
		srpt_ring_postpone(&rq->ring);
	else
		srpt_conn_top_up(q->conn);
}

static void take_abandoned(struct srpt_cmdq *q, struct list_head *abandoned)
{
	/* Whoever adds to the list kicks the worker afterwards. */
	if (likely(list_empty(&q->abandoned)))
		return;
	spin_lock_irq(&q->conn->lock);
	list_splice_init(&q->abandoned, abandoned);
	spin_unlock_irq(&q->conn->lock);
}

static void apply_tmfs(struct srpt_cmdq *q, u64 count)
{
	LIST_HEAD(ready);

	srpt_taskset_apply(q, count, &ready);
	srpt_tmfs_respond(&ready);
	srpt_abort_recall(q, false);
	srpt_lunqs_recheck(q);
}

/* Task management overtakes parked commands, which it may be meant to end. */
static void start_tmfs(struct srpt_cmdq *q)
{
	struct srpt_cmd *tmf, *next;

	list_for_each_entry_safe(tmf, next, &q->parked_tmfs, wait.link) {
		list_del(&tmf->wait.link);
		srpt_tmf_start(tmf);
	}
}

/**
 * srpt_worker_pass() - Collect what has arrived, and move on whatever can move
 * @q: the command table of the connection
 *
 * Context: The connection's worker, which never runs beside itself. It may sleep
 * to allocate.
 */
void srpt_worker_pass(struct srpt_cmdq *q)
{
	struct srpt_conn *conn = q->conn;
	enum srpt_conn_state state = srpt_conn_state(conn);
	bool polling = state == SRPT_CONN_LIVE || state == SRPT_CONN_CONNECTING;
	struct srpt_cmd *cmd, *next;
	LIST_HEAD(abandoned);
	u64 tmfs, completed;

	if (unlikely(state == SRPT_CONN_DRAINED))
		return;
	/*
	 * The order of these steps matters. The function that aborted an
	 * abandoned command is among those counted, and every command that came
	 * before one of those is in a slot by the time that they are applied.
	 */
	take_abandoned(q, &abandoned);
	tmfs = READ_ONCE(q->set->tmf_count);
	completed = polling ? poll_until_empty(q) : 0;
	q->now = srpt_clock_us();
	if (unlikely(tmfs != READ_ONCE(q->tmfs_seen)))
		apply_tmfs(q, tmfs);
	if (unlikely(state >= SRPT_CONN_CLOSING) && !q->recalled) {
		q->recalled = true;
		srpt_abort_recall(q, true);
		srpt_lunqs_recheck(q);
	}
	if (unlikely(polling && READ_ONCE(conn->check_due))) {
		srpt_conn_check_health(conn, completed);
		srpt_lunqs_age(q);
		WRITE_ONCE(q->depth, 0);
	}

	if (completed)
		srpt_sendq_reap(conn, completed);
	if (unlikely(state == SRPT_CONN_DEAD))
		srpt_sendq_cancel(conn);
	list_for_each_entry_safe(cmd, next, &abandoned, wait.link)
		srpt_cmd_end_aborted(cmd);
	if (unlikely(READ_ONCE(q->look_due)) && q->nr_active)
		srpt_overdue_look(q);
	srpt_lunqs_run(q);
	if (unlikely(!list_empty(&q->parked_tmfs)))
		start_tmfs(q);
	if (q->cache.warm)
		srpt_cache_settle(&q->cache);
	if (polling && unlikely(q->nr_active >= conn->rq.top_up_at))
		top_up(q);

	if (polling)
		srpt_qp_await_completion(conn);
	else if (state == SRPT_CONN_DISCONNECTED)
		srpt_conn_advance(conn, SRPT_CONN_QUIESCED);
	else if (state == SRPT_CONN_DEAD && !q->nr_active)
		srpt_conn_advance(conn, SRPT_CONN_DRAINED);
}
