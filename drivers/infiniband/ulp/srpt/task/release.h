/* SPDX-License-Identifier: GPL-2.0 */
/* The last steps of a command that LIO has released. */
#ifndef SRPT_RELEASE_H
#define SRPT_RELEASE_H

#include "task/pace.h"
#include "task/response.h"
#include "task/roster.h"
#include "task/share.h"

void srpt_cmd_end_change(struct srpt_cmd *cmd, int flush_error);

static __always_inline void srpt_cmd_leave_backend(struct srpt_cmd *cmd)
{
	if (cmd->share)
		srpt_share_return(cmd);
	srpt_pace_released(cmd);
}

/* A command that was aborted as it executed has no status of its own. */
static __always_inline void srpt_cmd_answer(struct srpt_cmd *cmd)
{
	if (likely(cmd->answered && !cmd->silenced && !READ_ONCE(cmd->doomed) &&
		   cmd->verdict != SRPT_SWEPT))
		srpt_cmd_respond_promptly(cmd);
	else
		srpt_cmd_abandon(cmd);
}

static __always_inline void srpt_cmd_end(struct srpt_cmd *cmd)
{
	srpt_cmd_leave_backend(cmd);
	srpt_roster_leave(cmd);
	srpt_cmd_answer(cmd);
}

static inline bool srpt_cmd_succeeded(const struct srpt_cmd *cmd)
{
	return cmd->answered && cmd->result.status == SAM_STAT_GOOD;
}

#endif
