/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_RECVQ_H
#define SRPT_RECVQ_H

#include <linux/scatterlist.h>
#include <rdma/ib_verbs.h>

#include "wire.h"

#define SRPT_MAX_CREDITS 128
#define SRPT_MIN_CREDITS 3
/* One receive more than there are credits, for SRP_CRED_RSP takes none. */
#define SRPT_SPARE_RECEIVES 1

/* The buffer for one information unit. Its address is its receive's ID. */
struct srpt_iu {
	struct ib_recv_wr wr;
	struct ib_sge sge;
	u8 *data;
	u32 len; /* received */
	/* Describes the last immediate data, which is always in one place */
	struct scatterlist *sg;
	u32 sg_len;
	u32 sg_count;
};

struct srpt_iu_ring;

/* An HCA's shared receive queue, which exists while a channel uses it. */
struct srpt_srq {
	struct mutex mutex; /* all of this */
	struct ib_srq *srq;
	struct srpt_iu_ring *ring;
	u32 size;
	u32 promised;
};

/*
 * A channel's receives, and the one ledger of its credits. Each credit is held
 * by the initiator, or spent on an IU that we hold, or owed.
 */
struct srpt_recvq {
	struct ib_device *dev;
	struct srpt_srq *shared;
	struct srpt_iu_ring *ring; /* if not shared */
	u32 depth;
	atomic_t held;
	/* Under the send queue's mutex */
	u32 owed;
	struct ib_recv_wr *unposted;
};

int srpt_recvq_create(struct srpt_recvq *rq, struct ib_pd *pd,
		      struct srpt_srq *shared, struct srpt_terms *terms);
void srpt_recvq_destroy(struct srpt_recvq *rq);
int srpt_recvq_post(struct srpt_recvq *rq, struct ib_qp *qp);
void srpt_iu_map_sg(struct srpt_iu *iu, const u8 *data, u32 len);

static inline struct srpt_iu *srpt_recvq_take(struct srpt_recvq *rq,
					      const struct ib_wc *wc)
{
	struct srpt_iu *iu = (struct srpt_iu *)(uintptr_t)wc->wr_id;

	iu->len = wc->status == IB_WC_SUCCESS ? wc->byte_len : 0;
	if (iu->len)
		ib_dma_sync_single_for_cpu(rq->dev, iu->sge.addr, iu->len,
					   DMA_FROM_DEVICE);
	return iu;
}

static inline void srpt_recvq_recycle(struct srpt_recvq *rq, struct srpt_iu *iu,
				      bool credit)
{
	if (iu->len)
		ib_dma_sync_single_for_device(rq->dev, iu->sge.addr, iu->len,
					      DMA_FROM_DEVICE);
	iu->wr.next = rq->unposted;
	rq->unposted = &iu->wr;
	rq->owed += credit;
}

/* The receives must be posted before the IU that carries these credits. */
static inline u32 srpt_recvq_grant(struct srpt_recvq *rq)
{
	u32 credits = rq->owed;

	rq->owed = 0;
	atomic_add(credits, &rq->held);
	return credits;
}

#endif
