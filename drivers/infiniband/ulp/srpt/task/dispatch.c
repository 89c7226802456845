// SPDX-License-Identifier: GPL-2.0
/*
 * Takes commands into backends on runners, so that a worker never sleeps there.
 *
 * A worker leaves each command in its disk's lane for the current CPU. A runner
 * takes them into LIO one by one. While more are waiting, it keeps a second
 * runner queued behind itself, which the workqueue starts only if the first one
 * sleeps. So a backend that never sleeps costs one thread and one block plug
 * for a whole batch, and one that does gets a thread for each command. A runner
 * has the priority of the command that was first in the lane at its summons.
 *
 * Each lane has two runners of its own. A disk borrows more from a fixed stock
 * of spares, and only up to as many as it leaves there. So disks that stall can
 * neither take every thread nor keep another disk from getting one.
 */

#include <linux/blkdev.h>

#include "base/work.h"
#include "lio/quirks_sync.h"
#include "lio/submit.h"
#include "pr/pr.h"
#include "task/disk.h"
#include "task/dispatch.h"
#include "task/ledger.h"
#include "task/pace.h"
#include "task/release.h"
#include "task/response.h"
#include "task/sweep.h"

/*
 * The spares can fill half of one CPU's places in the workqueue. The other half
 * holds the own runners of 128 stalled disks.
 */
#define NR_SPARES 256

static_assert(2 * NR_SPARES <= WQ_MAX_ACTIVE);

/* After this many commands a runner lets others of its priority go first. */
#define BUDGET 64

/* A batch of this many writes is long enough to hide an initiator's wakeup. */
#define MANY_WRITES 24

static DEFINE_SPINLOCK(spares_lock);
static struct srpt_runner spare_runners[NR_SPARES];
static struct srpt_runner *idle_spares;
static unsigned int nr_idle_spares = NR_SPARES;

/**
 * srpt_dispatch_init() - Stock the spare runners
 *
 * Context: Module initialisation.
 */
void srpt_dispatch_init(void)
{
	int i;

	for (i = 0; i < NR_SPARES; i++) {
		spare_runners[i].spare = true;
		srpt_runner_push(&idle_spares, &spare_runners[i]);
	}
}

static noinline struct srpt_runner *borrow_spare(struct srpt_disk *disk)
{
	struct srpt_runner *runner = NULL;

	spin_lock(&spares_lock);
	if (disk->spares < nr_idle_spares) {
		runner = idle_spares;
		idle_spares = runner->next_idle;
		WRITE_ONCE(disk->spares, disk->spares + 1);
		WRITE_ONCE(nr_idle_spares, nr_idle_spares - 1);
	}
	spin_unlock(&spares_lock);
	return runner;
}

static noinline void return_spare(struct srpt_runner *runner,
				  struct srpt_disk *disk)
{
	spin_lock(&spares_lock);
	srpt_runner_push(&idle_spares, runner);
	WRITE_ONCE(disk->spares, disk->spares - 1);
	WRITE_ONCE(nr_idle_spares, nr_idle_spares + 1);
	spin_unlock(&spares_lock);
}

/* A disk that is always busy must give back spares once others borrow too. */
static bool must_go_back(const struct srpt_runner *runner)
{
	return unlikely(runner->spare) &&
	       READ_ONCE(runner->lane->disk->spares) >
		       READ_ONCE(nr_idle_spares) + 1;
}

static struct workqueue_struct *workqueue_of(struct srpt_lane *lane)
	__must_hold(&lane->lock)
{
	struct srpt_cmd *cmd =
		list_first_entry(&lane->cmds, typeof(*cmd), link);

	return READ_ONCE(cmd->conn->urgent) ? srpt_urgent_backend_wq :
					      srpt_backend_wq;
}

static void run(struct work_struct *work);

/*
 * Queues a runner, if one can be had. If none can, the lane's own are both
 * busy, and one that goes idle summons again.
 */
static void summon(struct srpt_lane *lane) __must_hold(&lane->lock)
{
	struct srpt_runner *runner = lane->idle;

	if (likely(runner))
		lane->idle = runner->next_idle;
	else
		runner = borrow_spare(lane->disk);
	if (!runner)
		return;
	runner->lane = lane;
	lane->summoned = true;
	kref_get(&lane->disk->ref);
	INIT_WORK(&runner->work, run);
	queue_work(workqueue_of(lane), &runner->work);
}

/* Ends a command for which LIO awaits Data-Out, without executing it. */
void srpt_dispatch_stop(struct srpt_cmd *cmd)
{
	cmd->silenced = true;
	if (cmd->state != SRPT_CMD_IN_LIO)
		srpt_cmd_set_state(cmd, SRPT_CMD_IN_LIO);
	srpt_task_fail(&cmd->task);
}

static void execute_in_turn(struct work_struct *work)
{
	struct srpt_cmd *cmd = container_of(work, typeof(*cmd), task.turn.work);

	if (srpt_cmd_swept(cmd)) {
		srpt_dispatch_stop(cmd);
		return;
	}
	if (srpt_cdb_preempts_and_aborts(cmd->req.cdb))
		srpt_sweep_expect(cmd);
	srpt_task_execute_in_turn(&cmd->task);
}

/* Executes a command that is IN_LIO, and has its Data-Out. */
void srpt_dispatch_execute(struct srpt_cmd *cmd)
{
	srpt_task_execute(&cmd->task, execute_in_turn);
}

static noinline void turn_back(struct srpt_cmd *cmd)
{
	if (cmd->fetched) {
		srpt_dispatch_stop(cmd);
		return;
	}
	cmd->silenced = true;
	srpt_cmd_abandon(cmd);
}

static noinline void flush(struct srpt_cmd *cmd)
{
	srpt_cmd_end_change(cmd, srpt_sync_flush(&cmd->task, cmd->req.cdb));
}

/* The command, and its connection too, may be gone when this returns. */
static __always_inline void enter_lio(struct srpt_cmd *cmd, u64 now)
{
	int ret;

	/* Only a command that LIO has answered comes back for a flush. */
	if (unlikely(cmd->answered)) {
		flush(cmd);
		return;
	}
	cmd->times.entered = now;
	srpt_pace_entering(cmd);
	if (unlikely(srpt_cmd_swept(cmd))) {
		turn_back(cmd);
		return;
	}
	if (cmd->fetched) {
		srpt_dispatch_execute(cmd);
		return;
	}
	ret = srpt_task_submit(&cmd->task, cmd->q->set->session,
			       cmd->lunq->index, &cmd->req, cmd->iu,
			       cmd->buffer, srpt_pr_guard);
	/* A session is stopped only after its last command table has gone. */
	if (WARN_ON_ONCE(ret))
		srpt_cmd_abandon(cmd);
}

/*
 * Takes the next command for @runner, and keeps another runner queued for the
 * rest. If there is none, the runner goes idle, and may be summoned again at
 * once.
 */
static __always_inline struct srpt_cmd *
take_next(struct srpt_runner *runner, struct srpt_lane *lane, int budget)
	__must_hold(&lane->lock)
{
	struct srpt_cmd *cmd = NULL;

	if (!list_empty(&lane->cmds) &&
	    likely(budget && !must_go_back(runner))) {
		cmd = list_first_entry(&lane->cmds, typeof(*cmd), link);
		__list_del_clearprev(&cmd->link);
		srpt_cmd_set_state(cmd, SRPT_CMD_IN_LIO);
	} else if (unlikely(runner->spare)) {
		return_spare(runner, lane->disk);
	} else {
		srpt_runner_push(&lane->idle, runner);
	}
	if (!lane->summoned && !list_empty(&lane->cmds))
		summon(lane);
	return cmd;
}

/*
 * Returns how many commands a runner that begins now may take.
 *
 * Responses without data are posted faster than an initiator wakes up. So the
 * first of many writes gets a head start, and its response wakes the initiator
 * while the rest are served. One runner submits only that write. The next is
 * already queued ahead of the write's completion, so it takes nothing and only
 * summons a third, which runs after that completion. Runners of high priority
 * never wait for LIO's completions, so they give no head start.
 */
static int next_budget(struct srpt_lane *lane) __must_hold(&lane->lock)
{
	if (unlikely(lane->new_writes >= MANY_WRITES) &&
	    !list_empty(&lane->cmds) && workqueue_of(lane) == srpt_backend_wq)
		lane->head_start = 2;
	lane->new_writes = 0;
	return unlikely(lane->head_start) ? --lane->head_start : BUDGET;
}

static bool seems_busy(const struct srpt_lane *lane)
{
	/* A wrong guess only makes a batch shorter, so this takes no lock. */
	return !data_race(list_empty(&lane->cmds));
}

/* A runner's reading of the clock serves until the runner sleeps. */
struct reading {
	u64 time;
	unsigned long sleeps;
};

static __always_inline u64 read_clock(struct reading *last)
{
	if (unlikely(last->sleeps != current->nvcsw))
		*last = (struct reading){ srpt_clock_us(), current->nvcsw };
	return last->time;
}

/*
 * One block plug covers a run of commands. Its flush can sleep, so it comes
 * before the runner's last look at the lane. A spare has no plug, since another
 * disk may want it next.
 *
 * Setting nr_ios in the plug would save instructions, but on older stable
 * kernels a submission that sleeps then uses a freed request.
 */
static void run(struct work_struct *work)
{
	struct srpt_runner *runner = container_of(work, typeof(*runner), work);
	struct srpt_lane *lane = runner->lane;
	struct reading clock = { .sleeps = current->nvcsw - 1 };
	struct blk_plug plug;
	struct srpt_cmd *cmd;
	bool plugged = false;
	int budget;

	spin_lock(&lane->lock);
	lane->summoned = false;
	budget = next_budget(lane);
	while ((cmd = take_next(runner, lane, budget--))) {
		spin_unlock(&lane->lock);
		if (!plugged && budget && !runner->spare && seems_busy(lane)) {
			blk_start_plug(&plug);
			plugged = true;
		}
		enter_lio(cmd, read_clock(&clock));
		if (plugged && (!budget || !seems_busy(lane))) {
			blk_finish_plug(&plug);
			plugged = false;
		}
		spin_lock(&lane->lock);
	}
	spin_unlock(&lane->lock);
	if (unlikely(plugged))
		blk_finish_plug(&plug);
	srpt_disk_put(lane->disk);
}

/*
 * Moves a run of QUEUED commands of one LUN queue, which are next to each other
 * in some list of the worker's, to the end of their lane.
 */
void srpt_dispatch_run(struct srpt_cmd *first, struct srpt_cmd *last)
{
	struct srpt_lane *lane = first->lane;

	spin_lock(&lane->lock);
	if (first->req.data.immediate)
		lane->new_writes += last->arrival - first->arrival + 1;
	list_bulk_move_tail(&lane->cmds, &first->link, &last->link);
	if (!lane->summoned)
		summon(lane);
	spin_unlock(&lane->lock);
}

static void queue_flush(struct work_struct *work)
{
	struct srpt_cmd *cmd = container_of(work, typeof(*cmd), resume);
	struct srpt_lane *lane =
		srpt_local_lane(cmd->other_disk ?: cmd->lunq->disk);

	spin_lock(&lane->lock);
	list_add_tail(&cmd->link, &lane->cmds);
	if (!lane->summoned)
		summon(lane);
	spin_unlock(&lane->lock);
}

/*
 * Has a runner flush what @cmd has changed, and end it. It stays IN_LIO in the
 * lane, since it can't be withdrawn. The caller may be an interrupt, which must
 * not take a lane's lock.
 */
void srpt_dispatch_flush(struct srpt_cmd *cmd)
{
	INIT_WORK(&cmd->resume, queue_flush);
	queue_work(READ_ONCE(cmd->conn->urgent) ? srpt_urgent_io_wq :
						  srpt_io_wq,
		   &cmd->resume);
}

/* The size is noted so that srptctl can tell a host that has missed a growth. */
static noinline void submit_probe(struct srpt_cmd *cmd)
{
	struct srpt_lunq *lunq = cmd->lunq;

	if (lunq->account && srpt_cdb_reads_capacity(cmd->req.cdb))
		WRITE_ONCE(lunq->account->told_bytes,
			   srpt_quirk_lun_bytes(cmd->q->set->session,
						lunq->lun));
	srpt_cmd_set_state(cmd, SRPT_CMD_IN_LIO);
	enter_lio(cmd, cmd->q->now);
}

/*
 * The worker calls this to submit a command, or to execute one whose Data-Out
 * it has fetched. A path's probes don't queue, so they get past a stalled disk.
 */
void srpt_dispatch(struct srpt_cmd *cmd)
{
	struct srpt_lane *lane;

	if (!cmd->fetched && unlikely(!srpt_cmd_needs_backend(cmd))) {
		submit_probe(cmd);
		return;
	}
	lane = srpt_local_lane(cmd->lunq->disk);
	cmd->lane = lane;
	spin_lock(&lane->lock);
	srpt_cmd_set_state(cmd, SRPT_CMD_QUEUED);
	lane->new_writes += cmd->fetched;
	if (unlikely(cmd->req.task_attr == SRPT_TASK_HEAD))
		list_add(&cmd->link, &lane->cmds);
	else
		list_add_tail(&cmd->link, &lane->cmds);
	if (!lane->summoned)
		summon(lane);
	spin_unlock(&lane->lock);
}

/*
 * Ends a QUEUED command without a response, however long the runners sleep.
 * Returns false if one of them has just taken it. Only the worker may call
 * this.
 */
bool srpt_dispatch_withdraw(struct srpt_cmd *cmd)
{
	struct srpt_lane *lane = cmd->lane;
	bool queued;

	spin_lock(&lane->lock);
	queued = READ_ONCE(cmd->state) == SRPT_CMD_QUEUED;
	if (queued)
		list_del(&cmd->link);
	spin_unlock(&lane->lock);
	if (!queued)
		return false;
	if (cmd->fetched)
		srpt_dispatch_stop(cmd);
	else
		srpt_cmd_drop(cmd);
	return true;
}
