/* SPDX-License-Identifier: GPL-2.0 */
/* An HCA's shared receive queue (SRQ), which exists while a channel uses it. */
#ifndef SRPT_SRQ_H
#define SRPT_SRQ_H

#include "verbs/ring.h"

/* A shared queue expects immediate data at this offset, where Linux puts it. */
#define SRPT_SHARED_IMM_OFFSET 68

/**
 * struct srpt_srq - A shared receive queue, and the IUs that it is fed from
 * @overcommits: whether it may promise more receives than it holds
 * @mutex: guards the next five. While a connection has joined, it may read @srq
 *	and @size without this.
 * @srq: the queue
 * @size: how many receives it can hold
 * @ring: every IU, wherever it is
 * @promised: the receives that its connections may have in use, in all
 * @lost: the most receives that closed connections can have taken with them
 * @posted: how many receives it holds, with those whose completion is not polled
 * @lock: guards @spare, and each rise of @posted
 * @spare: the receives for which it has no space
 */
struct srpt_srq {
	bool overcommits;
	struct mutex mutex;
	struct ib_srq *srq;
	u32 size;
	struct srpt_ring ring;
	u32 promised;
	u32 lost;
	atomic_t posted;
	spinlock_t lock;
	struct ib_recv_wr *spare;
};

void srpt_srq_init(struct srpt_srq *shared, bool overcommits);
int srpt_srq_join(struct srpt_srq *shared, struct ib_pd *pd, u32 *depth);
void srpt_srq_leave(struct srpt_srq *shared, u32 depth);
int srpt_srq_post(struct srpt_srq *shared, struct ib_recv_wr *receives);
void srpt_srq_top_up(struct srpt_srq *shared);

static inline void srpt_srq_note_taken(struct srpt_srq *shared)
{
	atomic_dec(&shared->posted);
}

#endif
