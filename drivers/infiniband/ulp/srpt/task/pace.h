/* SPDX-License-Identifier: GPL-2.0 */
/* Times a sample of the commands in LIO; task/pace.c acts on the result. */
#ifndef SRPT_PACE_H
#define SRPT_PACE_H

#include "task/types.h"

#define SRPT_PACE_INTERVAL 32

void srpt_pace_begin_sample(struct srpt_cmd *cmd);
void srpt_pace_end_sample(struct srpt_cmd *cmd);

/* A write enters LIO again with its Data-Out, which restarts its clock. */
static inline bool srpt_pace_is_sample(const struct srpt_cmd *cmd)
{
	return unlikely(cmd->arrival % SRPT_PACE_INTERVAL == 0);
}

#endif
