/* SPDX-License-Identifier: GPL-2.0 */
/* Receive queues, as queue pairs and the transports use them. */
#ifndef SOFTIB_RECV_H
#define SOFTIB_RECV_H

#include "cq.h"
#include "memory.h"
#include "qp.h"

int softib_recv_queue_init(struct softib_queue *queue, u32 max_wr, u32 max_sge);
struct softib_queue *softib_srq_queue(struct ib_srq *ibsrq);

/* This needs softib_lock. */
bool softib_recv_take(struct softib_qp *qp, u32 length,
		      struct softib_buffer *buffer, struct softib_cqe *cqe);

extern const struct ib_device_ops softib_recv_ops;

#endif
