/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The objects of this layer, and who may touch each of their fields. A command
 * belongs to the table of its connection, and to one of that table's LUN
 * queues. The tables of a nexus share a task set, and the LUN queues of a
 * device share a disk.
 */
#ifndef SRPT_TYPES_H
#define SRPT_TYPES_H

#include "base/clock.h"
#include "base/count.h"
#include "base/states.h"
#include "base/trace.h"
#include "lio/quirks_backing.h"
#include "lio/task.h"
#include "task/claim.h"
#include "task/tally.h"
#include "verbs/conn.h"
#include "verbs/transfer.h"
#include "wire/cdb.h"

/**
 * struct srpt_taskset - What the command tables of one nexus share
 * @session: the session in LIO, which outlasts every table
 * @ledger: where its commands are counted, which outlasts them too
 * @lock: guards the next four, and the TMF fields of the commands in @tmfs
 * @queues: the command tables
 * @nr_queues: how many there are; workers read it without the lock
 * @tmfs: task-management functions (TMFs) that have holds on their response
 * @tmf_count: how many TMFs there have been; workers read it without the lock
 * @overdraft: the one buffer that the nexus may have beyond max_buffer_mb
 */
struct srpt_taskset {
	struct se_session *session;
	struct srpt_ledger *ledger;
	spinlock_t lock;
	struct list_head queues;
	unsigned int nr_queues;
	struct list_head tmfs;
	u64 tmf_count;
	struct srpt_overdraft overdraft;
};

/*
 * What a command table has done. Its worker writes these; readers use
 * READ_ONCE() and no lock, so two of them may be from different moments.
 */
struct srpt_cmd_counts {
	u64 commands;
	u64 read_bytes;
	u64 write_bytes;
	u64 errors;
	u64 failures;
	u64 aborts;
	u64 share_waits;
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
 * @lunqs: its LUN queues
 * @backlog: those of them that have parked commands
 * @recalled: it has acted on the closing of @conn
 * @nr_orphans: how many commands LIO has had since then
 * @arrivals: how many requests there have been
 * @now: when the worker last polled, by srpt_clock_us()
 * @counts: the totals for the administrator
 * @cache: its idle data buffers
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
	u32 nr_orphans;
	u64 arrivals;
	u64 now;
	struct srpt_cmd_counts counts;
	struct srpt_cache cache;

	struct list_head link;
	u64 tmfs_seen;
	struct list_head abandoned;
	u32 depth;
	int slowness;
	bool held;
	bool look_due;
	struct delayed_work look_timer;
};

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
 * @cmds: the QUEUED commands, and those that wait for their flush
 * @summoned: a runner is queued, and has not begun yet
 * @new_writes: about how many writes that have their data were queued since a
 *	runner last began
 * @head_start: how many more runners make way for the first command of a batch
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

/**
 * struct srpt_entry - A command's place on a roster, whose lock guards it
 * @node: its place among the enabled or the guests, while it is there
 * @link: its place in the roster's line, while it is there
 * @cmd: the command
 * @listed: it is in one of those three lists
 * @dormant: a task attribute holds it back; the worker reads this without the lock
 * @awaited: it counts among the roster's awaited entries
 * @claim: its claim on the blocks that it writes
 */
struct srpt_entry {
	struct hlist_node node;
	struct list_head link;
	struct srpt_cmd *cmd;
	bool listed;
	bool dormant;
	bool awaited;
	struct srpt_claim claim;
};

/**
 * struct srpt_roster - The commands of all hosts that may yet reach one backend
 * @lock: guards the rest
 * @enabled: the entries that no task attribute holds back
 * @line: the entries that are not enabled yet, in order of arrival
 * @barrier: the enabled entry that is ORDERED or HEAD OF QUEUE, or NULL
 * @guests: the entries that take no part in the order of task attributes
 * @nr_awaited: how many entries must end before @sweepers are answered
 * @fencing: a PREEMPT AND ABORT, or a victim of one, is among those
 * @sweepers: the requests that wait for them
 * @claims: the blocks that the entries write
 */
struct srpt_roster {
	spinlock_t lock;
	struct hlist_head enabled;
	struct list_head line;
	struct srpt_entry *barrier;
	struct hlist_head guests;
	unsigned int nr_awaited;
	bool fencing;
	struct list_head sweepers;
	struct srpt_claims claims;
};

/**
 * struct srpt_disk - What the commands of all hosts share on one backstore
 * @dev: LIO's device, which is only compared; NULL stands for unmapped LUNs
 * @link: its place in the list of task/disk.c
 * @ref: one reference for each LUN queue, each runner that isn't idle, and each
 *	request whose other_disk it is
 * @lanes: its lane on each CPU
 * @spares: how many runners it has borrowed; task/dispatch.c has the lock
 * @bytes: the buffers that its commands hold until LIO releases them
 * @nr_orphans: how many commands of closed connections it has; task/orphan.c
 *	has the lock
 * @lock: guards @line, which anyone may test for emptiness
 * @line: LUN queues that wait for its share of the buffers, in order
 * @roster: its commands
 */
struct srpt_disk {
	const struct se_device *dev;
	struct list_head link;
	struct kref ref;
	struct srpt_lane __percpu *lanes;
	unsigned int spares;
	atomic_long_t bytes;
	unsigned int nr_orphans;
	spinlock_t lock;
	struct list_head line;
	struct srpt_roster roster;
};

/**
 * struct srpt_lunq - One connection's commands for one LUN. Its worker owns it.
 * @q: the connection's command table
 * @lun: the LUN, or 0 in the one queue for all LUNs that aren't mapped
 * @disk: what the LUN was mapped to. A new mapping gets a new queue.
 * @index: LIO's number for that disk
 * @emulated: LIO interprets the disk's CDBs, instead of passing them on
 * @link: its place among the table's queues
 * @backlog_link: its place in the table's backlog
 * @parked: its commands that have not started, in order of arrival
 * @nr_started: how many are no longer parked, and still have their slot
 * @write_bytes: the buffers of its commands that still await their Data-Out
 * @barrier: the started command that is ORDERED, or NULL
 * @used: a command has arrived since the last health check
 * @starved: a parked command waits for a buffer; others read this as a hint
 * @limited: one waits for its host's limit; others read this likewise
 * @account: what @tally adds to, or NULL for the LUNs that aren't mapped
 * @stirred: a parked command may be able to start. Anyone may set this.
 * @line_link: its place in the disk's line; a change needs the disk's lock
 * @watch_link: its place among those that wait for orphans; task/orphan.c has
 *	the lock
 * @account_link: its place in @account, under the ledger's mutex
 * @tally: what the worker has counted
 */
struct srpt_lunq {
	struct srpt_cmdq *q;
	u64 lun;
	struct srpt_disk *disk;
	u32 index;
	bool emulated;
	struct list_head link;
	struct list_head backlog_link;
	struct list_head parked;
	u32 nr_started;
	size_t write_bytes;
	struct srpt_cmd *barrier;
	bool used;
	bool starved;
	bool limited;
	struct srpt_account *account;

	bool stirred;
	struct list_head line_link;
	struct list_head watch_link;
	struct list_head account_link;
	struct srpt_tally tally;
};

/* What a closed connection's command may still write. It is fixed while listed. */
struct srpt_orphan {
	struct list_head link; /* empty if it writes nothing */
	bool any_disk; /* it is a copy, whose destination only LIO knows */
	bool any_block; /* the command names none */
	struct srpt_blocks blocks;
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

/* Whether another nexus has aborted a command, and how its LUN reports that. */
enum srpt_verdict {
	SRPT_NOT_SWEPT,
	SRPT_SWEPT,
	SRPT_SWEPT_QUIETLY, /* the LUN sends no TASK ABORTED */
};

/**
 * struct srpt_cmd - A SCSI command or a task-management function (TMF)
 * @q: its table
 * @conn: the connection of that table
 * @next_slot: the slot that was added to that table before it
 * @room: where the send queue builds its response
 * @req: the parsed request. It is fixed from arrival until the slot is free, but
 *	what it points to goes with @iu.
 * @arrival: its number among the requests of its table, fixed likewise
 * @state: says who owns the fields from here to @task; see base/states.h
 * @link: its place among the parked, in a lane, among a roster's sweepers, or
 *	among the abandoned
 * @send: its RDMA read or its response, in the send queue
 * @iu: the IU that it came in, until its response is built
 * @error: what is wrong with the request, if it is to be refused
 * @buffer: its data, unless that is immediate
 * @table: its descriptors, if they had to be fetched
 * @result: what its response will say
 * @outcome: what a response other than GOOD counts as, once it is built
 * @data_in_len: how much Data-In goes before the response
 * @share: how much of its disk's share of the buffers it holds
 * @borrowed: that is beyond what the disk always may have
 * @fetched: LIO has it already, and waits to be told that its Data-Out is here
 * @silenced: it was withdrawn, so no status of LIO's may be sent for it
 * @answered: LIO has given it a status
 * @report_abort: its LUN wants TASK ABORTED to be sent for it
 * @synced: its answer has waited for stable storage
 * @enrolled: it has joined its disk's roster, and has not asked to leave
 * @other_disk: the disk that a TMF sweeps, or that a copy writes to if that is
 *	not its own
 * @guest: such a copy's entry on the roster of @other_disk
 * @era: when it arrived, if its claim was vague; see task/claim.c
 * @resume: goes on with it after a wait among a roster's sweepers, or for its flush
 * @entered: how it last entered LIO, if it is one that task/pace.c times
 * @times: where its time has gone
 * @xfer: the RDMA in progress
 * @task: what LIO holds
 * @next_free: the next free slot. The worker owns the fields from here to
 *	@doomed_by_sibling, whatever the state.
 * @lunq: its LUN queue, or NULL if it has reached none
 * @lane: the lane in which it was last QUEUED
 * @write_bytes: what it adds to that field of @lunq
 * @started: it counts among the started commands of @lunq
 * @overdue: it counts among the overdue commands of its account
 * @orphaned: LIO had it when its connection closed
 * @orphan: what it may still write after its connection has closed
 * @limit: the limit that it counts against, or NULL
 * @tmfs_before: how many TMFs its table had applied when it arrived
 * @doomed: the response of a TMF waits until this slot is free; its owner may
 *	read this
 * @doomed_by_sibling: such a TMF came on another connection of the nexus
 * @limit_link: its place in the line of @limit, whose lock guards the next too
 * @admitted: it has left that line; the worker reads this without the lock
 * @entry: its place on its disk's roster
 * @verdict: what a sweep has decided, while it was on a roster
 * @tmf_link: a TMF's place in its task set, whose lock guards the last three
 * @tmf_number: its number among the TMFs of that set
 * @holds: how many things its response still waits for
 */
struct srpt_cmd {
	struct srpt_cmdq *q;
	struct srpt_conn *conn;
	struct srpt_cmd *next_slot;
	u32 room;
	struct srpt_request req;
	u64 arrival;

	enum srpt_cmd_state state;
	struct list_head link;
	struct srpt_send send;
	struct srpt_iu *iu;
	enum srpt_wire_error error;
	struct srpt_buffer *buffer;
	struct srpt_buffer *table;
	struct srpt_result result;
	enum srpt_item outcome;
	u32 data_in_len;
	u32 share;
	bool borrowed;
	bool fetched;
	bool silenced;
	bool answered;
	bool report_abort;
	bool synced;
	bool enrolled;
	struct srpt_disk *other_disk;
	struct srpt_entry *guest;
	long era;
	struct work_struct resume;
	struct srpt_sample entered;
	struct srpt_times times;
	struct srpt_transfer xfer;
	struct srpt_task task;

	struct srpt_cmd *next_free;
	struct srpt_lunq *lunq;
	struct srpt_lane *lane;
	u32 write_bytes;
	bool started;
	bool overdue;
	bool orphaned;
	struct srpt_orphan orphan;
	struct srpt_limit *limit;
	u64 tmfs_before;
	bool doomed;
	bool doomed_by_sibling;

	struct list_head limit_link;
	bool admitted;

	struct srpt_entry entry;
	enum srpt_verdict verdict;

	struct list_head tmf_link;
	u64 tmf_number;
	unsigned int holds;
};

static __always_inline void srpt_cmd_set_state(struct srpt_cmd *cmd,
					       enum srpt_cmd_state state)
{
	WRITE_ONCE(cmd->state, state);
	if (state != SRPT_CMD_QUEUED)
		trace_srpt_cmd_state(cmd->conn->id, &cmd->req,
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

static inline void srpt_runner_push(struct srpt_runner **idle,
				    struct srpt_runner *runner)
{
	runner->next_idle = *idle;
	*idle = runner;
}

/* The caller holds the lock of a list that has @lunq, and so keeps it alive. */
static inline void srpt_lunq_wake(struct srpt_lunq *lunq)
{
	/* The worker that sees this must see the reason too; see task/lunq.c. */
	smp_store_release(&lunq->stirred, true);
	srpt_conn_kick(lunq->q->conn);
}

static inline bool srpt_cmdq_held(const struct srpt_cmdq *q)
{
	/* This pairs with srpt_cmdq_unhold(), so the caller sees new orphans. */
	return smp_load_acquire(&q->held);
}

/* SPC gives INQUIRY and REPORT LUNS the head of the queue, as LIO does too. */
static inline bool srpt_cmd_heads_queue(const struct srpt_cmd *cmd)
{
	if (cmd->req.task_attr == SRPT_TASK_ORDERED)
		return false;
	return cmd->req.task_attr == SRPT_TASK_HEAD ||
	       cmd->req.cdb[0] == INQUIRY || cmd->req.cdb[0] == REPORT_LUNS;
}

static inline bool srpt_cmd_needs_backend(const struct srpt_cmd *cmd)
{
	return !cmd->lunq->emulated || !srpt_cdb_needs_no_backend(cmd->req.cdb);
}

#endif
