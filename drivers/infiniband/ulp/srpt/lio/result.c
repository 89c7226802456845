// SPDX-License-Identifier: GPL-2.0
/*
 * Ends the commands that the module carries out, and corrects LIO's answers about their
 * disks. A change is stable before LIO hears of its end, so that the resets and fences of
 * every fabric wait for its flush too.
 */

#include <scsi/scsi_common.h>
#include <scsi/scsi_proto.h>

#include "lio/quirks_session.h"
#include "lio/result.h"

#define LBA_OUT_OF_RANGE 0x21

/* Returns whether an abort, a reset of any fabric or its LUN's deletion waits for a task. */
bool srpt_task_must_stop(const void *owner)
{
	const struct srpt_task *task = owner;

	return READ_ONCE(task->stop) || srpt_lio_is_aborted(&task->se_cmd) ||
	       srpt_lio_lun_is_going(task->se_cmd.se_lun);
}

/* Takes a command that is about to change @disk, to whose @lun it has a reference. */
void srpt_begin_change(struct srpt_change *change, struct srpt_task *task,
		       struct se_lun *lun, struct srpt_disk *disk)
{
	struct se_device *dev = srpt_device_at(lun);
	struct srpt_store *store = &disk->store;

	*change = (struct srpt_change){
		.store = store,
		.protection = srpt_protection_file_of(dev),
		.block = dev->dev_attrib.block_size,
		.must_stop = srpt_task_must_stop,
		.owner = task,
		.stable = srpt_must_be_stable(task, lun, store),
	};
	srpt_note_sharing(dev, disk);
	srpt_change_begin(change);
}

/* The control mode page promises descriptors where a block's number needs them. */
static bool uses_descriptors(struct se_device *dev)
{
	return srpt_lio_blocks(dev) - 1 > U32_MAX;
}

/* @information may be NULL. */
void srpt_complete_with(struct srpt_task *task, struct srpt_failure failure,
			const u32 *information)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	u8 sense[TRANSPORT_SENSE_BUFFER] = {};

	if (failure.status == SAM_STAT_CHECK_CONDITION) {
		scsi_build_sense_buffer(uses_descriptors(se_cmd->se_dev), sense,
					failure.key, failure.code,
					failure.qualifier);
		if (information)
			scsi_set_sense_information(sense, sizeof(sense),
						   *information);
		transport_copy_sense_to_cmd(se_cmd, sense);
	}
	target_complete_cmd(se_cmd, failure.status);
}

/*
 * A gateway that has lost its way to shared storage gets a plain EIO too. The other one may
 * still read those blocks, so the host must wait, and not give them up as bad.
 */
static bool may_be_cut_off(const struct se_cmd *se_cmd, int error)
{
	return error == -EIO &&
	       READ_ONCE(srpt_to_acl(se_cmd->se_sess->se_node_acl)->gateway);
}

/* Ends a command with what @store has returned, in any context. */
void srpt_complete_io(struct srpt_task *task, struct srpt_store *store,
		      int error, bool reading)
{
	struct srpt_disk *disk = container_of(store, typeof(*disk), store);
	struct srpt_failure failure;

	if (!error) {
		target_complete_cmd(&task->se_cmd, SAM_STAT_GOOD);
		return;
	}
	if (error == -ECANCELED) {
		target_complete_cmd_with_sense(&task->se_cmd,
					       SAM_STAT_CHECK_CONDITION,
					       TCM_CHECK_CONDITION_ABORT_CMD);
		return;
	}
	pr_err_ratelimited("backstore %*pE has failed a %s: %pe\n",
			   (int)strlen(disk->backing.backstore),
			   disk->backing.backstore, reading ? "read" : "write",
			   ERR_PTR(error));
	if (may_be_cut_off(&task->se_cmd, error))
		error = -ENOLINK;
	failure = srpt_store_explain(store, error, reading);
	/* The host must not blame its path for a disk that a copy only names. */
	if (task->copy && failure.key == NOT_READY)
		target_complete_cmd_with_sense(
			&task->se_cmd, SAM_STAT_CHECK_CONDITION,
			TCM_COPY_TARGET_DEVICE_NOT_REACHABLE);
	else
		srpt_complete_with(task, failure, NULL);
}

/* Makes a change stable unless it has failed, and ends its command. This may sleep. */
void srpt_complete_change(struct srpt_task *task, struct srpt_change *change,
			  int error)
{
	error = srpt_change_end(change, error);
	srpt_complete_io(task, change->failed_read ?: change->store, error,
			 change->failed_read);
}

static void amend_data(struct srpt_task *task, const u8 *cdb)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	struct srpt_traits traits = {
		.block = se_cmd->se_dev->dev_attrib.block_size,
		.thin = srpt_is_thin(se_cmd->se_dev),
	};
	u8 reply[SRPT_AMENDED_LEN] = {};

	srpt_store_describe(&task->disk->store, &traits);
	srpt_lio_copy_data(se_cmd, 0, reply, sizeof(reply), true);
	if (srpt_amend_reply(cdb, reply, &traits))
		srpt_lio_copy_data(se_cmd, 0, reply, sizeof(reply), false);
}

/* A device that has gone has no blocks, so LIO finds every one out of range. */
static void amend_sense(struct srpt_task *task)
{
	struct srpt_store *store = &task->disk->store;
	struct srpt_failure failure;
	struct scsi_sense_hdr sense;

	if (!scsi_normalize_sense(task->sense, sizeof(task->sense), &sense) ||
	    sense.sense_key != ILLEGAL_REQUEST ||
	    sense.asc != LBA_OUT_OF_RANGE || !srpt_store_is_gone(store))
		return;
	failure = srpt_store_explain(store, -ENODEV, true);
	scsi_build_sense_buffer(sense.response_code >= 0x72, task->sense,
				failure.key, failure.code, failure.qualifier);
}

/**
 * srpt_amend_result() - Correct what LIO is about to answer
 * @task: any command but a read or a write that has succeeded
 * @cdb: its CDB, as the host sent it
 *
 * Context: The queue_status and queue_data_in operations.
 */
void srpt_amend_result(struct srpt_task *task, const u8 *cdb)
{
	struct se_cmd *se_cmd = &task->se_cmd;

	/* Only the LUN's reference keeps the store, and the LUN may be another disk's by now. */
	if (!se_cmd->se_dev ||
	    se_cmd->se_dev->dev_index != task->disk->backing.index ||
	    !srpt_store_exists(&task->disk->store))
		return;
	if (se_cmd->scsi_status == SAM_STAT_CHECK_CONDITION)
		amend_sense(task);
	else if (!se_cmd->scsi_status &&
		 se_cmd->data_direction == DMA_FROM_DEVICE)
		amend_data(task, cdb);
}
