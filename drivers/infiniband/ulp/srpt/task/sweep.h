/* SPDX-License-Identifier: GPL-2.0 */
/* Aborts the commands of other nexuses on a disk, and waits for their end. */
#ifndef SRPT_SWEEP_H
#define SRPT_SWEEP_H

#include "task/types.h"

void srpt_sweep_others(struct srpt_cmd *tmf, bool report_aborts);
bool srpt_sweep_await(struct srpt_cmd *tmf, work_func_t resume);
void srpt_sweep_expect(struct srpt_cmd *preempt);
void srpt_sweep_preempted(struct srpt_cmd *preempt);
bool srpt_sweep_await_fence(struct srpt_cmd *cmd, work_func_t resume);

/*
 * Whoever has just moved @cmd into LIO or out of it asks this before the next
 * step. The barrier pairs with the one in task/sweep.c: either the command stops
 * here, or the sweep sees its new state.
 */
static inline bool srpt_cmd_swept(const struct srpt_cmd *cmd)
{
	smp_mb(); /* The state is stored before the verdict is read. */
	return READ_ONCE(cmd->verdict) != SRPT_NOT_SWEPT;
}

#endif
