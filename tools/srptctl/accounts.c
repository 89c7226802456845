// SPDX-License-Identifier: GPL-2.0
/* Reads the module's "luns" file, and does arithmetic on its records. */
#include <stdlib.h>
#include <string.h>

#include "accounts.h"
#include "arena.h"

/* A log device, or a disk with power-loss protection, takes less than this. */
#define SLOW_STABLE_US 1000

const char *const item_names[NR_ITEMS] = {
	[COMMANDS] = "commands",
	[READ_BYTES] = "read_bytes",
	[WRITE_BYTES] = "write_bytes",
	[FAILED_READ] = "failed_read",
	[FAILED_WRITE] = "failed_write",
	[FAILED_INVALID] = "failed_invalid",
	[FAILED_PROTECTED] = "failed_protected",
	[FAILED_OTHER] = "failed_other",
	[DECLINED_PROBE] = "declined_probe",
	[DECLINED_ATTENTION] = "declined_attention",
	[DECLINED_MISCOMPARE] = "declined_miscompare",
	[DECLINED_CONFLICT] = "declined_conflict",
	[DECLINED_STANDBY] = "declined_standby",
	[DECLINED_BUSY] = "declined_busy",
	[ABORTED] = "aborted",
	[ABORT_REQUESTS] = "abort_requests",
	[RESETS] = "resets",
	[STABLE_WRITES] = "stable_writes",
	[STABLE_US] = "stable_us",
};

const char *const stage_names[NR_STAGES] = {
	[QUEUE] = "queue",
	[BACKEND] = "backend",
	[FABRIC] = "fabric",
	[TOTAL] = "total",
};

const char *const stage_places[TOTAL] = {
	[QUEUE] = "in the target's queue",
	[BACKEND] = "in the disk",
	[FABRIC] = "on the fabric",
};

static void read_latencies(struct account *account, const struct record *record)
{
	struct arena_block *mark = arena_mark();

	for (enum stage stage = 0; stage < NR_STAGES; stage++) {
		const char *name = stage_names[stage];

		account->latency[stage] = histogram_parse(
			record_number(record, format("%s_us", name)),
			record_text(record, format("%s_buckets", name)));
		if (stage != TOTAL && record_is(record, "oldest_in", name))
			account->oldest_in = stage;
	}
	arena_release_to(mark);
}

static void read_account(struct account *account, const struct record *record)
{
	*account = (struct account){
		.path = record_number(record, "path"),
		.lun = record_number(record, "lun"),
		.backstore = record_text(record, "backstore"),
		.backing = record_text(record, "backing"),
		.in_flight = record_number(record, "in_flight"),
		.oldest_us = record_number(record, "oldest_us"),
		.buffer_bytes = record_number(record, "buffer_bytes"),
		.starved = record_number(record, "starved"),
		.waiting = record_number(record, "waiting"),
		.waits_for = record_text(record, "waits_for"),
		.told_bytes = record_number(record, "told_bytes"),
		.failure_age = UINT64_MAX,
	};
	if (*record_text(record, "failure_age"))
		account->failure_age = record_number(record, "failure_age");
	/* An older module tells of this one reason. */
	if (!*account->waits_for && record_number(record, "limited"))
		account->waits_for = "limit";
	if (*account->waits_for)
		account->waits_us = account->oldest_us;
	for (enum item item = 0; item < NR_ITEMS; item++)
		account->items[item] = record_number(record, item_names[item]);
	read_latencies(account, record);
	/* A reservation command is timed as the backend's even while it waits. */
	if (account->oldest_in == BACKEND &&
	    account->waiting == account->in_flight)
		account->oldest_in = QUEUE;
}

static int compare_keys(const void *a, const void *b)
{
	const struct account *first = a, *second = b;

	return order_of(first->path, second->path)	 ?:
		       order_of(first->lun, second->lun) ?:
		       strcmp(first->backstore, second->backstore);
}

/* The list is sorted by path, LUN and backstore. */
struct account_list accounts_parse(const char *text)
{
	struct record_list records = records_parse(text);
	struct account_list list = {
		.accounts = arena_alloc(records.count, sizeof(*list.accounts)),
	};

	for_each(record, records.records, records.count)
		read_account(&list.accounts[list.count++], record);
	qsort(list.accounts, list.count, sizeof(*list.accounts), compare_keys);
	return list;
}

const struct account *accounts_find(const struct account_list *list,
				    uint64_t path, uint64_t lun,
				    const char *backstore)
{
	const struct account key = { .path = path,
				     .lun = lun,
				     .backstore = backstore };

	return bsearch(&key, list->accounts, list->count, sizeof(key),
		       compare_keys);
}

/* An account whose counters have fallen was begun anew, and so is left as it is. */
static void subtract(struct account *now, const struct account *before)
{
	for (enum item item = 0; item < NR_ITEMS; item++)
		if (now->items[item] < before->items[item])
			return;
	for (enum item item = 0; item < NR_ITEMS; item++)
		now->items[item] -= before->items[item];
	for (enum stage stage = 0; stage < NR_STAGES; stage++)
		histogram_subtract(&now->latency[stage],
				   &before->latency[stage]);
}

/* Leaves in @now what has been counted since @before. */
void accounts_subtract(struct account_list *now,
		       const struct account_list *before)
{
	for_each(account, now->accounts, now->count) {
		const struct account *old = accounts_find(before, account->path,
							  account->lun,
							  account->backstore);

		if (old)
			subtract(account, old);
	}
}

void account_add(struct account *sum, const struct account *account)
{
	sum->in_flight += account->in_flight;
	sum->waiting += account->waiting;
	if (account->waits_us > sum->waits_us) {
		sum->waits_us = account->waits_us;
		sum->waits_for = account->waits_for;
	}
	if (account->oldest_us > sum->oldest_us) {
		sum->oldest_us = account->oldest_us;
		sum->oldest_in = account->oldest_in;
	}
	sum->buffer_bytes += account->buffer_bytes;
	sum->starved |= account->starved;
	if (account->failure_age < sum->failure_age)
		sum->failure_age = account->failure_age;
	for (enum item item = 0; item < NR_ITEMS; item++)
		sum->items[item] += account->items[item];
	for (enum stage stage = 0; stage < NR_STAGES; stage++)
		histogram_add(&sum->latency[stage], &account->latency[stage]);
}

uint64_t account_failures(const struct account *account)
{
	uint64_t failures = 0;

	for (enum item item = FAILED_READ; item <= FAILED_OTHER; item++)
		failures += account->items[item];
	return failures;
}

/*
 * Returns how long a write waits for stable storage, if that is what makes the disk
 * slow, or else 0. It is not if the other commands take nearly as long there.
 */
double account_stable_wait(const struct account *account)
{
	double writes = account->items[STABLE_WRITES];
	double us = account->items[STABLE_US];
	double others = account->items[COMMANDS] - writes;
	double others_us = account->latency[BACKEND].sum_us - us;

	if (!writes || us < writes * SLOW_STABLE_US ||
	    2 * us < account->latency[TOTAL].sum_us)
		return 0;
	return others > 0 && us / writes < 2 * others_us / others ? 0 :
								    us / writes;
}
