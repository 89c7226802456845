/* SPDX-License-Identifier: GPL-2.0 */
/* Receive queues, and the ledger of a connection's credits. */
#ifndef SRPT_RECVQ_H
#define SRPT_RECVQ_H

#include <linux/scatterlist.h>
#include <rdma/ib_verbs.h>

#include "wire/wire.h"

#define SRPT_MAX_CREDITS 128
#define SRPT_MIN_CREDITS 3
/* A queue has one receive more than its credits: SRP_CRED_RSP takes none. */
#define SRPT_SPARE_RECEIVES 1

/* An information unit's buffer. The address of this is its receive's ID. */
struct srpt_iu {
	struct ib_recv_wr wr;
	struct ib_sge sge;
	u8 *data;
	u32 len; /* how many bytes were received */
	bool needs_sync; /* the HCA and the CPU may not see the same data */
	/* These describe the last immediate data, which never moves. */
	struct scatterlist *sg;
	u32 sg_len;
	u32 sg_count;
};

struct srpt_iu_ring;

/* An HCA's shared receive queue, which exists while a channel uses it. */
struct srpt_srq {
	struct mutex mutex; /* guards the other fields */
	struct ib_srq *srq;
	struct srpt_iu_ring *ring;
	u32 size;
	u32 promised; /* the entries that connections have as credits */
};

/*
 * A connection's receives, and the one ledger of its credits. Each credit is held
 * by the initiator, or spent on an IU that we hold, or owed.
 */
struct srpt_recvq {
	struct ib_device *dev;
	struct srpt_srq *shared;
	struct srpt_iu_ring *ring; /* if not shared */
	u32 depth;
	atomic_t held;
	/* The send queue's mutex guards the next two. */
	u32 owed;
	struct ib_recv_wr *unposted;
};

int srpt_recvq_create(struct srpt_recvq *rq, struct ib_pd *pd,
		      struct srpt_srq *shared, struct srpt_terms *terms);
void srpt_recvq_shrink(struct srpt_recvq *rq, u32 in_use);
void srpt_recvq_destroy(struct srpt_recvq *rq);
int srpt_recvq_post(struct srpt_recvq *rq, struct ib_qp *qp);
void srpt_iu_describe(struct srpt_iu *iu, const u8 *data, u32 len);

/**
 * srpt_iu_map_sg() - Describe an IU's immediate data in its scatterlist
 * @iu: the IU
 * @data: where the immediate data starts
 * @len: its length, which is not 0
 *
 * Context: Any, by the IU's owner.
 * Return: the number of entries, each of which lies within one page.
 */
static inline u32 srpt_iu_map_sg(struct srpt_iu *iu, const u8 *data, u32 len)
{
	if (iu->sg_len != len)
		srpt_iu_describe(iu, data, len);
	return iu->sg_count;
}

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
