// SPDX-License-Identifier: GPL-2.0
/*
 * A command's time in LIO.
 *
 * The buffers are ours, so LIO can be done with a command before its response
 * is sent. Its callbacks only note the outcome, and release_cmd acts on it.
 * That way LIO never waits for an initiator to receive.
 */

#include <scsi/scsi_common.h>
#include <scsi/scsi_proto.h>
#include <target/target_core_backend.h>

#include "backend.h"
#include "compat.h"
#include "main.h"
#include "nexus.h"
#include "tmf.h"

static const u8 task_attrs[] = {
	[SRPT_TASK_SIMPLE] = TCM_SIMPLE_TAG,
	[SRPT_TASK_HEAD] = TCM_HEAD_TAG,
	[SRPT_TASK_ORDERED] = TCM_ORDERED_TAG,
	[SRPT_TASK_ACA] = TCM_ACA_TAG,
};

static const u8 directions[] = {
	[SRPT_NO_DATA] = DMA_NONE,
	[SRPT_DATA_IN] = DMA_FROM_DEVICE,
	[SRPT_DATA_OUT] = DMA_TO_DEVICE,
};

static struct srpt_cmd *to_cmd(struct se_cmd *se_cmd)
{
	return container_of(se_cmd, struct srpt_cmd, se_cmd);
}

/* Unlike strcmp(), this compiles to a comparison of words. */
#define backend_is(se_cmd, literal) \
	(!memcmp((se_cmd)->se_dev->transport->name, literal, sizeof(literal)))

/*
 * A recycled buffer holds someone else's data. A ramdisk with nullio fills
 * nothing, and can't be told from other ramdisks; pscsi and tcmu may fill short.
 */
static bool will_be_filled(const struct se_cmd *se_cmd)
{
	if (!(se_cmd->se_cmd_flags & SCF_SCSI_DATA_CDB))
		return false;
	return se_cmd->data_direction == DMA_TO_DEVICE ||
	       backend_is(se_cmd, "iblock") || backend_is(se_cmd, "fileio");
}

/*
 * LIO would execute a write that brings no data, and would ask a block device
 * for part of a block when a read's buffer is short.
 */
static bool fix_overflow(struct srpt_cmd *cmd)
{
	struct se_cmd *se_cmd = &cmd->se_cmd;
	struct se_device *dev = se_cmd->se_dev;

	if (srpt_cdb_direction(se_cmd->t_task_cdb) == SRPT_DATA_OUT)
		return false;
	if (!cmd->buffer || !(se_cmd->se_cmd_flags & SCF_SCSI_DATA_CDB) ||
	    dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH)
		return true;
	se_cmd->data_length =
		roundup(se_cmd->data_length, dev->dev_attrib.block_size);
	return se_cmd->data_length <= srpt_buffer_size(cmd->buffer);
}

/* LIO multiplies blocks by their size in 32 bits, and doesn't notice a wrap. */
static bool length_wraps(const struct se_cmd *se_cmd)
{
	const u8 *cdb = se_cmd->t_task_cdb;
	__be32 blocks;

	if (!(se_cmd->se_cmd_flags & SCF_SCSI_DATA_CDB) ||
	    se_cmd->se_dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH ||
	    COMMAND_SIZE(cdb[0]) < 12 || cdb[0] == COMPARE_AND_WRITE)
		return false;
	memcpy(&blocks, cdb + COMMAND_SIZE(cdb[0]) - 6, sizeof(blocks));
	return (u64)be32_to_cpu(blocks) *
		       se_cmd->se_dev->dev_attrib.block_size >
	       U32_MAX;
}

/*
 * SRP carries no protection information, so a CDB may not ask for it. What LIO
 * keeps for the backend is sized by the CDB, and must follow the buffer instead.
 */
static bool fit_protection(struct se_cmd *se_cmd)
{
	struct se_device *dev = se_cmd->se_dev;
	u32 blocks = se_cmd->data_length / dev->dev_attrib.block_size;

	if (se_cmd->prot_op & (TARGET_PROT_DIN_PASS | TARGET_PROT_DOUT_PASS))
		return false;
	se_cmd->prot_length =
		min(se_cmd->prot_length, blocks * dev->prot_length);
	if (!se_cmd->prot_length) {
		se_cmd->prot_op = TARGET_PROT_NORMAL;
		se_cmd->prot_type = TARGET_DIF_TYPE0_PROT;
	}
	return true;
}

/* Returns whether every length that LIO took from the CDB fits the buffer. */
static bool fit_lengths(struct srpt_cmd *cmd)
{
	struct se_cmd *se_cmd = &cmd->se_cmd;
	u32 flags = se_cmd->se_cmd_flags, len = cmd->req.data.len;

	if (se_cmd->data_length > len || length_wraps(se_cmd) ||
	    (se_cmd->data_length < len && !(flags & SCF_UNDERFLOW_BIT)))
		return false;
	if (srpt_backend_overrun(cmd->req.cdb) &&
	    cmd->req.data.dir == SRPT_DATA_OUT)
		return false;
	if (flags & SCF_OVERFLOW_BIT && !fix_overflow(cmd))
		return false;
	return !se_cmd->prot_op || fit_protection(se_cmd);
}

static void attach_buffer(struct srpt_cmd *cmd)
{
	struct se_cmd *se_cmd = &cmd->se_cmd;
	u32 len = se_cmd->data_length;

	if (cmd->req.data.immediate) {
		if (cmd->iu->sg_len != len)
			srpt_iu_map_sg(cmd->iu, cmd->req.data.immediate, len);
		se_cmd->t_data_nents = cmd->iu->sg_count;
		se_cmd->t_data_sg = cmd->iu->sg;
	} else {
		len = min_t(u32, len + srpt_backend_overrun(cmd->req.cdb),
			    srpt_buffer_size(cmd->buffer));
		if (!will_be_filled(se_cmd))
			srpt_buffer_clear(cmd->buffer, len);
		se_cmd->t_data_nents = srpt_buffer_trim_sg(cmd->buffer, len);
		se_cmd->t_data_sg = cmd->buffer->sg;
	}
	se_cmd->se_cmd_flags |= SCF_PASSTHROUGH_SG_TO_MEM_NOALLOC;
}

static sense_reason_t execute_caw(struct se_cmd *se_cmd)
{
	struct srpt_cmd *cmd = to_cmd(se_cmd);

	se_cmd->execute_cmd = cmd->caw_execute;
	se_cmd->transport_complete_callback = cmd->caw_complete;
	return se_cmd->execute_cmd(se_cmd);
}

/*
 * LIO's completion of COMPARE AND WRITE releases the device's semaphore even if
 * the command ends before taking it: on an abort, a unit attention, a conflict
 * or a failed Data-Out. From then on two of them could run at once. So it is
 * put in place only as the command executes.
 */
static void guard_caw(struct srpt_cmd *cmd)
{
	struct se_cmd *se_cmd = &cmd->se_cmd;

	cmd->caw_execute = se_cmd->execute_cmd;
	cmd->caw_complete = se_cmd->transport_complete_callback;
	se_cmd->execute_cmd = execute_caw;
	se_cmd->transport_complete_callback = NULL;
}

void srpt_backend_submit(struct srpt_cmd *cmd)
{
	const struct srpt_request *req = &cmd->req;
	struct se_cmd *se_cmd = &cmd->se_cmd;

	srpt_cmd_set_state(cmd, SRPT_CMD_IN_LIO);
	memset(se_cmd, 0, sizeof(*se_cmd));
	se_cmd->tag = req->tag;
	/* A session is stopped only after its last channel has gone. */
	if (WARN_ON_ONCE(target_init_cmd(se_cmd, cmd->ch->nexus->session,
					 cmd->sense, req->lun, req->data.len,
					 task_attrs[req->task_attr],
					 directions[req->data.dir], 0))) {
		srpt_cmd_abandon(cmd);
		return;
	}
	/* Without a buffer, or LIO would refuse every overflow. */
	if (target_submit_prep(se_cmd, (u8 *)req->cdb, NULL, 0, NULL, 0, NULL,
			       0, GFP_KERNEL))
		return;

	if (unlikely(se_cmd->se_cmd_flags & SCF_COMPARE_AND_WRITE))
		guard_caw(cmd);
	if (unlikely(!fit_lengths(cmd))) {
		transport_generic_request_failure(se_cmd,
						  TCM_INVALID_CDB_FIELD);
		return;
	}
	if (se_cmd->data_length)
		attach_buffer(cmd);
	target_submit(se_cmd);
}

/* Or a reset would wait for a command that is waiting for the reset's turn. */
static bool exempt_from_aborts(struct se_cmd *se_cmd)
{
	bool in_time;

	spin_lock_irq(&se_cmd->t_state_lock);
	in_time = !(se_cmd->transport_state & CMD_T_ABORTED);
	if (in_time)
		se_cmd->transport_state |= CMD_T_FABRIC_STOP;
	spin_unlock_irq(&se_cmd->t_state_lock);
	return in_time;
}

/* With all of the Data-Out in the buffer. */
void srpt_backend_execute(struct srpt_cmd *cmd)
{
	struct se_cmd *se_cmd = &cmd->se_cmd;

	if (likely(se_cmd->t_task_cdb[0] != PERSISTENT_RESERVE_OUT) ||
	    !exempt_from_aborts(se_cmd)) {
		target_execute_cmd(se_cmd);
		return;
	}
	/* PREEMPT AND ABORT waits for commands that need this very worker. */
	if (srpt_turn_take(&cmd->turn, se_cmd->se_dev))
		queue_work(srpt_io_wq, &cmd->turn.work);
}

static void use_turn(struct work_struct *work)
{
	struct srpt_cmd *cmd = container_of(work, typeof(*cmd), turn.work);

	if (cmd->req.opcode == SRP_TSK_MGMT)
		srpt_tmf_submit(cmd);
	else
		target_execute_cmd(&cmd->se_cmd);
}

/* The Data-Out was cut off. */
void srpt_backend_fail(struct srpt_cmd *cmd)
{
	transport_generic_request_failure(&cmd->se_cmd,
					  TCM_CHECK_CONDITION_ABORT_CMD);
}

void srpt_backend_init(struct srpt_cmd *cmd)
{
	INIT_WORK(&cmd->turn.work, use_turn);
}

static int write_pending(struct se_cmd *se_cmd)
{
	struct srpt_cmd *cmd = to_cmd(se_cmd);

	if (cmd->req.data.immediate)
		srpt_backend_execute(cmd);
	else
		srpt_cmd_fetch_data(cmd, se_cmd->data_length);
	return 0;
}

/*
 * LIO goes on counting a command that it aborted while the backend had it. The
 * next ORDERED command would wait for ever, and the whole device behind that.
 */
static void stop_counting(struct se_cmd *se_cmd)
{
	if (likely(!(se_cmd->se_cmd_flags & SCF_TASK_ATTR_SET)))
		return;
	se_cmd->se_cmd_flags &= ~SCF_TASK_ATTR_SET;
	srpt_leave_task_order(se_cmd);
}

static int queue_status(struct se_cmd *se_cmd)
{
	struct srpt_cmd *cmd = to_cmd(se_cmd);
	u32 flags = se_cmd->se_cmd_flags;

	stop_counting(se_cmd);
	cmd->answered = true;
	cmd->result.status = se_cmd->scsi_status;
	if (flags & (SCF_TRANSPORT_TASK_SENSE | SCF_EMULATED_TASK_SENSE))
		cmd->result.sense_len = se_cmd->scsi_sense_length;
	/* With both bits, the data turned out to fit after all. */
	if (flags & (SCF_OVERFLOW_BIT | SCF_UNDERFLOW_BIT)) {
		cmd->result.residual = se_cmd->residual_count;
		cmd->result.overflow = !(flags & SCF_UNDERFLOW_BIT);
	}
	return 0;
}

static int queue_data_in(struct se_cmd *se_cmd)
{
	struct srpt_cmd *cmd = to_cmd(se_cmd);

	cmd->data_in_len = min(se_cmd->data_length, cmd->req.data.len);
	return queue_status(se_cmd);
}

static void queue_tm_rsp(struct se_cmd *se_cmd)
{
	srpt_tmf_set_result(to_cmd(se_cmd), se_cmd->se_tmr_req->response);
}

static void aborted_task(struct se_cmd *se_cmd)
{
	stop_counting(se_cmd);
	to_cmd(se_cmd)->report_abort = se_cmd->se_dev->dev_attrib.emulate_tas;
}

static int check_stop_free(struct se_cmd *se_cmd)
{
	return target_put_sess_cmd(se_cmd);
}

static void release_cmd(struct se_cmd *se_cmd)
{
	struct srpt_cmd *cmd = to_cmd(se_cmd);

	srpt_turn_end(&cmd->turn);
	if (unlikely(cmd->req.opcode == SRP_TSK_MGMT))
		srpt_tmf_executed(cmd);
	else if (likely(cmd->answered))
		srpt_cmd_respond(cmd);
	else
		srpt_cmd_abandon(cmd);
}

static int get_cmd_state(struct se_cmd *se_cmd)
{
	return to_cmd(se_cmd)->state;
}

void srpt_backend_set_ops(struct target_core_fabric_ops *ops)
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
