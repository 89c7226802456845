/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's queue pair and completion queue. */
#ifndef SRPT_QP_H
#define SRPT_QP_H

#include <rdma/ib_verbs.h>

#include "verbs/moderation.h"

#define SRPT_POLL_BATCH 16

struct srpt_conn;

struct srpt_qp {
	struct ib_qp *qp;
	struct ib_cq *cq;
	struct dim *dim; /* the moderation of its interrupts, or NULL */
	u32 lkey;
	u32 send_flags; /* what the device needs on every work request */
	u32 max_inline; /* the longest IU that goes within its work request */
	u8 max_write_sges;
	u8 max_read_sges;
	u8 retry_periods; /* how many health checks the card may retry through */
	bool reads_need_mr; /* RDMA reads go through rdma_rw */
	bool last_wqe_reached; /* it takes no more shared receives */
	struct ib_wc wcs[SRPT_POLL_BATCH];
};

int srpt_qp_create(struct srpt_conn *conn, u32 sq_size);
int srpt_qp_connect(struct srpt_conn *conn, u8 read_depth);
void srpt_qp_close_on_error(struct srpt_conn *conn, enum ib_wc_status status);
void srpt_qp_await_completion(struct srpt_conn *conn);
void srpt_qp_fail(struct srpt_conn *conn);
void srpt_qp_drain(struct srpt_conn *conn);
void srpt_qp_destroy(struct srpt_conn *conn);

#endif
