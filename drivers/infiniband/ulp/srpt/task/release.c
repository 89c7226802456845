// SPDX-License-Identifier: GPL-2.0
/*
 * Ends a command that has changed a disk with a volatile cache. Until then it
 * stays IN_LIO and on the roster, so aborts and fences wait for its flush too.
 */

#include "lio/quirks_sync.h"
#include "task/release.h"

/* LIO reports every other failure of a disk so. */
#define COMMUNICATION_FAILURE 0x08

/* The owner of @cmd calls this, in any context, after its flush if it had one. */
void srpt_cmd_end_change(struct srpt_cmd *cmd, int flush_error)
{
	cmd->synced = cmd->task.sync.step != SRPT_SYNC_NOTHING;
	if ((srpt_sync_end(&cmd->task) || flush_error) &&
	    srpt_cmd_succeeded(cmd))
		srpt_cmd_set_sense(cmd, NOT_READY, COMMUNICATION_FAILURE, 0);
	srpt_cmd_end(cmd);
}
