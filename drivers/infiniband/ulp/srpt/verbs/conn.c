// SPDX-License-Identifier: GPL-2.0
/*
 * Changes a connection's state. A change only queues the work that acts on it,
 * so any layer may ask for one, in any context.
 */

#include "base/trace.h"
#include "base/work.h"
#include "verbs/conn.h"

/* In this time the CM repeats its reply, and so gets a lost RTU again. */
#define RTU_GRACE (5 * HZ)

/**
 * srpt_conn_kick() - Have the worker make another pass
 * @conn: the connection, which the caller keeps from being freed
 *
 * Context: Any.
 */
void srpt_conn_kick(struct srpt_conn *conn)
{
	if (READ_ONCE(conn->urgent))
		queue_work(srpt_urgent_io_wq, &conn->urgent_work);
	else
		queue_work(srpt_io_wq, &conn->work);
}

/**
 * srpt_conn_repeat_pass() - Kick the worker for a work item that was turned
 *	away
 * @conn: the connection
 *
 * Context: The end of a pass. The lock keeps the kick from coming after the
 * teardown has cancelled the work items.
 */
void srpt_conn_repeat_pass(struct srpt_conn *conn)
{
	spin_lock_irq(&conn->lock);
	if (conn->state != SRPT_CONN_DRAINED)
		srpt_conn_kick(conn);
	spin_unlock_irq(&conn->lock);
}

/* Enters @state, and queues whichever work item has a job to do in it. */
static void set_state(struct srpt_conn *conn, enum srpt_conn_state state)
	__must_hold(&conn->lock)
{
	/* This pairs with the acquire in srpt_conn_state(). */
	smp_store_release(&conn->state, state);
	switch (state) {
	case SRPT_CONN_OPENING:
	case SRPT_CONN_CONNECTING:
		break;
	case SRPT_CONN_LIVE:
		trace_srpt_channel_state(conn->id, SRPT_TRACED_LIVE,
					 conn->reason);
		srpt_conn_kick(conn);
		break;
	case SRPT_CONN_CLOSING:
		trace_srpt_channel_state(conn->id, SRPT_TRACED_CLOSING,
					 conn->reason);
		srpt_conn_kick(conn);
		fallthrough;
	case SRPT_CONN_QUIESCED:
	case SRPT_CONN_DRAINED:
		queue_work(srpt_control_wq, &conn->teardown);
		break;
	case SRPT_CONN_DEAD:
		trace_srpt_channel_state(conn->id, SRPT_TRACED_DEAD,
					 conn->reason);
		fallthrough;
	case SRPT_CONN_DISCONNECTED:
		srpt_conn_kick(conn);
		break;
	}
}

/**
 * srpt_conn_advance() - Enter a state, if the connection is in the one before
 * @conn: the connection
 * @state: the state whose preconditions the caller has just met
 *
 * Context: The login, the worker or the teardown work, as the state requires.
 */
void srpt_conn_advance(struct srpt_conn *conn, enum srpt_conn_state state)
{
	spin_lock_irq(&conn->lock);
	if (conn->state + 1 == state)
		set_state(conn, state);
	spin_unlock_irq(&conn->lock);
}

/**
 * srpt_conn_close() - Begin the teardown, unless it has begun already
 * @conn: the connection
 * @reason: why. Only the first counts, so flush errors after it are silent.
 * @detail: a constant string for the log, or NULL
 *
 * Context: Any.
 */
void srpt_conn_close(struct srpt_conn *conn, enum srpt_reason reason,
		     const char *detail)
{
	unsigned long flags;

	spin_lock_irqsave(&conn->lock, flags);
	if (conn->state < SRPT_CONN_CLOSING) {
		conn->reason = reason;
		conn->detail = detail;
		set_state(conn, SRPT_CONN_CLOSING);
	}
	spin_unlock_irqrestore(&conn->lock, flags);
}

static void go_live(struct srpt_conn *conn, unsigned long first_check)
{
	unsigned long flags;

	spin_lock_irqsave(&conn->lock, flags);
	if (conn->state == SRPT_CONN_CONNECTING) {
		mod_delayed_work(srpt_io_wq, &conn->timer, first_check);
		set_state(conn, SRPT_CONN_LIVE);
	}
	spin_unlock_irqrestore(&conn->lock, flags);
}

/**
 * srpt_conn_established() - Go live, since the CM has seen the peer's RTU
 * @conn: the connection
 *
 * Context: The CM's event handler.
 */
void srpt_conn_established(struct srpt_conn *conn)
{
	complete_all(&conn->established);
	go_live(conn, SRPT_HEALTH_PERIOD);
}

/**
 * srpt_conn_heard_from_peer() - Go live, since the peer sends though no RTU
 *	came
 * @conn: the connection
 *
 * Context: Any.
 */
void srpt_conn_heard_from_peer(struct srpt_conn *conn)
{
	go_live(conn, RTU_GRACE);
}
