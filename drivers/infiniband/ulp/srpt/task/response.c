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
#include "task/limit.h"
#include "task/overdue.h"
#include "task/pace.h"
#include "task/response.h"
#include "task/taskset.h"

static_assert(SRPT_MAX_RSP_LEN <= SRPT_SEND_SLOT_SIZE);
static_assert(TRANSPORT_SENSE_BUFFER <= SRPT_MAX_SENSE_LEN);

static void release_tmfs(struct srpt_cmd *cmd)
{
	LIST_HEAD(ready);

	srpt_taskset_command_gone(cmd, &ready);
	srpt_tmfs_respond(&ready);
}

/* Gives back what other commands may wait for, once no backend can have @cmd. */
void srpt_cmd_leave_disk(struct srpt_cmd *cmd)
{
	if (cmd->share.bytes)
		srpt_share_return(cmd->lunq->disk, &cmd->share);
	if (unlikely(cmd->visit) && cmd->visit->entry.disk)
		srpt_roster_leave(&cmd->visit->entry);
	if (likely(cmd->entry.disk))
		srpt_roster_leave(&cmd->entry);
}

/* Whatever @cmd kept from starting in its LUN queue gets another look. */
static inline void leave_lunq(struct srpt_cmd *cmd)
{
	struct srpt_lunq *lunq = cmd->lunq;

	if (unlikely(cmd->ticket.limit))
		srpt_limit_leave(cmd);
	if (unlikely(srpt_cmd_overdue(cmd)))
		srpt_overdue_ended(cmd);
	WRITE_ONCE(cmd->times.arrived, 0);
	if (unlikely(cmd->visit)) {
		srpt_disk_put(cmd->visit->disk);
		kfree(cmd->visit);
		cmd->visit = NULL;
	}
	if (unlikely(cmd->share.reserve))
		atomic_set(&lunq->disk->reserve_taken, false);
	if (unlikely(lunq->barrier == cmd))
		lunq->barrier = NULL;
	lunq->nr_started--;
	lunq->unfetched -= cmd->share.unfetched;
	srpt_lunq_recheck(lunq);
}

static inline void free_cmd(struct srpt_cmd *cmd)
{
	struct srpt_cmdq *q = cmd->q;

	/* This is first, since whoever the buffer wakes may want the disk's reserve. */
	if (likely(cmd->lunq))
		leave_lunq(cmd);
	if (cmd->buffer) {
		srpt_transfer_end(&cmd->xfer);
		srpt_cache_put(&q->cache, cmd->buffer);
	}
	if (unlikely(cmd->table))
		srpt_cache_put(&q->cache, cmd->table);
	/* The IU goes first, so that a TMF's response can carry its credit. */
	if (unlikely(cmd->iu))
		srpt_sendq_recycle(q->conn, cmd->iu, true);
	if (unlikely(cmd->abort >= SRPT_ABORTED_BY_SENDER))
		release_tmfs(cmd);
	srpt_cmd_set_state(cmd, SRPT_CMD_FREE);
	cmd->wait.next_free = q->free;
	q->free = cmd;
	WRITE_ONCE(q->nr_active, q->nr_active - 1);
}

/* Ends a command without a response. Only the worker may call this. */
void srpt_cmd_drop(struct srpt_cmd *cmd)
{
	srpt_cmd_leave_disk(cmd);
	srpt_count_one(cmd, SRPT_ABORTED);
	srpt_sendq_recycle(cmd->q->conn, cmd->iu, true);
	cmd->iu = NULL;
	if (cmd->abort == SRPT_ABORTED_BY_SIBLING)
		srpt_credit_request(cmd->q->conn);
	free_cmd(cmd);
}

/* Data-In and the response go out as one chain. */
static bool build_response(struct srpt_send *send)
{
	struct srpt_cmd *cmd = container_of(send, typeof(*cmd), send);
	struct srpt_conn *conn = cmd->q->conn;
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
	rsp = srpt_sendq_begin_iu(&conn->sq, cmd->send_slot);
	len = srpt_build_rsp(rsp, conn->terms.rsp_len, &cmd->req, &cmd->result,
			     srpt_recvq_grant(&conn->rq) -
				     srpt_limit_withhold(cmd->q));
	srpt_sendq_add_iu(conn, send, cmd->send_slot, rsp, len, rsp->sol_not);
	return true;
}

static void response_done(struct srpt_send *send, bool ok)
{
	struct srpt_cmd *cmd = container_of(send, typeof(*cmd), send);

	if (likely(cmd->req.opcode == SRP_CMD)) {
		if (likely(ok))
			srpt_count_answered(cmd);
		else
			srpt_count_one(cmd, SRPT_ABORTED);
	}
	free_cmd(cmd);
}

static const struct srpt_send_ops response_ops = {
	.build = build_response,
	.done = response_done,
};

static void begin_response(struct srpt_cmd *cmd)
{
	srpt_cmd_set_state(cmd, SRPT_CMD_RESPONDING);
	if (cmd->data_in_len)
		srpt_transfer_data(&cmd->xfer, cmd->q->conn, cmd->buffer,
				   cmd->table, &cmd->req.data,
				   cmd->data_in_len);
}

/* Hands a command to the send queue. Its owner may call this in any context. */
static void respond(struct srpt_cmd *cmd)
{
	begin_response(cmd);
	srpt_sendq_queue(cmd->q->conn, &cmd->send, &response_ops);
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
 * Answers a command that LIO has released, unless it has no status or has been
 * aborted by more than @ignored. Where LIO allows it, the response doesn't wait for
 * a batch if the initiator has nothing else to work on.
 */
void srpt_cmd_answer(struct srpt_cmd *cmd, enum srpt_abort ignored)
{
	struct srpt_conn *conn = cmd->q->conn;

	if (unlikely(cmd->progress != SRPT_ANSWERED ||
		     READ_ONCE(cmd->abort) > ignored)) {
		srpt_cmd_abandon(cmd);
		return;
	}
	begin_response(cmd);
	if (SRPT_RELEASE_MAY_SLEEP && srpt_sendq_idle(&conn->sq) &&
	    initiator_waits(cmd->q))
		srpt_sendq_post_now(conn, &cmd->send, &response_ops);
	else
		srpt_sendq_queue(conn, &cmd->send, &response_ops);
}

/* The owner of a command that LIO has released calls this, in any context. */
void srpt_cmd_end(struct srpt_cmd *cmd)
{
	if (srpt_pace_is_sample(cmd))
		srpt_pace_end_sample(cmd);
	srpt_cmd_leave_disk(cmd);
	srpt_cmd_answer(cmd, SRPT_ABORTED_QUIETLY);
}

/* Answers a request that LIO doesn't have. Only the worker may call this. */
void srpt_cmd_respond_with(struct srpt_cmd *cmd, u8 status)
{
	srpt_cmd_leave_disk(cmd);
	cmd->result.status = status;
	respond(cmd);
}

void srpt_cmd_respond_with_sense(struct srpt_cmd *cmd, u8 key, u8 code,
				 u8 qualifier)
{
	scsi_build_sense_buffer(0, cmd->task.sense, key, code, qualifier);
	cmd->result.sense_len = sizeof(cmd->task.sense);
	srpt_cmd_respond_with(cmd, SAM_STAT_CHECK_CONDITION);
}

/* Answers the task-management functions that have no hold left. */
void srpt_tmfs_respond(struct list_head *ready)
{
	struct srpt_cmd *tmf, *next;

	list_for_each_entry_safe(tmf, next, ready, holds.link)
		respond(tmf);
}

/*
 * Hands a command that LIO ended without a status back to the worker, from any
 * context. The kick is inside the lock, because the connection may be freed
 * once that is dropped.
 */
void srpt_cmd_abandon(struct srpt_cmd *cmd)
{
	struct srpt_conn *conn = cmd->q->conn;
	unsigned long flags;

	spin_lock_irqsave(&conn->lock, flags);
	list_add_tail(&cmd->wait.link, &cmd->q->abandoned);
	srpt_conn_kick(conn);
	spin_unlock_irqrestore(&conn->lock, flags);
}
