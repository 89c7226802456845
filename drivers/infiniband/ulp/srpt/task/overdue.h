/* SPDX-License-Identifier: GPL-2.0 */
/* Looks once a second for commands that have waited too long. */
#ifndef SRPT_OVERDUE_H
#define SRPT_OVERDUE_H

#include "task/types.h"

void srpt_overdue_init(struct srpt_cmdq *q);
void srpt_overdue_look(struct srpt_cmdq *q);
void srpt_overdue_ended(struct srpt_cmd *cmd);

/* A task-management function has no time of arrival, and so is never overdue. */
static inline bool srpt_cmd_overdue(const struct srpt_cmd *cmd)
{
	return cmd->times.arrived <= cmd->q->overdue_until &&
	       cmd->times.arrived;
}

#endif
