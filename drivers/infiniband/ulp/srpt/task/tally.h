/* SPDX-License-Identifier: GPL-2.0 */
/* What is counted of one host's commands for one LUN. */
#ifndef SRPT_TALLY_H
#define SRPT_TALLY_H

#include <linux/bitops.h>
#include <linux/u64_stats_sync.h>

#include "wire/wire.h"

/* Documentation/ABI/testing/debugfs-ib_srpt defines each of these. */
enum srpt_item {
	SRPT_ITEM_COMMANDS,
	SRPT_ITEM_READ_BYTES,
	SRPT_ITEM_WRITE_BYTES,
	/* These answers tell of a fault. */
	SRPT_FAILED_READ,
	SRPT_FAILED_WRITE,
	SRPT_FAILED_INVALID,
	SRPT_FAILED_PROTECTED,
	SRPT_FAILED_OTHER,
	/* A healthy host meets these answers too. */
	SRPT_DECLINED_PROBE,
	SRPT_DECLINED_ATTENTION,
	SRPT_DECLINED_MISCOMPARE,
	SRPT_DECLINED_CONFLICT,
	SRPT_DECLINED_STANDBY,
	SRPT_DECLINED_BUSY,
	SRPT_ITEM_ABORTED,
	SRPT_ITEM_ABORT_REQUESTS,
	SRPT_ITEM_RESETS,
	SRPT_ITEM_STABLE_WRITES,
	SRPT_ITEM_STABLE_US,
	SRPT_NR_ITEMS
};

/* A command's time in the target is divided among the first three. */
enum srpt_stage {
	SRPT_STAGE_QUEUE,
	SRPT_STAGE_BACKEND,
	SRPT_STAGE_FABRIC,
	SRPT_STAGE_TOTAL,
	SRPT_NR_STAGES
};

/* Bucket n is for times below 2^n microseconds, and the last one for the rest. */
#define SRPT_NR_BUCKETS 28
#define SRPT_LAST_BUCKET_US BIT(SRPT_NR_BUCKETS - 2)

struct srpt_histogram {
	u64_stats_t sum_us;
	u64_stats_t buckets[SRPT_NR_BUCKETS];
};

/* A tally has one writer. Its readers take no lock. */
struct srpt_tally {
	u64_stats_t items[SRPT_NR_ITEMS];
	struct srpt_histogram latency[SRPT_NR_STAGES];
};

enum srpt_item srpt_classify(const u8 *cdb, const struct srpt_result *result);
void srpt_tally_add(struct srpt_tally *sum, const struct srpt_tally *tally);

static inline bool srpt_is_failure(enum srpt_item item)
{
	return item >= SRPT_FAILED_READ && item <= SRPT_FAILED_OTHER;
}

static __always_inline void srpt_tally_time(struct srpt_tally *tally,
					    enum srpt_stage stage, u64 us)
{
	struct srpt_histogram *histogram = &tally->latency[stage];

	u64_stats_add(&histogram->sum_us, us);
	/* This is fls() without its test for 0, which costs as much again. */
	if (likely(us < SRPT_LAST_BUCKET_US))
		u64_stats_inc(&histogram->buckets[__fls(2 * us + 1)]);
	else
		u64_stats_inc(&histogram->buckets[SRPT_NR_BUCKETS - 1]);
}

#endif
