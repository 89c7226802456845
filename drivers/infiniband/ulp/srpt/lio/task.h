/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What LIO, the kernel's SCSI target core, holds of a command or a
 * task-management function.
 */
#ifndef SRPT_TASK_H
#define SRPT_TASK_H

#include <linux/fs.h>
#include <linux/xarray.h>
#include <target/target_core_base.h>

#include "lio/turn.h"

/**
 * struct srpt_preempted - Whose commands a PREEMPT AND ABORT must abort
 * @noted: the rest is valid
 * @done: their keys are gone, even if the command then fails to save that
 * @report_aborts: its LUN wants TASK ABORTED to be sent for them
 * @acls: their ACLs, by address. These may be freed, and are only compared.
 */
struct srpt_preempted {
	bool noted;
	bool done;
	bool report_aborts;
	struct xarray acls;
};

/**
 * struct srpt_copying - An EXTENDED COPY that LIO executes, or a reset
 * @link: its place in a list of lio/quirks_copy.c, which has the lock
 * @listed: it is in such a list; its owner reads this without the lock
 * @waits: it is a reset that waits for copies
 * @dev: the device of a reset, which is only compared
 * @source: a reference to the LUN that a copy reads
 * @destination: the same for the one that it writes
 */
struct srpt_copying {
	struct list_head link;
	bool listed;
	bool waits;
	const struct se_device *dev;
	struct se_lun *source;
	struct se_lun *destination;
};

/* What must happen before a command that changes a disk may be answered. */
enum srpt_sync_step {
	SRPT_SYNC_NOTHING, /* the disk has no volatile cache, or is write-back */
	SRPT_SYNC_BY_BACKEND, /* the backend ends it only when it is stable */
	SRPT_SYNC_CHECK, /* so it does, but may miss that it has failed */
	SRPT_SYNC_FLUSH,
};

/**
 * struct srpt_sync - How a change becomes stable; see lio/quirks_sync.c
 * @step: what is still to be done
 * @errors: the state of a file's write errors, from before the change
 * @lun: for the last two steps, a reference to the LUN that is changed
 * @bdev: the block device that is changed, if the backstore is iblock
 * @file: the file, if it is fileio
 */
struct srpt_sync {
	enum srpt_sync_step step;
	errseq_t errors;
	struct se_lun *lun;
	struct block_device *bdev;
	struct file *file;
};

/**
 * struct srpt_task - A request as LIO sees it
 * @caw_execute: LIO's own operation for COMPARE AND WRITE, while ours stands in
 * @reserve_execute: the same for a command that pr/guard.c guards
 * @write_same_execute: the same for WRITE SAME, if it has the UNMAP bit and writes
 * @unmap_execute: the same for such a one that unmaps
 * @caw_complete: LIO's completion of COMPARE AND WRITE's read
 * @turn: its place in its device's line, if it needs one
 * @preempted: its victims, if it is a PREEMPT AND ABORT that has executed
 * @copying: what keeps copies and resets apart
 * @sync: how its change becomes stable, from its execution until its end
 * @se_cmd: LIO's state, from submission until the release_cmd operation
 * @sense: the sense data
 */
struct srpt_task {
	sense_reason_t (*caw_execute)(struct se_cmd *se_cmd);
	sense_reason_t (*reserve_execute)(struct se_cmd *se_cmd);
	sense_reason_t (*write_same_execute)(struct se_cmd *se_cmd);
	sense_reason_t (*unmap_execute)(struct se_cmd *se_cmd);
	sense_reason_t (*caw_complete)(struct se_cmd *se_cmd, bool success,
				       int *post_ret);
	struct srpt_turn turn;
	struct srpt_preempted preempted;
	struct srpt_copying copying;
	struct srpt_sync sync;
	struct se_cmd se_cmd;
	u8 sense[TRANSPORT_SENSE_BUFFER];
};

#endif
