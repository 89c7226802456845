/* SPDX-License-Identifier: GPL-2.0 */
/* Tells the administrator of commands that are held for too long. */
#ifndef SRPT_OVERDUE_H
#define SRPT_OVERDUE_H

#include "task/types.h"

void srpt_overdue_init(struct srpt_cmdq *q);
void srpt_overdue_look(struct srpt_cmdq *q);
void srpt_overdue_ended(struct srpt_cmd *cmd);

#endif
