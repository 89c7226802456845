// SPDX-License-Identifier: GPL-2.0
/*
 * Hands commands and task-management functions to LIO. Once LIO has taken a
 * task, it always gives it back through the release_cmd operation, perhaps
 * before the call here returns.
 */

#include <target/target_core_fabric.h>

#include "lio/execute.h"
#include "lio/private.h"
#include "lio/quirks.h"
#include "lio/quirks_backing.h"
#include "lio/submit.h"
#include "wire/cdb.h"

#define ACTION_KEY_OFFSET 8

/* lio/quirks.c says why LIO gets no command that is ORDERED. */
static const u8 task_attrs[] = {
	[SRPT_TASK_SIMPLE] = TCM_SIMPLE_TAG,
	[SRPT_TASK_HEAD] = TCM_HEAD_TAG,
	[SRPT_TASK_ORDERED] = TCM_SIMPLE_TAG,
	[SRPT_TASK_ACA] = TCM_ACA_TAG,
};

static const u8 directions[] = {
	[SRPT_NO_DATA] = DMA_NONE,
	[SRPT_DATA_IN] = DMA_FROM_DEVICE,
	[SRPT_DATA_OUT] = DMA_TO_DEVICE,
};

/*
 * LIO refuses GET LBA STATUS as it parses it. READ CAPACITY has its length in the same
 * place, so LIO parses that, and has the true CDB back before it gives its verdict.
 */
static int parse(struct srpt_task *task, const u8 *cdb)
{
	u8 stand_in[16], *parsed = (u8 *)cdb;
	int ret;

	if (unlikely(srpt_cdb_gets_lba_status(cdb)) &&
	    srpt_store_exists(&task->disk->store)) {
		parsed = memcpy(stand_in, cdb, sizeof(stand_in));
		parsed[1] = SAI_READ_CAPACITY_16;
	}
	ret = target_submit_prep(&task->se_cmd, parsed, NULL, 0, NULL, 0, NULL,
				 0, GFP_KERNEL);
	if (unlikely(parsed != cdb) && !ret)
		task->se_cmd.t_task_cdb[1] = cdb[1];
	return ret;
}

/**
 * srpt_task_submit() - Hand a SCSI command to LIO
 * @task: the task
 * @session: its session
 * @req: the parsed command
 * @iu: the IU that it came in, which may hold its data
 * @buffer: srpt_quirk_buffer_len() bytes, or NULL if the data is immediate or
 *	there is none
 * @take_over: may replace LIO's operation for a command that is no read or write
 *
 * Context: Process context, with no lock held. A backend may sleep in it.
 * Return: 0 if LIO has taken the task, or an error if the session is stopped.
 */
int srpt_task_submit(struct srpt_task *task, struct se_session *session,
		     const struct srpt_request *req, struct srpt_iu *iu,
		     struct srpt_buffer *buffer,
		     void (*take_over)(struct srpt_task *task))
{
	struct se_cmd *se_cmd = &task->se_cmd;
	sense_reason_t refusal;
	int ret;

	memset(se_cmd, 0, sizeof(*se_cmd));
	se_cmd->tag = req->tag;
	ret = target_init_cmd(se_cmd, session, task->sense, req->lun,
			      req->data.len, task_attrs[req->task_attr],
			      directions[req->data.dir], 0);
	if (ret)
		return ret;
	/* LIO answers a command that it can't parse by itself. */
	if (parse(task, req->cdb))
		return 0;

	refusal = srpt_quirk_prepare(task, req, iu, buffer);
	/* A command that has waited must not reach the next disk at its LUN. */
	if (likely(se_cmd->se_dev->dev_index == task->disk->backing.index)) {
		if (likely(!refusal))
			srpt_take_over(task);
	} else if (!srpt_cdb_needs_no_backend(req->cdb)) {
		refusal = TCM_NON_EXISTENT_LUN;
	}
	if (unlikely(!(se_cmd->se_cmd_flags & SCF_SCSI_DATA_CDB)) && !refusal)
		take_over(task);
	if (unlikely(refusal))
		transport_generic_request_failure(se_cmd, refusal);
	else
		target_submit(se_cmd);
	return 0;
}

/**
 * srpt_task_submit_tmf() - Hand an ABORT TASK or a LUN RESET to LIO
 * @task: the task
 * @session: its session
 * @req: the parsed function
 *
 * Context: Process context, with no lock held. It may sleep to allocate.
 * Return: 0 if LIO has taken the task, or an error.
 */
int srpt_task_submit_tmf(struct srpt_task *task, struct se_session *session,
			 const struct srpt_request *req)
{
	u8 function = req->function == SRP_TSK_LUN_RESET ? TMR_LUN_RESET :
							   TMR_ABORT_TASK;

	/* The LUN of a reset may have become another disk while it waited. */
	if (srpt_quirk_mapped_disk(session, req->lun) !=
	    task->disk->backing.index)
		return -ENODEV;
	memset(&task->se_cmd, 0, sizeof(task->se_cmd));
	task->se_cmd.tag = req->tag;
	return target_submit_tmr(&task->se_cmd, session, task->sense, req->lun,
				 NULL, function, GFP_KERNEL, req->task_tag, 0);
}

/*
 * Defect: LIO stamps each command with the reservation holder's key, not with
 * its sender's. So it leaves a preempted host's writes running, and aborts every
 * host's commands when the holder is preempted. The CDB becomes a plain PREEMPT
 * instead, and pr/out.c notes the ACLs that lose their keys, for task/abort.c.
 * Listed as preempt-abort-key.
 * Test: aborts/task_sets.sh, "PREEMPT AND ABORT".
 *
 * The command has its turn, so no other of ours changes the keys before it executes.
 */
static void take_over_aborting(struct srpt_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	struct se_device *dev = se_cmd->se_dev;
	__be64 key;

	if (!srpt_cdb_preempts_and_aborts(se_cmd->t_task_cdb) ||
	    dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH_PGR ||
	    srpt_lio_copy_data(se_cmd, ACTION_KEY_OFFSET, &key, sizeof(key),
			       true) != sizeof(key))
		return;
	xa_init(&task->preempted.acls);
	task->preempted.noted = true;
	task->preempted.done = false;
	/* Only LIO can abort the commands of another fabric. */
	if (!srpt_lio_has_foreign_key(dev, be64_to_cpu(key)))
		se_cmd->t_task_cdb[1] = SRPT_PR_PREEMPT;
}

/**
 * srpt_task_execute_in_turn() - Execute a PERSISTENT RESERVE OUT
 * @task: the task, which has its turn
 * @wait: its wait
 * @again: runs if LIO is to abort commands for it, and it had to wait for copies
 *
 * Context: Process context, with no lock held. It may sleep.
 */
void srpt_task_execute_in_turn(struct srpt_task *task, struct srpt_wait *wait,
			       work_func_t again)
{
	if (!task->preempted.noted)
		take_over_aborting(task);
	if (!srpt_cdb_preempts_and_aborts(task->se_cmd.t_task_cdb) ||
	    !srpt_disk_wait(task->disk, wait, SRPT_WAIT_COPY, again))
		target_execute_cmd(&task->se_cmd);
}

/**
 * srpt_task_execute() - Let LIO go on with a command whose Data-Out has arrived
 * @task: the task, for which LIO has called write_pending. A PERSISTENT RESERVE OUT
 *	goes to srpt_quirk_line_up() instead.
 *
 * Context: Process context, with no lock held. A backend may sleep in it.
 */
void srpt_task_execute(struct srpt_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;

	/* A LUN's reservations may go before LIO has drained it. */
	if (unlikely(srpt_lio_lun_is_going(se_cmd->se_lun)))
		transport_generic_request_failure(se_cmd, TCM_NON_EXISTENT_LUN);
	else
		target_execute_cmd(se_cmd);
}

/**
 * srpt_task_fail() - Make LIO end a command whose Data-Out was cut off
 * @task: the task, for which LIO has called write_pending
 *
 * Context: Process context, with no lock held.
 */
void srpt_task_fail(struct srpt_task *task)
{
	transport_generic_request_failure(&task->se_cmd,
					  TCM_CHECK_CONDITION_ABORT_CMD);
}
