// SPDX-License-Identifier: GPL-2.0
/*
 * How work requests end: with a completion, or flushed by a queue pair's error
 * state. The two share a file because each leads to the other: an error flushes
 * the queues, and a completion that overruns its CQ is an error.
 */
#include "card.h"
#include "completion.h"

/*
 * Report a work request to the consumer. The request must already be off its
 * queue, because an overrun of the CQ flushes that queue.
 */
void softib_qp_complete(struct softib_qp *qp, struct softib_cqe *cqe)
{
	struct ib_cq *cq = cqe->send ? qp->ibqp.send_cq : qp->ibqp.recv_cq;

	cqe->wc.qp = &qp->ibqp;
	if (!softib_cq_push(cq, cqe) && softib_qp_is_rc(qp))
		softib_qp_fail(qp, IB_EVENT_QP_FATAL);
}

/*
 * When a host is removed, ib_srp frees its requests and then polls their flushed
 * registrations, and can oops there. A knob spares an initiator those completions.
 */
static bool softib_flushes_unseen(struct softib_qp *qp)
{
	struct softib_send *send = softib_queue_entry(&qp->sq, qp->sq.next);

	return qp->card->knobs.hide_flushed_mrs &&
	       (send->opcode == IB_WR_REG_MR ||
		send->opcode == IB_WR_LOCAL_INV);
}

void softib_flush_sends(struct softib_qp *qp)
{
	while (!softib_queue_idle(&qp->sq)) {
		if (softib_flushes_unseen(qp)) {
			qp->sq.next++;
			qp->card->counters.hidden_flushes++;
		} else {
			softib_complete_send(qp, IB_WC_WR_FLUSH_ERR);
		}
	}
}

void softib_flush_recvs(struct softib_qp *qp)
{
	while (!softib_queue_idle(&qp->rq)) {
		struct softib_recv *recv =
			softib_queue_entry(&qp->rq, qp->rq.next++);
		struct softib_cqe cqe = {
			.wc.wr_id = recv->wr_id,
			.wc.status = IB_WC_WR_FLUSH_ERR,
		};

		softib_qp_complete(qp, &cqe);
	}
}

/* Put @qp in the error state, which flushes all that is posted to it. */
void softib_qp_set_error(struct softib_qp *qp)
{
	if (qp->state == IB_QPS_ERR)
		return;
	qp->state = IB_QPS_ERR;
	softib_flush_sends(qp);
	if (qp->ibqp.srq)
		softib_source_raise(&qp->source, IB_EVENT_QP_LAST_WQE_REACHED);
	else
		softib_flush_recvs(qp);
}

/* Put @qp in the error state, for a reason that no completion reports. */
void softib_qp_fail(struct softib_qp *qp, enum ib_event_type event)
{
	if (qp->state == IB_QPS_ERR || qp->state == IB_QPS_RESET)
		return;
	softib_source_raise(&qp->source, event);
	softib_qp_set_error(qp);
}
