// SPDX-License-Identifier: GPL-2.0
/*
 * Carries out COMPARE AND WRITE, and VERIFY.
 *
 * A COMPARE AND WRITE has claimed its block, so none of our writes can come between its
 * steps. Only another fabric's knows nothing of claims, and takes LIO's semaphore for the
 * whole disk. So ours hold that too, even before such a fabric appears, but together.
 *
 * Defect: LIO logs a WARNING with a backtrace whenever the read of a COMPARE AND
 * WRITE fails, so a failing datastore does for each heartbeat.
 * Listed as caw-warning.
 * Test: scsi/backends.sh, "COMPARE AND WRITE whose read fails".
 */

#include <scsi/scsi_proto.h>

#include "lio/execute.h"
#include "lio/result.h"

#define CHECK_ALL_BYTES 0x02

static const struct srpt_failure miscompare = { SAM_STAT_CHECK_CONDITION,
						MISCOMPARE, 0x1d };

/*
 * Beside another fabric each takes the semaphore @alone, so that ours can't starve that. One
 * of that fabric's that ends early releases the semaphore once too often, as lio/quirks.c
 * says. So we take whatever is left in it, and give back only one.
 */
static void lock_disk(struct srpt_disk *disk, struct semaphore *lock,
		      bool alone)
{
	if (alone) {
		down(lock);
		while (!down_trylock(lock))
			;
		return;
	}
	mutex_lock(&disk->compares_mutex);
	if (!disk->nr_compares++)
		down(lock);
	mutex_unlock(&disk->compares_mutex);
}

static void unlock_disk(struct srpt_disk *disk, struct semaphore *lock,
			bool alone)
{
	if (alone) {
		up(lock);
		return;
	}
	mutex_lock(&disk->compares_mutex);
	if (!--disk->nr_compares)
		up(lock);
	mutex_unlock(&disk->compares_mutex);
}

static void complete_comparison(struct srpt_task *task,
				struct srpt_change *change, int error,
				u32 alike, u32 len)
{
	if (!error && alike < len)
		srpt_complete_with(task, miscompare, &alike);
	else
		srpt_complete_change(task, change, error);
}

/* LIO has checked that this is for one block or none, and has twice as much data. */
sense_reason_t srpt_execute_compare_and_write(struct se_cmd *se_cmd)
{
	struct srpt_task *task = srpt_to_task(se_cmd);
	struct se_device *dev = se_cmd->se_dev;
	struct srpt_range range =
		srpt_bytes_of(dev, srpt_cdb_written_blocks(se_cmd->t_task_cdb));
	bool alone = srpt_lio_is_shared(dev, task->disk);
	struct srpt_change change;
	u32 entries, alike = 0;
	int ret = 0;

	srpt_begin_change(&change, task, se_cmd->se_lun, task->disk);
	if (range.len) {
		lock_disk(task->disk, srpt_lio_compare_lock(dev), alone);
		ret = srpt_change_compare(&change, range,
					  srpt_lio_data(se_cmd, &entries), true,
					  &alike);
		unlock_disk(task->disk, srpt_lio_compare_lock(dev), alone);
	}
	complete_comparison(task, &change, ret, alike, range.len);
	return TCM_NO_SENSE;
}

static bool is_valid_verify(const struct se_cmd *se_cmd, u64 len)
{
	u8 flags = se_cmd->t_task_cdb[1] &
		   (SRPT_PROTECT_FIELD | SRPT_BYTE_CHECK);

	if (flags != CHECK_ALL_BYTES)
		return !flags;
	return !len || (len <= se_cmd->data_length &&
			se_cmd->data_direction == DMA_TO_DEVICE);
}

/* LIO would say GOOD without a look, even to data that differs. */
sense_reason_t srpt_execute_verify(struct se_cmd *se_cmd)
{
	struct srpt_task *task = srpt_to_task(se_cmd);
	const u8 *cdb = se_cmd->t_task_cdb;
	struct srpt_range range =
		srpt_bytes_of(se_cmd->se_dev, srpt_cdb_named_blocks(cdb));
	u32 entries, alike = 0,
		     compared = cdb[1] & SRPT_BYTE_CHECK ? range.len : 0;
	struct srpt_change change = {
		.store = &task->disk->store,
		.block = se_cmd->se_dev->dev_attrib.block_size,
		.must_stop = srpt_task_must_stop,
		.owner = task,
	};
	int ret = 0;

	if (!is_valid_verify(se_cmd, range.len))
		return TCM_INVALID_CDB_FIELD;
	if (compared)
		ret = srpt_change_compare(&change, range,
					  srpt_lio_data(se_cmd, &entries),
					  false, &alike);
	else if (range.len)
		ret = srpt_change_read(&change, range);
	complete_comparison(task, &change, ret, alike, compared);
	return TCM_NO_SENSE;
}
