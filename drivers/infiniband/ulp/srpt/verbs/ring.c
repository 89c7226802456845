// SPDX-License-Identifier: GPL-2.0
/* Allocates and maps the buffers into which information units are received. */

#include <linux/slab.h>

#include "verbs/pool.h"
#include "verbs/ring.h"
#include "wire/layout.h"

#define RING_GFP (GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

/* The IUs that one growth of a ring has added. */
struct srpt_iu_batch {
	struct srpt_iu_batch *next;
	struct srpt_iu_layout layout;
	u32 count;
	struct scatterlist *sg;
	struct srpt_iu ius[];
};

static bool starts_block(const struct srpt_iu_batch *batch, u32 index)
{
	return index % batch->layout.per_block == 0;
}

/* Modules can't call alloc_pages_exact_nid(), so this does its job. */
static u8 *alloc_block(int node, u32 pages)
{
	unsigned int i, order = order_base_2(pages);
	struct page *page = alloc_pages_node(node, RING_GFP, order);

	if (!page)
		return NULL;
	split_page(page, order);
	for (i = pages; i < 1U << order; i++)
		__free_page(page + i);
	return page_address(page);
}

/* Backends are given immediate data in place, and may refuse slab memory. */
static u8 *alloc_iu_memory(const struct srpt_ring *ring,
			   const struct srpt_iu_batch *batch)
{
	int node = ibdev_to_node(ring->pd->device);
	u8 *block;

	if (!ring->imm_offset)
		return kzalloc_node(ring->iu_len, RING_GFP, node);
	if (!starts_block(batch, batch->count))
		return batch->ius[batch->count - 1].data + batch->layout.stride;
	block = alloc_block(node, batch->layout.block_pages);
	return block ? block + batch->layout.pad : NULL;
}

/* The IUs that follow this one in its block must be gone. */
static void free_iu_memory(const struct srpt_ring *ring,
			   const struct srpt_iu_batch *batch, u32 index)
{
	u8 *data = batch->ius[index].data;

	if (!ring->imm_offset)
		kfree(data);
	else if (starts_block(batch, index))
		free_pages_exact(data - batch->layout.pad,
				 batch->layout.block_pages << PAGE_SHIFT);
}

static int add_iu(const struct srpt_ring *ring, struct srpt_iu_batch *batch)
{
	struct srpt_iu *iu = &batch->ius[batch->count];
	struct ib_device *dev = ring->pd->device;

	iu->data = alloc_iu_memory(ring, batch);
	if (!iu->data)
		return -ENOMEM;
	iu->sge.addr =
		ib_dma_map_single(dev, iu->data, ring->iu_len, DMA_FROM_DEVICE);
	if (ib_dma_mapping_error(dev, iu->sge.addr)) {
		free_iu_memory(ring, batch, batch->count);
		return -ENOMEM;
	}
	iu->needs_sync = srpt_dma_needs_sync(dev, iu->sge.addr);
	iu->sge.length = ring->iu_len;
	iu->sge.lkey = ring->pd->local_dma_lkey;
	iu->sg = batch->sg + batch->count * batch->layout.block_pages;
	iu->wr.wr_id = (uintptr_t)iu;
	iu->wr.sg_list = &iu->sge;
	iu->wr.num_sge = 1;
	if (batch->count++)
		iu[-1].wr.next = &iu->wr;
	return 0;
}

static void free_batch(const struct srpt_ring *ring,
		       struct srpt_iu_batch *batch)
{
	while (batch->count--) {
		ib_dma_unmap_single(ring->pd->device,
				    batch->ius[batch->count].sge.addr,
				    ring->iu_len, DMA_FROM_DEVICE);
		free_iu_memory(ring, batch, batch->count);
	}
	kvfree(batch->sg);
	kvfree(batch);
}

static struct srpt_iu_batch *alloc_batch(const struct srpt_ring *ring,
					 u32 count)
{
	int node = ibdev_to_node(ring->pd->device);
	struct srpt_iu_batch *batch;

	batch = kvzalloc_node(struct_size(batch, ius, count), RING_GFP, node);
	if (!batch)
		return NULL;
	if (ring->imm_offset)
		batch->layout = srpt_lay_out_ius(ring->iu_len, ring->imm_offset,
						 PAGE_SIZE);
	batch->sg = kvmalloc_node(array3_size(count, batch->layout.block_pages,
					      sizeof(*batch->sg)),
				  RING_GFP, node);
	while (batch->sg && batch->count < count && !add_iu(ring, batch))
		cond_resched();
	if (batch->count == count)
		return batch;
	free_batch(ring, batch);
	return NULL;
}

/* Returns the chain of the new receives, or NULL for lack of memory. */
struct ib_recv_wr *srpt_ring_grow(struct srpt_ring *ring, u32 count)
{
	struct srpt_iu_batch *batch;

	if (srpt_ring_postponed(ring))
		return NULL;
	batch = alloc_batch(ring, count);
	if (!batch) {
		srpt_pools_reclaim();
		batch = alloc_batch(ring, count);
	}
	if (!batch) {
		srpt_ring_postpone(ring);
		return NULL;
	}
	batch->next = ring->batches;
	ring->batches = batch;
	ring->count += count;
	return &batch->ius[0].wr;
}

void srpt_ring_free(struct srpt_ring *ring)
{
	struct srpt_iu_batch *batch;

	while ((batch = ring->batches)) {
		ring->batches = batch->next;
		free_batch(ring, batch);
	}
	ring->count = 0;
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
