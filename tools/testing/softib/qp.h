/* SPDX-License-Identifier: GPL-2.0 */
/* A queue pair's state, which every layer that handles work requests shares. */
#ifndef SOFTIB_QP_H
#define SOFTIB_QP_H

#include <rdma/ib_verbs.h>

#include "event.h"
#include "queue.h"

struct softib_qp {
	struct ib_qp ibqp;
	struct softib_card *card;
	struct softib_port *port;
	struct softib_source source;
	enum ib_qp_state state;
	/* What ib_modify_qp() has set. */
	struct ib_qp_attr attr;
	bool signal_all;
	bool established;

	struct softib_queue sq;
	struct softib_queue rq;
	/* Either &rq or the SRQ's queue. */
	struct softib_queue *recvs;
	struct softib_ring *user_sq;
	struct softib_ring *user_rq;

	/* On the list of QPs whose send queue a worker will run. */
	struct list_head stalled;
	/* Why the next WR is being retried, if it is, and until when. */
	enum ib_wc_status retry_cause;
	unsigned long retry_deadline;
};

static inline struct softib_qp *to_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct softib_qp, ibqp);
}

static inline bool softib_qp_is_rc(const struct softib_qp *qp)
{
	return qp->ibqp.qp_type == IB_QPT_RC;
}

static inline bool softib_qp_receives(const struct softib_qp *qp)
{
	return qp->state == IB_QPS_RTR || qp->state == IB_QPS_RTS;
}

extern const struct ib_device_ops softib_qp_ops;

#endif
