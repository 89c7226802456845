/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Data buffers: pages that stay mapped for DMA, and the ways to address them.
 */
#ifndef SRPT_BUFFER_H
#define SRPT_BUFFER_H

#include <linux/scatterlist.h>
#include <rdma/ib_verbs.h>

struct srpt_overdraft;

struct srpt_chunk {
	struct page *page;
	u64 dma;
};

/*
 * A buffer is 2^order pages, mapped for DMA both ways for as long as they exist.
 * The HCA sees physically contiguous chunks of one size; LIO sees single pages.
 */
struct srpt_buffer {
	struct ib_device *dev;
	struct scatterlist *sg;
	struct scatterlist *sg_end; /* the entry that now ends the list */
	u8 order;
	u8 chunk_shift;
	/* Only verbs/pool.c uses the next three. */
	bool stale; /* no command has used it since the last ageing */
	struct srpt_overdraft *overdraft; /* what it was charged to, if any */
	struct list_head link;

	struct srpt_chunk chunks[];
};

struct srpt_buffer *srpt_buffer_alloc(struct ib_device *dev, u32 len);
void srpt_buffer_free(struct srpt_buffer *buf);
u32 srpt_buffer_trim_sg(struct srpt_buffer *buf, u32 len);
void srpt_buffer_clear(struct srpt_buffer *buf, u32 len);
void srpt_buffer_to_device(struct srpt_buffer *buf, u32 len);
void srpt_buffer_to_cpu(struct srpt_buffer *buf, u32 len);

/**
 * srpt_buffer_size() - Find how much a buffer can hold
 * @buf: the buffer
 *
 * Context: Any.
 * Return: its size in bytes.
 */
static inline size_t srpt_buffer_size(const struct srpt_buffer *buf)
{
	return PAGE_SIZE << buf->order;
}

/* Returns how many bytes from @offset on are physically contiguous. */
static inline u32 srpt_buffer_run(const struct srpt_buffer *buf, u32 offset)
{
	u32 chunk_len = 1U << buf->chunk_shift;

	return chunk_len - (offset & (chunk_len - 1));
}

static inline u64 srpt_buffer_dma(const struct srpt_buffer *buf, u32 offset)
{
	return buf->chunks[offset >> buf->chunk_shift].dma +
	       (offset & ((1U << buf->chunk_shift) - 1));
}

static inline void *srpt_buffer_virt(const struct srpt_buffer *buf, u32 offset)
{
	return page_address(buf->chunks[offset >> buf->chunk_shift].page) +
	       (offset & ((1U << buf->chunk_shift) - 1));
}

#endif
