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
 * of spares, and only up to as many as it leaves there. It also has workqueues of
 * its own, since one runs only so many items at once. So disks that stall can
 * neither take every thread nor keep another disk from getting one.
 */

#include <linux/blkdev.h>

#include "base/work.h"
#include "lio/quirks.h"
#include "lio/quirks_backing.h"
#include "lio/submit.h"
#include "pr/pr.h"
#include "task/dispatch.h"
#include "task/pace.h"
#include "task/response.h"

#define NR_SPARES 256

/* After this many commands a runner lets others of its priority go first. */
#define BUDGET 64

/* A batch of this many writes is long enough to hide an initiator's wakeup. */
#define MANY_WRITES 24

/* A runner is a work item that takes commands from a lane into a backend. */
struct srpt_runner {
	struct work_struct work;
	struct srpt_lane *lane;
	struct srpt_runner *next_idle; /* in its lane, or among the spares */
	bool spare; /* it is borrowed, and not the lane's own */
};

/**
 * struct srpt_lane - The commands that wait on one CPU to enter one backend
 * @disk: the backend
 * @lock: guards the rest, and the state of the commands in @cmds
 * @cmds: the QUEUED commands
 * @summoned: a runner is queued, and has not begun yet
 * @head_start: how many more runners make way for the first command of a batch
 * @new_writes: how many writes that have their data were queued since a runner began
 * @idle: the first of @own that is neither queued nor running
 * @own: its own runners, which are enough while the backend doesn't sleep
 */
struct srpt_lane {
	struct srpt_disk *disk;
	spinlock_t lock;
	struct list_head cmds;
	bool summoned;
	u8 head_start;
	u32 new_writes;
	struct srpt_runner *idle;
	struct srpt_runner own[2];
};

static DEFINE_MUTEX(open_mutex);
static DEFINE_SPINLOCK(spares_lock);
static struct srpt_runner spare_runners[NR_SPARES];
static struct srpt_runner *idle_spares;
static unsigned int nr_idle_spares = NR_SPARES;

static void push(struct srpt_runner **idle, struct srpt_runner *runner)
{
	runner->next_idle = *idle;
	*idle = runner;
}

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
		push(&idle_spares, &spare_runners[i]);
	}
}

static struct srpt_lane __percpu *make_lanes(struct srpt_disk *disk)
{
	struct srpt_lane __percpu *lanes = alloc_percpu(struct srpt_lane);
	struct srpt_lane *lane;
	int cpu, i;

	if (!lanes)
		return NULL;
	for_each_possible_cpu(cpu) {
		lane = per_cpu_ptr(lanes, cpu);
		lane->disk = disk;
		spin_lock_init(&lane->lock);
		INIT_LIST_HEAD(&lane->cmds);
		for (i = 0; i < ARRAY_SIZE(lane->own); i++)
			push(&lane->idle, &lane->own[i]);
	}
	return lanes;
}

/*
 * Gives a disk what its runners need, which goes when the disk does. That could
 * not fail at the disk's first LUN, but can at a command. Returns 0 or -ENOMEM.
 */
int srpt_dispatch_open(struct srpt_disk *disk)
{
	int ret;

	/* The lanes come last, so whoever sees them sees the workqueues too. */
	if (smp_load_acquire(&disk->lanes))
		return 0;
	mutex_lock(&open_mutex);
	if (!disk->wq[false])
		disk->wq[false] = alloc_workqueue("srpt_be", SRPT_DATA_PATH, 0);
	if (!disk->wq[true])
		disk->wq[true] = alloc_workqueue(
			"srpt_urgent_be", SRPT_DATA_PATH | WQ_HIGHPRI, 0);
	if (disk->wq[false] && disk->wq[true] && !disk->lanes)
		/* This pairs with the load above. */
		smp_store_release(&disk->lanes, make_lanes(disk));
	ret = disk->lanes ? 0 : -ENOMEM;
	mutex_unlock(&open_mutex);
	return ret;
}

static struct srpt_runner *borrow_spare(struct srpt_disk *disk)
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

static void return_spare(struct srpt_runner *runner, struct srpt_disk *disk)
{
	spin_lock(&spares_lock);
	push(&idle_spares, runner);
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

static void run(struct work_struct *work);

static bool is_urgent(struct srpt_lane *lane) __must_hold(&lane->lock)
{
	struct srpt_cmd *cmd =
		list_first_entry(&lane->cmds, typeof(*cmd), wait.link);

	return READ_ONCE(cmd->q->conn->urgent);
}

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
	INIT_WORK(&runner->work, run);
	queue_work(lane->disk->wq[is_urgent(lane)], &runner->work);
}

/* Ends a command for which LIO awaits Data-Out, without executing it. */
void srpt_dispatch_stop(struct srpt_cmd *cmd)
{
	cmd->progress = SRPT_STOPPED;
	if (cmd->state != SRPT_CMD_IN_LIO)
		srpt_cmd_set_state(cmd, SRPT_CMD_IN_LIO);
	srpt_task_fail(&cmd->task);
}

/* This runs when a PERSISTENT RESERVE OUT has its turn, and again after any copies. */
static void execute_in_turn(struct work_struct *work)
{
	struct srpt_cmd *cmd = srpt_work_to_cmd(work);

	if (srpt_cmd_must_stop(cmd)) {
		srpt_dispatch_stop(cmd);
		return;
	}
	if (srpt_cdb_preempts_and_aborts(cmd->req.cdb))
		srpt_roster_begin_fence(&cmd->entry);
	srpt_task_execute_in_turn(&cmd->task, &cmd->wait, execute_in_turn);
}

/* Executes a command that is IN_LIO, and has its Data-Out. */
void srpt_dispatch_execute(struct srpt_cmd *cmd)
{
	if (unlikely(cmd->req.cdb[0] == PERSISTENT_RESERVE_OUT))
		srpt_quirk_line_up(&cmd->task, &cmd->wait, execute_in_turn);
	else
		srpt_task_execute(&cmd->task);
}

/* The command, and its connection too, may be gone when this returns. */
static inline void enter_lio(struct srpt_cmd *cmd, u64 now)
{
	bool stop;

	cmd->times.entered = now;
	if (srpt_pace_is_sample(cmd))
		srpt_pace_begin_sample(cmd);
	stop = srpt_cmd_must_stop(cmd);
	if (cmd->progress == SRPT_FETCHED) {
		if (unlikely(stop))
			srpt_dispatch_stop(cmd);
		else
			srpt_dispatch_execute(cmd);
	} else if (unlikely(stop) ||
		   /* A session is stopped only after its last table has gone. */
		   WARN_ON_ONCE(srpt_task_submit(
			   &cmd->task, cmd->q->set->session, &cmd->req, cmd->iu,
			   cmd->buffer, srpt_pr_guard))) {
		cmd->progress = SRPT_STOPPED;
		srpt_cmd_abandon(cmd);
	}
}

/*
 * Takes the next command for @runner, and keeps another runner queued for the
 * rest. If there is none, the runner goes idle, and may be summoned again at
 * once.
 */
static struct srpt_cmd *take_next(struct srpt_runner *runner,
				  struct srpt_lane *lane, int budget)
	__must_hold(&lane->lock)
{
	struct srpt_cmd *cmd = NULL;

	if (!list_empty(&lane->cmds) &&
	    likely(budget && !must_go_back(runner))) {
		cmd = list_first_entry(&lane->cmds, typeof(*cmd), wait.link);
		__list_del_clearprev(&cmd->wait.link);
		WRITE_ONCE(cmd->wait.why, SRPT_WAIT_NONE);
		srpt_cmd_set_state(cmd, SRPT_CMD_IN_LIO);
	} else if (unlikely(runner->spare)) {
		return_spare(runner, lane->disk);
	} else {
		push(&lane->idle, runner);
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
	    !list_empty(&lane->cmds) && !is_urgent(lane))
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

static u64 read_clock(struct reading *last)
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
}

/* Any lane is correct, so it doesn't matter if the caller migrates. */
static struct srpt_lane *local_lane(struct srpt_disk *disk)
{
	return raw_cpu_ptr(disk->lanes);
}

static void summon_and_unlock(struct srpt_lane *lane) __releases(&lane->lock)
{
	if (!lane->summoned)
		summon(lane);
	spin_unlock(&lane->lock);
}

static void set_queued(struct srpt_cmd *cmd, struct srpt_lane *lane)
{
	lane->new_writes += cmd->req.data.immediate ||
			    cmd->progress == SRPT_FETCHED;
	cmd->lane = lane;
	WRITE_ONCE(cmd->wait.why, SRPT_WAIT_THREAD);
	srpt_cmd_set_state(cmd, SRPT_CMD_QUEUED);
}

/* Queues in one step a run of commands that are next to each other among the parked. */
void srpt_dispatch_run(struct srpt_cmd *first, struct srpt_cmd *last)
{
	struct srpt_lane *lane = local_lane(first->lunq->disk);
	struct srpt_cmd *cmd = first;

	spin_lock(&lane->lock);
	list_bulk_move_tail(&lane->cmds, &first->wait.link, &last->wait.link);
	list_for_each_entry_from(cmd, &lane->cmds, wait.link)
		set_queued(cmd, lane);
	summon_and_unlock(lane);
}

/* The size is noted so that srptctl can tell a host that has missed a growth. */
static void submit_probe(struct srpt_cmd *cmd)
{
	struct srpt_lunq *lunq = cmd->lunq;

	if (srpt_cdb_reads_capacity(cmd->req.cdb))
		WRITE_ONCE(lunq->lun_stats->told_bytes,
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

	if (cmd->progress != SRPT_FETCHED && !srpt_cmd_needs_backend(cmd)) {
		submit_probe(cmd);
		return;
	}
	lane = local_lane(cmd->lunq->disk);
	spin_lock(&lane->lock);
	set_queued(cmd, lane);
	if (unlikely(cmd->req.task_attr == SRPT_TASK_HEAD))
		list_add(&cmd->wait.link, &lane->cmds);
	else
		list_add_tail(&cmd->wait.link, &lane->cmds);
	summon_and_unlock(lane);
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
		list_del(&cmd->wait.link);
	spin_unlock(&lane->lock);
	if (!queued)
		return false;
	WRITE_ONCE(cmd->wait.why, SRPT_WAIT_NONE);
	if (cmd->progress == SRPT_FETCHED)
		srpt_dispatch_stop(cmd);
	else
		srpt_cmd_drop(cmd);
	return true;
}
