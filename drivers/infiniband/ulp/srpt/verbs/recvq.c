// SPDX-License-Identifier: GPL-2.0
/*
 * Gives a connection its receives, and settles how many credits they stand for.
 *
 * Linux opens a channel for each CPU, and most of them carry little. So a lean
 * queue has all its credits but few receives, and doubles those whenever half
 * are in use. Should a burst come first, the card has its sender try again.
 */

#include "verbs/recvq.h"

#define LEAN_RECEIVES 16U

static struct ib_recv_wr *add_receives(struct srpt_recvq *rq, u32 count)
{
	struct srpt_ring *ring = &rq->ring;
	struct ib_recv_wr *added = srpt_ring_grow(ring, count);

	rq->top_up_at = ring->count < rq->depth ? ring->count / 2 : U32_MAX;
	return added;
}

/* Returns the new receives of a lean queue, or NULL for lack of memory. */
struct ib_recv_wr *srpt_recvq_grow(struct srpt_recvq *rq)
{
	u32 have = rq->ring.count, lacking = rq->depth - have;

	return add_receives(rq, lacking < 2 * have ? lacking : have);
}

/* Settles the credits and the immediate data in @terms. @shared may be NULL. */
int srpt_recvq_create(struct srpt_recvq *rq, struct ib_pd *pd,
		      struct srpt_srq *shared, bool lean,
		      struct srpt_terms *terms)
{
	int ret;

	rq->dev = pd->device;
	rq->depth = min(SRPT_MAX_CREDITS + SRPT_SPARE_RECEIVES,
			rq->dev->attrs.max_qp_wr);
	ret = shared ? srpt_srq_join(shared, pd, &rq->depth) : -ENOSPC;
	if (ret && ret != -ENOSPC)
		return ret;
	if (!ret) {
		rq->shared = shared;
		if (terms->imm_offset != SRPT_SHARED_IMM_OFFSET)
			terms->imm_offset = 0;
	} else {
		rq->ring = (struct srpt_ring){
			.pd = pd,
			.iu_len = terms->iu_len,
			.imm_offset = terms->imm_offset,
		};
		rq->unposted = add_receives(
			rq, lean ? min(LEAN_RECEIVES, rq->depth) : rq->depth);
		if (!rq->unposted)
			return -ENOMEM;
	}
	terms->credits = rq->depth - SRPT_SPARE_RECEIVES;
	atomic_set(&rq->held, terms->credits);
	return 0;
}

/* The queue pair must be gone, and every IU must have been recycled. */
void srpt_recvq_destroy(struct srpt_recvq *rq)
{
	srpt_ring_free(&rq->ring);
	if (!rq->shared)
		return;
	srpt_recvq_post(rq, NULL);
	srpt_srq_leave(rq->shared, rq->depth);
}

/* Posts every recycled buffer, with one doorbell. */
int srpt_recvq_post(struct srpt_recvq *rq, struct ib_qp *qp)
{
	struct ib_recv_wr *receives = rq->unposted;

	if (!receives)
		return 0;
	rq->unposted = NULL;
	if (rq->shared)
		return srpt_srq_post(rq->shared, receives);
	return ib_post_recv(qp, receives, NULL);
}
