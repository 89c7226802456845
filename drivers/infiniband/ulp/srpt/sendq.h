/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_SENDQ_H
#define SRPT_SENDQ_H

#include <linux/mutex.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>

#define SRPT_MAX_SGES 16

struct srpt_channel;
struct srpt_send;
struct srpt_wr;

struct srpt_send_ops {
	/*
	 * Adds work requests, under the mutex. If it runs out of room it
	 * returns false, and is called again to carry on.
	 */
	bool (*build)(struct srpt_send *send);
	/*
	 * The HCA has finished with them. Called by the channel's worker;
	 * without @ok, the channel is dead and some may never have been built.
	 */
	void (*done)(struct srpt_send *send, bool ok);
};

/* Something to be sent: any number of work requests, in order. */
struct srpt_send {
	struct list_head link;
	const struct srpt_send_ops *ops;
	u64 end; /* the number of its last work request */
	bool holds_iu;
};

struct srpt_sendq {
	struct list_head inbox; /* under the channel's lock */
	struct work_struct work;

	struct mutex mutex; /* the rest, and posting to either queue */
	struct list_head waiting;
	struct list_head posted;
	u64 built; /* work requests, counted from the first */
	u64 completed;
	u32 size;
	u32 ius; /* built, and not yet done */
	u32 max_ius;
	u32 unsignalled_bytes;
	bool blocked;
	/* The batch that the next doorbell posts */
	struct srpt_wr *wrs;
	u32 nr_wrs;
	struct ib_send_wr *first;
	struct ib_send_wr *last;
	/* At the last health check */
	u64 checked_built;
	u64 checked_completed;
};

void srpt_sendq_init(struct srpt_channel *ch);
int srpt_sendq_alloc(struct srpt_channel *ch);
void srpt_sendq_free(struct srpt_channel *ch);

void srpt_sendq_queue(struct srpt_channel *ch, struct srpt_send *send,
		      const struct srpt_send_ops *ops);
void srpt_sendq_reap(struct srpt_channel *ch, u64 completed);
void srpt_sendq_cancel(struct srpt_channel *ch);
void srpt_sendq_check_health(struct srpt_channel *ch, bool progress);
u64 srpt_sendq_post_marker(struct srpt_channel *ch);

/* For a build operation */
struct ib_rdma_wr *srpt_sendq_add(struct srpt_channel *ch,
				  enum ib_wr_opcode opcode);
void srpt_sendq_add_chain(struct srpt_channel *ch, struct ib_send_wr *wr);
void srpt_sendq_add_iu(struct srpt_channel *ch, struct srpt_send *send, u64 dma,
		       u32 len, bool solicited);
void srpt_sendq_added_bytes(struct srpt_channel *ch, u32 len);
void srpt_sendq_signal(struct srpt_channel *ch);

static inline bool srpt_sendq_has_room(const struct srpt_sendq *sq, u32 count)
{
	return sq->built - sq->completed + count <= sq->size;
}

/*
 * A response frees a credit before its completion frees the command's slot.
 * Bounding the responses in flight is what lets every credit find a slot.
 */
static inline bool srpt_sendq_has_room_for_iu(const struct srpt_sendq *sq)
{
	return sq->ius < sq->max_ius && srpt_sendq_has_room(sq, 1);
}

/* A send's ID is odd and holds its number; a receive's is a pointer. */
static inline bool srpt_is_send(const struct ib_wc *wc)
{
	return wc->wr_id & 1;
}

static inline u64 srpt_send_number(const struct ib_wc *wc)
{
	return wc->wr_id >> 1;
}

#endif
