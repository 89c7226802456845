/* SPDX-License-Identifier: GPL-2.0 */
/* Receive queues, and the count of a connection's credits. */
#ifndef SRPT_RECVQ_H
#define SRPT_RECVQ_H

#include "verbs/srq.h"
#include "wire/wire.h"

#define SRPT_MAX_CREDITS 128
/* A queue has one receive more than its credits: SRP_CRED_RSP takes none. */
#define SRPT_SPARE_RECEIVES 1

enum srpt_receives {
	SRPT_RECEIVES_FULL, /* it has one for each credit */
	SRPT_RECEIVES_LEAN, /* it gets more as it needs them */
	SRPT_RECEIVES_SHARED, /* or full, if the shared queue can't take it */
};

/**
 * struct srpt_recvq - A connection's receives, and the one count of its credits
 * @dev: the device
 * @shared: the HCA's shared queue, or NULL
 * @ring: its own IUs, if it has no @shared. Only the worker makes it grow.
 * @depth: the most receives that it can need
 * @top_up_at: with this many requests in hand, it may need more receives
 * @held: the initiator's credits. Every other one is spent on an IU that we
 *	hold, or is owed.
 * @owed: the send queue's mutex guards this and the next
 * @unposted: the receives that have been recycled
 */
struct srpt_recvq {
	struct ib_device *dev;
	struct srpt_srq *shared;
	struct srpt_ring ring;
	u32 depth;
	u32 top_up_at;
	atomic_t held;
	u32 owed;
	struct ib_recv_wr *unposted;
};

int srpt_recvq_create(struct srpt_recvq *rq, struct ib_pd *pd,
		      struct srpt_srq *shared, bool lean,
		      struct srpt_terms *terms);
struct ib_recv_wr *srpt_recvq_grow(struct srpt_recvq *rq);
void srpt_recvq_destroy(struct srpt_recvq *rq);
int srpt_recvq_post(struct srpt_recvq *rq, struct ib_qp *qp);

/**
 * srpt_recvq_take() - Take over the IU of a completed receive
 * @rq: the receive queue
 * @wc: the completion, which may be an error
 *
 * Context: Whoever polls the completion queue.
 * Return: the IU, which must be recycled in the end.
 */
static inline struct srpt_iu *srpt_recvq_take(struct srpt_recvq *rq,
					      const struct ib_wc *wc)
{
	struct srpt_iu *iu = (struct srpt_iu *)(uintptr_t)wc->wr_id;

	if (unlikely(rq->shared))
		srpt_srq_note_taken(rq->shared);
	iu->len = wc->status == IB_WC_SUCCESS ? wc->byte_len : 0;
	if (unlikely(iu->needs_sync) && iu->len)
		ib_dma_sync_single_for_cpu(rq->dev, iu->sge.addr, iu->len,
					   DMA_FROM_DEVICE);
	return iu;
}

/**
 * srpt_recvq_recycle() - Line up an IU to be posted again
 * @rq: the receive queue
 * @iu: the IU
 * @credit: whether the initiator is owed a credit for it
 *
 * Context: Under the send queue's mutex.
 */
static inline void srpt_recvq_recycle(struct srpt_recvq *rq, struct srpt_iu *iu,
				      bool credit)
{
	if (unlikely(iu->needs_sync) && iu->len)
		ib_dma_sync_single_for_device(rq->dev, iu->sge.addr, iu->len,
					      DMA_FROM_DEVICE);
	iu->wr.next = rq->unposted;
	rq->unposted = &iu->wr;
	rq->owed += credit;
}

/**
 * srpt_recvq_grant() - Hand the owed credits to the initiator
 * @rq: the receive queue
 *
 * The caller puts them in an IU, which is posted after the receives.
 *
 * Context: Under the send queue's mutex.
 * Return: the number of credits.
 */
static inline u32 srpt_recvq_grant(struct srpt_recvq *rq)
{
	u32 credits = rq->owed;

	rq->owed = 0;
	atomic_add(credits, &rq->held);
	return credits;
}

#endif
