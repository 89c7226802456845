// SPDX-License-Identifier: GPL-2.0
/*
 * Gives each LUN of a connection its own queue. A command stays parked there until
 * task/blocker.c finds nothing for it to wait for, and others may pass it.
 */

#include <linux/slab.h>

#include "lio/quirks_backing.h"
#include "task/abort.h"
#include "task/blocker.h"
#include "task/command.h"
#include "task/dispatch.h"
#include "task/lunq.h"
#include "task/response.h"
#include "task/taskset.h"

#define PARAMETERS_CHANGED 0x2a
#define CAPACITY_DATA_HAS_CHANGED 0x09

/* The statistics stay for as long as the LUN is mapped to their disk. */
static void destroy(struct srpt_lunq *lunq)
{
	struct srpt_lun_stats *stats = lunq->lun_stats;
	struct srpt_disk *disk = lunq->disk;
	struct srpt_cmdq *q = lunq->q;

	srpt_stats_lock();
	list_del(&lunq->link);
	list_del(&lunq->stats_link);
	srpt_stats_add(&q->stats, &lunq->stats);
	srpt_stats_add(&stats->past, &lunq->stats);
	if (!atomic_read(&disk->nr_luns) ||
	    srpt_quirk_mapped_disk(q->set->session, lunq->lun) !=
		    disk->backing.index)
		srpt_stats_free_if_idle(stats);
	srpt_stats_unlock();
	kfree(lunq);
}

static struct srpt_lunq *create(struct srpt_cmdq *q, u64 lun, u32 index)
{
	struct srpt_lunq *lunq = kzalloc(sizeof(*lunq), GFP_KERNEL);

	if (!lunq)
		return NULL;
	lunq->q = q;
	lunq->lun = lun;
	lunq->client.conn = q->conn;
	INIT_LIST_HEAD(&lunq->client.share_link);
	INIT_LIST_HEAD(&lunq->backlog_link);
	INIT_LIST_HEAD(&lunq->parked);

	srpt_stats_lock();
	lunq->lun_stats = srpt_stats_find(q->set->stats, lun, index);
	if (lunq->lun_stats) {
		lunq->disk = lunq->lun_stats->disk;
		list_add(&lunq->stats_link, &lunq->lun_stats->lunqs);
		list_add(&lunq->link, &q->lunqs);
	}
	srpt_stats_unlock();

	if (!lunq->disk) {
		kfree(lunq);
		return NULL;
	}
	if (!srpt_dispatch_open(lunq->disk))
		return lunq;
	destroy(lunq);
	return NULL;
}

/* Frees the queues that had no request for a whole period of the health check. */
void srpt_lunqs_age(struct srpt_cmdq *q)
{
	struct srpt_lunq *lunq, *next;

	list_for_each_entry_safe(lunq, next, &q->lunqs, link) {
		if (!lunq->used && !lunq->nr_started &&
		    list_empty(&lunq->backlog_link))
			destroy(lunq);
		else
			lunq->used = false;
	}
}

void srpt_lunqs_free(struct srpt_cmdq *q)
{
	while (!list_empty(&q->lunqs))
		destroy(list_first_entry(&q->lunqs, struct srpt_lunq, link));
}

/* All unmapped LUNs share one queue, or a peer could make any number of them. */
static struct srpt_lunq *lunq_of(struct srpt_cmdq *q, u64 lun)
{
	u32 index = srpt_quirk_mapped_disk(q->set->session, lun);
	struct srpt_lunq *lunq;

	if (unlikely(index == SRPT_NO_DISK))
		lun = SRPT_NO_LUN;
	list_for_each_entry(lunq, &q->lunqs, link)
		if (lunq->lun == lun && lunq->disk->backing.index == index)
			return lunq;
	return create(q, lun, index);
}

static void join(struct srpt_cmd *cmd, struct srpt_lunq *lunq)
{
	cmd->lunq = lunq;
	cmd->task.disk = lunq->disk;
	lunq->used = true;
}

/* Counts a task-management function as started in its LUN's queue, if memory allows. */
bool srpt_lunq_take_tmf(struct srpt_cmd *tmf)
{
	struct srpt_lunq *lunq = lunq_of(tmf->q, tmf->req.lun);

	if (lunq) {
		join(tmf, lunq);
		lunq->nr_started++;
	}
	return lunq;
}

/*
 * LIO exports no way to raise a unit attention, and drops all but the first that
 * a LUN has. Like LIO's, this one is not for the commands that SAM lets pass.
 */
static bool takes_resize(const struct srpt_cmd *cmd)
{
	u8 opcode = cmd->req.cdb[0];

	return opcode != INQUIRY && opcode != REPORT_LUNS &&
	       opcode != REQUEST_SENSE &&
	       xchg(&cmd->lunq->lun_stats->resized, false);
}

/* Takes a command that has nothing to wait for, and is in no list. */
static void start(struct srpt_cmd *cmd)
{
	if (cmd->req.task_attr == SRPT_TASK_ORDERED && !cmd->lunq->barrier)
		cmd->lunq->barrier = cmd;
	if (READ_ONCE(cmd->abort)) {
		cmd->progress = SRPT_STOPPED;
		srpt_cmd_end_aborted(cmd);
	} else if (cmd->result.status) {
		srpt_cmd_respond_with(cmd, cmd->result.status);
	} else if (cmd->error) {
		srpt_cmd_refuse(cmd);
	} else if (takes_resize(cmd)) {
		srpt_cmd_respond_with_sense(cmd, UNIT_ATTENTION,
					    PARAMETERS_CHANGED,
					    CAPACITY_DATA_HAS_CHANGED);
	} else {
		srpt_dispatch(cmd);
	}
}

/* Returns true only if start() would just put @cmd at the end of its lane. */
static bool is_plain(const struct srpt_cmd *cmd)
{
	return !READ_ONCE(cmd->abort) && !cmd->result.status && !cmd->error &&
	       cmd->req.task_attr == SRPT_TASK_SIMPLE &&
	       !READ_ONCE(cmd->lunq->lun_stats->resized) &&
	       srpt_cmd_needs_backend(cmd);
}

/* Plain commands that are next to each other go to their lane in one step. */
static void start_all_that_may(struct srpt_lunq *lunq, struct srpt_walk *walk)
{
	struct srpt_cmd *cmd, *next, *first = NULL, *last = NULL;
	enum srpt_reason_to_wait why;

	list_for_each_entry_safe(cmd, next, &lunq->parked, wait.link) {
		why = srpt_cmd_blocker(cmd, walk);
		lunq->nr_started += !why;
		if (likely(!why && is_plain(cmd))) {
			first = first ?: cmd;
			last = cmd;
			continue;
		}
		if (first)
			srpt_dispatch_run(first, last);
		first = NULL;
		WRITE_ONCE(cmd->wait.why, why);
		if (why) {
			walk->passed_one = true;
		} else {
			list_del(&cmd->wait.link);
			start(cmd);
		}
	}
	if (first)
		srpt_dispatch_run(first, last);
}

static void run(struct srpt_lunq *lunq)
{
	struct srpt_cmdq *q = lunq->q;
	struct srpt_walk walk = {
		/* This pairs with srpt_cmdq_unhold(), so the walk sees the orphans. */
		.held = smp_load_acquire(&q->held),
		.resetting = !list_empty(&q->set->tmfs) &&
			     srpt_taskset_resets(q->set, lunq->lun),
		.limited = rcu_access_pointer(*q->set->limit) || q->withhold,
		.barred = lunq->barrier,
	};

	start_all_that_may(lunq, &walk);
	if (unlikely(walk.starved))
		u64_stats_inc(&lunq->stats.counters[SRPT_BUFFER_WAITS]);
	if (unlikely(!list_empty(&lunq->client.share_link)) && !walk.in_line)
		srpt_share_leave_line(lunq->disk, &lunq->client);
	if (walk.passed_one != list_empty(&lunq->backlog_link))
		return;
	if (walk.passed_one)
		list_add_tail(&lunq->backlog_link, &q->backlog);
	else
		list_del_init(&lunq->backlog_link);
}

static void end_without_lunq(struct srpt_cmd *cmd)
{
	list_del(&cmd->wait.link);
	if (cmd->abort)
		srpt_cmd_drop(cmd);
	else
		srpt_cmd_respond_with(cmd, SAM_STAT_BUSY);
}

/*
 * Parks the first arrivals, as far as they are for one LUN. They cost one look at
 * the LUN's mapping, and take their disk's lock once.
 */
static void park_some_arrivals(struct srpt_cmdq *q)
{
	struct srpt_cmd *first =
		list_first_entry(&q->arrived, typeof(*first), wait.link);
	struct srpt_lunq *lunq = lunq_of(q, first->req.lun);
	struct srpt_cmd *cmd, *last = first;

	if (unlikely(!lunq)) {
		end_without_lunq(first);
		return;
	}
	spin_lock_irq(&lunq->disk->lock);
	list_for_each_entry(cmd, &q->arrived, wait.link) {
		if (cmd->req.lun != first->req.lun)
			break;
		join(cmd, lunq);
		WRITE_ONCE(cmd->times.arrived, q->now);
		cmd->entry.disk = lunq->disk;
		cmd->entry.client = &lunq->client;
		srpt_roster_add(&cmd->entry, &cmd->req, !cmd->error);
		last = cmd;
	}
	spin_unlock_irq(&lunq->disk->lock);
	list_bulk_move_tail(&lunq->parked, &first->wait.link, &last->wait.link);
	/* A queue with a backlog gets one walk for all that this pass has brought. */
	if (likely(list_empty(&lunq->backlog_link)))
		run(lunq);
	else
		srpt_lunq_recheck(lunq);
}

/*
 * Starts the commands that can start, and ends those that never will. A queue that
 * nothing has woken costs no walk, so a stalled LUN slows no other.
 */
void srpt_lunqs_run(struct srpt_cmdq *q)
{
	struct srpt_lunq *lunq, *next_lunq;
	struct srpt_cmd *cmd, *next;

	if (likely(srpt_conn_state(q->conn) == SRPT_CONN_LIVE)) {
		while (!list_empty(&q->arrived))
			park_some_arrivals(q);
	} else {
		list_for_each_entry_safe(cmd, next, &q->arrived, wait.link)
			if (cmd->abort)
				end_without_lunq(cmd);
	}
	list_for_each_entry_safe(lunq, next_lunq, &q->backlog, backlog_link) {
		if (!READ_ONCE(lunq->client.woken))
			continue;
		/* Either the walk sees a waker's reason, or the flag stays set. */
		smp_store_mb(lunq->client.woken, false);
		run(lunq);
	}
}

/* Has the next run look at every parked command, since some are now aborted. */
void srpt_lunqs_recheck(struct srpt_cmdq *q)
{
	struct srpt_lunq *lunq;

	list_for_each_entry(lunq, &q->backlog, backlog_link)
		srpt_lunq_recheck(lunq);
}
