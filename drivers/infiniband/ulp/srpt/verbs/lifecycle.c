// SPDX-License-Identifier: GPL-2.0
/*
 * Builds a connection's queues, watches over it with a timer, and takes it
 * apart. No step waits for a backend.
 */

#include "base/params.h"
#include "base/work.h"
#include "verbs/lifecycle.h"

#define STUCK_PERIOD (30 * HZ)

/*
 * Notifying the CM is the last resort. If the peer's disconnect overtakes the
 * notification's event, the CM goes on repeating its reply, and destroying the
 * ID waits for that.
 */
static void replace_lost_rtu(struct srpt_conn *conn)
{
	if (conn->notified || completion_done(&conn->established))
		return;
	conn->notified = true;
	conn->cm->notify(conn->cm_id);
}

static void timer_expired(struct work_struct *work)
{
	struct srpt_conn *conn = container_of(work, typeof(*conn), timer.work);
	enum srpt_conn_state state = srpt_conn_state(conn);

	if (state < SRPT_CONN_LIVE) {
		srpt_conn_close(conn, SRPT_LOGIN_ABANDONED, "timed out");
	} else if (state == SRPT_CONN_LIVE) {
		replace_lost_rtu(conn);
		/* Only the worker can tell silence from unpolled completions. */
		WRITE_ONCE(conn->check_due, true);
		srpt_conn_kick(conn);
	} else if (state >= SRPT_CONN_DISCONNECTED) {
		pr_warn_ratelimited(
			"a closed channel from %16phN still has commands in a backend; commands for the same blocks wait for them, so check the backing device\n",
			conn->peer.ends.initiator_id);
		queue_delayed_work(srpt_io_wq, &conn->timer, STUCK_PERIOD);
	}
}

/**
 * srpt_conn_check_health() - Look for a dead peer, as the timer has asked
 * @conn: the connection
 * @progress: whether the poll found a completed send
 *
 * Context: The worker, just after polling.
 */
void srpt_conn_check_health(struct srpt_conn *conn, bool progress)
{
	WRITE_ONCE(conn->check_due, false);
	srpt_sendq_check_health(conn, progress);
	queue_delayed_work(srpt_io_wq, &conn->timer, SRPT_HEALTH_PERIOD);
}

/**
 * srpt_conn_top_up() - Post more receives, if requests hold too many of them
 * @conn: the connection, whose requests have reached its queue's top_up_at
 *
 * Context: The worker, in a pass in which it polled. It may sleep to allocate.
 */
void srpt_conn_top_up(struct srpt_conn *conn)
{
	if (conn->rq.shared)
		srpt_srq_top_up(conn->rq.shared);
	else
		srpt_sendq_add_receives(conn, srpt_recvq_grow(&conn->rq));
}

/**
 * srpt_conn_init() - Set up just enough of a zeroed connection to close it
 * @conn: the connection
 * @worker: the function of its worker
 * @urgent_worker: the same for its work item of high priority
 * @teardown: the function of its teardown work
 *
 * Context: The login.
 */
void srpt_conn_init(struct srpt_conn *conn, work_func_t worker,
		    work_func_t urgent_worker, work_func_t teardown)
{
	spin_lock_init(&conn->lock);
	INIT_WORK(&conn->work, worker);
	INIT_WORK(&conn->urgent_work, urgent_worker);
	INIT_WORK(&conn->teardown, teardown);
	INIT_DELAYED_WORK(&conn->timer, timer_expired);
	init_completion(&conn->established);
	srpt_sendq_init(conn);
}

/**
 * srpt_conn_alloc_queues() - Allocate the queues' memory, and settle the terms
 * @conn: the connection
 * @receives: where its receives come from
 *
 * Context: The login. It may call firmware.
 * Return: 0 or an error. The teardown frees whatever was allocated.
 */
int srpt_conn_alloc_queues(struct srpt_conn *conn, enum srpt_receives receives)
{
	struct srpt_hca *hca = conn->port->hca;
	int ret;

	ret = srpt_recvq_create(&conn->rq, hca->pd,
				receives == SRPT_RECEIVES_SHARED ? &hca->srq :
								   NULL,
				receives == SRPT_RECEIVES_LEAN, &conn->terms);
	return ret ?: srpt_sendq_alloc(conn);
}

/**
 * srpt_conn_connect() - Make the queue pair ready, and start the login's
 *	deadline
 * @conn: the connection
 * @sq_size: the most send-queue entries that the administrator allows
 * @read_depth: how many RDMA reads may be outstanding
 *
 * Context: The login. It calls firmware.
 * Return: 0 or an error. The teardown frees whatever was made.
 */
int srpt_conn_connect(struct srpt_conn *conn, u32 sq_size, u8 read_depth)
{
	int ret = srpt_qp_create(conn, sq_size);

	if (!ret)
		ret = srpt_qp_connect(conn, read_depth);
	if (ret)
		return ret;
	srpt_conn_advance(conn, SRPT_CONN_CONNECTING);
	queue_delayed_work(srpt_io_wq, &conn->timer,
			   READ_ONCE(srpt_params.login_timeout) * HZ);
	return 0;
}

/**
 * srpt_conn_disconnect() - Go from CLOSING to DISCONNECTED
 * @conn: the connection
 *
 * Context: The teardown work. It waits for the CM's event handler, and so for a
 * login that is still opening the connection. It waits for the peer only in the
 * case that replace_lost_rtu() describes.
 */
void srpt_conn_disconnect(struct srpt_conn *conn)
{
	/* The timer may be using the CM ID. */
	cancel_delayed_work_sync(&conn->timer);
	/* Our own disconnect must not overtake the notification's event. */
	if (conn->notified)
		wait_for_completion_timeout(&conn->established, HZ);
	conn->cm->destroy(conn->cm_id);
	srpt_qp_fail(conn);
	/* A login that was still running may have started the timer again. */
	cancel_delayed_work_sync(&conn->timer);
	srpt_conn_advance(conn, SRPT_CONN_DISCONNECTED);
	queue_delayed_work(srpt_io_wq, &conn->timer, STUCK_PERIOD);
}

/**
 * srpt_conn_drain() - Wait until the HCA has finished with a QUIESCED
 *	connection
 * @conn: the connection
 *
 * Context: The teardown work. It sleeps for a second at most.
 */
void srpt_conn_drain(struct srpt_conn *conn)
{
	/* Later runs of the send work see the state, and post nothing. */
	flush_work(&conn->sq.work);
	srpt_qp_drain(conn);
}

/**
 * srpt_conn_destroy_qp() - Go from QUIESCED to DEAD
 * @conn: the connection, which is drained and has no memory region in use
 *
 * Context: The teardown work. It calls firmware.
 */
void srpt_conn_destroy_qp(struct srpt_conn *conn)
{
	srpt_qp_destroy(conn);
	srpt_conn_advance(conn, SRPT_CONN_DEAD);
	/* This gives a shared queue what was recycled during the teardown. */
	srpt_sendq_add_receives(conn, NULL);
}

/**
 * srpt_conn_destroy() - Stop the work items, and free the queues' memory
 * @conn: a connection that is DRAINED or was never opened, and that nobody else
 *	can kick any more
 *
 * Context: The teardown work or the login. It may call firmware if the
 * connection was opened.
 */
void srpt_conn_destroy(struct srpt_conn *conn)
{
	cancel_delayed_work_sync(&conn->timer);
	/* The send work goes first, since it can still queue the worker. */
	cancel_work_sync(&conn->sq.work);
	cancel_work_sync(&conn->work);
	cancel_work_sync(&conn->urgent_work);
	srpt_sendq_free(conn);
	srpt_recvq_destroy(&conn->rq);
}
