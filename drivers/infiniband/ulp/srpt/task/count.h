/* SPDX-License-Identifier: GPL-2.0 */
/* Counts a command that has ended, and divides up its time. */
#ifndef SRPT_TASK_COUNT_H
#define SRPT_TASK_COUNT_H

#include "task/ledger.h"

/* A task-management function has no LUN queue, and so is not counted. */
static __always_inline void srpt_count_item(const struct srpt_cmd *cmd,
					    enum srpt_item item, u32 amount)
{
	if (likely(cmd->lunq))
		u64_stats_add(&cmd->lunq->tally.items[item], amount);
}

static inline void srpt_count_unusual(const struct srpt_cmd *cmd)
{
	struct srpt_cmd_counts *counts = &cmd->q->counts;
	enum srpt_item item = cmd->outcome;

	srpt_count(item == SRPT_ITEM_ABORTED ? &counts->aborts :
					       &counts->errors,
		   1);
	srpt_count(&counts->failures, srpt_is_failure(item));
	srpt_count_item(cmd, item, 1);
	if ((item == SRPT_FAILED_READ || item == SRPT_FAILED_WRITE) &&
	    cmd->lunq && cmd->lunq->account)
		WRITE_ONCE(cmd->lunq->account->disk_failed_at, cmd->q->now);
}

/*
 * A runner reads the clock before its batch, so the stamp of the entry can be too
 * early. The others are in order, and the queue gets the time that they leave.
 */
static __always_inline void srpt_count_time(const struct srpt_cmd *cmd,
					    struct srpt_tally *tally)
{
	const struct srpt_times *times = &cmd->times;
	u64 now = cmd->q->now, offered = cmd->send.offered;
	u64 total = now - times->arrived;
	u64 fabric = now - offered + times->fetching;
	u64 backend = min(offered - times->entered, total - fabric);

	if (unlikely(!times->entered))
		backend = 0;
	if (unlikely(cmd->synced)) {
		u64_stats_inc(&tally->items[SRPT_ITEM_STABLE_WRITES]);
		u64_stats_add(&tally->items[SRPT_ITEM_STABLE_US], backend);
	}
	srpt_tally_time(tally, SRPT_STAGE_QUEUE, total - fabric - backend);
	srpt_tally_time(tally, SRPT_STAGE_BACKEND, backend);
	srpt_tally_time(tally, SRPT_STAGE_FABRIC, fabric);
	srpt_tally_time(tally, SRPT_STAGE_TOTAL, total);
}

static __always_inline void srpt_count_answered(const struct srpt_cmd *cmd)
{
	struct srpt_cmd_counts *counts = &cmd->q->counts;
	bool good = cmd->result.status == SAM_STAT_GOOD;
	struct srpt_lunq *lunq = cmd->lunq;

	srpt_count(&counts->commands, 1);
	if (cmd->data_in_len) {
		srpt_count(&counts->read_bytes, cmd->data_in_len);
		srpt_count_item(cmd, SRPT_ITEM_READ_BYTES, cmd->data_in_len);
	} else if (likely(good) && cmd->req.data.dir == SRPT_DATA_OUT) {
		srpt_count(&counts->write_bytes, cmd->req.data.len);
		srpt_count_item(cmd, SRPT_ITEM_WRITE_BYTES, cmd->req.data.len);
	}
	if (likely(lunq)) {
		u64_stats_inc(&lunq->tally.items[SRPT_ITEM_COMMANDS]);
		srpt_count_time(cmd, &lunq->tally);
	}
	if (unlikely(!good))
		srpt_count_unusual(cmd);
}

#endif
