/* SPDX-License-Identifier: GPL-2.0 */
/* Flow control: what a connection does about its credits. */
#ifndef SRPT_CREDIT_H
#define SRPT_CREDIT_H

#include "verbs/sendq.h"

/**
 * struct srpt_credit - A connection's one SRP_CRED_REQ. Its worker owns this.
 * @send: the request on its way through the send queue
 * @wanted: credits are owed that have no response to ride on
 * @sending: @send is in use
 * @unanswered: the initiator has yet to answer; the send work sets this
 * @waits: how often the initiator ran out of credits
 */
struct srpt_credit {
	struct srpt_send send;
	bool wanted;
	bool sending;
	bool unanswered;
	u64_stats_t waits;
};

bool srpt_credit_spend(struct srpt_conn *conn);
void srpt_credit_request(struct srpt_conn *conn);
void srpt_credit_answered(struct srpt_conn *conn);

#endif
