/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's send queue, and what its users give it to send. */
#ifndef SRPT_SENDQ_H
#define SRPT_SENDQ_H

#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/u64_stats_sync.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>

#include "verbs/buffer.h"

#define SRPT_MAX_SGES 16
/* A signal this often keeps buffers coming back during a large batch. */
#define SRPT_SIGNAL_BYTES SZ_4M

/*
 * Each IU to the initiator is built in a numbered send slot of this size, which
 * is whole cache lines and never straddles a page. The first is that of
 * SRP_CRED_REQ, and each command has one of the others.
 */
#define SRPT_SEND_SLOT_SIZE 256
#define SRPT_CRED_REQ_SLOT 0
#define SRPT_FIRST_CMD_SLOT 1

struct srpt_conn;
struct srpt_iu;
struct srpt_send;
struct srpt_wr;

/**
 * struct srpt_send_ops - How the send queue calls back the owner of a send
 * @build: adds work requests, under the queue's mutex. If it runs out of space
 *	it returns false, and is called again to carry on.
 * @done: says, in the worker, that the HCA has finished with them. Without
 *	ok, the connection is dead and some may never have been built.
 */
struct srpt_send_ops {
	bool (*build)(struct srpt_send *send);
	void (*done)(struct srpt_send *send, bool ok);
};

/* A send is any number of work requests, which are posted in order. */
struct srpt_send {
	struct list_head link;
	const struct srpt_send_ops *ops;
	u64 end; /* the number of its last work request */
	u64 offered; /* when the send queue took it up, by srpt_clock_us() */
	bool holds_iu; /* it counts against the queue's max_ius */
};

/**
 * struct srpt_sendq - The sends of one connection
 * @inbox: sends that were just queued, under the connection's lock
 * @work: the send work, which builds and posts them
 * @slots: the send slots
 * @posters: how many callers are in srpt_sendq_post_now()
 * @mutex: guards the rest, and posting to either of the connection's queues
 * @waiting: sends that are not wholly built, for lack of space
 * @posted: sends that are built, until they complete
 * @built: the number of the last work request that was built
 * @completed: the number of the last one that is known to have succeeded
 * @size: how many work requests may be outstanding
 * @ius: how many IUs are built and not yet done
 * @max_ius: the limit of @ius
 * @unsignalled_bytes: the RDMA since the last signalled work request
 * @blocked: whether @waiting was left with a send in it
 * @waits: how often @blocked became true. Its readers take no lock.
 * @wrs: storage for the batch that the next doorbell posts
 * @nr_wrs: how much of @wrs is in use
 * @first: the batch's first work request, or NULL
 * @last: its last one
 * @checked_built: @built at the last health check
 * @checked_completed: @completed at the last health check
 * @stalled_checks: how many of those in a row have found no send completed
 */
struct srpt_sendq {
	struct list_head inbox;
	struct work_struct work;
	struct srpt_buffer *slots;
	atomic_t posters;

	struct mutex mutex;
	struct list_head waiting;
	struct list_head posted;
	u64 built;
	u64 completed;
	u32 size;
	u32 ius;
	u32 max_ius;
	u32 unsignalled_bytes;
	bool blocked;
	u64_stats_t waits;
	struct srpt_wr *wrs;
	u32 nr_wrs;
	struct ib_send_wr *first;
	struct ib_send_wr *last;
	u64 checked_built;
	u64 checked_completed;
	u8 stalled_checks;
};

void srpt_sendq_init(struct srpt_conn *conn);
int srpt_sendq_alloc(struct srpt_conn *conn);
void srpt_sendq_free(struct srpt_conn *conn);
u32 srpt_sendq_nr_slots(const struct srpt_conn *conn, u32 receives);

void srpt_sendq_queue(struct srpt_conn *conn, struct srpt_send *send,
		      const struct srpt_send_ops *ops);
void srpt_sendq_post_now(struct srpt_conn *conn, struct srpt_send *send,
			 const struct srpt_send_ops *ops);
void srpt_sendq_reap(struct srpt_conn *conn, u64 completed);
void srpt_sendq_cancel(struct srpt_conn *conn);
void srpt_sendq_check_health(struct srpt_conn *conn, bool progress);
u64 srpt_sendq_post_marker(struct srpt_conn *conn);
void srpt_sendq_note_completed(struct srpt_conn *conn, u64 completed);
void srpt_sendq_recycle(struct srpt_conn *conn, struct srpt_iu *iu,
			bool credit);
void srpt_sendq_add_receives(struct srpt_conn *conn,
			     struct ib_recv_wr *receives);

/* Only a build operation may call the rest. */
struct ib_rdma_wr *srpt_sendq_add(struct srpt_conn *conn,
				  enum ib_wr_opcode opcode);
void srpt_sendq_add_chain(struct srpt_conn *conn, struct ib_send_wr *wr);
void srpt_sendq_add_iu(struct srpt_conn *conn, struct srpt_send *send, u32 slot,
		       const void *iu, u32 len, bool solicited);

/**
 * srpt_sendq_signal() - Ask for a completion of the last work request so far
 * @sq: the send queue
 *
 * Context: A build operation, after adding a work request.
 */
static inline void srpt_sendq_signal(struct srpt_sendq *sq)
{
	sq->last->send_flags |= IB_SEND_SIGNALED;
	sq->unsignalled_bytes = 0;
}

static inline void srpt_sendq_added_bytes(struct srpt_sendq *sq, u32 len)
{
	sq->unsignalled_bytes += len;
	if (unlikely(sq->unsignalled_bytes >= SRPT_SIGNAL_BYTES))
		srpt_sendq_signal(sq);
}

/**
 * srpt_sendq_next_alike() - Find a send of the same kind that is built next
 * @sq: the send queue
 * @send: the send that is being built
 *
 * Context: A build operation.
 * Return: the next send if it has the same operations, or NULL.
 */
static inline struct srpt_send *srpt_sendq_next_alike(struct srpt_sendq *sq,
						      struct srpt_send *send)
{
	struct srpt_send *next = list_next_entry(send, link);

	if (list_is_last(&send->link, &sq->waiting) || next->ops != send->ops)
		return NULL;
	return next;
}

/**
 * srpt_sendq_idle() - Guess whether the initiator has nothing on its way to it
 * @sq: the send queue
 *
 * Context: Any. It takes no lock.
 * Return: whether no send is queued or posted.
 */
static inline bool srpt_sendq_idle(const struct srpt_sendq *sq)
{
	/* A wrong guess only makes a batch shorter or a response later. */
	return data_race(list_empty(&sq->posted) && list_empty(&sq->inbox));
}

static inline bool srpt_sendq_has_space(const struct srpt_sendq *sq, u32 count)
{
	return sq->built - sq->completed + count <= sq->size;
}

/**
 * srpt_sendq_has_space_for_iu() - Find out whether one more IU may be built
 * @sq: the send queue
 *
 * A response frees a credit before its completion frees the command's slot.
 * Bounding the responses in flight is what lets every credit find a slot.
 *
 * Context: A build operation.
 * Return: whether it may.
 */
static inline bool srpt_sendq_has_space_for_iu(const struct srpt_sendq *sq)
{
	return sq->ius < sq->max_ius && srpt_sendq_has_space(sq, 1);
}

/**
 * srpt_sendq_begin_iu() - Give the CPU the memory in which to build an IU
 * @sq: the send queue
 * @slot: which send slot; no earlier IU may still be on its way from there
 *
 * Context: A build operation.
 * Return: SRPT_SEND_SLOT_SIZE bytes, which srpt_sendq_add_iu() sends.
 */
static inline void *srpt_sendq_begin_iu(struct srpt_sendq *sq, u32 slot)
{
	u32 at = slot * SRPT_SEND_SLOT_SIZE;

	if (unlikely(sq->slots->needs_sync))
		ib_dma_sync_single_for_cpu(sq->slots->dev,
					   srpt_buffer_dma(sq->slots, at),
					   SRPT_SEND_SLOT_SIZE,
					   DMA_BIDIRECTIONAL);
	return srpt_buffer_virt(sq->slots, at);
}

/**
 * srpt_is_send() - Tell a send's completion from a receive's, even after an
 *	error
 * @wc: the completion
 *
 * A send's ID is odd and holds its number. A receive's is a pointer.
 *
 * Context: Any.
 * Return: whether it is a send's.
 */
static inline bool srpt_is_send(const struct ib_wc *wc)
{
	return wc->wr_id & 1;
}

/**
 * srpt_send_number() - Find which work request has completed
 * @wc: a send's completion
 *
 * Context: Any.
 * Return: its number, counted from 1.
 */
static inline u64 srpt_send_number(const struct ib_wc *wc)
{
	return wc->wr_id >> 1;
}

#endif
