/* SPDX-License-Identifier: GPL-2.0 */
/* Recycled data buffers: each HCA's account, and each channel's cache. */
#ifndef SRPT_POOL_H
#define SRPT_POOL_H

#include <linux/spinlock.h>
#include <linux/u64_stats_sync.h>
#include <linux/workqueue.h>

#include "base/params.h"
#include "verbs/buffer.h"

#define SRPT_BUFFER_ORDERS (SRPT_MAX_BUFFER_SHIFT - PAGE_SHIFT + 1)

/**
 * struct srpt_pool - One HCA's account of data buffers
 * @dev: the device for which the buffers are mapped
 * @max_idle_mb: the device's own bound on max_pool_mb
 * @link: its place in the shrinker's list
 * @ageing: frees the buffers that nobody has used for a while
 * @lock: guards the rest. Recycling within a quota only reads, without it.
 * @bytes: the size of all buffers, idle or busy, which max_buffer_mb bounds
 * @quota: the sum of the caches' quotas, which max_pool_mb bounds
 * @holders: the caches that have a quota, the least recently raised first
 * @waiters: the caches that were refused a buffer since the last was freed
 */
struct srpt_pool {
	struct ib_device *dev;
	unsigned int max_idle_mb;
	struct list_head link;
	struct delayed_work ageing;
	spinlock_t lock;
	size_t bytes;
	size_t quota;
	struct list_head holders;
	struct list_head waiters;
};

/**
 * struct srpt_cache - The idle buffers of one channel
 * @pool: the account that they are charged to
 * @retry: the work that is queued when a wait for a buffer is over
 * @holder_link: its place among the pool's holders, under the pool's lock
 * @waiter_link: its place among the pool's waiters, under the pool's lock
 * @misses: how often it allocated; only the channel's worker writes this
 * @waits: how often it was refused; only the channel's worker writes this
 * @warm: buffers given back in this pass of the worker, who alone uses this
 * @lock: guards the rest against other channels, the ageing and the shrinker
 * @quota: the most that @idle_bytes may be; a change needs the pool's lock too
 * @idle_bytes: the size of the buffers in @idle
 * @idle: a list for each size, the most recently used first
 */
struct srpt_cache {
	struct srpt_pool *pool;
	struct work_struct *retry;
	struct list_head holder_link;
	struct list_head waiter_link;
	u64_stats_t misses;
	u64_stats_t waits;
	struct srpt_buffer *warm;
	spinlock_t lock;
	size_t quota;
	size_t idle_bytes;
	struct list_head idle[SRPT_BUFFER_ORDERS];
};

/*
 * The right to one buffer beyond max_buffer_mb, which keeps its owner from
 * starving. The pool's lock guards it.
 */
struct srpt_overdraft {
	bool taken;
};

int srpt_pools_init(void);
void srpt_pools_exit(void);
void srpt_pools_reclaim(void);
struct srpt_buffer *srpt_buffer_insist(struct ib_device *dev, u32 len);

void srpt_pool_init(struct srpt_pool *pool, struct ib_device *dev);
void srpt_pool_destroy(struct srpt_pool *pool);
size_t srpt_pool_idle_bytes(struct srpt_pool *pool);

void srpt_cache_init(struct srpt_cache *cache, struct srpt_pool *pool,
		     struct work_struct *retry);
void srpt_cache_destroy(struct srpt_cache *cache);
struct srpt_buffer *srpt_cache_get(struct srpt_cache *cache, u32 len,
				   struct srpt_overdraft *overdraft);
void srpt_cache_put(struct srpt_cache *cache, struct srpt_buffer *buf);
void srpt_cache_settle(struct srpt_cache *cache);

#endif
