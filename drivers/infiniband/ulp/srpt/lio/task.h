/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What LIO, the kernel's SCSI target core, holds of a command or a
 * task-management function.
 */
#ifndef SRPT_TASK_H
#define SRPT_TASK_H

#include <linux/blk_types.h>
#include <linux/fs.h>
#include <linux/xarray.h>
#include <target/target_core_base.h>

#include "disk/wait.h"

/**
 * struct srpt_preempted - Whose commands a PREEMPT AND ABORT must abort
 * @noted: the rest is valid
 * @done: their keys are gone, even if the command then fails to save that
 * @acls: their ACLs, by address. These may be freed, and are only compared.
 */
struct srpt_preempted {
	bool noted;
	bool done;
	struct xarray acls;
};

/* One of the two disks of a copy that LIO executes. Both of these are references. */
struct srpt_copy_end {
	struct se_lun *lun;
	struct srpt_disk *disk;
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
 * @waited: the answer has waited for stable storage
 * @errors: the state of a file's write errors, from before the change
 * @lun: for the last two steps, a reference to the LUN that is changed
 * @bdev: the block device that is read or changed, if the backstore is iblock
 * @file: the file, if it is fileio
 */
struct srpt_sync {
	enum srpt_sync_step step;
	bool waited;
	errseq_t errors;
	struct se_lun *lun;
	struct block_device *bdev;
	struct file *file;
};

/**
 * struct srpt_task - A request as LIO sees it
 * @disk: what its LUN was mapped to when it arrived
 * @lio_execute: LIO's own operation, while one of ours stands in
 * @unmap_execute: its other one for a WRITE SAME that has the UNMAP bit
 * @caw_complete: LIO's completion of COMPARE AND WRITE's read
 * @preempted: its victims, if it is a PREEMPT AND ABORT that has executed
 * @source: what it reads, if it is a copy that LIO executes
 * @destination: what such a copy writes
 * @sync: how its change becomes stable, from its execution until its end
 * @bio: its bio, if lio/bio.c submits it and @bio_vec is enough
 * @bio_vec: the data of @bio
 * @se_cmd: LIO's state, from submission until the release_cmd operation
 * @sense: the sense data
 */
struct srpt_task {
	struct srpt_disk *disk;
	sense_reason_t (*lio_execute)(struct se_cmd *se_cmd);
	sense_reason_t (*unmap_execute)(struct se_cmd *se_cmd);
	sense_reason_t (*caw_complete)(struct se_cmd *se_cmd, bool success,
				       int *post_ret);
	struct srpt_preempted preempted;
	struct srpt_copy_end source;
	struct srpt_copy_end destination;
	struct srpt_sync sync;
	struct bio bio;
	struct bio_vec bio_vec;
	struct se_cmd se_cmd;
	u8 sense[TRANSPORT_SENSE_BUFFER];
};

#endif
