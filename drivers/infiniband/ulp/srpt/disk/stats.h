/* SPDX-License-Identifier: GPL-2.0 */
/* What each host has done on a disk, over all of its connections. */
#ifndef SRPT_STATS_H
#define SRPT_STATS_H

#include <linux/u64_stats_sync.h>

#include "disk/disk.h"

struct se_portal_group;

/* Documentation/ABI/testing/debugfs-ib_srpt defines each of these. */
enum srpt_counter {
	SRPT_COMMANDS,
	SRPT_READ_BYTES,
	SRPT_WRITE_BYTES,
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
	SRPT_ABORTED,
	SRPT_ABORT_REQUESTS,
	SRPT_RESETS,
	SRPT_STABLE_WRITES,
	SRPT_STABLE_US,
	/* These are shown only for a whole session. */
	SRPT_CREDIT_WAITS,
	SRPT_SQ_WAITS,
	SRPT_BUFFER_WAITS,
	SRPT_POOL_MISSES,
	SRPT_NR_COUNTERS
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

struct srpt_histogram {
	u64_stats_t sum_us;
	u64_stats_t buckets[SRPT_NR_BUCKETS];
};

/* A set of counters has one writer at a time. Its readers take no lock. */
struct srpt_stats {
	u64_stats_t counters[SRPT_NR_COUNTERS];
	struct srpt_histogram latency[SRPT_NR_STAGES];
};

/**
 * struct srpt_path_stats - One path's statistics, under srpt_stats_lock()
 * @tpg: the path's TPG, which is only compared
 * @luns: one srpt_lun_stats for each LUN that has had a command
 * @host: what the log calls the path's host, or ""
 */
struct srpt_path_stats {
	const struct se_portal_group *tpg;
	struct list_head luns;
	char host[SRPT_HOST_NAME_LEN];
};

/**
 * struct srpt_lun_stats - One path's use of one disk, under srpt_stats_lock()
 * @disk: a reference to the disk. This and the next two are fixed.
 * @path: the path
 * @lun: the LUN, as the host sees it
 * @disk_link: its place in @disk
 * @path_link: its place in @path
 * @lunqs: the LUN queues that count for it now
 * @past: the sum of those that have gone
 * @nr_overdue: how many of its commands have been held too long
 * @overdue_since: when the first of those arrived, or 0 if that wasn't logged
 * @failed_at: when the disk last failed a command, or 0. Workers write this and
 *	the rest without the lock.
 * @told_bytes: the size that READ CAPACITY last found, or 0
 * @resized: the host is yet to be told that the disk's size has changed
 */
struct srpt_lun_stats {
	struct srpt_disk *disk;
	struct srpt_path_stats *path;
	u64 lun;
	struct list_head disk_link;
	struct list_head path_link;
	struct list_head lunqs;
	struct srpt_stats past;
	unsigned int nr_overdue;
	u64 overdue_since;
	u64 failed_at;
	u64 told_bytes;
	int resized;
};

void srpt_stats_lock(void);
void srpt_stats_unlock(void);
void srpt_stats_add(struct srpt_stats *sum, const struct srpt_stats *stats);
struct srpt_lun_stats *srpt_stats_find(struct srpt_path_stats *path, u64 lun,
				       u32 index);
void srpt_stats_free_if_idle(struct srpt_lun_stats *stats);
void srpt_stats_name_peer(struct srpt_path_stats *path, struct srpt_peer *peer);
void srpt_stats_for_tpg(u32 index, const struct se_portal_group *tpg,
			void (*visit)(struct srpt_lun_stats *stats));

#endif
