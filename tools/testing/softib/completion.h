/* SPDX-License-Identifier: GPL-2.0 */
/* Completing work requests, and failing queue pairs. */
#ifndef SOFTIB_COMPLETION_H
#define SOFTIB_COMPLETION_H

#include "cq.h"
#include "qp.h"
#include "wqe.h"

/* These need softib_lock. */
void softib_qp_complete(struct softib_qp *qp, struct softib_cqe *cqe);
void softib_flush_sends(struct softib_qp *qp);
void softib_flush_recvs(struct softib_qp *qp);
void softib_qp_set_error(struct softib_qp *qp);
void softib_qp_fail(struct softib_qp *qp, enum ib_event_type event);

static inline enum ib_wc_opcode softib_wc_opcode(enum ib_wr_opcode opcode)
{
	switch (opcode) {
	case IB_WR_RDMA_WRITE:
		return IB_WC_RDMA_WRITE;
	case IB_WR_RDMA_READ:
		return IB_WC_RDMA_READ;
	case IB_WR_REG_MR:
		return IB_WC_REG_MR;
	case IB_WR_LOCAL_INV:
		return IB_WC_LOCAL_INV;
	default:
		return IB_WC_SEND;
	}
}

/*
 * Take the next send off its queue. One that fails completes, signalled or not.
 * This is inline because every send passes here, and the benchmark counts the
 * card's instructions. Needs softib_lock.
 */
static inline void softib_complete_send(struct softib_qp *qp,
					enum ib_wc_status status)
{
	struct softib_send *send = softib_queue_entry(&qp->sq, qp->sq.next++);
	struct softib_cqe cqe;

	qp->retry_cause = IB_WC_SUCCESS;
	if (!status && !qp->signal_all && !(send->flags & IB_SEND_SIGNALED))
		return;

	cqe = (struct softib_cqe){
		.wc.wr_id = send->wr_id,
		.wc.status = status,
		.sq_tail = qp->sq.next,
		.send = true,
	};
	/* The other fields of a failed completion are undefined. */
	if (!status) {
		cqe.wc.opcode = softib_wc_opcode(send->opcode);
		cqe.wc.byte_len = send->data.length;
	}
	softib_qp_complete(qp, &cqe);
}

#endif
