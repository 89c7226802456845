/* SPDX-License-Identifier: GPL-2.0 */
/* What the module has counted for each path and LUN. */
#ifndef SRPTCTL_ACCOUNTS_H
#define SRPTCTL_ACCOUNTS_H

#include "histogram.h"
#include "records.h"

/* The module logs a command that it has held for this long. */
#define STALLED_US 10000000

enum item {
	COMMANDS,
	READ_BYTES,
	WRITE_BYTES,
	FAILED_READ,
	FAILED_WRITE,
	FAILED_INVALID,
	FAILED_PROTECTED,
	FAILED_OTHER,
	DECLINED_PROBE,
	DECLINED_ATTENTION,
	DECLINED_MISCOMPARE,
	DECLINED_CONFLICT,
	DECLINED_STANDBY,
	DECLINED_BUSY,
	ABORTED,
	ABORT_REQUESTS,
	RESETS,
	STABLE_WRITES,
	STABLE_US,
	NR_ITEMS
};

enum stage { QUEUE, BACKEND, FABRIC, TOTAL, NR_STAGES };

struct account {
	uint64_t path;
	const struct host *host; /* hosts_add_up() sets this */
	uint64_t lun;
	const char *backstore; /* "iblock_0/disk", under LIO's core/ */
	const char *backing; /* "" if the module doesn't know it */
	uint64_t in_flight;
	uint64_t oldest_us;
	enum stage oldest_in;
	uint64_t buffer_bytes;
	bool starved;
	uint64_t waiting; /* commands that the disk has not been given yet */
	const char *waits_for; /* why the oldest of them waits, or "" */
	uint64_t waits_us; /* oldest_us of the path that gave that reason */
	uint64_t told_bytes;
	uint64_t failure_age; /* UINT64_MAX if the disk has failed nothing */
	uint64_t items[NR_ITEMS];
	struct histogram latency[NR_STAGES];
};

struct account_list {
	size_t count;
	struct account *accounts;
};

extern const char *const item_names[NR_ITEMS];
extern const char *const stage_names[NR_STAGES];
/* These complete "the command is ...". */
extern const char *const stage_places[TOTAL];

struct account_list accounts_parse(const char *text);
const struct account *accounts_find(const struct account_list *list,
				    uint64_t path, uint64_t lun,
				    const char *backstore);
void accounts_subtract(struct account_list *now,
		       const struct account_list *before);
void account_add(struct account *sum, const struct account *account);
uint64_t account_failures(const struct account *account);
double account_stable_wait(const struct account *account);

#endif
