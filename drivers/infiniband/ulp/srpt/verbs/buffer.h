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

/* A buffer's scatterlist, whose entries all have one size but the last. */
struct srpt_sg_list {
	struct scatterlist *entries;
	struct scatterlist *end; /* the entry that now ends the list */
	u8 shift;
};

/*
 * A buffer is 2^order pages, mapped for DMA both ways for as long as they exist.
 * They come in physically contiguous chunks of one size.
 */
struct srpt_buffer {
	struct ib_device *dev;
	struct srpt_sg_list by_page;
	struct srpt_sg_list by_chunk;
	u8 order;
	u8 chunk_shift;
	bool needs_sync; /* the HCA and the CPU may not see the same data */
	/* Its first clean_len bytes hold no data but that of LIO's device. */
	u32 device;
	u32 clean_len;
	/* Only verbs/pool.c uses the next four. */
	bool stale; /* no command has used it since the last ageing */
	struct srpt_overdraft *overdraft; /* what it was charged to, if any */
	struct list_head link;
	struct srpt_buffer *next_warm;

	struct srpt_chunk chunks[];
};

struct srpt_buffer *srpt_buffer_alloc(struct ib_device *dev, u32 len);
void srpt_buffer_free(struct srpt_buffer *buf);
u32 srpt_sg_list_trim(struct srpt_sg_list *list, u32 len);
void srpt_buffer_clear(struct srpt_buffer *buf, u32 len);
void srpt_buffer_sync_for_device(struct srpt_buffer *buf, u32 len);
void srpt_buffer_sync_for_cpu(struct srpt_buffer *buf, u32 len);

/* Most machines need no sync, which is known as soon as memory is mapped. */
static inline bool srpt_dma_needs_sync(struct ib_device *dev, u64 dma)
{
	return !ib_uses_virt_dma(dev) && dma_need_sync(dev->dma_device, dma);
}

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

/**
 * srpt_buffer_run() - Find how far a buffer is physically contiguous
 * @buf: the buffer
 * @offset: where to start, which must be inside it
 *
 * Context: Any.
 * Return: the number of bytes from @offset to the end of its chunk.
 */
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

/**
 * srpt_buffer_virt() - Find the CPU's address of a byte in a buffer
 * @buf: the buffer
 * @offset: the byte, which must be inside it
 *
 * Context: Any.
 * Return: an address that is good for srpt_buffer_run() bytes.
 */
static inline void *srpt_buffer_virt(const struct srpt_buffer *buf, u32 offset)
{
	return page_address(buf->chunks[offset >> buf->chunk_shift].page) +
	       (offset & ((1U << buf->chunk_shift) - 1));
}

#endif
