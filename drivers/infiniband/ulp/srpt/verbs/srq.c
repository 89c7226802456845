// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a shared receive queue from running dry.
 *
 * On InfiniBand its connections may have far more credits than it has entries,
 * since Linux takes a whole host's depth from its poorest channel. But a command
 * keeps its IU for as long as its disk takes, and a stalled disk must not get
 * them all. So new IUs replace those that stay away. A burst that outruns the
 * workers is sent again by its card.
 *
 * A RoCE host may use Soft-RoCE, which loses the connection when it sends again.
 * So on a card with a RoCE port, the queue takes only the connections whose
 * credits it can all back with receives.
 */

#include "base/params.h"
#include "verbs/srq.h"

#define GROWTH 128U

static u32 count_receives(const struct ib_recv_wr *wr)
{
	u32 count = 0;

	for (; wr; wr = wr->next)
		count++;
	return count;
}

static int post_spares(struct srpt_srq *shared) __must_hold(&shared->lock)
{
	u32 count = 0, space = shared->size - atomic_read(&shared->posted);
	struct ib_recv_wr *first = shared->spare, **end = &first;
	const struct ib_recv_wr *bad;
	int ret;

	for (; *end && count < space; end = &(*end)->next)
		count++;
	if (!count)
		return 0;
	shared->spare = *end;
	*end = NULL;
	atomic_add(count, &shared->posted);
	bad = first;
	ret = ib_post_srq_recv(shared->srq, first, &bad);
	if (ret) {
		atomic_sub(count_receives(bad), &shared->posted);
		shared->spare = srpt_chain_receives((struct ib_recv_wr *)bad,
						    shared->spare);
	}
	return ret;
}

/* Takes over @receives, which may be none, even if it returns an error. */
int srpt_srq_post(struct srpt_srq *shared, struct ib_recv_wr *receives)
{
	int ret;

	spin_lock(&shared->lock);
	shared->spare = srpt_chain_receives(receives, shared->spare);
	ret = post_spares(shared);
	spin_unlock(&shared->lock);
	return ret;
}

static bool is_low(const struct srpt_srq *shared)
{
	return 2 * (u32)atomic_read(&shared->posted) < shared->size;
}

/* After a failure, the next pass of any worker or health check tries again. */
void srpt_srq_top_up(struct srpt_srq *shared)
{
	if (likely(!is_low(shared)))
		return;
	mutex_lock(&shared->mutex);
	if (!srpt_srq_post(shared, NULL) && is_low(shared))
		srpt_srq_post(shared,
			      srpt_ring_grow(&shared->ring,
					     min(shared->size, GROWTH)));
	mutex_unlock(&shared->mutex);
}

static void destroy(struct srpt_srq *shared)
{
	if (shared->srq)
		ib_destroy_srq(shared->srq);
	srpt_ring_free(&shared->ring);
	shared->srq = NULL;
	shared->spare = NULL;
	shared->lost = 0;
	WRITE_ONCE(shared->size, 0);
	atomic_set(&shared->posted, 0);
}

static int create(struct srpt_srq *shared, struct ib_pd *pd)
{
	u32 size =
		min_t(u32, srpt_params.srq_size, pd->device->attrs.max_srq_wr);
	struct ib_srq_init_attr init = {
		.attr = { .max_wr = size, .max_sge = 1 },
		.srq_type = IB_SRQT_BASIC,
	};
	struct ib_srq *srq = ib_create_srq(pd, &init);
	struct ib_recv_wr *receives;

	if (IS_ERR(srq))
		return PTR_ERR(srq);
	shared->srq = srq;
	WRITE_ONCE(shared->size, size);
	shared->ring = (struct srpt_ring){
		.pd = pd,
		.iu_len = srpt_params.max_req_size,
		.imm_offset = SRPT_SHARED_IMM_OFFSET,
	};
	receives = srpt_ring_grow(&shared->ring, size);
	return receives ? srpt_srq_post(shared, receives) : -ENOMEM;
}

static bool can_take(const struct srpt_srq *shared, u32 depth)
{
	return shared->overcommits ||
	       shared->promised + shared->lost + min(depth, shared->size) <=
		       shared->size;
}

/*
 * Lowers @depth to what one connection could get even if it were alone. Returns
 * -ENOSPC if the connection needs receives of its own.
 */
int srpt_srq_join(struct srpt_srq *shared, struct ib_pd *pd, u32 *depth)
{
	int ret;

	mutex_lock(&shared->mutex);
	ret = shared->srq ? 0 : create(shared, pd);
	if (ret) {
		destroy(shared);
	} else if (!can_take(shared, *depth)) {
		ret = -ENOSPC;
	} else {
		*depth = min(*depth, shared->size);
		WRITE_ONCE(shared->promised, shared->promised + *depth);
	}
	mutex_unlock(&shared->mutex);
	return ret;
}

/* The connection's queue pair must be gone, and it must hold no IU. */
void srpt_srq_leave(struct srpt_srq *shared, u32 depth)
{
	mutex_lock(&shared->mutex);
	WRITE_ONCE(shared->promised, shared->promised - depth);
	/* Soft-RoCE never gives back the receive of a half-arrived message. */
	shared->lost++;
	if (!shared->promised)
		destroy(shared);
	mutex_unlock(&shared->mutex);
}

void srpt_srq_init(struct srpt_srq *shared, bool overcommits)
{
	shared->overcommits = overcommits;
	mutex_init(&shared->mutex);
	spin_lock_init(&shared->lock);
}
