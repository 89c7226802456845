/* SPDX-License-Identifier: GPL-2.0 */
/* Work queue entries: the card's own copies of posted work requests. */
#ifndef SOFTIB_WQE_H
#define SOFTIB_WQE_H

#include "memory.h"

/* An inline send has one scatter entry, and its data follows that entry. */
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

struct softib_recv {
	u64 wr_id;
	u32 num_sge;
	u32 length;
	struct ib_sge sge[];
};

#endif
