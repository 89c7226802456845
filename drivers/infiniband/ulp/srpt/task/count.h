/* SPDX-License-Identifier: GPL-2.0 */
/* Counts a command that has ended, and divides up its time. */
#ifndef SRPT_TASK_COUNT_H
#define SRPT_TASK_COUNT_H

#include "task/ledger.h"

/* A task-management function has no LUN queue, and so is not counted. */
static inline void srpt_count_unanswered(const struct srpt_cmd *cmd)
{
	if (cmd->lunq)
		srpt_count(&cmd->lunq->tally.items[SRPT_ITEM_ABORTED], 1);
}

static inline void srpt_count_unusual(const struct srpt_cmd *cmd)
{
	enum srpt_item item = srpt_classify(cmd->req.cdb, &cmd->result);
	struct srpt_cmd_counts *counts = &cmd->q->counts;
	struct srpt_lunq *lunq = cmd->lunq;

	srpt_count(item == SRPT_ITEM_ABORTED ? &counts->aborts :
					       &counts->errors,
		   1);
	srpt_count(&counts->failures, srpt_is_failure(item));
	if (!lunq || !lunq->account)
		return;
	srpt_count(&lunq->tally.items[item], 1);
	if (item == SRPT_FAILED_READ || item == SRPT_FAILED_WRITE)
		WRITE_ONCE(lunq->account->disk_failed_at, cmd->q->now);
}

/*
 * A runner reads the clock before its batch, so @entered can be too early. The
 * other stamps are in order, and the queue gets what the others leave.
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
	srpt_tally_time(tally, SRPT_STAGE_QUEUE, total - fabric - backend);
	srpt_tally_time(tally, SRPT_STAGE_BACKEND, backend);
	srpt_tally_time(tally, SRPT_STAGE_FABRIC, fabric);
	srpt_tally_time(tally, SRPT_STAGE_TOTAL, total);
}

static __always_inline void srpt_count_answered(const struct srpt_cmd *cmd)
{
	struct srpt_cmd_counts *counts = &cmd->q->counts;
	u32 read = cmd->data_in_len, written = 0;
	struct srpt_tally *tally;

	if (unlikely(cmd->result.status != SAM_STAT_GOOD))
		srpt_count_unusual(cmd);
	else if (cmd->req.data.dir == SRPT_DATA_OUT)
		written = cmd->req.data.len;
	srpt_count(&counts->commands, 1);
	srpt_count(&counts->read_bytes, read);
	srpt_count(&counts->write_bytes, written);
	if (unlikely(!cmd->lunq))
		return;
	tally = &cmd->lunq->tally;
	srpt_count(&tally->items[SRPT_ITEM_COMMANDS], 1);
	srpt_count(&tally->items[SRPT_ITEM_READ_BYTES], read);
	srpt_count(&tally->items[SRPT_ITEM_WRITE_BYTES], written);
	srpt_count_time(cmd, tally);
}

#endif
