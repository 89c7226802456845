// SPDX-License-Identifier: GPL-2.0
/*
 * Allocates and posts receive buffers, a connection's own or an HCA's shared
 * ones, and settles how many credits they stand for.
 */

#include <linux/sizes.h>
#include <linux/slab.h>

#include "base/params.h"
#include "verbs/buffer.h"
#include "verbs/recvq.h"

/* A shared queue expects immediate data at this offset, where Linux puts it. */
#define SHARED_IMM_OFFSET 68
/* A channel gets this fraction of what is left of a shared queue. */
#define SHARED_FRACTION 64

#define RING_GFP (GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

struct srpt_iu_ring {
	struct ib_pd *pd;
	u32 iu_len;
	u32 pad;
	u32 pages; /* for each IU, or 0 if it has no immediate data */
	u32 count;
	struct scatterlist *sg;
	struct srpt_iu ius[];
};

static void free_iu_memory(struct srpt_iu_ring *ring, u8 *data)
{
	if (ring->pages)
		free_pages_exact(data - ring->pad, ring->pages << PAGE_SHIFT);
	else
		kfree(data);
}

/* Backends are given immediate data in place, and may refuse slab memory. */
static u8 *alloc_iu_memory(struct srpt_iu_ring *ring)
{
	int node = ibdev_to_node(ring->pd->device);
	unsigned int i, order;
	struct page *page;

	if (!ring->pages)
		return kzalloc_node(ring->iu_len, RING_GFP, node);

	/* Modules can't call alloc_pages_exact_nid(), so this does its job. */
	order = order_base_2(ring->pages);
	page = alloc_pages_node(node, RING_GFP, order);
	if (!page)
		return NULL;
	split_page(page, order);
	for (i = ring->pages; i < 1U << order; i++)
		__free_page(page + i);
	return page_address(page) + ring->pad;
}

static int add_iu(struct srpt_iu_ring *ring)
{
	struct srpt_iu *iu = &ring->ius[ring->count];
	struct ib_device *dev = ring->pd->device;

	iu->data = alloc_iu_memory(ring);
	if (!iu->data)
		return -ENOMEM;
	iu->sge.addr =
		ib_dma_map_single(dev, iu->data, ring->iu_len, DMA_FROM_DEVICE);
	if (ib_dma_mapping_error(dev, iu->sge.addr)) {
		free_iu_memory(ring, iu->data);
		return -ENOMEM;
	}
	iu->needs_sync = srpt_dma_needs_sync(dev, iu->sge.addr);
	iu->sge.length = ring->iu_len;
	iu->sge.lkey = ring->pd->local_dma_lkey;
	iu->sg = ring->sg + ring->count * ring->pages;
	iu->wr.wr_id = (uintptr_t)iu;
	iu->wr.sg_list = &iu->sge;
	iu->wr.num_sge = 1;
	if (ring->count++)
		iu[-1].wr.next = &iu->wr;
	return 0;
}

static void free_ring(struct srpt_iu_ring *ring)
{
	struct srpt_iu *iu;

	if (!ring)
		return;
	for (iu = ring->ius; iu < ring->ius + ring->count; iu++) {
		ib_dma_unmap_single(ring->pd->device, iu->sge.addr,
				    ring->iu_len, DMA_FROM_DEVICE);
		free_iu_memory(ring, iu->data);
	}
	kvfree(ring->sg);
	kvfree(ring);
}

/* The ring's receives are chained, so that posting the first posts them all. */
static struct srpt_iu_ring *alloc_ring(struct ib_pd *pd, u32 count, u32 iu_len,
				       u32 imm_offset)
{
	int node = ibdev_to_node(pd->device);
	struct srpt_iu_ring *ring;

	ring = kvzalloc_node(struct_size(ring, ius, count), RING_GFP, node);
	if (!ring)
		return NULL;
	ring->pd = pd;
	ring->iu_len = iu_len;
	if (imm_offset) {
		/* COMPARE AND WRITE needs even 4 KiB blocks to be aligned. */
		ring->pad = ALIGN(imm_offset, SZ_4K) - imm_offset;
		ring->pages = DIV_ROUND_UP(ring->pad + iu_len, PAGE_SIZE);
	}
	ring->sg = kvmalloc_node(array3_size(count, ring->pages,
					     sizeof(*ring->sg)),
				 RING_GFP, node);
	while (ring->sg && ring->count < count && !add_iu(ring))
		cond_resched();
	if (ring->count == count)
		return ring;
	free_ring(ring);
	return NULL;
}

static void destroy_shared(struct srpt_srq *shared)
{
	if (shared->srq)
		ib_destroy_srq(shared->srq);
	free_ring(shared->ring);
	shared->srq = NULL;
	shared->ring = NULL;
	shared->size = 0;
}

static int create_shared(struct srpt_srq *shared, struct ib_pd *pd)
{
	u32 size =
		min_t(u32, srpt_params.srq_size, pd->device->attrs.max_srq_wr);
	struct ib_srq_init_attr init = {
		.attr = { .max_wr = size, .max_sge = 1 },
		.srq_type = IB_SRQT_BASIC,
	};
	struct ib_srq *srq = ib_create_srq(pd, &init);

	if (IS_ERR(srq))
		return PTR_ERR(srq);
	shared->srq = srq;
	shared->size = size;
	shared->ring = alloc_ring(pd, size, srpt_params.max_req_size,
				  SHARED_IMM_OFFSET);
	if (!shared->ring)
		return -ENOMEM;
	return ib_post_srq_recv(srq, &shared->ring->ius[0].wr, NULL);
}

static int promise_receives(struct srpt_srq *shared, u32 *depth)
{
	u32 left = shared->size - shared->promised;
	u32 share = clamp_t(u32, left / SHARED_FRACTION,
			    SRPT_MIN_CREDITS + SRPT_SPARE_RECEIVES, *depth);

	if (share > left)
		return -ENOSPC;
	shared->promised += share;
	*depth = share;
	return 0;
}

static int join_shared(struct srpt_recvq *rq, struct ib_pd *pd,
		       struct srpt_srq *shared)
{
	int ret = 0;

	mutex_lock(&shared->mutex);
	if (!shared->srq)
		ret = create_shared(shared, pd);
	if (!ret)
		ret = promise_receives(shared, &rq->depth);
	if (!ret)
		rq->shared = shared;
	if (!shared->promised)
		destroy_shared(shared);
	mutex_unlock(&shared->mutex);
	return ret;
}

/*
 * Settles the credits and the immediate data in @terms. Returns -ENOSPC if
 * every entry of @shared, which may be NULL, is promised to other channels.
 */
int srpt_recvq_create(struct srpt_recvq *rq, struct ib_pd *pd,
		      struct srpt_srq *shared, struct srpt_terms *terms)
{
	rq->dev = pd->device;
	rq->depth = min(SRPT_MAX_CREDITS + SRPT_SPARE_RECEIVES,
			rq->dev->attrs.max_qp_wr);
	if (shared) {
		int ret = join_shared(rq, pd, shared);

		if (ret)
			return ret;
		if (terms->imm_offset != SHARED_IMM_OFFSET)
			terms->imm_offset = 0;
	} else {
		rq->ring = alloc_ring(pd, rq->depth, terms->iu_len,
				      terms->imm_offset);
		if (!rq->ring)
			return -ENOMEM;
		rq->unposted = &rq->ring->ius[0].wr;
	}
	terms->credits = rq->depth - SRPT_SPARE_RECEIVES;
	atomic_set(&rq->held, terms->credits);
	return 0;
}

/*
 * Gives a dead connection's part of the shared queue to others, except for
 * @in_use receives that its commands may still have. The caller has posted the
 * rest. One is always kept, since the queue is destroyed when nothing is
 * promised.
 */
void srpt_recvq_shrink(struct srpt_recvq *rq, u32 in_use)
{
	u32 kept = clamp(in_use, 1U, rq->depth);

	mutex_lock(&rq->shared->mutex);
	rq->shared->promised -= rq->depth - kept;
	rq->depth = kept;
	mutex_unlock(&rq->shared->mutex);
}

/* The queue pair must be gone, and every IU must have been recycled. */
void srpt_recvq_destroy(struct srpt_recvq *rq)
{
	struct srpt_srq *shared = rq->shared;

	free_ring(rq->ring);
	if (!shared)
		return;
	mutex_lock(&shared->mutex);
	/* Receives that can't be posted now can never be promised again. */
	if (srpt_recvq_post(rq, NULL))
		shared->size -= rq->depth;
	shared->promised -= rq->depth;
	if (!shared->promised)
		destroy_shared(shared);
	mutex_unlock(&shared->mutex);
}

/* Posts every recycled buffer, with one doorbell. */
int srpt_recvq_post(struct srpt_recvq *rq, struct ib_qp *qp)
{
	const struct ib_recv_wr *bad = rq->unposted;
	int ret;

	if (!rq->unposted)
		return 0;
	if (rq->shared)
		ret = ib_post_srq_recv(rq->shared->srq, rq->unposted, &bad);
	else
		ret = ib_post_recv(qp, rq->unposted, &bad);
	rq->unposted = ret ? (struct ib_recv_wr *)bad : NULL;
	return ret;
}

/**
 * srpt_iu_describe() - Rebuild the scatterlist of an IU's immediate data
 * @iu: the IU
 * @data: where the immediate data starts
 * @len: its length, which is not 0
 *
 * Context: Any, by the IU's owner.
 */
void srpt_iu_describe(struct srpt_iu *iu, const u8 *data, u32 len)
{
	u32 i, count = DIV_ROUND_UP(offset_in_page(data) + len, PAGE_SIZE);

	iu->sg_len = len;
	iu->sg_count = count;
	sg_init_table(iu->sg, count);
	for (i = 0; i < count; i++) {
		u32 piece = min_t(u32, len, PAGE_SIZE - offset_in_page(data));

		sg_set_buf(&iu->sg[i], data, piece);
		data += piece;
		len -= piece;
	}
}
