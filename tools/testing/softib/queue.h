/* SPDX-License-Identifier: GPL-2.0 */
/* The ring behind every send, receive and shared receive queue. */
#ifndef SOFTIB_QUEUE_H
#define SOFTIB_QUEUE_H

#include <linux/log2.h>
#include <linux/slab.h>

/*
 * The indices only grow. Entries from @next to @head wait for the card. Those
 * from @tail to @next are done, but as in mlx4 and mlx5 they keep their slots
 * until the consumer polls their completion or a later one.
 */
struct softib_queue {
	void *entries;
	u32 stride;
	u32 mask;
	u32 max_wr;
	u32 max_sge;
	u32 head;
	u32 next;
	u32 tail;
};

static inline int softib_queue_init(struct softib_queue *queue, u32 max_wr,
				    u32 max_sge, size_t entry_size)
{
	queue->stride = ALIGN(entry_size, sizeof(u64));
	queue->mask = roundup_pow_of_two(max(max_wr, 1U)) - 1;
	queue->max_wr = max_wr;
	queue->max_sge = max_sge;
	queue->entries =
		kvmalloc_array(queue->mask + 1, queue->stride, GFP_KERNEL);
	return queue->entries ? 0 : -ENOMEM;
}

static inline void *softib_queue_entry(const struct softib_queue *queue,
				       u32 index)
{
	return queue->entries + (size_t)(index & queue->mask) * queue->stride;
}

static inline bool softib_queue_full(const struct softib_queue *queue)
{
	return queue->head - queue->tail >= queue->max_wr;
}

static inline bool softib_queue_idle(const struct softib_queue *queue)
{
	return queue->next == queue->head;
}

#endif
