/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The objects of this layer, and who may touch each of their fields: a command,
 * the table of one connection's commands, and the task set of one nexus.
 */
#ifndef SRPT_TYPES_H
#define SRPT_TYPES_H

#include "base/states.h"
#include "base/trace.h"
#include "lio/task.h"
#include "verbs/conn.h"
#include "verbs/transfer.h"

/**
 * struct srpt_taskset - What the command tables of one nexus share
 * @session: the session in LIO, which outlasts every table
 * @lock: guards the next three, and the TMF fields of the commands in @tmfs
 * @queues: the command tables
 * @tmfs: task-management functions (TMFs) that have holds on their response
 * @tmf_count: how many TMFs there have been; workers read it without the lock
 * @overdraft: the one buffer that the nexus may have beyond max_buffer_mb
 */
struct srpt_taskset {
	struct se_session *session;
	spinlock_t lock;
	struct list_head queues;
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
	u64 aborts;
};

/**
 * struct srpt_cmdq - One connection's command table. Its worker owns it.
 * @conn: the connection
 * @set: the task set that it has joined
 * @slots: the commands, which the login allocates while @conn is OPENING
 * @nr_slots: how many there are
 * @nr_active: how many are not free
 * @free: the first free one
 * @parked_cmds: SCSI commands that LIO doesn't have yet, in order of arrival
 * @parked_tmfs: task-management functions that it doesn't have yet
 * @arrivals: how many requests there have been
 * @counts: the totals for the administrator
 * @cache: its idle data buffers
 * @link: its place in @set, under the set's lock
 * @tmfs_seen: how many TMFs it has applied; a change needs the set's lock
 * @abandoned: commands that LIO ended with no status, under @conn's lock
 * @held: no command may start; srpt_cmdq_hold() and its opposite write this
 */
struct srpt_cmdq {
	struct srpt_conn *conn;
	struct srpt_taskset *set;
	struct srpt_cmd *slots;
	u32 nr_slots;
	u32 nr_active;
	struct srpt_cmd *free;
	struct list_head parked_cmds;
	struct list_head parked_tmfs;
	u64 arrivals;
	struct srpt_cmd_counts counts;
	struct srpt_cache cache;

	struct list_head link;
	u64 tmfs_seen;
	struct list_head abandoned;
	bool held;
};

/**
 * struct srpt_cmd - A SCSI command or a task-management function (TMF)
 * @q: its table
 * @conn: the connection of that table
 * @room: where the send queue builds its response
 * @req: the parsed request. It is fixed from arrival until the slot is free.
 * @state: says who owns the fields from here to @task; see base/states.h
 * @link: its place among the parked or the abandoned
 * @send: its RDMA read or its response, in the send queue
 * @iu: the IU that it came in, until its response is built
 * @error: what is wrong with the request, if it is to be refused
 * @buffer: its data, unless that is immediate
 * @table: its descriptors, if they had to be fetched
 * @result: what its response will say
 * @data_in_len: how much Data-In goes before the response
 * @answered: LIO has given it a status
 * @report_abort: its LUN wants TASK ABORTED to be sent for it
 * @xfer: the RDMA in progress
 * @task: what LIO holds
 * @next_free: the next free slot. The worker owns the fields from here to
 *	@doomed_by_sibling, whatever the state.
 * @arrival: its number among the requests of its table
 * @tmfs_before: how many TMFs its table had applied when it arrived
 * @doomed: the response of a TMF waits until this slot is free
 * @doomed_by_sibling: such a TMF came on another connection of the nexus
 * @tmf_link: a TMF's place in its task set, whose lock guards the last three
 * @tmf_number: its number among the TMFs of that set
 * @holds: how many things its response still waits for
 */
struct srpt_cmd {
	struct srpt_cmdq *q;
	struct srpt_conn *conn;
	u32 room;
	struct srpt_request req;

	enum srpt_cmd_state state;
	struct list_head link;
	struct srpt_send send;
	struct srpt_iu *iu;
	enum srpt_wire_error error;
	struct srpt_buffer *buffer;
	struct srpt_buffer *table;
	struct srpt_result result;
	u32 data_in_len;
	bool answered;
	bool report_abort;
	struct srpt_transfer xfer;
	struct srpt_task task;

	struct srpt_cmd *next_free;
	u64 arrival;
	u64 tmfs_before;
	bool doomed;
	bool doomed_by_sibling;

	struct list_head tmf_link;
	u64 tmf_number;
	unsigned int holds;
};

static inline void srpt_cmd_set_state(struct srpt_cmd *cmd,
				      enum srpt_cmd_state state)
{
	WRITE_ONCE(cmd->state, state);
	trace_srpt_cmd_state(cmd->conn->id, &cmd->req, cmd->result.status,
			     state);
}

#endif
