/* SPDX-License-Identifier: GPL-2.0 */
/* Buffers that scatter lists name: checking their keys, and copying them. */
#ifndef SOFTIB_MEMORY_H
#define SOFTIB_MEMORY_H

#include <rdma/ib_verbs.h>

/* A key is an index into the card's table above eight bits of the consumer's. */
#define SOFTIB_KEY_KERNEL 0x0ff
#define SOFTIB_KEY_LOCAL_DMA 0x100

struct softib_card;

/* The memory that a scatter list names on one card. */
struct softib_buffer {
	struct softib_card *card;
	const struct ib_sge *sge;
	u32 num_sge;
	u32 length;
};

/* Describe the card's own memory. No consumer's list passes with this key. */
static inline struct softib_buffer softib_kernel_buffer(struct ib_sge *sge,
							void *data, u32 length)
{
	*sge = (struct ib_sge){ (uintptr_t)data, length, SOFTIB_KEY_KERNEL };
	return (struct softib_buffer){ NULL, sge, 1, length };
}

/* These need softib_lock. */
bool softib_buffer_allows(const struct softib_buffer *buffer,
			  const struct ib_pd *pd, int access);
void softib_buffer_copy(const struct softib_buffer *to, u32 offset,
			const struct softib_buffer *from, u32 length);
bool softib_mr_register(struct ib_mr *ibmr, const struct ib_pd *pd, u32 key,
			int access);
bool softib_mr_invalidate(const struct ib_pd *pd, u32 key);

extern const struct ib_device_ops softib_memory_ops;

#endif
