/* SPDX-License-Identifier: GPL-2.0 */
/* The buffers into which information units (IUs) are received. */
#ifndef SRPT_RING_H
#define SRPT_RING_H

#include <linux/scatterlist.h>
#include <rdma/ib_verbs.h>

/* An information unit's buffer. The address of this is its receive's ID. */
struct srpt_iu {
	struct ib_recv_wr wr;
	struct ib_sge sge;
	u8 *data;
	u32 len; /* how many bytes were received */
	bool needs_sync; /* the HCA and the CPU may not see the same data */
	/* These describe the last immediate data, which never moves. */
	struct scatterlist *sg;
	u32 sg_len;
	u32 sg_count;
};

/* A ring is all the IUs of one queue. It grows, and is freed as a whole. */
struct srpt_ring {
	struct ib_pd *pd;
	u32 iu_len;
	u32 imm_offset; /* where immediate data starts, or 0 if there is none */
	u32 count;
	u64 retry_at; /* until then, in jiffies, it tries no growth */
	struct srpt_iu_batch *batches;
};

struct ib_recv_wr *srpt_ring_grow(struct srpt_ring *ring, u32 count);
void srpt_ring_free(struct srpt_ring *ring);
void srpt_iu_describe(struct srpt_iu *iu, const u8 *data, u32 len);

/**
 * srpt_ring_postpone() - Put off growth for a while, after a failure
 * @ring: the ring
 *
 * A growth that fails has taken, for a moment, memory that the disks need.
 *
 * Context: Whoever makes the ring grow.
 */
static inline void srpt_ring_postpone(struct srpt_ring *ring)
{
	ring->retry_at = get_jiffies_64() + HZ / 4;
}

/**
 * srpt_ring_postponed() - Tell whether growth is still put off
 * @ring: the ring
 *
 * Context: Whoever makes the ring grow.
 * Return: whether it is.
 */
static inline bool srpt_ring_postponed(const struct srpt_ring *ring)
{
	return ring->retry_at &&
	       time_before64(get_jiffies_64(), ring->retry_at);
}

/**
 * srpt_iu_map_sg() - Describe an IU's immediate data in its scatterlist
 * @iu: the IU
 * @data: where the immediate data starts
 * @len: its length, which is not 0
 *
 * Context: Any, by the IU's owner.
 * Return: the number of entries, each of which lies within one page.
 */
static inline u32 srpt_iu_map_sg(struct srpt_iu *iu, const u8 *data, u32 len)
{
	if (iu->sg_len != len)
		srpt_iu_describe(iu, data, len);
	return iu->sg_count;
}

/* Returns a chain that has the receives of @first, and then those of @rest. */
static inline struct ib_recv_wr *srpt_chain_receives(struct ib_recv_wr *first,
						     struct ib_recv_wr *rest)
{
	struct ib_recv_wr **end = &first;

	while (*end)
		end = &(*end)->next;
	*end = rest;
	return first;
}

#endif
