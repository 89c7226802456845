// SPDX-License-Identifier: GPL-2.0
/*
 * LIO's calls back to us about a command.
 *
 * The buffers are ours, so LIO can be done with a command before its response
 * is sent. These operations only note the outcome, and release_cmd acts on it.
 * That way LIO never waits for an initiator to receive a response.
 */

#include "base/params.h"
#include "lio/copy.h"
#include "lio/quirks.h"
#include "lio/quirks_backing.h"
#include "lio/result.h"
#include "task/abort.h"
#include "task/command.h"
#include "task/dispatch.h"
#include "task/fabric_ops.h"
#include "task/response.h"
#include "task/tmf.h"

static struct srpt_cmd *to_cmd(struct se_cmd *se_cmd)
{
	return container_of(se_cmd, struct srpt_cmd, task.se_cmd);
}

static int write_pending(struct se_cmd *se_cmd)
{
	struct srpt_cmd *cmd = to_cmd(se_cmd);

	if (cmd->req.data.immediate)
		srpt_dispatch_execute(cmd);
	else
		srpt_cmd_fetch_data(cmd, se_cmd->data_length);
	return 0;
}

static int queue_status(struct se_cmd *se_cmd)
{
	struct srpt_cmd *cmd = to_cmd(se_cmd);

	if (unlikely(se_cmd->scsi_status ||
		     !(se_cmd->se_cmd_flags & SCF_SCSI_DATA_CDB)))
		srpt_amend_result(&cmd->task, cmd->req.cdb);
	srpt_quirk_take_result(&cmd->task, &cmd->result);
	if (likely(cmd->progress != SRPT_STOPPED))
		cmd->progress = SRPT_ANSWERED;
	return 0;
}

static int queue_data_in(struct se_cmd *se_cmd)
{
	struct srpt_cmd *cmd = to_cmd(se_cmd);

	/* LIO may have read a whole block for a buffer that holds less. */
	cmd->data_in_len = min(se_cmd->data_length, cmd->req.data.len);
	return queue_status(se_cmd);
}

static void queue_tm_rsp(struct se_cmd *se_cmd)
{
	srpt_tmf_set_result(to_cmd(se_cmd), se_cmd->se_tmr_req->response);
}

static void aborted_task(struct se_cmd *se_cmd)
{
	struct srpt_cmd *cmd = to_cmd(se_cmd);

	if (srpt_quirk_reports_aborts(se_cmd->se_sess, cmd->req.lun))
		srpt_cmd_abort(cmd, SRPT_ABORTED_BY_OTHER);
}

static int check_stop_free(struct se_cmd *se_cmd)
{
	return target_put_sess_cmd(se_cmd);
}

/* A change of reservations that was executed must tell its true result. */
static void answer_reservation_cmd(struct work_struct *work)
{
	srpt_cmd_answer(srpt_work_to_cmd(work), SRPT_ABORTED_BY_OTHER);
}

/*
 * The sweep comes within the turn, so that no victim has registered again. Every
 * answer then waits for the victims: a fence agent whose PREEMPT AND ABORT timed
 * out reads the keys, and would take a missing one for success.
 */
static void release_reservation_cmd(struct srpt_cmd *cmd)
{
	struct srpt_disk *disk = cmd->lunq->disk;

	if (cmd->task.preempted.noted) {
		if (cmd->task.preempted.done)
			srpt_abort_preempted(cmd);
		xa_destroy(&cmd->task.preempted.acls);
		cmd->task.preempted.noted = false;
	}
	srpt_disk_end_turn(disk, &cmd->wait);
	srpt_cmd_leave_disk(cmd);
	if (!READ_ONCE(disk->roster.fencing) ||
	    !srpt_disk_wait(disk, &cmd->wait, SRPT_WAIT_VICTIMS,
			    answer_reservation_cmd))
		answer_reservation_cmd(&cmd->wait.work);
}

static void release_cmd(struct se_cmd *se_cmd)
{
	struct srpt_cmd *cmd = to_cmd(se_cmd);

	if (unlikely(cmd->task.copy))
		srpt_copy_end(&cmd->task);
	if (unlikely(cmd->req.opcode == SRP_TSK_MGMT))
		srpt_tmf_executed(cmd);
	else if (unlikely(cmd->req.cdb[0] == PERSISTENT_RESERVE_IN ||
			  cmd->req.cdb[0] == PERSISTENT_RESERVE_OUT))
		release_reservation_cmd(cmd);
	else
		srpt_cmd_end(cmd);
}

static int get_cmd_state(struct se_cmd *se_cmd)
{
	return READ_ONCE(to_cmd(se_cmd)->state);
}

/**
 * srpt_task_set_ops() - Fill in the fabric's operations on commands
 * @ops: the operations, before they are registered
 *
 * Context: Module initialisation.
 */
void srpt_task_set_ops(struct target_core_fabric_ops *ops)
{
	ops->max_data_sg_nents =
		DIV_ROUND_UP(srpt_params.max_io_size, PAGE_SIZE);
	ops->write_pending = write_pending;
	ops->queue_data_in = queue_data_in;
	ops->queue_status = queue_status;
	ops->queue_tm_rsp = queue_tm_rsp;
	ops->aborted_task = aborted_task;
	ops->check_stop_free = check_stop_free;
	ops->release_cmd = release_cmd;
	ops->get_cmd_state = get_cmd_state;
}
