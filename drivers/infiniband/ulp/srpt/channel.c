// SPDX-License-Identifier: GPL-2.0
/* The life of a channel: one connection, from its login to its teardown. */

#include <linux/slab.h>

#include "channel.h"
#include "cm.h"
#include "command.h"
#include "hca.h"
#include "main.h"
#include "nexus.h"
#include "trace.h"
#include "worker.h"

#define HEALTH_PERIOD (15 * HZ)
#define STUCK_PERIOD (30 * HZ)
/* Long enough for the CM to repeat its reply, and so get a lost RTU again. */
#define RTU_GRACE (5 * HZ)

static void set_state(struct srpt_channel *ch, enum srpt_channel_state state)
	__must_hold(&ch->lock)
{
	/* Pairs with srpt_channel_state(). */
	smp_store_release(&ch->state, state);
	trace_srpt_channel_state(ch);
}

void srpt_channel_kick(struct srpt_channel *ch)
{
	queue_work(srpt_io_wq, &ch->work);
}

/* Gives back an IU that no response will. */
void srpt_channel_recycle(struct srpt_channel *ch, struct srpt_iu *iu,
			  bool credit)
{
	mutex_lock(&ch->sq.mutex);
	srpt_recvq_recycle(&ch->rq, iu, credit);
	mutex_unlock(&ch->sq.mutex);
}

/* Each counter has one writer, who takes no lock for a reader's sake. */
void srpt_channel_add_counters(const struct srpt_channel *ch, u64 *sums)
{
	int i;

	for (i = 0; i < SRPT_NR_COUNTERS; i++)
		sums[i] += READ_ONCE(ch->counters[i]);
	sums[SRPT_BUFFER_WAITS] += READ_ONCE(ch->cache.waits);
	sums[SRPT_POOL_MISSES] += READ_ONCE(ch->cache.misses);
}

/**
 * srpt_channel_close() - Begin the teardown, from any context
 * @ch: the channel
 * @reason: why. Only the first counts, so flush errors after it are silent.
 * @detail: a constant string for the log, or NULL
 */
void srpt_channel_close(struct srpt_channel *ch, enum srpt_reason reason,
			const char *detail)
{
	unsigned long flags;

	spin_lock_irqsave(&ch->lock, flags);
	if (ch->state < SRPT_CLOSING) {
		ch->reason = reason;
		ch->detail = detail;
		set_state(ch, SRPT_CLOSING);
		queue_work(srpt_control_wq, &ch->teardown);
	}
	spin_unlock_irqrestore(&ch->lock, flags);
}

/* Ends every use of the device, after which only LIO can hold a command. */
static void stop_hardware(struct srpt_channel *ch)
{
	/* Later runs see the state, and leave the queue alone. */
	flush_work(&ch->sq.work);
	srpt_qp_drain(ch);
	srpt_cmds_unregister(ch);
	srpt_qp_destroy(ch);
	/* Other channels need these back, however long the commands take. */
	mutex_lock(&ch->sq.mutex);
	if (ch->rq.shared)
		srpt_recvq_post(&ch->rq, NULL);
	mutex_unlock(&ch->sq.mutex);

	spin_lock_irq(&ch->lock);
	set_state(ch, SRPT_DEAD);
	spin_unlock_irq(&ch->lock);
	srpt_channel_kick(ch);
}

void srpt_channel_free(struct srpt_channel *ch)
{
	srpt_cache_destroy(&ch->cache);
	/* The send work may queue the worker; the reverse needs a command. */
	cancel_work_sync(&ch->sq.work);
	cancel_work_sync(&ch->work);
	srpt_cmds_free(ch);
	srpt_sendq_free(ch);
	srpt_recvq_destroy(&ch->rq);
	kfree(ch);
}

static void disconnect(struct srpt_channel *ch)
{
	srpt_report_close(&ch->peer, ch->reason, ch->detail);
	/* The timer may be using the ID. */
	cancel_delayed_work_sync(&ch->timer);
	/* Our own disconnect must not overtake the notification's event. */
	if (ch->notified)
		wait_for_completion_timeout(&ch->established, HZ);
	/*
	 * This disconnects without waiting for the peer. It does wait for the
	 * CM's handler, and so for a login that is still opening the channel.
	 */
	ch->cm->destroy(ch->cm_id);
	srpt_qp_fail(ch);
	/* That login may have started the timer again. */
	cancel_delayed_work_sync(&ch->timer);
	/* Pairs with the worker, which then sees the channel closing. */
	smp_store_release(&ch->disconnected, true);
	queue_delayed_work(srpt_io_wq, &ch->timer, STUCK_PERIOD);
	srpt_channel_kick(ch);
}

static void release(struct srpt_channel *ch)
{
	struct srpt_nexus *nexus = ch->nexus;

	cancel_delayed_work_sync(&ch->timer);
	srpt_nexus_leave(ch);
	srpt_channel_free(ch);
	srpt_nexus_put(nexus);
}

/*
 * Runs three times, and never beside itself. Waiting in between, for the worker
 * and then for the commands, would let one stuck backend fill the workqueue and
 * stop every teardown.
 */
static void teardown(struct work_struct *work)
{
	struct srpt_channel *ch = container_of(work, typeof(*ch), teardown);

	if (!ch->disconnected)
		disconnect(ch);
	else if (srpt_channel_state(ch) == SRPT_CLOSING)
		stop_hardware(ch);
	else
		release(ch);
}

/* For the worker of a disconnected channel, which will never poll again. */
void srpt_channel_quiesced(struct srpt_channel *ch)
{
	if (ch->quiesced)
		return;
	ch->quiesced = true;
	queue_work(srpt_control_wq, &ch->teardown);
}

/* For the worker of a dead channel that has no commands. */
void srpt_channel_drained(struct srpt_channel *ch)
{
	if (ch->drained)
		return;
	ch->drained = true;
	queue_work(srpt_control_wq, &ch->teardown);
}

/*
 * The last resort, since a disconnect that overtakes the notification's event
 * leaves the CM repeating its reply, and the ID's destruction waits for that.
 */
static void replace_lost_rtu(struct srpt_channel *ch)
{
	if (ch->notified || completion_done(&ch->established))
		return;
	ch->notified = true;
	ch->cm->notify(ch->cm_id);
}

static void timer_expired(struct work_struct *work)
{
	struct srpt_channel *ch = container_of(work, typeof(*ch), timer.work);

	switch (srpt_channel_state(ch)) {
	case SRPT_CONNECTING:
		srpt_channel_close(ch, SRPT_LOGIN_ABANDONED, "timed out");
		break;
	case SRPT_LIVE:
		replace_lost_rtu(ch);
		/* Only the worker can tell silence from unpolled completions. */
		WRITE_ONCE(ch->check_due, true);
		srpt_channel_kick(ch);
		break;
	case SRPT_CLOSING:
	case SRPT_DEAD:
		if (!READ_ONCE(ch->disconnected))
			break;
		pr_warn_ratelimited(
			"a closed channel from %16phN still has commands in a backend; its next login waits for them, so check the backing device\n",
			ch->peer.ends.initiator_id);
		queue_delayed_work(srpt_io_wq, &ch->timer, STUCK_PERIOD);
		break;
	}
}

/* For the worker, which has just polled, and says if a send completed. */
void srpt_channel_check_health(struct srpt_channel *ch, bool progress)
{
	WRITE_ONCE(ch->check_due, false);
	srpt_sendq_check_health(ch, progress);
	queue_delayed_work(srpt_io_wq, &ch->timer, HEALTH_PERIOD);
}

static void go_live(struct srpt_channel *ch, unsigned long first_check)
{
	unsigned long flags;

	spin_lock_irqsave(&ch->lock, flags);
	if (ch->state == SRPT_CONNECTING) {
		set_state(ch, SRPT_LIVE);
		mod_delayed_work(srpt_io_wq, &ch->timer, first_check);
		srpt_channel_kick(ch);
	}
	spin_unlock_irqrestore(&ch->lock, flags);
}

void srpt_channel_established(struct srpt_channel *ch)
{
	complete_all(&ch->established);
	go_live(ch, HEALTH_PERIOD);
}

/* The peer is sending, so its RTU is late or lost. From any context. */
void srpt_channel_heard_from_peer(struct srpt_channel *ch)
{
	go_live(ch, RTU_GRACE);
}

/* After a failure the caller closes the channel, which frees what there is. */
int srpt_channel_open(struct srpt_channel *ch, u32 sq_size, bool use_srq,
		      u8 read_depth)
{
	struct srpt_hca *hca = ch->port->hca;
	int ret;

	ret = srpt_recvq_create(&ch->rq, hca->pd, use_srq ? &hca->srq : NULL,
				&ch->terms);
	if (!ret)
		ret = srpt_sendq_alloc(ch);
	if (!ret)
		ret = srpt_cmds_alloc(ch);
	if (!ret)
		ret = srpt_qp_create(ch, sq_size);
	if (!ret)
		ret = srpt_qp_connect(ch, read_depth);
	if (ret)
		return ret;
	/* Pairs with the worker, which task management may kick at any time. */
	smp_store_release(&ch->opened, true);
	queue_delayed_work(srpt_io_wq, &ch->timer,
			   READ_ONCE(srpt_params.login_timeout) * HZ);
	return 0;
}

/* Just enough to count against the limits, and to be closed. */
struct srpt_channel *srpt_channel_alloc(struct srpt_port *port,
					const struct srpt_peer *peer,
					const struct srpt_cm_ops *cm,
					void *cm_id)
{
	static u64 last_id;
	struct srpt_channel *ch;

	lockdep_assert_held(&srpt_mutex);
	ch = kzalloc_node(sizeof(*ch), GFP_KERNEL,
			  ibdev_to_node(port->hca->dev));
	if (!ch)
		return NULL;
	ch->id = ++last_id;
	ch->port = port;
	ch->peer = *peer;
	ch->cm = cm;
	ch->cm_id = cm_id;
	spin_lock_init(&ch->lock);
	INIT_LIST_HEAD(&ch->aborted);
	INIT_LIST_HEAD(&ch->parked_cmds);
	INIT_LIST_HEAD(&ch->parked_tmfs);
	INIT_WORK(&ch->work, srpt_worker);
	INIT_WORK(&ch->teardown, teardown);
	INIT_DELAYED_WORK(&ch->timer, timer_expired);
	init_completion(&ch->established);
	srpt_sendq_init(ch);
	srpt_cache_init(&ch->cache, &port->hca->pool, &ch->work);
	return ch;
}
