/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that the module carries out have in common: their beginning and end. */
#ifndef SRPT_RESULT_H
#define SRPT_RESULT_H

#include <linux/blkdev.h>

#include "lio/private.h"
#include "lio/task.h"
#include "lio/write_back.h"
#include "store/change.h"
#include "store/traits.h"

bool srpt_task_must_stop(const void *owner);
void srpt_begin_change(struct srpt_change *change, struct srpt_task *task,
		       struct se_lun *lun, struct srpt_disk *disk);
void srpt_complete_change(struct srpt_task *task, struct srpt_change *change,
			  int error);
void srpt_complete_io(struct srpt_task *task, struct srpt_store *store,
		      int error, bool reading);
void srpt_complete_with(struct srpt_task *task, struct srpt_failure failure,
			const u32 *information);
void srpt_amend_result(struct srpt_task *task, const u8 *cdb);

static inline struct srpt_range srpt_bytes_of(const struct se_device *dev,
					      struct srpt_blocks blocks)
{
	u32 size = dev->dev_attrib.block_size;

	return (struct srpt_range){ blocks.first * size, blocks.count * size };
}

static inline bool srpt_has_blocks(struct se_device *dev,
				   struct srpt_blocks blocks)
{
	u64 end = srpt_lio_blocks(dev);

	return blocks.first <= end && blocks.count <= end - blocks.first;
}

static inline bool srpt_is_thin(const struct se_device *dev)
{
	return READ_ONCE(dev->dev_attrib.emulate_tpu) ||
	       READ_ONCE(dev->dev_attrib.emulate_tpws);
}

/* Hosts send no flush to a disk that reports no cache. */
static inline bool srpt_file_has_cache(const struct file *file,
				       const struct se_device *dev)
{
	return !(file->f_flags & O_DSYNC) &&
	       READ_ONCE(dev->dev_attrib.emulate_write_cache);
}

/*
 * A local disk's cache dies with its host, but a target's doesn't. After the target's power
 * cut a host just reconnects, and its next flush gets GOOD though the writes before it are
 * gone. So only a disk that the administrator has made write-back is left to the host's
 * flushes and FUA. A device may gain or lose its cache at any time, as with a new dm table.
 */
static inline bool srpt_must_be_stable(struct srpt_task *task,
				       struct se_lun *lun,
				       const struct srpt_store *store)
{
	if (store->bdev && !bdev_write_cache(store->bdev))
		return true;
	task->waited = task->se_cmd.se_cmd_flags & SCF_FUA ||
		       !srpt_writes_back(lun) ||
		       (store->file &&
			!srpt_file_has_cache(store->file, srpt_device_at(lun)));
	return task->waited;
}

/* A file's back end must know of another fabric before each write; see store/direct.c. */
static inline void srpt_note_sharing(struct se_device *dev,
				     struct srpt_disk *disk)
{
	bool shared = srpt_lio_is_shared(dev, disk);

	if (unlikely(READ_ONCE(disk->store.shared) != shared))
		WRITE_ONCE(disk->store.shared, shared);
}

#endif
