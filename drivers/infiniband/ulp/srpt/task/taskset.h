/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The holds that keep a task-management function (TMF) from being answered too
 * soon. A function that takes @ready puts there the TMFs whose last hold it
 * dropped, and its caller answers them with srpt_tmfs_respond().
 */
#ifndef SRPT_TASKSET_H
#define SRPT_TASKSET_H

#include "task/types.h"

void srpt_taskset_init(struct srpt_taskset *set, struct se_session *session,
		       struct srpt_path_stats *stats,
		       struct srpt_limit __rcu **limit);
void srpt_taskset_add(struct srpt_taskset *set, struct srpt_cmdq *q);
void srpt_taskset_remove(struct srpt_cmdq *q, struct list_head *ready);
bool srpt_taskset_resets(struct srpt_taskset *set, u64 lun);
void srpt_taskset_announce(struct srpt_cmd *tmf);
void srpt_taskset_apply(struct srpt_cmdq *q, u64 count,
			struct list_head *ready);
void srpt_taskset_executed(struct srpt_cmd *tmf, struct list_head *ready);
void srpt_taskset_command_gone(struct srpt_cmd *cmd, struct list_head *ready);

#endif
