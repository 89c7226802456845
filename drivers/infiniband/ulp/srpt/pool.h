/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_POOL_H
#define SRPT_POOL_H

#include <linux/spinlock.h>
#include <linux/workqueue.h>

#include "buffer.h"

#define SRPT_MAX_BUFFER_SHIFT 28
#define SRPT_MAX_BUFFER_LEN (1U << SRPT_MAX_BUFFER_SHIFT)
#define SRPT_BUFFER_ORDERS (SRPT_MAX_BUFFER_SHIFT - PAGE_SHIFT + 1)

/* One HCA's account of data buffers. A hit only reads it. */
struct srpt_pool {
	struct ib_device *dev;
	size_t bytes; /* idle and in use */
	unsigned int waiters;
};

/* The idle buffers of one channel. */
struct srpt_cache {
	struct srpt_pool *pool;
	struct list_head link;
	struct work_struct *retry; /* queued when a wait is over */
	bool waiting;
	u64 misses;
	u64 waits;
	spinlock_t lock; /* the fields below, against trimming */
	size_t idle_bytes;
	struct list_head idle[SRPT_BUFFER_ORDERS];
};

int srpt_pool_init(void);
void srpt_pool_exit(void);
size_t srpt_pool_idle_bytes(const struct srpt_pool *pool);

void srpt_cache_init(struct srpt_cache *cache, struct srpt_pool *pool,
		     struct work_struct *retry);
void srpt_cache_destroy(struct srpt_cache *cache);
struct srpt_buffer *srpt_cache_get(struct srpt_cache *cache, u32 len,
				   bool *overdraft);
void srpt_cache_put(struct srpt_cache *cache, struct srpt_buffer *buf);

#endif
