/* SPDX-License-Identifier: GPL-2.0 */
/* The ways in which a command is aborted, and the one in which it then ends. */
#ifndef SRPT_ABORT_H
#define SRPT_ABORT_H

#include "task/types.h"

void srpt_abort_others(struct srpt_cmd *tmf);
void srpt_abort_preempted(struct srpt_cmd *preempt);
void srpt_abort_recall(struct srpt_cmdq *q, bool closing);
void srpt_abort_drained(struct srpt_cmdq *q);
bool srpt_too_many_linger(void);
void srpt_cmd_end_aborted(struct srpt_cmd *cmd);

#endif
