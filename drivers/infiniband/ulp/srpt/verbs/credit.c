// SPDX-License-Identifier: GPL-2.0
/*
 * Flow control: checks that the initiator has the credit that it spends, and
 * sends SRP_CRED_REQ for credits that have no response to ride on.
 */

#include "verbs/conn.h"

/* Linux stops at the one credit that it keeps for task management. */
#define LOW_CREDITS 1

/**
 * srpt_credit_spend() - Charge the initiator for a request that has arrived
 * @conn: the connection
 *
 * Context: The worker.
 * Return: false, and the connection is closing, if it had no credit.
 */
bool srpt_credit_spend(struct srpt_conn *conn)
{
	int left = atomic_dec_return(&conn->rq.held);

	if (unlikely(left == LOW_CREDITS))
		u64_stats_inc(&conn->credit.waits);
	if (likely(left >= 0))
		return true;
	srpt_conn_close(conn, SRPT_PROTOCOL_ERROR, "it overran its credits");
	return false;
}

static bool build_request(struct srpt_send *send)
{
	struct srpt_conn *conn = container_of(send, typeof(*conn), credit.send);
	struct srp_cred_req *req;
	u32 len;

	if (!srpt_sendq_has_space_for_iu(&conn->sq))
		return false;
	/* A send must complete, so it goes even if no credit is left owed. */
	req = srpt_sendq_begin_iu(&conn->sq, SRPT_CRED_REQ_SLOT);
	len = srpt_build_cred_req(req, srpt_recvq_grant(&conn->rq));
	WRITE_ONCE(conn->credit.unanswered, true);
	srpt_sendq_add_iu(conn, send, SRPT_CRED_REQ_SLOT, req, len, false);
	return true;
}

static void send_if_wanted(struct srpt_conn *conn);

static void request_done(struct srpt_send *send, bool ok)
{
	struct srpt_conn *conn = container_of(send, typeof(*conn), credit.send);

	conn->credit.sending = false;
	send_if_wanted(conn);
}

static const struct srpt_send_ops request_ops = {
	.build = build_request,
	.done = request_done,
};

static void send_if_wanted(struct srpt_conn *conn)
{
	struct srpt_credit *req = &conn->credit;

	if (!req->wanted || req->sending || READ_ONCE(req->unanswered) ||
	    srpt_conn_closing(conn))
		return;
	req->wanted = false;
	req->sending = true;
	srpt_sendq_queue(conn, &req->send, &request_ops);
}

/**
 * srpt_credit_request() - Return the owed credits in an SRP_CRED_REQ
 * @conn: the connection
 *
 * This is only for commands that task management on another connection ended.
 * An initiator with one connection may take this IU for a response, or
 * disconnect.
 *
 * Context: The worker.
 */
void srpt_credit_request(struct srpt_conn *conn)
{
	conn->credit.wanted = true;
	send_if_wanted(conn);
}

/**
 * srpt_credit_answered() - Take note of an SRP_CRED_RSP
 * @conn: the connection, which is closed if it had asked for none
 *
 * Context: The worker.
 */
void srpt_credit_answered(struct srpt_conn *conn)
{
	if (!READ_ONCE(conn->credit.unanswered)) {
		srpt_conn_close(conn, SRPT_PROTOCOL_ERROR,
				"SRP_CRED_RSP without a request");
		return;
	}
	WRITE_ONCE(conn->credit.unanswered, false);
	send_if_wanted(conn);
}
