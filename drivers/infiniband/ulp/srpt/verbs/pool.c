// SPDX-License-Identifier: GPL-2.0
/*
 * Recycles data buffers, and bounds their memory.
 *
 * Each channel keeps its own idle buffers, up to a quota that its HCA's pool
 * has granted. Within the quota, recycling writes nothing that another channel
 * reads. The quotas add up to max_pool_mb at most, and busy buffers don't count
 * against them. max_buffer_mb bounds idle and busy buffers together.
 */

#include "base/compat.h"
#include "base/work.h"
#include "verbs/pool.h"

/* A buffer that no command takes for one whole period is freed. */
#define AGEING_PERIOD (15 * HZ)
#define HOLDERS_SEARCHED 16
/* The disks need swiotlb too, which by default has 64 MiB for all devices. */
#define MAX_IDLE_BOUNCED_MB 8

/*
 * The shrinker holds this mutex while it frees buffers, so that no pool's
 * device goes while one of them is still mapped for it.
 */
static DEFINE_MUTEX(pools_mutex);
static LIST_HEAD(pools);
static struct shrinker *shrinker;

static u64 idle_limit(const struct srpt_pool *pool)
{
	return (u64)min(READ_ONCE(srpt_params.max_pool_mb), pool->max_idle_mb)
	       << 20;
}

static void set_quota(struct srpt_cache *cache, size_t quota)
	__must_hold(&cache->pool->lock) __must_hold(&cache->lock)
{
	struct srpt_pool *pool = cache->pool;

	WRITE_ONCE(pool->quota, pool->quota - cache->quota + quota);
	cache->quota = quota;
	if (!quota)
		list_del_init(&cache->holder_link);
}

/*
 * Moves about @goal bytes of a cache's buffers to @victims, the least recently
 * used first, and cuts its quota to what is left. With @stale_only, buffers
 * that were used since the last such call are spared. Returns the bytes moved.
 */
static size_t evict(struct srpt_cache *cache, size_t goal, bool stale_only,
		    struct list_head *victims) __must_hold(&cache->pool->lock)
{
	struct srpt_buffer *buf, *next;
	size_t taken = 0;
	int order;

	spin_lock(&cache->lock);
	for (order = SRPT_BUFFER_ORDERS - 1; order >= 0; order--) {
		struct list_head *idle = &cache->idle[order];

		list_for_each_entry_safe_reverse(buf, next, idle, link) {
			if (taken >= goal)
				break;
			if (buf->stale || !stale_only) {
				list_move(&buf->link, victims);
				taken += srpt_buffer_size(buf);
			}
			buf->stale = true;
		}
	}
	WRITE_ONCE(cache->idle_bytes, cache->idle_bytes - taken);
	set_quota(cache, cache->idle_bytes);
	spin_unlock(&cache->lock);
	WRITE_ONCE(cache->pool->bytes, cache->pool->bytes - taken);
	return taken;
}

/*
 * Evicts about @goal bytes from the pool's caches. An emptied cache leaves the
 * list of holders, so the cost doesn't grow with the number of channels.
 */
static size_t evict_any(struct srpt_pool *pool, size_t goal,
			struct list_head *victims) __must_hold(&pool->lock)
{
	struct srpt_cache *cache, *next;
	size_t taken = 0;

	list_for_each_entry_safe(cache, next, &pool->holders, holder_link) {
		if (taken >= goal)
			break;
		taken += evict(cache, goal - taken, false, victims);
	}
	return taken;
}

/*
 * Brings the sum of the quotas down to @goal. Unused quota goes before any
 * buffer does, but to bound the cost it is sought only among the oldest
 * holders.
 */
static void cut_quotas_to(struct srpt_pool *pool, u64 goal,
			  struct list_head *victims) __must_hold(&pool->lock)
{
	unsigned int searched = 0;
	struct srpt_cache *cache, *next;

	list_for_each_entry_safe(cache, next, &pool->holders, holder_link) {
		if (pool->quota <= goal || ++searched > HOLDERS_SEARCHED)
			break;
		evict(cache, 0, false, victims);
	}
	list_for_each_entry_safe(cache, next, &pool->holders, holder_link) {
		if (pool->quota <= goal)
			break;
		evict(cache, 0, false, victims);
		if (pool->quota > goal)
			evict(cache, pool->quota - goal, false, victims);
	}
}

static void free_all(struct list_head *victims)
{
	struct srpt_buffer *buf, *next;

	list_for_each_entry_safe(buf, next, victims, link)
		srpt_buffer_free(buf);
}

/* The caller holds pools_mutex. Returns how many bytes were freed. */
static size_t free_idle(size_t goal)
{
	struct srpt_pool *pool;
	LIST_HEAD(victims);
	size_t taken = 0;

	list_for_each_entry(pool, &pools, link) {
		spin_lock(&pool->lock);
		taken += evict_any(pool, goal - min(taken, goal), &victims);
		spin_unlock(&pool->lock);
	}
	free_all(&victims);
	return taken;
}

/*
 * A mapping that fails calls no shrinker, so its caller frees the idle buffers of
 * all devices here. Should there be none, another caller may have just freed them.
 */
void srpt_pools_reclaim(void)
{
	mutex_lock(&pools_mutex);
	free_idle(SIZE_MAX);
	mutex_unlock(&pools_mutex);
}

/* This is srpt_buffer_alloc(), at the cost of idle buffers if need be. */
struct srpt_buffer *srpt_buffer_insist(struct ib_device *dev, u32 len)
{
	struct srpt_buffer *buf = srpt_buffer_alloc(dev, len);

	if (buf)
		return buf;
	srpt_pools_reclaim();
	return srpt_buffer_alloc(dev, len);
}

static void refund(struct srpt_pool *pool, size_t size,
		   struct srpt_overdraft *overdraft)
{
	struct srpt_cache *cache, *next;

	spin_lock(&pool->lock);
	WRITE_ONCE(pool->bytes, pool->bytes - size);
	if (overdraft)
		overdraft->taken = false;
	list_for_each_entry_safe(cache, next, &pool->waiters, waiter_link) {
		list_del_init(&cache->waiter_link);
		queue_work(srpt_io_wq, cache->retry);
	}
	spin_unlock(&pool->lock);
}

enum charge {
	CHARGED,
	OVERDRAWN,
	MUST_WAIT,
};

/*
 * A cache waits only while its overdraft is taken. That buffer is never kept
 * for reuse, so a refund() is sure to end the wait.
 */
static enum charge charge(struct srpt_cache *cache, size_t size,
			  struct srpt_overdraft *overdraft)
{
	struct srpt_pool *pool = cache->pool;
	enum charge result = CHARGED;
	u64 limit = srpt_buffer_limit();
	LIST_HEAD(victims);

	spin_lock(&pool->lock);
	if (pool->bytes + size > limit)
		evict_any(pool, pool->bytes + size - limit, &victims);
	if (overdraft && pool->bytes + size > limit) {
		result = overdraft->taken ? MUST_WAIT : OVERDRAWN;
		overdraft->taken = true;
	}
	if (result == MUST_WAIT)
		list_move_tail(&cache->waiter_link, &pool->waiters);
	else
		WRITE_ONCE(pool->bytes, pool->bytes + size);
	spin_unlock(&pool->lock);
	free_all(&victims);
	return result;
}

static struct srpt_buffer *get_new(struct srpt_cache *cache, size_t size,
				   struct srpt_overdraft *overdraft)
{
	enum charge result = charge(cache, size, overdraft);
	struct srpt_pool *pool = cache->pool;
	struct srpt_buffer *buf;

	if (result == MUST_WAIT) {
		u64_stats_inc(&cache->waits);
		return ERR_PTR(-EAGAIN);
	}
	if (result != OVERDRAWN)
		overdraft = NULL;
	u64_stats_inc(&cache->misses);
	buf = srpt_buffer_insist(pool->dev, size);
	if (!buf) {
		refund(pool, size, overdraft);
		return ERR_PTR(-ENOMEM);
	}
	buf->overdraft = overdraft;
	queue_delayed_work(srpt_control_wq, &pool->ageing, AGEING_PERIOD);
	return buf;
}

static bool keep_within_quota(struct srpt_cache *cache, struct srpt_buffer *buf)
{
	size_t idle_bytes;
	bool fits;

	spin_lock(&cache->lock);
	idle_bytes = cache->idle_bytes + srpt_buffer_size(buf);
	fits = idle_bytes <= cache->quota;
	if (likely(fits)) {
		buf->stale = false;
		list_add(&buf->link, &cache->idle[buf->order]);
		WRITE_ONCE(cache->idle_bytes, idle_bytes);
	}
	spin_unlock(&cache->lock);
	return fits;
}

/*
 * Makes space for @buf under max_pool_mb, at the cost of older buffers. Returns
 * false if @buf alone exceeds that limit.
 */
static bool keep_with_more_quota(struct srpt_cache *cache,
				 struct srpt_buffer *buf)
{
	size_t size = srpt_buffer_size(buf);
	struct srpt_pool *pool = cache->pool;
	u64 limit = idle_limit(pool);
	bool kept = false;
	LIST_HEAD(victims);

	spin_lock(&pool->lock);
	evict(cache, 0, false, &victims);
	cut_quotas_to(pool, size <= limit ? limit - size : limit, &victims);
	if (size <= limit) {
		spin_lock(&cache->lock);
		set_quota(cache, cache->quota + size);
		spin_unlock(&cache->lock);
		list_move_tail(&cache->holder_link, &pool->holders);
		kept = keep_within_quota(cache, buf);
	}
	spin_unlock(&pool->lock);
	free_all(&victims);
	return kept;
}

static bool must_free(const struct srpt_pool *pool,
		      const struct srpt_buffer *buf)
{
	return buf->overdraft || !list_empty(&pool->waiters) ||
	       READ_ONCE(pool->bytes) > srpt_buffer_limit();
}

static void discard(struct srpt_pool *pool, struct srpt_buffer *buf)
{
	struct srpt_overdraft *overdraft = buf->overdraft;
	size_t size = srpt_buffer_size(buf);

	srpt_buffer_free(buf);
	refund(pool, size, overdraft);
}

/**
 * srpt_cache_put() - Give back a buffer, to be reused or freed
 * @cache: the cache that it came from
 * @buf: the buffer, which the CPU must own
 *
 * The next command is likely to come in the same pass, and then takes the
 * buffer without any lock.
 *
 * Context: The channel's worker, which calls srpt_cache_settle() before its
 * pass ends. It may sleep to free memory.
 */
void srpt_cache_put(struct srpt_cache *cache, struct srpt_buffer *buf)
{
	if (unlikely(must_free(cache->pool, buf))) {
		discard(cache->pool, buf);
		return;
	}
	buf->next_warm = cache->warm;
	cache->warm = buf;
}

/**
 * srpt_cache_settle() - Make the buffers that were given back idle, or free
 *	them
 * @cache: the cache
 *
 * Context: The channel's worker. It may sleep to free memory.
 */
void srpt_cache_settle(struct srpt_cache *cache)
{
	struct srpt_buffer *buf;

	while ((buf = cache->warm)) {
		cache->warm = buf->next_warm;
		/* The quotas exceed the limit only after it has been lowered. */
		if (likely(READ_ONCE(cache->pool->quota) <=
			   idle_limit(cache->pool)) &&
		    keep_within_quota(cache, buf))
			continue;
		if (!keep_with_more_quota(cache, buf))
			discard(cache->pool, buf);
	}
}

static struct srpt_buffer *get_idle(struct srpt_cache *cache, int order,
				    struct srpt_overdraft *overdraft)
{
	struct srpt_buffer *buf;

	srpt_cache_settle(cache);
	spin_lock(&cache->lock);
	buf = list_first_entry_or_null(&cache->idle[order], typeof(*buf), link);
	if (buf) {
		list_del(&buf->link);
		WRITE_ONCE(cache->idle_bytes,
			   cache->idle_bytes - srpt_buffer_size(buf));
	}
	spin_unlock(&cache->lock);
	return buf ?: get_new(cache, PAGE_SIZE << order, overdraft);
}

/**
 * srpt_cache_get() - Get a buffer, which still holds someone else's data
 * @cache: the channel's cache
 * @len: the least size, from 1 to SRPT_MAX_BUFFER_LEN
 * @overdraft: that of the nexus, or NULL to go past the limit and never wait
 *
 * Context: The channel's worker. It may sleep to allocate.
 * Return: the buffer, -ENOMEM, or -EAGAIN and a later run of the retry work.
 */
struct srpt_buffer *srpt_cache_get(struct srpt_cache *cache, u32 len,
				   struct srpt_overdraft *overdraft)
{
	struct srpt_buffer *buf = cache->warm;
	int order = get_order(len);

	if (!buf || buf->order != order)
		return get_idle(cache, order, overdraft);
	cache->warm = buf->next_warm;
	return buf;
}

/**
 * srpt_cache_init() - Set up an empty cache
 * @cache: the cache
 * @pool: the pool of the channel's HCA
 * @retry: the work to queue on srpt_io_wq when a wait is over
 *
 * Context: Any.
 */
void srpt_cache_init(struct srpt_cache *cache, struct srpt_pool *pool,
		     struct work_struct *retry)
{
	int order;

	cache->pool = pool;
	cache->retry = retry;
	INIT_LIST_HEAD(&cache->holder_link);
	INIT_LIST_HEAD(&cache->waiter_link);
	spin_lock_init(&cache->lock);
	for (order = 0; order < SRPT_BUFFER_ORDERS; order++)
		INIT_LIST_HEAD(&cache->idle[order]);
}

/**
 * srpt_cache_destroy() - Free a cache's buffers, and queue its retry work no
 *	more
 * @cache: the cache, to which every buffer has been given back
 *
 * Context: Process context. It may sleep.
 */
void srpt_cache_destroy(struct srpt_cache *cache)
{
	LIST_HEAD(victims);

	spin_lock(&cache->pool->lock);
	evict(cache, SIZE_MAX, false, &victims);
	list_del_init(&cache->waiter_link);
	spin_unlock(&cache->pool->lock);
	free_all(&victims);
}

/**
 * srpt_pool_idle_bytes() - Add up the idle buffers of a pool
 * @pool: the pool
 *
 * Context: Process context. It takes the pool's lock.
 * Return: their size in bytes.
 */
size_t srpt_pool_idle_bytes(struct srpt_pool *pool)
{
	struct srpt_cache *cache;
	size_t bytes = 0;

	spin_lock(&pool->lock);
	list_for_each_entry(cache, &pool->holders, holder_link)
		bytes += READ_ONCE(cache->idle_bytes);
	spin_unlock(&pool->lock);
	return bytes;
}

static void age_buffers(struct work_struct *work)
{
	struct srpt_pool *pool = container_of(work, typeof(*pool), ageing.work);
	struct srpt_cache *cache, *next;
	LIST_HEAD(victims);

	spin_lock(&pool->lock);
	list_for_each_entry_safe(cache, next, &pool->holders, holder_link)
		evict(cache, SIZE_MAX, true, &victims);
	if (pool->bytes)
		queue_delayed_work(srpt_control_wq, &pool->ageing,
				   AGEING_PERIOD);
	spin_unlock(&pool->lock);
	free_all(&victims);
}

/* Only a device that may go through swiotlb has so low a limit on a mapping. */
static bool may_bounce(struct ib_device *dev)
{
	return !ib_uses_virt_dma(dev) &&
	       dma_max_mapping_size(dev->dma_device) < SZ_1M;
}

void srpt_pool_init(struct srpt_pool *pool, struct ib_device *dev)
{
	pool->dev = dev;
	pool->max_idle_mb = may_bounce(dev) ? MAX_IDLE_BOUNCED_MB : UINT_MAX;
	INIT_DELAYED_WORK(&pool->ageing, age_buffers);
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->holders);
	INIT_LIST_HEAD(&pool->waiters);
	mutex_lock(&pools_mutex);
	list_add_tail(&pool->link, &pools);
	mutex_unlock(&pools_mutex);
}

/*
 * The pool's caches are gone. This waits for whoever still frees their buffers.
 */
void srpt_pool_destroy(struct srpt_pool *pool)
{
	mutex_lock(&pools_mutex);
	list_del(&pool->link);
	mutex_unlock(&pools_mutex);
	cancel_delayed_work_sync(&pool->ageing);
}

static unsigned long count_idle_pages(struct shrinker *unused,
				      struct shrink_control *sc)
{
	struct srpt_pool *pool;
	size_t bytes = 0;

	if (!mutex_trylock(&pools_mutex))
		return 0;
	list_for_each_entry(pool, &pools, link)
		bytes += srpt_pool_idle_bytes(pool);
	mutex_unlock(&pools_mutex);
	return bytes >> PAGE_SHIFT ?: SHRINK_EMPTY;
}

static unsigned long free_idle_pages(struct shrinker *unused,
				     struct shrink_control *sc)
{
	size_t taken;

	if (!mutex_trylock(&pools_mutex))
		return SHRINK_STOP;
	taken = free_idle(sc->nr_to_scan << PAGE_SHIFT);
	mutex_unlock(&pools_mutex);
	return taken >> PAGE_SHIFT ?: SHRINK_STOP;
}

/**
 * srpt_pools_init() - Let memory pressure take idle buffers from every pool
 *
 * Context: Module initialisation.
 * Return: 0 or -ENOMEM.
 */
int srpt_pools_init(void)
{
	shrinker = srpt_shrinker_add(count_idle_pages, free_idle_pages);
	return shrinker ? 0 : -ENOMEM;
}

/**
 * srpt_pools_exit() - Undo srpt_pools_init()
 *
 * Context: Process context. It waits for a running scan.
 */
void srpt_pools_exit(void)
{
	srpt_shrinker_remove(shrinker);
}
