/* SPDX-License-Identifier: GPL-2.0 */
/* The counting of commands. Only a table's worker counts in it and its LUN queues. */
#ifndef SRPT_TASK_COUNT_H
#define SRPT_TASK_COUNT_H

#include "task/types.h"

/**
 * struct srpt_snapshot - One path's use of one disk, as it stands
 * @stats: the totals
 * @in_flight: how many commands have arrived and not ended
 * @oldest_arrived: when the oldest of those did
 * @oldest_stage: where that one is
 * @buffer_bytes: the data buffers that they hold
 * @waiting: how many of them have a reason to wait
 * @waiting_since: when the oldest of those arrived
 * @why: its reason
 * @reasons: a bit for each reason that any of them has
 */
struct srpt_snapshot {
	struct srpt_stats stats;
	unsigned int in_flight;
	u64 oldest_arrived;
	enum srpt_stage oldest_stage;
	u64 buffer_bytes;
	unsigned int waiting;
	u64 waiting_since;
	enum srpt_reason_to_wait why;
	unsigned long reasons;
};

enum srpt_counter srpt_classify(const u8 *cdb,
				const struct srpt_result *result);
void srpt_count_one(struct srpt_cmd *cmd, enum srpt_counter counter);
void srpt_count_answered(struct srpt_cmd *cmd);
void srpt_count_table(const struct srpt_cmdq *q, struct srpt_stats *sum);
void srpt_count_lun(const struct srpt_lun_stats *stats,
		    struct srpt_snapshot *now);

#endif
