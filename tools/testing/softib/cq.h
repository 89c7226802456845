/* SPDX-License-Identifier: GPL-2.0 */
/* A completion, and how the rest of the card puts one in a completion queue. */
#ifndef SOFTIB_CQ_H
#define SOFTIB_CQ_H

#include <rdma/ib_verbs.h>

struct softib_cqe {
	struct ib_wc wc;
	/* The send queue's tail once this is polled. */
	u32 sq_tail;
	bool send;
	bool solicited;
};

/* These need softib_lock. */
bool softib_cq_push(struct ib_cq *ibcq, const struct softib_cqe *cqe);
void softib_cq_purge(struct ib_cq *ibcq, const struct ib_qp *ibqp);
void softib_cq_report_error(struct ib_cq *ibcq);

extern const struct ib_device_ops softib_cq_ops;

#endif
