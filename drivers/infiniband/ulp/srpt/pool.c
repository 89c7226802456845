// SPDX-License-Identifier: GPL-2.0
/*
 * Recycling of data buffers, and the bounds on their memory.
 *
 * Each channel keeps its own idle buffers, so that a hit writes nothing that
 * another channel reads. Only allocating and freeing touch the HCA's account.
 */

#include "compat.h"
#include "main.h"
#include "pool.h"

/* A buffer that no command takes for one whole period is freed. */
#define AGEING_PERIOD (15 * HZ)

/* Guards the list of caches, every account and overdraft, and who waits. */
static DEFINE_SPINLOCK(pool_lock);
static LIST_HEAD(caches);
static struct shrinker *shrinker;

static void age_buffers(struct work_struct *work);
static DECLARE_DELAYED_WORK(ageing, age_buffers);

static u64 buffer_limit(void)
{
	return (u64)READ_ONCE(srpt_params.max_buffer_mb) << 20;
}

static u64 keep_limit(void)
{
	return min((u64)READ_ONCE(srpt_params.max_pool_mb) << 20,
		   buffer_limit());
}

static void set_waiting(struct srpt_cache *cache, bool waiting)
	__must_hold(&pool_lock)
{
	struct srpt_pool *pool = cache->pool;

	WRITE_ONCE(pool->waiters, pool->waiters + waiting - cache->waiting);
	cache->waiting = waiting;
}

static void refund(struct srpt_pool *pool, size_t size, bool *overdraft)
{
	struct srpt_cache *cache;

	spin_lock(&pool_lock);
	WRITE_ONCE(pool->bytes, pool->bytes - size);
	if (overdraft)
		*overdraft = false;
	list_for_each_entry(cache, &caches, link) {
		if (!pool->waiters)
			break;
		if (cache->pool == pool && cache->waiting) {
			set_waiting(cache, false);
			queue_work(srpt_io_wq, cache->retry);
		}
	}
	spin_unlock(&pool_lock);
}

/*
 * Takes out up to @goal bytes, the least recently used first, and returns how
 * many. With @stale_only it spares buffers used since the last such call.
 */
static size_t evict(struct srpt_cache *cache, size_t goal, bool stale_only,
		    struct list_head *victims) __must_hold(&pool_lock)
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
	spin_unlock(&cache->lock);
	WRITE_ONCE(cache->pool->bytes, cache->pool->bytes - taken);
	return taken;
}

/* From the caches of @pool, or of every pool if that is NULL. */
static size_t evict_any(struct srpt_pool *pool, size_t goal,
			struct list_head *victims) __must_hold(&pool_lock)
{
	struct srpt_cache *cache;
	size_t taken = 0;

	list_for_each_entry(cache, &caches, link) {
		if (taken >= goal)
			break;
		if ((!pool || cache->pool == pool) &&
		    READ_ONCE(cache->idle_bytes))
			taken += evict(cache, goal - taken, false, victims);
	}
	return taken;
}

static void free_all(struct list_head *victims)
{
	struct srpt_buffer *buf, *next;

	list_for_each_entry_safe(buf, next, victims, link)
		srpt_buffer_free(buf);
}

/*
 * Past the limit, a nexus may still have one buffer, its overdraft. So nobody
 * starves, and whoever waits is sure of a refund() to wake it.
 */
static int charge(struct srpt_cache *cache, size_t size, bool **overdraft)
{
	struct srpt_pool *pool = cache->pool;
	u64 keep = keep_limit();
	LIST_HEAD(victims);
	int ret = 0;

	spin_lock(&pool_lock);
	if (pool->bytes + size > keep)
		evict_any(pool, pool->bytes + size - keep, &victims);
	if (!*overdraft || pool->bytes + size <= buffer_limit())
		*overdraft = NULL;
	else if (**overdraft)
		ret = -EAGAIN;
	else
		**overdraft = true;

	set_waiting(cache, ret);
	if (!ret)
		WRITE_ONCE(pool->bytes, pool->bytes + size);
	spin_unlock(&pool_lock);
	free_all(&victims);
	return ret;
}

static noinline struct srpt_buffer *get_new(struct srpt_cache *cache,
					    size_t size, bool *overdraft)
{
	struct srpt_buffer *buf;

	if (charge(cache, size, &overdraft)) {
		cache->waits++;
		return ERR_PTR(-EAGAIN);
	}
	cache->misses++;
	buf = srpt_buffer_alloc(cache->pool->dev, size);
	if (!buf) {
		refund(cache->pool, size, overdraft);
		return ERR_PTR(-ENOMEM);
	}
	buf->overdraft = overdraft;
	queue_delayed_work(srpt_control_wq, &ageing, AGEING_PERIOD);
	return buf;
}

/**
 * srpt_cache_get() - Get a buffer, which still holds someone else's data
 * @cache: the channel's cache
 * @len: the least size, from 1 to SRPT_MAX_BUFFER_LEN
 * @overdraft: whether the nexus has one, or NULL if the caller must not wait
 *
 * Return: the buffer, -ENOMEM, or -EAGAIN and a later run of the retry work.
 */
struct srpt_buffer *srpt_cache_get(struct srpt_cache *cache, u32 len,
				   bool *overdraft)
{
	int order = get_order(len);
	struct srpt_buffer *buf;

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

void srpt_cache_put(struct srpt_cache *cache, struct srpt_buffer *buf)
{
	struct srpt_pool *pool = cache->pool;
	size_t size = srpt_buffer_size(buf);
	bool *overdraft = buf->overdraft;

	if (unlikely(overdraft || READ_ONCE(pool->waiters) ||
		     READ_ONCE(pool->bytes) > keep_limit())) {
		srpt_buffer_free(buf);
		refund(pool, size, overdraft);
		return;
	}
	buf->stale = false;
	spin_lock(&cache->lock);
	list_add(&buf->link, &cache->idle[buf->order]);
	WRITE_ONCE(cache->idle_bytes, cache->idle_bytes + size);
	spin_unlock(&cache->lock);
}

void srpt_cache_init(struct srpt_cache *cache, struct srpt_pool *pool,
		     struct work_struct *retry)
{
	int order;

	cache->pool = pool;
	cache->retry = retry;
	spin_lock_init(&cache->lock);
	for (order = 0; order < SRPT_BUFFER_ORDERS; order++)
		INIT_LIST_HEAD(&cache->idle[order]);
	spin_lock(&pool_lock);
	list_add_tail(&cache->link, &caches);
	spin_unlock(&pool_lock);
}

/*
 * Held while freeing buffers that were taken from any device's caches, so that
 * no device goes while one of them is still mapped for it.
 */
static DEFINE_MUTEX(trim_mutex);

void srpt_cache_destroy(struct srpt_cache *cache)
{
	LIST_HEAD(victims);

	mutex_lock(&trim_mutex);
	spin_lock(&pool_lock);
	evict(cache, SIZE_MAX, false, &victims);
	set_waiting(cache, false);
	list_del(&cache->link);
	spin_unlock(&pool_lock);
	mutex_unlock(&trim_mutex);
	free_all(&victims);
}

/* Of @pool, or of every pool if that is NULL. */
size_t srpt_pool_idle_bytes(const struct srpt_pool *pool)
{
	struct srpt_cache *cache;
	size_t bytes = 0;

	spin_lock(&pool_lock);
	list_for_each_entry(cache, &caches, link)
		if (!pool || cache->pool == pool)
			bytes += READ_ONCE(cache->idle_bytes);
	spin_unlock(&pool_lock);
	return bytes;
}

static void age_buffers(struct work_struct *work)
{
	struct srpt_cache *cache;
	LIST_HEAD(victims);
	bool again = false;

	mutex_lock(&trim_mutex);
	spin_lock(&pool_lock);
	list_for_each_entry(cache, &caches, link) {
		evict(cache, SIZE_MAX, true, &victims);
		again |= cache->pool->bytes != 0;
	}
	spin_unlock(&pool_lock);
	free_all(&victims);
	mutex_unlock(&trim_mutex);
	if (again)
		queue_delayed_work(srpt_control_wq, &ageing, AGEING_PERIOD);
}

static unsigned long count_idle_pages(struct shrinker *unused,
				      struct shrink_control *sc)
{
	return srpt_pool_idle_bytes(NULL) >> PAGE_SHIFT ?: SHRINK_EMPTY;
}

static unsigned long free_idle_pages(struct shrinker *unused,
				     struct shrink_control *sc)
{
	LIST_HEAD(victims);
	size_t taken;

	if (!mutex_trylock(&trim_mutex))
		return SHRINK_STOP;
	spin_lock(&pool_lock);
	taken = evict_any(NULL, sc->nr_to_scan << PAGE_SHIFT, &victims);
	spin_unlock(&pool_lock);
	free_all(&victims);
	mutex_unlock(&trim_mutex);
	return taken >> PAGE_SHIFT ?: SHRINK_STOP;
}

int srpt_pool_init(void)
{
	shrinker = srpt_shrinker_add(count_idle_pages, free_idle_pages);
	return shrinker ? 0 : -ENOMEM;
}

void srpt_pool_exit(void)
{
	srpt_shrinker_remove(shrinker);
	cancel_delayed_work_sync(&ageing);
}
