/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The objects of this layer, and who may touch each of their fields. A command
 * belongs to the table of its connection, and to one of that table's LUN
 * queues. The tables of a nexus share a task set, and the LUN queues of a
 * backstore share a disk.
 */
#ifndef SRPT_TYPES_H
#define SRPT_TYPES_H

#include "base/clock.h"
#include "base/states.h"
#include "base/trace.h"
#include "disk/roster.h"
#include "disk/share.h"
#include "disk/stats.h"
#include "lio/task.h"
#include "verbs/transfer.h"

/* This is the LUN of the one queue for all LUNs that aren't mapped. */
#define SRPT_NO_LUN U64_MAX

/**
 * struct srpt_taskset - What the command tables of one nexus share
 * @session: the session in LIO, which outlasts every table
 * @stats: where its commands are counted, which outlasts them too
 * @limit: where its path keeps its host's limit, or NULL for none
 * @lock: guards the next four, and the TMF fields of the commands in @tmfs
 * @queues: the command tables
 * @nr_queues: how many there are; workers read it without the lock
 * @tmfs: task-management functions (TMFs) that have holds on their response
 * @tmf_count: how many TMFs there have been; workers read it without the lock
 * @overdraft: the one buffer that the nexus may have beyond max_buffer_mb
 */
struct srpt_taskset {
	struct se_session *session;
	struct srpt_path_stats *stats;
	struct srpt_limit __rcu **limit;
	spinlock_t lock;
	struct list_head queues;
	unsigned int nr_queues;
	struct list_head tmfs;
	u64 tmf_count;
	struct srpt_overdraft overdraft;
};

/**
 * struct srpt_cmdq - One connection's command table. Its worker owns it.
 * @conn: the connection
 * @set: the task set that it has joined
 * @slots: the commands, newest slot first. The login adds to them while @conn is
 *	OPENING, and the worker afterwards.
 * @nr_slots: how many there are
 * @nr_active: how many are not free; others read this as a hint
 * @free: the first free one
 * @arrived: SCSI commands that are in no LUN queue yet, in order of arrival
 * @parked_tmfs: task-management functions that LIO doesn't have yet
 * @lunqs: its LUN queues; a change needs srpt_stats_lock()
 * @backlog: those of them that have parked commands
 * @recalled: it has acted on the closing of @conn
 * @lingers: it still had commands after that, and has not drained yet
 * @arrivals: how many requests there have been
 * @now: when the worker last polled, by srpt_clock_us()
 * @overdue_until: the commands that arrived by then are counted as overdue
 * @stats: what its past LUN queues have counted, and commands that reached none
 * @cache: its idle data buffers
 * @withhold: how many credits its host is to go without; see task/limit.c
 * @withheld: how many it has been told of, under the send queue's mutex
 * @link: its place in @set, under the set's lock
 * @tmfs_seen: how many TMFs it has applied; a change needs the set's lock
 * @abandoned: commands that LIO ended with no status, under @conn's lock
 * @depth: the most commands that it lately had with no response on its way;
 *	anyone may write this
 * @slowness: how many more of its timed commands were slow than fast, within
 *	bounds; anyone may write this
 * @held: no command may start; srpt_cmdq_hold() and its opposite write this
 * @look_due: the worker is to look for overdue commands; @look_timer sets this
 * @look_timer: see task/overdue.c
 */
struct srpt_cmdq {
	struct srpt_conn *conn;
	struct srpt_taskset *set;
	struct srpt_cmd *slots;
	u32 nr_slots;
	u32 nr_active;
	struct srpt_cmd *free;
	struct list_head arrived;
	struct list_head parked_tmfs;
	struct list_head lunqs;
	struct list_head backlog;
	bool recalled;
	bool lingers;
	u64 arrivals;
	u64 now;
	u64 overdue_until;
	struct srpt_stats stats;
	struct srpt_cache cache;
	u32 withhold;

	u32 withheld;
	struct list_head link;
	u64 tmfs_seen;
	struct list_head abandoned;
	u32 depth;
	int slowness;
	bool held;
	bool look_due;
	struct delayed_work look_timer;
};

/**
 * struct srpt_lunq - One connection's commands for one LUN. Its worker owns it.
 * @q: the connection's command table
 * @lun: the LUN, or SRPT_NO_LUN
 * @disk: what the LUN was mapped to. A new mapping gets a new queue.
 * @lun_stats: what @stats adds to. It keeps @disk.
 * @link: its place among the table's queues
 * @backlog_link: its place in the table's backlog
 * @parked: its commands that have not started, in order of arrival
 * @nr_started: how many requests are no longer parked, and still have their slot
 * @unfetched: the buffers of its commands that still await their Data-Out
 * @barrier: the started command that is ORDERED, or NULL
 * @used: a request has arrived since the last health check
 * @client: what others wake it by
 * @stats_link: its place in @lun_stats, under srpt_stats_lock()
 * @stats: what the worker has counted
 */
struct srpt_lunq {
	struct srpt_cmdq *q;
	u64 lun;
	struct srpt_disk *disk;
	struct srpt_lun_stats *lun_stats;
	struct list_head link;
	struct list_head backlog_link;
	struct list_head parked;
	u32 nr_started;
	size_t unfetched;
	struct srpt_cmd *barrier;
	bool used;

	struct srpt_client client;
	struct list_head stats_link;
	struct srpt_stats stats;
};

/**
 * struct srpt_sample - The moment at which a timed command entered LIO
 * @time: when that was
 * @thread: who took it there. It is only compared, since the thread may exit.
 * @sleeps: how often @thread had slept until then
 */
struct srpt_sample {
	ktime_t time;
	const struct task_struct *thread;
	unsigned long sleeps;
};

/**
 * struct srpt_times - A command's stamps, by srpt_clock_us()
 * @arrived: when it reached its LUN queue, or 0 while it is in none. Only the
 *	worker writes this, and anyone may read it.
 * @entered: when it last entered LIO, or 0
 * @fetching: how long its RDMA reads have taken
 */
struct srpt_times {
	u64 arrived;
	u64 entered;
	u64 fetching;
};

/* A copy's place on the other disk that it writes to. It has a reference to that. */
struct srpt_visit {
	struct srpt_disk *disk;
	struct srpt_blocks blocks;
	struct srpt_entry entry;
};

/* A command's place under its host's limit, whose lock guards the last two. */
struct srpt_ticket {
	struct srpt_limit *limit;
	struct list_head link;
	bool admitted;
};

/* What keeps a TMF from being answered, under its task set's lock. */
struct srpt_holds {
	struct list_head link;
	u64 number; /* among the TMFs of that set */
	unsigned int count;
};

/* How far LIO has got with a command. */
enum srpt_progress {
	SRPT_UNANSWERED,
	SRPT_FETCHED, /* LIO waits to be told that its Data-Out is here */
	SRPT_STOPPED, /* it was aborted before it executed; LIO's status is void */
	SRPT_ANSWERED,
};

/* Who has aborted a command. Of two, the later one here counts. */
enum srpt_abort {
	SRPT_NOT_ABORTED,
	SRPT_ABORTED_QUIETLY, /* another nexus, on a LUN that sends no TASK ABORTED */
	SRPT_ABORTED_BY_OTHER,
	SRPT_ABORTED_BY_CLOSE,
	/* With these two, the response of a TMF waits until the slot is free. */
	SRPT_ABORTED_BY_SENDER,
	SRPT_ABORTED_BY_SIBLING, /* its sender, on another connection */
};

/**
 * struct srpt_cmd - A SCSI command or a task-management function (TMF)
 * @q: its table
 * @next_slot: the slot that was added to that table before it
 * @send_slot: where the send queue builds its response
 * @req: the parsed request. It is fixed from arrival until the slot is free, but
 *	what it points to goes with @iu.
 * @arrival: its number among the requests of its table, fixed likewise
 * @tmfs_before: how many TMFs its table had applied by then
 * @lunq: its LUN queue, or NULL if it has reached none
 * @visit: where it writes, if it is a copy to another disk
 * @abort: who has aborted it; anyone may call srpt_cmd_abort()
 * @state: says who owns the fields from here to @task; see base/states.h
 * @progress: how far LIO has got
 * @wait: where it waits, and why
 * @lane: the lane in which it was last QUEUED
 * @iu: the IU that it came in, until its response is built
 * @error: what is wrong with the request, if it is to be refused
 * @share: its part of its disk's share of the buffers
 * @buffer: its data, unless that is immediate
 * @table: its descriptors, if they had to be fetched
 * @xfer: the RDMA in progress
 * @send: its RDMA read or its response, in the send queue
 * @result: what its response will say
 * @outcome: what a response other than GOOD counts as, once it is built
 * @data_in_len: how much Data-In goes before the response
 * @times: where its time has gone
 * @sample: how it last entered LIO, if it is one that task/pace.c times
 * @task: what LIO holds
 * @entry: its place on its disk's roster
 * @ticket: its place under its host's limit
 * @holds: what a TMF's response waits for
 */
struct srpt_cmd {
	struct srpt_cmdq *q;
	struct srpt_cmd *next_slot;
	u32 send_slot;
	struct srpt_request req;
	u64 arrival;
	u64 tmfs_before;
	struct srpt_lunq *lunq;
	struct srpt_visit *visit;
	enum srpt_abort abort;

	enum srpt_cmd_state state;
	enum srpt_progress progress;
	struct srpt_wait wait;
	struct srpt_lane *lane;
	struct srpt_iu *iu;
	enum srpt_wire_error error;
	struct srpt_share share;
	struct srpt_buffer *buffer;
	struct srpt_buffer *table;
	struct srpt_transfer xfer;
	struct srpt_send send;
	struct srpt_result result;
	enum srpt_counter outcome;
	u32 data_in_len;
	struct srpt_times times;
	struct srpt_sample sample;
	struct srpt_task task;

	struct srpt_entry entry;
	struct srpt_ticket ticket;
	struct srpt_holds holds;
};

static inline struct srpt_cmd *srpt_work_to_cmd(struct work_struct *work)
{
	return container_of(work, struct srpt_cmd, wait.work);
}

static inline void srpt_cmd_set_state(struct srpt_cmd *cmd,
				      enum srpt_cmd_state state)
{
	WRITE_ONCE(cmd->state, state);
	if (state != SRPT_CMD_QUEUED)
		trace_srpt_cmd_state(cmd->q->conn->id, &cmd->req,
				     cmd->result.status, state);
}

static inline enum srpt_stage srpt_cmd_stage(const struct srpt_cmd *cmd)
{
	enum srpt_cmd_state state = READ_ONCE(cmd->state);

	if (state == SRPT_CMD_IN_LIO)
		return SRPT_STAGE_BACKEND;
	if (state == SRPT_CMD_PARKED || state == SRPT_CMD_QUEUED)
		return SRPT_STAGE_QUEUE;
	return SRPT_STAGE_FABRIC;
}

/*
 * Marks a command as aborted, and returns its state. The barrier pairs with that in
 * srpt_cmd_must_stop(): either the command stops there, or this sees its new state.
 */
static inline enum srpt_cmd_state srpt_cmd_abort(struct srpt_cmd *cmd,
						 enum srpt_abort how)
{
	enum srpt_abort old = READ_ONCE(cmd->abort);

	while (!try_cmpxchg(&cmd->abort, &old, max(old, how)))
		;
	if (how)
		WRITE_ONCE(cmd->task.stop, true);
	return READ_ONCE(cmd->state);
}

/* Whoever has just moved @cmd into LIO or out of it asks this before the next step. */
static inline bool srpt_cmd_must_stop(const struct srpt_cmd *cmd)
{
	smp_mb(); /* The state is stored before the mark is read. */
	return READ_ONCE(cmd->abort);
}

static inline bool srpt_cmd_needs_backend(const struct srpt_cmd *cmd)
{
	return !cmd->lunq->disk->backing.emulated ||
	       !srpt_cdb_needs_no_backend(cmd->req.cdb);
}

/* The worker calls this to have the next run of the LUN queues look at @lunq. */
static inline void srpt_lunq_recheck(struct srpt_lunq *lunq)
{
	WRITE_ONCE(lunq->client.woken, true);
}

#endif
