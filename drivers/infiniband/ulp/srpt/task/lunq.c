// SPDX-License-Identifier: GPL-2.0
/*
 * Gives each LUN of a connection its own queue, and decides when each parked
 * command starts. A command waits only for its turn on the disk's roster, for a
 * reset or an orphan that it could race with, for its host's limit, or for a
 * buffer; those that need none of these pass it.
 */

#include <linux/slab.h>

#include "lio/quirks.h"
#include "task/command.h"
#include "task/disk.h"
#include "task/dispatch.h"
#include "task/footprint.h"
#include "task/ledger.h"
#include "task/limit.h"
#include "task/lunq.h"
#include "task/orphan.h"
#include "task/response.h"
#include "task/roster.h"
#include "task/share.h"
#include "task/taskset.h"

#define PARAMETERS_CHANGED 0x2a
#define CAPACITY_DATA_HAS_CHANGED 0x09

static void destroy(struct srpt_lunq *lunq)
{
	list_del(&lunq->link);
	if (lunq->account)
		srpt_ledger_leave(lunq);
	srpt_orphans_unwatch(lunq);
	srpt_disk_put(lunq->disk);
	kfree(lunq);
}

static noinline struct srpt_lunq *create(struct srpt_cmdq *q, u64 lun,
					 struct srpt_device_id id)
{
	struct srpt_lunq *lunq = kzalloc(sizeof(*lunq), GFP_KERNEL);

	if (!lunq)
		return NULL;
	lunq->disk = srpt_disk_get(id.dev);
	if (!lunq->disk) {
		kfree(lunq);
		return NULL;
	}
	lunq->q = q;
	lunq->lun = lun;
	lunq->index = id.index;
	lunq->emulated = id.emulated;
	INIT_LIST_HEAD(&lunq->backlog_link);
	INIT_LIST_HEAD(&lunq->parked);
	INIT_LIST_HEAD(&lunq->line_link);
	INIT_LIST_HEAD(&lunq->watch_link);
	list_add(&lunq->link, &q->lunqs);
	if (!id.dev || srpt_ledger_join(lunq))
		return lunq;
	destroy(lunq);
	return NULL;
}

/*
 * Frees the queues that had no command for a whole period of the health check.
 */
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

/*
 * All unmapped LUNs share one queue, or a peer could make any number of them.
 */
static __always_inline struct srpt_lunq *lunq_of(struct srpt_cmdq *q, u64 lun)
{
	struct srpt_device_id id = srpt_quirk_find_device(q->set->session, lun);
	struct srpt_lunq *lunq;

	if (!id.dev)
		lun = 0;
	list_for_each_entry(lunq, &q->lunqs, link)
		if (lunq->lun == lun && lunq->disk->dev == id.dev &&
		    lunq->index == id.index)
			return lunq;
	return create(q, lun, id);
}

/* The worker calls this to count a task-management function under its LUN. */
void srpt_lunq_count(struct srpt_cmdq *q, u64 lun, enum srpt_item item)
{
	struct srpt_lunq *lunq = lunq_of(q, lun);

	if (lunq)
		u64_stats_inc(&lunq->tally.items[item]);
}

static __always_inline u32 buffer_size(const struct srpt_cmd *cmd)
{
	return PAGE_SIZE << get_order(cmd->req.data.len);
}

static bool unwanted(const struct srpt_cmd *cmd)
{
	return cmd->doomed || srpt_conn_closing(cmd->conn);
}

static noinline void park(struct srpt_cmd *cmd)
{
	struct srpt_lunq *lunq = cmd->lunq;

	list_move_tail(&cmd->link, &lunq->parked);
	if (list_empty(&lunq->backlog_link))
		list_add_tail(&lunq->backlog_link, &lunq->q->backlog);
	WRITE_ONCE(lunq->stirred, true);
}

static noinline void drop_unwanted_arrivals(struct srpt_cmdq *q)
{
	struct srpt_cmd *cmd, *next;

	list_for_each_entry_safe(cmd, next, &q->arrived, link) {
		if (!unwanted(cmd))
			continue;
		list_del(&cmd->link);
		srpt_cmd_drop(cmd);
	}
}

/* What one walk over a queue's parked commands has found so far. */
struct walk {
	bool held; /* the connection may not start commands yet */
	bool resetting; /* this nexus is resetting the LUN */
	bool passed_one; /* an earlier command stays parked */
	bool barred; /* an earlier command is ORDERED, and has not ended */
	bool limited; /* an earlier command waits for its host's limit */
	bool starved; /* an earlier command waits for the disk's share */
	bool in_line; /* it does so in the disk's line */
	bool pool_is_full; /* an earlier command waits for the pool */
};

/*
 * The roster orders only the execution. Within a connection, an ORDERED command
 * also waits for earlier responses, and later commands wait for its own.
 */
static bool order_allows(const struct srpt_cmd *cmd, struct walk *walk)
{
	bool barred = walk->barred;

	if (unlikely(cmd->req.task_attr == SRPT_TASK_ORDERED)) {
		walk->barred = true;
		return !barred && !walk->passed_one && !cmd->lunq->nr_started;
	}
	return likely(!barred) || srpt_cmd_heads_queue(cmd);
}

/* The end of either wait kicks the worker, but knows no LUN queue. */
static bool nexus_allows(const struct srpt_cmd *cmd, const struct walk *walk)
{
	if (likely(!walk->held) &&
	    likely(!walk->resetting || !srpt_cmd_needs_backend(cmd)))
		return true;
	WRITE_ONCE(cmd->lunq->stirred, true);
	return false;
}

static bool limit_allows(struct srpt_cmd *cmd, struct walk *walk)
{
	if (likely(!cmd->limit && !srpt_is_limited(cmd->q)) ||
	    srpt_limit_admits(cmd))
		return true;
	walk->limited = true;
	return false;
}

/*
 * Once one command waits for the share, later ones don't ask, so it goes first.
 */
static bool take_share(struct srpt_cmd *cmd, struct walk *walk)
{
	enum srpt_share_result result;

	if (walk->starved)
		return false;
	result = srpt_share_take(cmd, buffer_size(cmd));
	walk->starved = result != SRPT_SHARE_TAKEN;
	walk->in_line = result == SRPT_SHARE_IN_LINE;
	return !walk->starved;
}

/*
 * Returns 0 if @cmd can start, -EAGAIN or -EINPROGRESS if it must stay parked, or
 * another error if it must be answered with BUSY.
 */
static int make_ready(struct srpt_cmd *cmd, struct walk *walk)
{
	const struct srpt_data *data = &cmd->req.data;
	bool needs_backend = srpt_cmd_needs_backend(cmd);
	bool in_order = order_allows(cmd, walk);
	int ret;

	if (cmd->state != SRPT_CMD_PARKED)
		return -EINPROGRESS;
	if (unlikely(srpt_footprint_unknown(cmd)) && !cmd->error) {
		ret = srpt_footprint_find(cmd);
		if (ret)
			return ret;
	}
	if (!in_order || !nexus_allows(cmd, walk))
		return -EAGAIN;
	if (cmd->error)
		return 0;
	if (!srpt_roster_allows(cmd))
		return -EAGAIN;
	if (srpt_orphans_matter_to(cmd->lunq->disk) && needs_backend &&
	    srpt_orphans_hold(cmd))
		return -EAGAIN;
	if (!limit_allows(cmd, walk))
		return -EAGAIN;
	if (!data->len || data->immediate || cmd->buffer)
		return 0;
	if (needs_backend && !cmd->share && !take_share(cmd, walk))
		return -EAGAIN;
	ret = srpt_cmd_prepare(cmd);
	/* The pool kicks the worker when it has room, but knows no LUN queue. */
	if (unlikely(ret == -EAGAIN)) {
		walk->pool_is_full = true;
		WRITE_ONCE(cmd->lunq->stirred, true);
	}
	return ret;
}

static void count_as_started(struct srpt_cmd *cmd)
{
	cmd->started = true;
	cmd->lunq->nr_started++;
}

static bool was_resized(const struct srpt_lunq *lunq)
{
	return lunq->account && READ_ONCE(lunq->account->resized);
}

/*
 * LIO exports no way to raise a unit attention, and drops all but the first that
 * a LUN has. Like LIO's, this one is not for the commands that SAM lets pass.
 */
static bool takes_resize(const struct srpt_cmd *cmd)
{
	u8 opcode = cmd->req.cdb[0];

	return unlikely(was_resized(cmd->lunq)) && opcode != INQUIRY &&
	       opcode != REPORT_LUNS && opcode != REQUEST_SENSE &&
	       xchg(&cmd->lunq->account->resized, false);
}

static void start(struct srpt_cmd *cmd)
{
	if (unlikely(cmd->req.task_attr == SRPT_TASK_ORDERED))
		cmd->lunq->barrier = cmd;
	if (unlikely(cmd->error))
		srpt_cmd_refuse(cmd);
	else if (takes_resize(cmd))
		srpt_cmd_respond_with_sense(cmd, UNIT_ATTENTION,
					    PARAMETERS_CHANGED,
					    CAPACITY_DATA_HAS_CHANGED);
	else
		srpt_dispatch(cmd);
}

/* Starts or ends @cmd if it can. Returns whether it has left the parked. */
static bool move_on(struct srpt_cmd *cmd, struct walk *walk)
{
	bool swept = READ_ONCE(cmd->verdict), drop = unwanted(cmd);
	int ret = 0;

	if (likely(!drop && !swept) || cmd->state != SRPT_CMD_PARKED)
		ret = make_ready(cmd, walk);
	if (ret == -EAGAIN || ret == -EINPROGRESS)
		return false;
	list_del(&cmd->link);
	count_as_started(cmd);
	if (unlikely(drop))
		srpt_cmd_drop(cmd);
	else if (unlikely(swept))
		srpt_cmd_respond_swept(cmd);
	else if (unlikely(ret))
		srpt_cmd_respond_with(cmd, SAM_STAT_BUSY);
	else
		start(cmd);
	return true;
}

static bool has_tmfs(const struct srpt_cmdq *q)
{
	return !list_empty(&q->set->tmfs);
}

static noinline void run(struct srpt_lunq *lunq)
{
	struct srpt_cmdq *q = lunq->q;
	struct walk walk = {
		.held = srpt_cmdq_held(q),
		.resetting = has_tmfs(q) &&
			     srpt_taskset_resets(q->set, lunq->lun),
		.barred = lunq->barrier,
	};
	struct srpt_cmd *cmd, *next;

	list_for_each_entry_safe(cmd, next, &lunq->parked, link)
		if (!move_on(cmd, &walk))
			walk.passed_one = true;
	if (unlikely(walk.starved))
		srpt_count(&q->counts.share_waits, 1);
	WRITE_ONCE(lunq->starved, walk.starved || walk.pool_is_full);
	WRITE_ONCE(lunq->limited, walk.limited);
	if (unlikely(!list_empty(&lunq->line_link)) && !walk.in_line)
		srpt_share_leave_line(lunq);
	if (!walk.passed_one)
		list_del_init(&lunq->backlog_link);
}

/*
 * Most commands have nothing to wait for, and need never enter their LUN
 * queue's list. One that fails here keeps what it got, and is parked.
 */
static bool can_start_at_once(struct srpt_cmd *cmd)
{
	const struct srpt_data *data = &cmd->req.data;
	struct srpt_lunq *lunq = cmd->lunq;

	if (unlikely(!list_empty(&lunq->parked) || lunq->barrier ||
		     cmd->doomed || cmd->error ||
		     cmd->req.task_attr != SRPT_TASK_SIMPLE ||
		     !srpt_roster_allows(cmd) || !srpt_cmd_needs_backend(cmd)))
		return false;
	if (data->immediate || !data->len)
		return true;
	return !data->table.len &&
	       srpt_share_take(cmd, buffer_size(cmd)) == SRPT_SHARE_TAKEN &&
	       !srpt_cmd_prepare(cmd);
}

/*
 * Takes the first arrivals, as far as they are for one LUN. They cost one look
 * at the LUN's mapping, and those that can start go to their lane in one step.
 */
static void sort_some_arrivals(struct srpt_cmdq *q)
{
	struct srpt_cmd *cmd =
		list_first_entry(&q->arrived, typeof(*cmd), link);
	struct srpt_cmd *next, *first = NULL, *last = NULL;
	u64 lun = cmd->req.lun;
	struct srpt_lunq *lunq = lunq_of(q, lun);
	struct srpt_lane *lane;
	bool careful;

	if (unlikely(!lunq)) {
		list_del(&cmd->link);
		if (cmd->doomed)
			srpt_cmd_drop(cmd);
		else
			srpt_cmd_respond_with(cmd, SAM_STAT_BUSY);
		return;
	}
	lunq->used = true;
	lane = srpt_local_lane(lunq->disk);
	srpt_roster_enrol(lunq, &q->arrived, lun);
	careful = srpt_cmdq_held(q) || has_tmfs(q) ||
		  srpt_orphans_matter_to(lunq->disk) || srpt_is_limited(q) ||
		  was_resized(lunq);
	list_for_each_entry_safe(cmd, next, &q->arrived, link) {
		if (cmd->req.lun != lun)
			break;
		WRITE_ONCE(cmd->times.arrived, q->now);
		if (unlikely(careful) || !can_start_at_once(cmd)) {
			park(cmd);
			continue;
		}
		count_as_started(cmd);
		cmd->lane = lane;
		srpt_cmd_set_state(cmd, SRPT_CMD_QUEUED);
		first = first ?: cmd;
		last = cmd;
	}
	if (first)
		srpt_dispatch_run(first, last);
}

/*
 * Starts the commands that can start, and drops those that never will. A queue
 * that nothing has stirred costs no walk, so a stalled LUN slows no other.
 */
void srpt_lunqs_run(struct srpt_cmdq *q)
{
	struct srpt_lunq *lunq, *next;

	if (likely(srpt_conn_state(q->conn) == SRPT_CONN_LIVE))
		while (!list_empty(&q->arrived))
			sort_some_arrivals(q);
	else
		drop_unwanted_arrivals(q);

	list_for_each_entry_safe(lunq, next, &q->backlog, backlog_link) {
		if (!READ_ONCE(lunq->stirred))
			continue;
		/* Either the walk sees a waker's reason, or the flag stays set. */
		smp_store_mb(lunq->stirred, false);
		run(lunq);
	}
}

/*
 * Has the next run look at every parked command, since some are now unwanted.
 */
void srpt_lunqs_stir(struct srpt_cmdq *q)
{
	struct srpt_lunq *lunq;

	list_for_each_entry(lunq, &q->backlog, backlog_link)
		WRITE_ONCE(lunq->stirred, true);
}
