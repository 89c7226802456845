/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_SEND_H
#define SOFTIB_SEND_H

#include "memory.h"
#include "qp.h"

/* A posted work request. Inline data follows its one scatter entry. */
struct softib_send {
	u64 wr_id;
	enum ib_wr_opcode opcode;
	int flags;
	struct softib_buffer data;
	union {
		struct {
			u64 addr;
			u32 key;
		} rdma;
		struct {
			struct ib_mr *mr;
			u32 key;
			int access;
		} reg;
		struct {
			struct ib_ah *ah;
			u32 qpn;
			u32 qkey;
			u16 pkey_index;
		} ud;
		u32 invalidate_key;
	};
	struct ib_sge sge[];
};

int softib_send_queue_init(struct softib_queue *queue,
			   const struct ib_qp_cap *cap);
void softib_send_stop(void);

/* These need softib_lock. */
int softib_send_post(struct softib_qp *qp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr);
void softib_send_flush(struct softib_qp *qp);

extern const struct ib_device_ops softib_send_ops;

#endif
