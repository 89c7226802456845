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
	kvfree(buf->by_page.entries);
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
	buf->needs_sync |= srpt_dma_needs_sync(buf->dev, chunk->dma);
	return 0;
}

static void describe(struct srpt_buffer *buf, struct srpt_sg_list *list,
		     struct scatterlist *entries, u8 shift)
{
	u32 i, count = srpt_buffer_size(buf) >> shift;

	sg_init_table(entries, count);
	for (i = 0; i < count; i++)
		sg_set_buf(&entries[i], srpt_buffer_virt(buf, i << shift),
			   1U << shift);
	list->entries = entries;
	list->end = &entries[count - 1];
	list->shift = shift;
}

static int populate(struct srpt_buffer *buf)
{
	u32 i, pages = 1U << buf->order;
	struct scatterlist *entries;

	for (i = 0; i < chunk_count(buf); i++)
		if (add_chunk(buf, &buf->chunks[i]))
			return -ENOMEM;
	entries = kvmalloc_node((pages + chunk_count(buf)) * sizeof(*entries),
				BUFFER_GFP, ibdev_to_node(buf->dev));
	if (!entries)
		return -ENOMEM;
	describe(buf, &buf->by_page, entries, PAGE_SHIFT);
	describe(buf, &buf->by_chunk, entries + pages, buf->chunk_shift);
	if (buf->needs_sync)
		srpt_buffer_sync_for_cpu(buf, srpt_buffer_size(buf));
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
 * srpt_sg_list_trim() - Make one of a buffer's scatterlists add up to a length
 * @list: the scatterlist
 * @len: the length, from 1 to the size of the buffer
 *
 * Context: Any, by the buffer's owner.
 * Return: the number of entries.
 */
u32 srpt_sg_list_trim(struct srpt_sg_list *list, u32 len)
{
	u32 last = (len - 1) >> list->shift;

	list->end->length = 1U << list->shift;
	sg_unmark_end(list->end);
	list->end = &list->entries[last];
	list->end->length = len - (last << list->shift);
	sg_mark_end(list->end);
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

void srpt_buffer_sync_for_device(struct srpt_buffer *buf, u32 len)
{
	u32 at, step = 1U << buf->chunk_shift;

	for (at = 0; at < len; at += step)
		ib_dma_sync_single_for_device(buf->dev,
					      srpt_buffer_dma(buf, at),
					      min(step, len - at),
					      DMA_BIDIRECTIONAL);
}

/**
 * srpt_buffer_sync_for_cpu() - Let the CPU see what the HCA wrote into a buffer
 * @buf: the buffer
 * @len: how many of its bytes the HCA had
 *
 * Context: Any, by the buffer's owner.
 */
void srpt_buffer_sync_for_cpu(struct srpt_buffer *buf, u32 len)
{
	u32 at, step = 1U << buf->chunk_shift;

	for (at = 0; at < len; at += step)
		ib_dma_sync_single_for_cpu(buf->dev, srpt_buffer_dma(buf, at),
					   min(step, len - at),
					   DMA_BIDIRECTIONAL);
}
