// SPDX-License-Identifier: GPL-2.0
/*
 * The initiator's side of flow control: spending a credit, and SRP_CRED_REQ
 * for credits that have no response to ride on. All but building that IU runs
 * in the channel's worker.
 */

#include "command.h"
#include "credit.h"

/* Linux stops at the one credit that it keeps for task management. */
#define LOW_CREDITS 1

bool srpt_credit_spend(struct srpt_channel *ch)
{
	int left = atomic_dec_return(&ch->rq.held);

	if (unlikely(left == LOW_CREDITS))
		ch->counters[SRPT_CREDIT_WAITS]++;
	if (likely(left >= 0))
		return true;
	srpt_channel_close(ch, SRPT_PROTOCOL_ERROR, "it overran its credits");
	return false;
}

static bool build_request(struct srpt_send *send)
{
	struct srpt_channel *ch =
		container_of(send, typeof(*ch), cred_req.send);
	u32 len;

	if (!srpt_sendq_has_room_for_iu(&ch->sq))
		return false;
	/* Sent even if a response has taken the credits: it must complete. */
	len = srpt_build_cred_req(srpt_response_begin(ch, SRPT_CRED_REQ_SLOT),
				  srpt_recvq_grant(&ch->rq));
	WRITE_ONCE(ch->cred_req.unanswered, true);
	srpt_response_add(ch, send, SRPT_CRED_REQ_SLOT, len, false);
	return true;
}

static void send_if_wanted(struct srpt_channel *ch);

static void request_done(struct srpt_send *send, bool ok)
{
	struct srpt_channel *ch =
		container_of(send, typeof(*ch), cred_req.send);

	ch->cred_req.sending = false;
	send_if_wanted(ch);
}

static const struct srpt_send_ops request_ops = {
	.build = build_request,
	.done = request_done,
};

static void send_if_wanted(struct srpt_channel *ch)
{
	struct srpt_cred_req *req = &ch->cred_req;

	if (!req->wanted || req->sending || READ_ONCE(req->unanswered) ||
	    srpt_channel_closing(ch))
		return;
	req->wanted = false;
	req->sending = true;
	srpt_sendq_queue(ch, &req->send, &request_ops);
}

/*
 * Only for commands that another channel's task management ended. Initiators
 * with one channel may take this IU for a response, or disconnect.
 */
void srpt_credit_request(struct srpt_channel *ch)
{
	ch->cred_req.wanted = true;
	send_if_wanted(ch);
}

void srpt_credit_answered(struct srpt_channel *ch)
{
	if (!READ_ONCE(ch->cred_req.unanswered)) {
		srpt_channel_close(ch, SRPT_PROTOCOL_ERROR,
				   "SRP_CRED_RSP without a request");
		return;
	}
	WRITE_ONCE(ch->cred_req.unanswered, false);
	send_if_wanted(ch);
}
