/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_QP_H
#define SRPT_QP_H

#include <rdma/ib_verbs.h>

#define SRPT_POLL_BATCH 16

struct srpt_channel;

struct srpt_qp {
	struct ib_qp *qp;
	struct ib_cq *cq;
	u32 lkey;
	u32 send_flags; /* for every SEND and RDMA WRITE */
	u8 max_write_sges;
	u8 max_read_sges;
	bool reads_need_mr;
	bool last_wqe_reached;
	struct ib_wc wcs[SRPT_POLL_BATCH];
};

int srpt_qp_create(struct srpt_channel *ch, u32 sq_size);
int srpt_qp_connect(struct srpt_channel *ch, u8 read_depth);
void srpt_qp_fail(struct srpt_channel *ch);
void srpt_qp_drain(struct srpt_channel *ch);
void srpt_qp_destroy(struct srpt_channel *ch);

#endif
