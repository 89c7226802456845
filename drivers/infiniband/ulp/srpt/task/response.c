// SPDX-License-Identifier: GPL-2.0
/*
 * Ends a command: sends its Data-In and its response, or drops it unanswered,
 * and then frees its slot.
 */

#include <linux/slab.h>
#include <scsi/scsi_common.h>
#include <scsi/scsi_proto.h>

#include "base/compat.h"
#include "task/count.h"
#include "task/disk.h"
#include "task/limit.h"
#include "task/orphan.h"
#include "task/overdue.h"
#include "task/response.h"
#include "task/roster.h"
#include "task/share.h"
#include "task/taskset.h"

static_assert(SRPT_MAX_RSP_LEN <= SRPT_SEND_SLOT_SIZE);
static_assert(TRANSPORT_SENSE_BUFFER <= SRPT_MAX_SENSE_LEN);

static noinline void release_tmfs(struct srpt_cmd *cmd)
{
	LIST_HEAD(ready);

	srpt_taskset_command_gone(cmd, &ready);
	srpt_tmfs_respond(&ready);
}

static noinline void leave_other_disk(struct srpt_cmd *cmd)
{
	kfree(cmd->guest);
	cmd->guest = NULL;
	srpt_disk_put(cmd->other_disk);
	cmd->other_disk = NULL;
}

/* Gives back what others may wait for, of a command that LIO will never have. */
static void step_aside(struct srpt_cmd *cmd)
{
	if (cmd->share)
		srpt_share_return(cmd);
	if (cmd->enrolled)
		srpt_roster_leave(cmd);
}

/* Whatever @cmd kept from starting in its LUN queue gets another look. */
static __always_inline void leave_lunq(struct srpt_cmd *cmd)
{
	struct srpt_lunq *lunq = cmd->lunq;

	if (unlikely(cmd->limit))
		srpt_limit_leave(cmd);
	if (unlikely(cmd->overdue))
		srpt_overdue_ended(cmd);
	WRITE_ONCE(cmd->times.arrived, 0);
	if (unlikely(cmd->orphaned))
		srpt_orphan_remove(cmd);
	if (unlikely(lunq->barrier == cmd))
		lunq->barrier = NULL;
	lunq->nr_started -= cmd->started;
	lunq->write_bytes -= cmd->write_bytes;
	WRITE_ONCE(lunq->stirred, true);
}

static __always_inline void free_cmd(struct srpt_cmd *cmd)
{
	struct srpt_cmdq *q = cmd->q;

	if (cmd->buffer) {
		srpt_transfer_end(&cmd->xfer);
		srpt_cache_put(&q->cache, cmd->buffer);
	}
	if (unlikely(cmd->table))
		srpt_cache_put(&q->cache, cmd->table);
	if (likely(cmd->lunq))
		leave_lunq(cmd);
	if (unlikely(cmd->other_disk))
		leave_other_disk(cmd);
	/* The IU goes first, so that a TMF's response can carry its credit. */
	if (unlikely(cmd->iu))
		srpt_sendq_recycle(cmd->conn, cmd->iu, true);
	if (unlikely(cmd->doomed))
		release_tmfs(cmd);
	srpt_cmd_set_state(cmd, SRPT_CMD_FREE);
	cmd->next_free = q->free;
	q->free = cmd;
	WRITE_ONCE(q->nr_active, q->nr_active - 1);
}

/* Ends a command without a response. Only the worker may call this. */
void srpt_cmd_drop(struct srpt_cmd *cmd)
{
	step_aside(cmd);
	srpt_count(&cmd->q->counts.aborts, 1);
	srpt_count_item(cmd, SRPT_ITEM_ABORTED, 1);
	srpt_sendq_recycle(cmd->conn, cmd->iu, true);
	cmd->iu = NULL;
	if (cmd->doomed_by_sibling)
		srpt_credit_request(cmd->conn);
	free_cmd(cmd);
}

/* Data-In and the response go out as one chain. */
static bool build_response(struct srpt_send *send)
{
	struct srpt_cmd *cmd = container_of(send, typeof(*cmd), send);
	struct srpt_conn *conn = cmd->conn;
	struct srp_rsp *rsp;
	u32 len;

	if (cmd->data_in_len && !srpt_transfer_build(&cmd->xfer, conn))
		return false;
	if (!srpt_sendq_has_space_for_iu(&conn->sq))
		return false;

	/* The CDB is in the IU, which the card may fill again from here on. */
	if (unlikely(cmd->result.status) && cmd->req.opcode == SRP_CMD)
		cmd->outcome = srpt_classify(cmd->req.cdb, &cmd->result);
	srpt_recvq_recycle(&conn->rq, cmd->iu, true);
	cmd->iu = NULL;
	rsp = srpt_sendq_begin_iu(&conn->sq, cmd->room);
	len = srpt_build_rsp(rsp, conn->terms.rsp_len, &cmd->req, &cmd->result,
			     srpt_recvq_grant(&conn->rq));
	srpt_sendq_add_iu(conn, send, cmd->room, rsp, len, rsp->sol_not);
	return true;
}

static void response_done(struct srpt_send *send, bool ok)
{
	struct srpt_cmd *cmd = container_of(send, typeof(*cmd), send);

	if (ok && cmd->req.opcode == SRP_CMD)
		srpt_count_answered(cmd);
	else
		srpt_count_item(cmd, SRPT_ITEM_ABORTED, 1);
	free_cmd(cmd);
}

static const struct srpt_send_ops response_ops = {
	.build = build_response,
	.done = response_done,
};

static __always_inline void begin_response(struct srpt_cmd *cmd)
{
	srpt_cmd_set_state(cmd, SRPT_CMD_RESPONDING);
	if (cmd->data_in_len)
		srpt_transfer_data(&cmd->xfer, cmd->conn, cmd->buffer,
				   cmd->table, &cmd->req.data,
				   cmd->data_in_len);
}

/* Hands a command to the send queue. Its owner may call this in any context. */
void srpt_cmd_respond(struct srpt_cmd *cmd)
{
	begin_response(cmd);
	srpt_sendq_queue(cmd->conn, &cmd->send, &response_ops);
}

/*
 * Guesses that an initiator is idle if we have its only command, or nearly as
 * many as it lately had outstanding. A wrong guess costs only a little time, so
 * this takes no lock.
 */
static bool initiator_waits(struct srpt_cmdq *q)
{
	u32 here = READ_ONCE(q->nr_active), depth = READ_ONCE(q->depth);

	if (here > depth)
		WRITE_ONCE(q->depth, here);
	return here == 1 || here >= depth - depth / 4;
}

/*
 * Answers a command that LIO has just released. Where LIO allows it, the
 * response doesn't wait for a batch if the initiator has nothing else to work
 * on. A lone command also saves the switch to the send work.
 */
void srpt_cmd_respond_promptly(struct srpt_cmd *cmd)
{
	begin_response(cmd);
	if (SRPT_RELEASE_MAY_SLEEP && srpt_sendq_idle(&cmd->conn->sq) &&
	    initiator_waits(cmd->q))
		srpt_sendq_post_now(cmd->conn, &cmd->send, &response_ops);
	else
		srpt_sendq_queue(cmd->conn, &cmd->send, &response_ops);
}

/* Answers a request that LIO doesn't have. Only the worker may call this. */
void srpt_cmd_respond_with(struct srpt_cmd *cmd, u8 status)
{
	step_aside(cmd);
	cmd->result.status = status;
	srpt_cmd_respond(cmd);
}

void srpt_cmd_set_sense(struct srpt_cmd *cmd, u8 key, u8 code, u8 qualifier)
{
	scsi_build_sense_buffer(0, cmd->task.sense, key, code, qualifier);
	cmd->result.sense_len = sizeof(cmd->task.sense);
	cmd->result.status = SAM_STAT_CHECK_CONDITION;
}

void srpt_cmd_respond_with_sense(struct srpt_cmd *cmd, u8 key, u8 code,
				 u8 qualifier)
{
	srpt_cmd_set_sense(cmd, key, code, qualifier);
	srpt_cmd_respond_with(cmd, SAM_STAT_CHECK_CONDITION);
}

/*
 * Answers a command that a sweep has stopped before it executed. Where the LUN
 * sends no TASK ABORTED, the command carries the unit attention that SAM asks for:
 * COMMANDS CLEARED BY ANOTHER INITIATOR.
 */
void srpt_cmd_respond_swept(struct srpt_cmd *cmd)
{
	if (READ_ONCE(cmd->verdict) == SRPT_SWEPT)
		srpt_cmd_respond_with(cmd, SAM_STAT_TASK_ABORTED);
	else
		srpt_cmd_respond_with_sense(cmd, UNIT_ATTENTION, 0x2f, 0);
}

/* Answers the task-management functions that have no hold left. */
void srpt_tmfs_respond(struct list_head *ready)
{
	struct srpt_cmd *tmf, *next;

	list_for_each_entry_safe(tmf, next, ready, tmf_link)
		srpt_cmd_respond(tmf);
}

/*
 * Hands a command that LIO ended without a status back to the worker, from any
 * context. The kick is inside the lock, because the connection may be freed
 * once that is dropped.
 */
void srpt_cmd_abandon(struct srpt_cmd *cmd)
{
	struct srpt_conn *conn = cmd->conn;
	unsigned long flags;

	spin_lock_irqsave(&conn->lock, flags);
	list_add_tail(&cmd->link, &cmd->q->abandoned);
	srpt_conn_kick(conn);
	spin_unlock_irqrestore(&conn->lock, flags);
}
