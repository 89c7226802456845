/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What LIO, the kernel's SCSI target core, holds of a command or a
 * task-management function.
 */
#ifndef SRPT_TASK_H
#define SRPT_TASK_H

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

/**
 * struct srpt_task - A request as LIO sees it
 * @disk: what its LUN was mapped to when it arrived
 * @lio_execute: LIO's own operation, while one of ours stands in
 * @caw_complete: LIO's completion of COMPARE AND WRITE's read
 * @preempted: its victims, if it is a PREEMPT AND ABORT that has executed
 * @copy: its disks and its progress, if it is a copy that has begun
 * @claimed: the index of the disk whose blocks it has claimed, if it is a copy
 * @stop: it has been aborted, so a copy or a VERIFY may end early. Anyone may set this.
 * @waited: its answer has waited for a volatile cache to be written
 * @io: its read, its write or its flush, if the module carries that out
 * @se_cmd: LIO's state, from submission until the release_cmd operation
 * @sense: the sense data
 */
struct srpt_task {
	struct srpt_disk *disk;
	sense_reason_t (*lio_execute)(struct se_cmd *se_cmd);
	sense_reason_t (*caw_complete)(struct se_cmd *se_cmd, bool success,
				       int *post_ret);
	struct srpt_preempted preempted;
	struct srpt_copy_job *copy;
	u32 claimed;
	bool stop;
	bool waited;
	struct srpt_io io;
	struct se_cmd se_cmd;
	u8 sense[TRANSPORT_SENSE_BUFFER];
};

static inline struct srpt_task *srpt_to_task(struct se_cmd *se_cmd)
{
	return container_of(se_cmd, struct srpt_task, se_cmd);
}

#endif
