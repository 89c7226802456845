// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's send queue: who gets its space, who waits, and what is posted
 * with one doorbell.
 *
 * Work requests are numbered and complete in order, so one signalled
 * completion accounts for everything before it. Drivers copy a work request
 * as it is posted, so one small array serves transfers of any size.
 */

#include <linux/slab.h>

#include "base/clock.h"
#include "base/work.h"
#include "verbs/conn.h"

#define BATCH_WRS 64

struct srpt_wr {
	struct ib_rdma_wr rdma;
	struct ib_sge sges[SRPT_MAX_SGES];
};

/* Returns the result of posting the batch, which is empty afterwards. */
static int post_sends(struct srpt_conn *conn)
{
	struct srpt_sendq *sq = &conn->sq;
	struct ib_send_wr *first = sq->first;

	if (!first)
		return 0;
	srpt_sendq_signal(sq);
	sq->first = NULL;
	sq->nr_wrs = 0;
	return ib_post_send(conn->qp.qp, first, NULL);
}

static void discard_batch(struct srpt_sendq *sq)
{
	sq->first = NULL;
	sq->nr_wrs = 0;
}

/*
 * Receives go first, because the sends grant their credits. A failed post may
 * be partly posted, so its sends stay listed until the connection is dead.
 */
static void post_batch(struct srpt_conn *conn)
{
	if (srpt_conn_closing(conn)) {
		discard_batch(&conn->sq);
		/* Others need the shared receives, whatever a backend does. */
		if (conn->rq.shared && srpt_conn_state(conn) >= SRPT_CONN_DEAD)
			srpt_recvq_post(&conn->rq, NULL);
	} else if (srpt_recvq_post(&conn->rq, conn->qp.qp)) {
		discard_batch(&conn->sq);
		srpt_conn_close(conn, SRPT_QUEUE_ERROR,
				"the device refused a receive");
	} else if (post_sends(conn)) {
		srpt_conn_close(conn, SRPT_QUEUE_ERROR,
				"the device refused a send");
	}
}

static void link_wr(struct srpt_sendq *sq, struct ib_send_wr *wr)
{
	wr->wr_id = ++sq->built << 1 | 1;
	if (sq->first)
		sq->last->next = wr;
	else
		sq->first = wr;
	sq->last = wr;
}

void srpt_sendq_add_chain(struct srpt_conn *conn, struct ib_send_wr *wr)
{
	for (; wr; wr = wr->next)
		link_wr(&conn->sq, wr);
}

/*
 * Appends an empty work request to the batch. The caller must have checked for
 * space, and may add SRPT_MAX_SGES scatter entries.
 */
struct ib_rdma_wr *srpt_sendq_add(struct srpt_conn *conn,
				  enum ib_wr_opcode opcode)
{
	struct srpt_sendq *sq = &conn->sq;
	struct srpt_wr *wr;

	if (unlikely(sq->nr_wrs == BATCH_WRS))
		post_batch(conn);
	wr = &sq->wrs[sq->nr_wrs++];
	wr->rdma.wr = (struct ib_send_wr){
		.opcode = opcode,
		.sg_list = wr->sges,
		.send_flags = conn->qp.send_flags,
	};
	wr->rdma.remote_addr = 0;
	wr->rdma.rkey = 0;
	link_wr(sq, &wr->rdma.wr);
	return &wr->rdma;
}

/**
 * srpt_sendq_add_iu() - Add the SEND of an IU that has been built
 * @conn: the connection
 * @send: the send that is being built
 * @slot: what srpt_sendq_begin_iu() was given
 * @iu: what it returned
 * @len: the length of the IU
 * @solicited: whether the initiator asked for an event
 *
 * Context: A build operation, which has checked for space.
 */
void srpt_sendq_add_iu(struct srpt_conn *conn, struct srpt_send *send, u32 slot,
		       const void *iu, u32 len, bool solicited)
{
	struct ib_send_wr *wr = &srpt_sendq_add(conn, IB_WR_SEND)->wr;
	u64 addr;

	if (len <= conn->qp.max_inline) {
		addr = (uintptr_t)iu;
		wr->send_flags |= IB_SEND_INLINE;
	} else {
		addr = srpt_buffer_dma(conn->sq.slots,
				       slot * SRPT_SEND_SLOT_SIZE);
		ib_dma_sync_single_for_device(conn->rq.dev, addr,
					      SRPT_SEND_SLOT_SIZE,
					      DMA_BIDIRECTIONAL);
	}
	wr->sg_list[0] = (struct ib_sge){ addr, len, conn->qp.lkey };
	wr->num_sge = 1;
	if (solicited)
		wr->send_flags |= IB_SEND_SOLICITED;
	send->holds_iu = true;
	conn->sq.ius++;
}

static void take_inbox(struct srpt_conn *conn)
{
	struct list_head *waiting = &conn->sq.waiting;
	struct srpt_send *send = list_last_entry(waiting, typeof(*send), link);
	u64 now;

	spin_lock_irq(&conn->lock);
	list_splice_tail_init(&conn->sq.inbox, waiting);
	spin_unlock_irq(&conn->lock);
	if (list_is_last(&send->link, waiting))
		return;
	now = srpt_clock_us();
	list_for_each_entry_continue(send, waiting, link)
		send->offered = now;
}

static void build_waiting(struct srpt_conn *conn)
{
	struct srpt_sendq *sq = &conn->sq;
	struct srpt_send *send;
	bool blocked = false;

	list_for_each_entry(send, &sq->waiting, link) {
		blocked = !send->ops->build(send);
		if (unlikely(blocked))
			break;
		send->end = sq->built;
	}
	if (likely(send->link.prev != &sq->waiting))
		list_bulk_move_tail(&sq->posted, sq->waiting.next,
				    send->link.prev);
	if (unlikely(blocked) && !sq->blocked)
		u64_stats_inc(&sq->waits);
	sq->blocked = blocked;
}

/* The worker cancels the sends of a connection that is closing. */
static void post_waiting(struct srpt_conn *conn)
{
	lockdep_assert_held(&conn->sq.mutex);
	if (likely(!srpt_conn_closing(conn))) {
		build_waiting(conn);
		post_batch(conn);
	} else {
		srpt_conn_kick(conn);
	}
}

/*
 * The send work runs after the completions that were queued before it, which
 * makes a batch without a timer.
 */
static void send_work(struct work_struct *work)
{
	struct srpt_conn *conn = container_of(work, typeof(*conn), sq.work);

	mutex_lock(&conn->sq.mutex);
	take_inbox(conn);
	post_waiting(conn);
	mutex_unlock(&conn->sq.mutex);
}

/**
 * srpt_sendq_queue() - Hand a send to the send work
 * @conn: the connection, which may be freed as soon as this returns
 * @send: the send
 * @ops: how to build it, and whom to tell when it is done
 *
 * Context: Any.
 */
void srpt_sendq_queue(struct srpt_conn *conn, struct srpt_send *send,
		      const struct srpt_send_ops *ops)
{
	unsigned long flags;

	send->ops = ops;
	send->holds_iu = false;
	/*
	 * The inbox is no llist, because adding to it and queueing the work
	 * must be one step. Once the worker can see the send, it may cancel it,
	 * and the connection may be freed.
	 */
	spin_lock_irqsave(&conn->lock, flags);
	if (list_empty(&conn->sq.inbox))
		queue_work(srpt_io_wq, &conn->sq.work);
	list_add_tail(&send->link, &conn->sq.inbox);
	spin_unlock_irqrestore(&conn->lock, flags);
}

/**
 * srpt_sendq_post_now() - Post a send at once, instead of with the next batch
 * @conn: the connection, which may be freed as soon as this returns
 * @send: the send
 * @ops: how to build it, and whom to tell when it is done
 *
 * Context: Process context. If the send queue's mutex is taken, the send joins
 * the next batch after all.
 */
void srpt_sendq_post_now(struct srpt_conn *conn, struct srpt_send *send,
			 const struct srpt_send_ops *ops)
{
	struct srpt_sendq *sq = &conn->sq;

	/* Each runner that slept here would start another, to sleep here too. */
	if (unlikely(!mutex_trylock(&sq->mutex))) {
		srpt_sendq_queue(conn, send, ops);
		return;
	}
	send->ops = ops;
	send->holds_iu = false;
	send->offered = srpt_clock_us();
	/* The send can end before mutex_unlock() has finished with the mutex. */
	atomic_inc(&sq->posters);
	list_add_tail(&send->link, &sq->waiting);
	post_waiting(conn);
	mutex_unlock(&sq->mutex);
	atomic_dec_return_release(&sq->posters);
}

static void finish(struct list_head *sends, bool ok)
{
	struct srpt_send *send, *next;

	list_for_each_entry_safe(send, next, sends, link)
		send->ops->done(send, ok);
}

static void take_completed(struct srpt_sendq *sq, struct list_head *done)
{
	struct srpt_send *send;

	lockdep_assert_held(&sq->mutex);
	list_for_each_entry(send, &sq->posted, link) {
		if (send->end > sq->completed)
			break;
		sq->ius -= send->holds_iu;
	}
	list_cut_before(done, &sq->posted, &send->link);
}

/**
 * srpt_sendq_reap() - Finish the sends that have completed
 * @conn: the connection
 * @completed: the number up to which every work request has succeeded
 *
 * Context: The worker. It takes the send queue's mutex.
 */
void srpt_sendq_reap(struct srpt_conn *conn, u64 completed)
{
	struct srpt_sendq *sq = &conn->sq;
	LIST_HEAD(done);

	mutex_lock(&sq->mutex);
	sq->completed = completed;
	take_completed(sq, &done);
	if (sq->blocked)
		queue_work(srpt_io_wq, &sq->work);
	mutex_unlock(&sq->mutex);
	finish(&done, true);
}

/*
 * Records a work request that succeeded during the drain, so that
 * srpt_sendq_cancel() reports the sends up to it as done.
 */
void srpt_sendq_note_completed(struct srpt_conn *conn, u64 completed)
{
	mutex_lock(&conn->sq.mutex);
	conn->sq.completed = completed;
	mutex_unlock(&conn->sq.mutex);
}

/**
 * srpt_sendq_cancel() - Finish every send that is left
 * @conn: a DEAD connection, of whose memory the HCA owns nothing
 *
 * Context: The worker. It takes the send queue's mutex.
 */
void srpt_sendq_cancel(struct srpt_conn *conn)
{
	LIST_HEAD(cancelled);
	LIST_HEAD(done);

	mutex_lock(&conn->sq.mutex);
	take_inbox(conn);
	take_completed(&conn->sq, &done);
	list_splice_tail_init(&conn->sq.posted, &cancelled);
	list_splice_tail_init(&conn->sq.waiting, &cancelled);
	mutex_unlock(&conn->sq.mutex);
	finish(&done, true);
	finish(&cancelled, false);
}

/**
 * srpt_sendq_recycle() - Give back an IU that will get no response
 * @conn: the connection
 * @iu: the IU. It is posted again at once, since it may be a lean queue's last.
 * @credit: whether the initiator is owed a credit for it
 *
 * Context: Process context. It takes the send queue's mutex.
 */
void srpt_sendq_recycle(struct srpt_conn *conn, struct srpt_iu *iu, bool credit)
{
	mutex_lock(&conn->sq.mutex);
	srpt_recvq_recycle(&conn->rq, iu, credit);
	post_batch(conn);
	mutex_unlock(&conn->sq.mutex);
}

void srpt_sendq_add_receives(struct srpt_conn *conn,
			     struct ib_recv_wr *receives)
{
	mutex_lock(&conn->sq.mutex);
	conn->rq.unposted = srpt_chain_receives(receives, conn->rq.unposted);
	post_batch(conn);
	mutex_unlock(&conn->sq.mutex);
}

/*
 * A peer that posts no receive would pin buffers, and hold up others' resets,
 * for ever. But the card must have its time to find that nobody answers at all.
 */
static bool has_stalled(struct srpt_conn *conn, bool progress)
{
	struct srpt_sendq *sq = &conn->sq;

	if (progress || sq->completed != sq->checked_completed ||
	    sq->completed >= sq->checked_built)
		sq->stalled_checks = 0;
	else
		sq->stalled_checks++;
	return sq->stalled_checks > conn->qp.retry_periods;
}

/*
 * A peer that vanished while idle would keep its reservations. An empty RDMA
 * write, which it can't notice, finds that out.
 */
void srpt_sendq_check_health(struct srpt_conn *conn, bool progress)
{
	struct srpt_sendq *sq = &conn->sq;

	mutex_lock(&sq->mutex);
	if (has_stalled(conn, progress)) {
		srpt_conn_close(conn,
				srpt_port_blame(conn->port, SRPT_NOT_RECEIVING),
				NULL);
	} else if (sq->built == sq->checked_built &&
		   sq->built == sq->completed &&
		   !srpt_port_in_outage(conn->port)) {
		srpt_sendq_add(conn, IB_WR_RDMA_WRITE);
		post_batch(conn);
	}
	sq->checked_built = sq->built;
	sq->checked_completed = sq->completed;
	mutex_unlock(&sq->mutex);
}

/*
 * The drain calls this on a queue pair in the error state. Returns the number
 * of a work request whose completion will be the last, or 0 if none is to come.
 */
u64 srpt_sendq_post_marker(struct srpt_conn *conn)
{
	struct srpt_sendq *sq = &conn->sq;
	u64 marker = 0;

	mutex_lock(&sq->mutex);
	if (sq->built != sq->completed) {
		srpt_sendq_add(conn, IB_WR_RDMA_WRITE);
		if (!post_sends(conn))
			marker = sq->built;
	}
	mutex_unlock(&sq->mutex);
	return marker;
}

void srpt_sendq_init(struct srpt_conn *conn)
{
	struct srpt_sendq *sq = &conn->sq;

	INIT_LIST_HEAD(&sq->inbox);
	INIT_LIST_HEAD(&sq->waiting);
	INIT_LIST_HEAD(&sq->posted);
	INIT_WORK(&sq->work, send_work);
	mutex_init(&sq->mutex);
}

/**
 * srpt_sendq_nr_slots() - Find how many command slots a connection needs
 * @conn: a connection whose queues are allocated
 * @receives: how many it has
 *
 * Context: Any.
 * Return: one for each request that it can hold, one for each response that may
 * be in flight, and one in which to parse the next IU.
 */
u32 srpt_sendq_nr_slots(const struct srpt_conn *conn, u32 receives)
{
	return min(receives, conn->terms.credits) + conn->sq.max_ius + 1;
}

int srpt_sendq_alloc(struct srpt_conn *conn)
{
	u32 slots;

	conn->sq.max_ius = DIV_ROUND_UP(conn->terms.credits, 2);
	conn->sq.wrs = kvzalloc_node(BATCH_WRS * sizeof(*conn->sq.wrs),
				     GFP_KERNEL, ibdev_to_node(conn->rq.dev));
	slots = SRPT_FIRST_CMD_SLOT + srpt_sendq_nr_slots(conn, conn->rq.depth);
	conn->sq.slots =
		srpt_buffer_insist(conn->rq.dev, slots * SRPT_SEND_SLOT_SIZE);
	return conn->sq.wrs && conn->sq.slots ? 0 : -ENOMEM;
}

void srpt_sendq_free(struct srpt_conn *conn)
{
	/* A poster has only its last instructions left, so this hardly waits. */
	while (atomic_read_acquire(&conn->sq.posters))
		schedule_timeout_uninterruptible(1);
	srpt_buffer_free(conn->sq.slots);
	kvfree(conn->sq.wrs);
}
