/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What LIO, the kernel's SCSI target core, holds of a command or a
 * task-management function.
 */
#ifndef SRPT_TASK_H
#define SRPT_TASK_H

#include <target/target_core_base.h>

#include "lio/turn.h"

/**
 * struct srpt_task - A request as LIO sees it
 * @caw_execute: LIO's own operation for COMPARE AND WRITE, while ours stands in
 * @caw_complete: LIO's completion callback for it, until it executes
 * @turn: its place in its device's line, if it needs one
 * @se_cmd: LIO's state, from submission until the release_cmd operation
 * @sense: the sense data
 */
struct srpt_task {
	sense_reason_t (*caw_execute)(struct se_cmd *se_cmd);
	sense_reason_t (*caw_complete)(struct se_cmd *se_cmd, bool success,
				       int *post_ret);
	struct srpt_turn turn;
	struct se_cmd se_cmd;
	u8 sense[TRANSPORT_SENSE_BUFFER];
};

#endif
