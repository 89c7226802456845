// SPDX-License-Identifier: GPL-2.0
/*
 * Allocates and maps memory that both the HCA and a backend can use, so that no
 * data is copied between them.
 */

#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "verbs/buffer.h"

/* At this size 1 MiB is one work request, and swiotlb can still map a chunk. */
#define MAX_CHUNK_LEN SZ_64K

/* A peer chooses the size, so an allocation must not wake the OOM killer. */
#define BUFFER_GFP (GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)
#define LARGE_CHUNK_GFP (GFP_KERNEL | __GFP_NOWARN | __GFP_NORETRY | __GFP_COMP)

static u32 chunk_count(const struct srpt_buffer *buf)
{
	return srpt_buffer_size(buf) >> buf->chunk_shift;
}

void srpt_buffer_free(struct srpt_buffer *buf)
{
	u32 i;

	if (!buf)
		return;
	for (i = 0; i < chunk_count(buf) && buf->chunks[i].page; i++) {
		ib_dma_unmap_page(buf->dev, buf->chunks[i].dma,
				  1U << buf->chunk_shift, DMA_BIDIRECTIONAL);
		__free_pages(buf->chunks[i].page,
			     buf->chunk_shift - PAGE_SHIFT);
	}
	kvfree(buf->sg);
	kvfree(buf);
}

static int add_chunk(struct srpt_buffer *buf, struct srpt_chunk *chunk)
{
	unsigned int order = buf->chunk_shift - PAGE_SHIFT;
	struct page *page;

	page = alloc_pages_node(ibdev_to_node(buf->dev),
				order ? LARGE_CHUNK_GFP : BUFFER_GFP, order);
	if (!page)
		return -ENOMEM;
	chunk->dma = ib_dma_map_page(buf->dev, page, 0, PAGE_SIZE << order,
				     DMA_BIDIRECTIONAL);
	if (ib_dma_mapping_error(buf->dev, chunk->dma)) {
		__free_pages(page, order);
		return -ENOMEM;
	}
	chunk->page = page;
	return 0;
}

static int populate(struct srpt_buffer *buf)
{
	u32 i, pages = 1U << buf->order;

	buf->sg = kvmalloc_node(pages * sizeof(*buf->sg), BUFFER_GFP,
				ibdev_to_node(buf->dev));
	if (!buf->sg)
		return -ENOMEM;
	for (i = 0; i < chunk_count(buf); i++)
		if (add_chunk(buf, &buf->chunks[i]))
			return -ENOMEM;

	sg_init_table(buf->sg, pages);
	for (i = 0; i < pages; i++)
		sg_set_buf(&buf->sg[i], srpt_buffer_virt(buf, i << PAGE_SHIFT),
			   PAGE_SIZE);
	buf->sg_end = &buf->sg[pages - 1];
	srpt_buffer_to_cpu(buf, srpt_buffer_size(buf));
	return 0;
}

static struct srpt_buffer *alloc_in_chunks(struct ib_device *dev, u8 order,
					   u8 chunk_order)
{
	struct srpt_buffer *buf;

	buf = kvzalloc_node(struct_size(buf, chunks, BIT(order - chunk_order)),
			    BUFFER_GFP, ibdev_to_node(dev));
	if (!buf)
		return NULL;
	buf->dev = dev;
	buf->order = order;
	buf->chunk_shift = chunk_order + PAGE_SHIFT;
	if (!populate(buf))
		return buf;
	srpt_buffer_free(buf);
	return NULL;
}

/* The CPU owns the new buffer, which is not cleared. */
struct srpt_buffer *srpt_buffer_alloc(struct ib_device *dev, u32 len)
{
	int order = get_order(len);
	int chunk_order = min(order, get_order(MAX_CHUNK_LEN));
	struct srpt_buffer *buf = alloc_in_chunks(dev, order, chunk_order);

	if (!buf && chunk_order)
		buf = alloc_in_chunks(dev, order, 0);
	return buf;
}

/**
 * srpt_buffer_trim_sg() - Make a buffer's scatterlist add up to a length
 * @buf: the buffer
 * @len: the length, from 1 to the size of @buf
 *
 * Context: Any, by the buffer's owner.
 * Return: the number of entries.
 */
u32 srpt_buffer_trim_sg(struct srpt_buffer *buf, u32 len)
{
	u32 last = (len - 1) >> PAGE_SHIFT;

	buf->sg_end->length = PAGE_SIZE;
	sg_unmark_end(buf->sg_end);
	buf->sg_end = &buf->sg[last];
	buf->sg_end->length = len - (last << PAGE_SHIFT);
	sg_mark_end(buf->sg_end);
	return last + 1;
}

/**
 * srpt_buffer_clear() - Zero the pages that hold the start of a buffer
 * @buf: the buffer, which the CPU must own
 * @len: how many bytes must be zero
 *
 * Context: Any, by the buffer's owner.
 */
void srpt_buffer_clear(struct srpt_buffer *buf, u32 len)
{
	u32 at;

	for (at = 0; at < len; at += PAGE_SIZE)
		clear_page(srpt_buffer_virt(buf, at));
}

void srpt_buffer_to_device(struct srpt_buffer *buf, u32 len)
{
	u32 at, step = 1U << buf->chunk_shift;

	for (at = 0; at < len; at += step)
		ib_dma_sync_single_for_device(buf->dev,
					      srpt_buffer_dma(buf, at),
					      min(step, len - at),
					      DMA_BIDIRECTIONAL);
}

void srpt_buffer_to_cpu(struct srpt_buffer *buf, u32 len)
{
	u32 at, step = 1U << buf->chunk_shift;

	for (at = 0; at < len; at += step)
		ib_dma_sync_single_for_cpu(buf->dev, srpt_buffer_dma(buf, at),
					   min(step, len - at),
					   DMA_BIDIRECTIONAL);
}
