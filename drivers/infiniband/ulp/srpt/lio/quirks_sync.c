// SPDX-License-Identifier: GPL-2.0
/*
 * Makes each change to a block or fileio backstore stable before it is answered.
 *
 * A local disk's cache dies with its host, but a target's doesn't. After the
 * target's power cut a host just reconnects, and its next flush gets GOOD though
 * the writes before it are gone. So only a disk that the administrator has made
 * write-back is left to the host's flushes and FUA.
 *
 * A plain write gets FUA where that is honoured. Everything else is followed by a
 * flush of ours. Each command has its own, and the block layer, ZFS and other file
 * systems merge those that wait together.
 */

#include <linux/blkdev.h>
#include <linux/pagemap.h>

#include "lio/bio.h"
#include "lio/private.h"
#include "lio/quirks_sync.h"
#include "lio/write_back.h"
#include "wire/cdb.h"

static bool may_stay_in_cache(const struct se_cmd *se_cmd, struct se_lun *lun)
{
	return !(se_cmd->se_cmd_flags & SCF_FUA) && srpt_writes_back(lun);
}

/* These are WRITE and COMPARE AND WRITE, for which the backends know of FUA. */
static bool is_plain_write(const struct se_cmd *se_cmd)
{
	return se_cmd->se_cmd_flags & SCF_SCSI_DATA_CDB;
}

/* A device may gain or lose its cache at any time, as with a new dm table. */
static enum srpt_sync_step block_step(struct srpt_task *task,
				      struct se_lun *lun)
{
	struct block_device *bdev = task->sync.bdev;
	bool plain = is_plain_write(&task->se_cmd);
	bool cached = bdev_write_cache(bdev);

	if (cached && may_stay_in_cache(&task->se_cmd, lun))
		return SRPT_SYNC_NOTHING;
	if (plain && (srpt_bio_take_over(task) || bdev_fua(bdev)))
		return cached ? SRPT_SYNC_BY_BACKEND : SRPT_SYNC_NOTHING;
	return cached ? SRPT_SYNC_FLUSH : SRPT_SYNC_NOTHING;
}

/*
 * Defect: fileio ignores the result of its sync for FUA, and with aio it ignores
 * O_DSYNC. All of its commands also share one open file, to which a failed
 * writeback is reported only once, perhaps to another command than its own.
 * Listed as fileio-sync.
 * Test: power/flushes.sh, "that the disk fails".
 */
static enum srpt_sync_step file_step(const struct se_cmd *se_cmd,
				     struct se_lun *lun, struct se_device *dev)
{
	enum srpt_file_mode mode = srpt_file_mode(dev);

	/* Hosts send no flush to a disk that reports no cache. */
	if (may_stay_in_cache(se_cmd, lun) &&
	    READ_ONCE(dev->dev_attrib.emulate_write_cache))
		return SRPT_SYNC_NOTHING;
	if (!is_plain_write(se_cmd) || mode == SRPT_FILE_BUFFERED)
		return SRPT_SYNC_FLUSH;
	return mode == SRPT_FILE_DIRECT ? SRPT_SYNC_BY_BACKEND :
					  SRPT_SYNC_CHECK;
}

/*
 * Takes a command that is about to change @lun, to which the caller has a
 * reference. Returns 0, or the reason to fail it.
 */
sense_reason_t srpt_sync_begin(struct srpt_task *task, struct se_lun *lun)
{
	struct se_device *dev = srpt_device_at(lun);
	struct se_cmd *se_cmd = &task->se_cmd;
	struct srpt_sync *sync = &task->sync;

	if (srpt_is_block(dev)) {
		sync->file = NULL;
		sync->bdev = srpt_bdev_of(dev);
		if (!sync->bdev)
			return TCM_WRITE_PROTECTED;
		sync->step = block_step(task, lun);
	} else if (srpt_is_file(dev)) {
		sync->bdev = NULL;
		sync->file = srpt_file_of(dev);
		if (!sync->file)
			return TCM_WRITE_PROTECTED;
		sync->step = file_step(se_cmd, lun, dev);
	}
	if (sync->step == SRPT_SYNC_NOTHING)
		return TCM_NO_SENSE;
	if (sync->step == SRPT_SYNC_BY_BACKEND) {
		se_cmd->se_cmd_flags |= SCF_FUA;
		return TCM_NO_SENSE;
	}
	se_cmd->se_cmd_flags &= ~SCF_FUA;
	if (sync->file)
		sync->errors = filemap_sample_wb_err(sync->file->f_mapping);
	/* This keeps the storage open after LIO has released the command. */
	srpt_lio_get_lun(lun);
	sync->lun = lun;
	return TCM_NO_SENSE;
}

/* The blocks of an UNMAP or a copy are not in its CDB. */
static int flush_file(struct file *file, struct srpt_blocks blocks, loff_t size)
{
	if (!blocks.count)
		return vfs_fsync(file, true);
	return vfs_fsync_range(file, blocks.first * size,
			       (blocks.first + blocks.count) * size - 1, true);
}

/**
 * srpt_sync_flush() - Flush what a command has changed
 * @task: a command that LIO has released with GOOD, whose step is a flush
 * @cdb: its CDB
 *
 * Context: Process context, with no lock held. It sleeps in the disk.
 * Return: 0 or an error.
 */
int srpt_sync_flush(struct srpt_task *task, const u8 *cdb)
{
	struct srpt_sync *sync = &task->sync;
	struct se_device *dev = srpt_device_at(sync->lun);
	struct file *protection;

	if (sync->bdev)
		return blkdev_issue_flush(sync->bdev);
	protection = srpt_protection_file_of(dev);
	return flush_file(sync->file, srpt_cdb_written_blocks(cdb),
			  dev->dev_attrib.block_size) ?:
		       (protection ? vfs_fsync(protection, true) : 0);
}

/**
 * srpt_sync_end() - Let go of the disk that a command has changed
 * @task: a command that LIO has released, and whose flush is over if it had one
 *
 * Context: Any.
 * Return: an error if any write to its file has failed meanwhile, since that may
 * have been its own; otherwise 0.
 */
int srpt_sync_end(struct srpt_task *task)
{
	struct srpt_sync *sync = &task->sync;
	int ret = 0;

	sync->waited = sync->step != SRPT_SYNC_NOTHING;
	sync->step = SRPT_SYNC_NOTHING;
	if (!sync->lun)
		return 0;
	if (sync->file)
		ret = filemap_check_wb_err(sync->file->f_mapping, sync->errors);
	srpt_lio_put_lun(sync->lun);
	sync->lun = NULL;
	return ret;
}
