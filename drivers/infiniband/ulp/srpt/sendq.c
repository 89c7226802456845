// SPDX-License-Identifier: GPL-2.0
/*
 * The send queue: space, the wait list, and batching.
 *
 * Work requests are numbered and complete in order, so one signalled
 * completion accounts for everything before it. Drivers copy a work request
 * as it is posted, so one small array serves transfers of any size.
 */

#include <linux/sizes.h>
#include <linux/slab.h>

#include "channel.h"
#include "main.h"

#define BATCH_WRS 64
/* Keeps buffers coming back, and progress visible, during a large batch. */
#define SIGNAL_BYTES SZ_4M

struct srpt_wr {
	struct ib_rdma_wr rdma;
	struct ib_sge sges[SRPT_MAX_SGES];
};

void srpt_sendq_signal(struct srpt_channel *ch)
{
	ch->sq.last->send_flags |= IB_SEND_SIGNALED;
	ch->sq.unsignalled_bytes = 0;
}

void srpt_sendq_added_bytes(struct srpt_channel *ch, u32 len)
{
	ch->sq.unsignalled_bytes += len;
	if (ch->sq.unsignalled_bytes >= SIGNAL_BYTES)
		srpt_sendq_signal(ch);
}

/* Returns the result of posting the batch, which is empty afterwards. */
static int post_sends(struct srpt_channel *ch)
{
	struct srpt_sendq *sq = &ch->sq;
	struct ib_send_wr *first = sq->first;

	if (!first)
		return 0;
	srpt_sendq_signal(ch);
	sq->first = NULL;
	sq->nr_wrs = 0;
	return ib_post_send(ch->qp.qp, first, NULL);
}

static void discard_batch(struct srpt_sendq *sq)
{
	sq->first = NULL;
	sq->nr_wrs = 0;
}

/*
 * Receives go first, because the sends grant their credits. A failed post may
 * be partly posted, so its sends stay on the list until the channel is dead.
 */
static void post_batch(struct srpt_channel *ch)
{
	if (srpt_channel_closing(ch)) {
		discard_batch(&ch->sq);
	} else if (srpt_recvq_post(&ch->rq, ch->qp.qp)) {
		discard_batch(&ch->sq);
		srpt_channel_close(ch, SRPT_QUEUE_ERROR,
				   "the device refused a receive");
	} else if (post_sends(ch)) {
		srpt_channel_close(ch, SRPT_QUEUE_ERROR,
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

void srpt_sendq_add_chain(struct srpt_channel *ch, struct ib_send_wr *wr)
{
	for (; wr; wr = wr->next)
		link_wr(&ch->sq, wr);
}

/* The caller has checked for room, and adds up to SRPT_MAX_SGES entries. */
struct ib_rdma_wr *srpt_sendq_add(struct srpt_channel *ch,
				  enum ib_wr_opcode opcode)
{
	struct srpt_sendq *sq = &ch->sq;
	struct srpt_wr *wr;

	if (unlikely(sq->nr_wrs == BATCH_WRS))
		post_batch(ch);
	wr = &sq->wrs[sq->nr_wrs++];
	wr->rdma = (struct ib_rdma_wr){
		.wr.opcode = opcode,
		.wr.sg_list = wr->sges,
		.wr.send_flags = ch->qp.send_flags,
	};
	link_wr(sq, &wr->rdma.wr);
	return &wr->rdma;
}

void srpt_sendq_add_iu(struct srpt_channel *ch, struct srpt_send *send, u64 dma,
		       u32 len, bool solicited)
{
	struct ib_send_wr *wr = &srpt_sendq_add(ch, IB_WR_SEND)->wr;

	wr->sg_list[0] = (struct ib_sge){ dma, len, ch->qp.lkey };
	wr->num_sge = 1;
	if (solicited)
		wr->send_flags |= IB_SEND_SOLICITED;
	send->holds_iu = true;
	ch->sq.ius++;
}

static void take_inbox(struct srpt_channel *ch)
{
	spin_lock_irq(&ch->lock);
	list_splice_tail_init(&ch->sq.inbox, &ch->sq.waiting);
	spin_unlock_irq(&ch->lock);
}

static void build_waiting(struct srpt_channel *ch)
{
	struct srpt_sendq *sq = &ch->sq;
	struct srpt_send *send;
	LIST_HEAD(built);

	take_inbox(ch);
	list_for_each_entry(send, &sq->waiting, link) {
		if (!send->ops->build(send))
			break;
		send->end = sq->built;
	}
	list_cut_before(&built, &sq->waiting, &send->link);
	list_splice_tail(&built, &sq->posted);
	if (!sq->blocked && !list_empty(&sq->waiting))
		ch->counters[SRPT_SQ_WAITS]++;
	sq->blocked = !list_empty(&sq->waiting);
}

/*
 * This runs after the completions that were queued before it, which makes a
 * batch without a timer. It is apart from the channel's worker so that a
 * backend that sleeps holds back no response.
 */
static void send_work(struct work_struct *work)
{
	struct srpt_channel *ch = container_of(work, typeof(*ch), sq.work);

	mutex_lock(&ch->sq.mutex);
	if (likely(!srpt_channel_closing(ch))) {
		build_waiting(ch);
		post_batch(ch);
	} else {
		srpt_channel_kick(ch);
	}
	mutex_unlock(&ch->sq.mutex);
}

/* From any context. */
void srpt_sendq_queue(struct srpt_channel *ch, struct srpt_send *send,
		      const struct srpt_send_ops *ops)
{
	unsigned long flags;

	send->ops = ops;
	send->holds_iu = false;
	/* The channel may be freed as soon as the lock is dropped. */
	spin_lock_irqsave(&ch->lock, flags);
	if (list_empty(&ch->sq.inbox))
		queue_work(srpt_io_wq, &ch->sq.work);
	list_add_tail(&send->link, &ch->sq.inbox);
	spin_unlock_irqrestore(&ch->lock, flags);
}

static void finish(struct list_head *sends, bool ok)
{
	struct srpt_send *send, *next;

	list_for_each_entry_safe(send, next, sends, link)
		send->ops->done(send, ok);
}

/* Every work request up to number @completed has succeeded. */
void srpt_sendq_reap(struct srpt_channel *ch, u64 completed)
{
	struct srpt_sendq *sq = &ch->sq;
	struct srpt_send *send;
	LIST_HEAD(done);

	mutex_lock(&sq->mutex);
	sq->completed = completed;
	list_for_each_entry(send, &sq->posted, link) {
		if (send->end > completed)
			break;
		sq->ius -= send->holds_iu;
	}
	list_cut_before(&done, &sq->posted, &send->link);
	if (sq->blocked)
		queue_work(srpt_io_wq, &sq->work);
	mutex_unlock(&sq->mutex);
	finish(&done, true);
}

/* Only once the queue pair is gone, so that the HCA owns nothing. */
void srpt_sendq_cancel(struct srpt_channel *ch)
{
	LIST_HEAD(cancelled);

	mutex_lock(&ch->sq.mutex);
	take_inbox(ch);
	list_splice_tail_init(&ch->sq.posted, &cancelled);
	list_splice_tail_init(&ch->sq.waiting, &cancelled);
	mutex_unlock(&ch->sq.mutex);
	finish(&cancelled, false);
}

/*
 * A peer that posts no receive would pin buffers, and hold up others' resets,
 * for ever. One that vanished while idle would keep its reservations: an empty
 * RDMA write, which it can't notice, finds that out.
 */
void srpt_sendq_check_health(struct srpt_channel *ch, bool progress)
{
	struct srpt_sendq *sq = &ch->sq;

	mutex_lock(&sq->mutex);
	if (!progress && sq->completed == sq->checked_completed &&
	    sq->completed < sq->checked_built) {
		srpt_channel_close(ch, SRPT_NOT_RECEIVING, NULL);
	} else if (sq->built == sq->checked_built &&
		   sq->built == sq->completed) {
		srpt_sendq_add(ch, IB_WR_RDMA_WRITE);
		post_batch(ch);
	}
	sq->checked_built = sq->built;
	sq->checked_completed = sq->completed;
	mutex_unlock(&sq->mutex);
}

/*
 * For the drain, on a queue pair in the error state. Returns the number of a
 * work request whose completion will be the last, or 0 if none is to come.
 */
u64 srpt_sendq_post_marker(struct srpt_channel *ch)
{
	struct srpt_sendq *sq = &ch->sq;
	u64 marker = 0;

	mutex_lock(&sq->mutex);
	if (sq->built != sq->completed) {
		srpt_sendq_add(ch, IB_WR_RDMA_WRITE);
		if (!post_sends(ch))
			marker = sq->built;
	}
	mutex_unlock(&sq->mutex);
	return marker;
}

void srpt_sendq_init(struct srpt_channel *ch)
{
	struct srpt_sendq *sq = &ch->sq;

	INIT_LIST_HEAD(&sq->inbox);
	INIT_LIST_HEAD(&sq->waiting);
	INIT_LIST_HEAD(&sq->posted);
	INIT_WORK(&sq->work, send_work);
	mutex_init(&sq->mutex);
}

int srpt_sendq_alloc(struct srpt_channel *ch)
{
	ch->sq.max_ius = DIV_ROUND_UP(ch->terms.credits, 2);
	ch->sq.wrs = kvzalloc_node(BATCH_WRS * sizeof(*ch->sq.wrs), GFP_KERNEL,
				   ibdev_to_node(ch->rq.dev));
	return ch->sq.wrs ? 0 : -ENOMEM;
}

void srpt_sendq_free(struct srpt_channel *ch)
{
	kvfree(ch->sq.wrs);
}
