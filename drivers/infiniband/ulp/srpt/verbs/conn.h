/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A connection: one queue pair to one initiator, with its state and its
 * credits. It knows nothing of SCSI commands or of sessions.
 */
#ifndef SRPT_CONN_H
#define SRPT_CONN_H

#include <linux/completion.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "base/report.h"
#include "verbs/cm.h"
#include "verbs/credit.h"
#include "verbs/device.h"
#include "verbs/qp.h"
#include "verbs/recvq.h"
#include "verbs/sendq.h"
#include "wire/wire.h"

/*
 * A connection only moves down this list, under its lock. It can skip from any
 * of the first three states to CLOSING, and takes every step from there on.
 *
 * OPENING       The login is still making the queues. Nobody polls.
 * CONNECTING    Commands are received but not started. The peer's ready-to-use
 *               message (RTU) or its first IU ends this.
 * LIVE          The worker polls and submits.
 * CLOSING       The worker takes back the commands that no backend has yet.
 *               The teardown work destroys the CM ID.
 * DISCONNECTED  The worker finishes its pass, and will not poll again.
 * QUIESCED      The teardown work drains and destroys the queue pair.
 * DEAD          The HCA owns nothing. The worker frees commands as LIO
 *               releases them.
 * DRAINED       No command is left. The teardown work frees the connection.
 */
enum srpt_conn_state {
	SRPT_CONN_OPENING,
	SRPT_CONN_CONNECTING,
	SRPT_CONN_LIVE,
	SRPT_CONN_CLOSING,
	SRPT_CONN_DISCONNECTED,
	SRPT_CONN_QUIESCED,
	SRPT_CONN_DEAD,
	SRPT_CONN_DRAINED,
};

/**
 * struct srpt_conn - One connection. After the login, only verbs/ writes any
 *	member but @urgent.
 * @id: a number that rises with each login
 * @port: the port that it came through
 * @cm: the operations of its connection manager
 * @cm_id: its ID there, until the state is DISCONNECTED
 * @peer: who logged in
 * @terms: what the login agreed; they are fixed once OPENING is over
 * @lock: guards the next three, and what other contexts hand to the work items.
 *	Interrupts take it.
 * @state: see above. Readers without the lock use srpt_conn_state().
 * @reason: the first reason for closing
 * @detail: more about @reason, or NULL
 * @qp: the queue pair and its completion queue
 * @rq: the receives and the count of credits
 * @sq: the send queue
 * @credit: the one SRP_CRED_REQ
 * @work: the worker, which alone polls. The layer above supplies its function.
 * @urgent_work: the worker at high priority. It is a second work item because one
 *	can't be cancelled reliably if it moves between workqueues.
 * @passes: how often those two have begun since the last pass ended
 * @urgent: the worker and the runners have high priority; task/pace.c decides
 * @teardown: runs on entering CLOSING, QUIESCED and DRAINED. The layer above
 *	supplies its function.
 * @timer: the login's deadline, then the health check, then a reminder that a
 *	backend holds up the teardown
 * @check_due: the timer sets this to ask the worker for a health check
 * @notified: the timer has told the CM that the RTU is lost
 * @established: the CM has reported the connection as established
 */
struct srpt_conn {
	u64 id;
	struct srpt_port *port;
	const struct srpt_cm_ops *cm;
	void *cm_id;
	struct srpt_peer peer;
	struct srpt_terms terms;

	spinlock_t lock;
	enum srpt_conn_state state;
	enum srpt_reason reason;
	const char *detail;

	struct srpt_qp qp;
	struct srpt_recvq rq;
	struct srpt_sendq sq;
	struct srpt_credit credit;

	struct work_struct work;
	struct work_struct urgent_work;
	atomic_t passes;
	bool urgent;
	struct work_struct teardown;
	struct delayed_work timer;
	bool check_due;
	bool notified;
	struct completion established;
};

#define SRPT_HEALTH_PERIOD (15 * HZ)

void srpt_conn_kick(struct srpt_conn *conn);
void srpt_conn_repeat_pass(struct srpt_conn *conn);
void srpt_conn_advance(struct srpt_conn *conn, enum srpt_conn_state state);
void srpt_conn_established(struct srpt_conn *conn);
void srpt_conn_heard_from_peer(struct srpt_conn *conn);
void srpt_conn_close(struct srpt_conn *conn, enum srpt_reason reason,
		     const char *detail);

/**
 * srpt_conn_begin_pass() - Keep the worker's two work items from running at
 *	once
 * @conn: the connection
 *
 * Context: Either work item.
 * Return: false if the other is in a pass, which will then be repeated.
 */
static inline bool srpt_conn_begin_pass(struct srpt_conn *conn)
{
	return likely(atomic_inc_return(&conn->passes) == 1);
}

/**
 * srpt_conn_end_pass() - Let either work item make the next pass
 * @conn: the connection
 *
 * Context: The work item that began the pass.
 */
static inline void srpt_conn_end_pass(struct srpt_conn *conn)
{
	if (unlikely(atomic_xchg(&conn->passes, 0) > 1))
		srpt_conn_repeat_pass(conn);
}

/**
 * srpt_conn_state() - Read a connection's state without its lock
 * @conn: the connection
 *
 * Context: Any.
 * Return: the state. The caller also sees all that was done to reach it.
 */
static inline enum srpt_conn_state srpt_conn_state(const struct srpt_conn *conn)
{
	/* This pairs with the release in set_state() of verbs/conn.c. */
	return smp_load_acquire(&conn->state);
}

/**
 * srpt_conn_closing() - Find out whether a connection's teardown has begun
 * @conn: the connection
 *
 * Context: Any.
 * Return: true from CLOSING on.
 */
static inline bool srpt_conn_closing(const struct srpt_conn *conn)
{
	return srpt_conn_state(conn) >= SRPT_CONN_CLOSING;
}

#endif
