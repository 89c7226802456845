// SPDX-License-Identifier: GPL-2.0
/* Commands that hang or fail, and the buffers that they hold. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "fs.h"
#include "output.h"
#include "waits.h"

/* A disk that has failed a command is an error at first, and then a warning. */
#define FAILING_SECONDS 300
#define FAILED_SECONDS 3600
#define SLOW_US 2000000
#define MOST_NAMED 8
/* Fewer writes than this say nothing of how a disk is used. */
#define ENOUGH_WRITES 1000

/* Some accounts, each of one host and LUN. */
struct selection {
	size_t count;
	const struct account **accounts;
};

static int compare_disks(const void *a, const void *b)
{
	const struct account *first = *(const struct account **)a;
	const struct account *second = *(const struct account **)b;

	return strcmp(first->backstore, second->backstore) ?:
		       order_of(second->oldest_us, first->oldest_us);
}

static int compare_buffers(const void *a, const void *b)
{
	const struct account *first = *(const struct account **)a;
	const struct account *second = *(const struct account **)b;

	return order_of(second->buffer_bytes, first->buffer_bytes);
}

static struct selection select_if(const struct system *sys,
				  bool (*wanted)(const struct account *account),
				  comparison_fn_t compare)
{
	struct selection found = {
		.accounts = arena_alloc(sys->hosts.accounts.count,
					sizeof(*found.accounts)),
	};

	for_each(account, sys->hosts.luns, sys->hosts.nr_luns)
		if (wanted(account))
			found.accounts[found.count++] = account;
	qsort(found.accounts, found.count, sizeof(*found.accounts), compare);
	return found;
}

/* Takes the accounts of the first disk out of @rest, which is sorted by disk. */
static struct selection take_disk(struct selection *rest)
{
	struct selection disk = { .accounts = rest->accounts };

	while (disk.count < rest->count &&
	       !strcmp(disk.accounts[disk.count]->backstore,
		       disk.accounts[0]->backstore))
		disk.count++;
	rest->accounts += disk.count;
	rest->count -= disk.count;
	return disk;
}

static const char *
list_of(struct selection some,
	const char *(*describe)(const struct account *account))
{
	const char *list = describe(some.accounts[0]);

	for (size_t i = 1; i < some.count && i < MOST_NAMED; i++)
		list = format("%s; %s", list, describe(some.accounts[i]));
	if (some.count > MOST_NAMED)
		list = format("%s; and %zu more", list,
			      some.count - MOST_NAMED);
	return list;
}

static const char *disk_of(const struct system *sys,
			   const struct account *account)
{
	const char *id = backstore_id(account->backstore);
	const struct backstore *store = backstore_find(&sys->backstores, id);
	const char *device = store ? store->device : account->backing;

	return *device ? format("%s (%s)", id, device) : id;
}

static const char *user_of(const struct account *account)
{
	return format("%s, as LUN %" PRIu64, account->host->name, account->lun);
}

static void cure_by_log(void)
{
	cure_on(ON_TARGET, "shows what the kernel says of it",
		"dmesg -T | tail -n 40");
}

static bool is_busy(const struct account *account)
{
	return account->in_flight;
}

static const char *describe_waiter(const struct account *account)
{
	const char *waits = waits_text(account);

	return format("%s, for %s%s, having sent %s and %s", user_of(account),
		      plural(account->in_flight, "command"),
		      waits ? format(", of which %s", waits) : "",
		      plural(account->items[ABORT_REQUESTS], "abort"),
		      plural(account->items[RESETS], "reset"));
}

/* Commands queue up behind one that the disk holds, so that one is the cause. */
static const struct account *culprit_of(struct selection disk)
{
	for_each(account, disk.accounts, disk.count)
		if ((*account)->oldest_in == BACKEND &&
		    (*account)->oldest_us >= SLOW_US)
			return *account;
	for_each(account, disk.accounts, disk.count)
		if ((*account)->oldest_in == FABRIC &&
		    (*account)->oldest_us >= SLOW_US)
			return *account;
	return disk.accounts[0]->oldest_us >= SLOW_US ? disk.accounts[0] : NULL;
}

/* The other commands of srptctl know a host only by its tag. */
static void cure_by_limit(const struct host *host)
{
	const char *tag = record_text(host->paths[0], "tag");

	if (*tag && *tag != '-')
		cure_on(ON_TARGET, "shows the limit", "srptctl limit %s",
			shell_word(tag));
}

static void report_queued(const struct system *sys,
			  const struct account *account)
{
	struct wait wait = wait_of(account);

	finding(wait.blame == BLAME_LIMIT ? LEVEL_ADVICE : LEVEL_WARNING,
		"commands",
		"a command of %s for %s has waited %" PRIu64 " s for %s",
		account->host->name, disk_of(sys, account),
		account->oldest_us / 1000000, wait.object);
	because("%s", wait.cause);
	if (wait.blame == BLAME_LIMIT)
		cure_by_limit(account->host);
	else if (wait.blame == BLAME_DISK)
		cure_by_log();
}

static void check_waits(const struct system *sys, struct selection disk)
{
	const struct account *culprit = culprit_of(disk);
	uint64_t seconds = culprit ? culprit->oldest_us / 1000000 : 0;

	if (!culprit)
		return;
	if (culprit->oldest_in == BACKEND) {
		finding(culprit->oldest_us >= STALLED_US ? LEVEL_ERROR :
							   LEVEL_WARNING,
			"commands", "%s has held a command for %" PRIu64 " s",
			disk_of(sys, culprit), seconds);
		because("The disk, or the pool or file system under it, has stalled or is overloaded. The fabric is not at fault.");
		cure_by_log();
	} else if (culprit->oldest_in == FABRIC) {
		finding(LEVEL_WARNING, "commands",
			"a command for %s has waited %" PRIu64 " s for %s",
			disk_of(sys, culprit), seconds, culprit->host->name);
		because("Its data or its answer can't be delivered, so look at that host and its cable. The disk is not at fault.");
	} else {
		report_queued(sys, culprit);
	}
	because("Waiting: %s.", list_of(disk, describe_waiter));
}

static bool has_failed(const struct account *account)
{
	return account->failure_age < FAILED_SECONDS;
}

static struct account sum_of(struct selection disk)
{
	struct account sum = *disk.accounts[0];

	for_each(account, disk.accounts + 1, disk.count - 1)
		account_add(&sum, *account);
	return sum;
}

static void report_failures(const struct system *sys, struct selection disk)
{
	struct account sum = sum_of(disk);
	const struct backstore *store =
		backstore_find(&sys->backstores, backstore_id(sum.backstore));

	finding(sum.failure_age < FAILING_SECONDS ? LEVEL_ERROR : LEVEL_WARNING,
		"commands", "%s has failed %s and %s, last %" PRIu64 " s ago",
		disk_of(sys, &sum), plural(sum.items[FAILED_READ], "read"),
		plural(sum.items[FAILED_WRITE], "write"), sum.failure_age);
	if (store && store->full)
		because("There is no space left under it.");
	else
		because("The device or the file system under it has returned I/O errors.");
	because("Hosts get the disk's error, and the fabric is not at fault. Affected: %s.",
		list_of(disk, user_of));
	cure_by_log();
}

static bool is_used(const struct account *account)
{
	return account->items[COMMANDS];
}

static void check_stable_wait(const struct system *sys, struct selection disk)
{
	struct account sum = sum_of(disk);
	double wait = account_stable_wait(&sum);

	if (!wait || sum.items[STABLE_WRITES] < ENOUGH_WRITES)
		return;
	finding(LEVEL_ADVICE, "durability",
		"%s spends most of its time waiting for stable storage, %s for each write",
		disk_of(sys, &sum), duration(wait));
	because("A write is answered only when it would survive a power cut. A ZFS log device, or disks with power-loss protection, make that quick. For data that may be lost, the TPG attribute write_back ends the wait.");
}

/* A short wait is only the pacing of a busy host. */
static bool is_starved(const struct account *account)
{
	return account->starved && account->oldest_us >= SLOW_US;
}

static bool holds_buffers(const struct account *account)
{
	return account->buffer_bytes;
}

static const char *describe_holder(const struct account *account)
{
	return format("%.1f MiB by %s for %s",
		      (double)account->buffer_bytes / (1 << 20),
		      backstore_id(account->backstore), user_of(account));
}

static void check_buffers(const struct system *sys)
{
	struct selection starved = select_if(sys, is_starved, compare_disks);
	struct selection holders =
		select_if(sys, holds_buffers, compare_buffers);

	if (!starved.count || !holders.count)
		return;
	finding(LEVEL_WARNING, "buffers",
		"commands wait for data buffers, of which %s holds the most",
		disk_of(sys, holders.accounts[0]));
	because("Held: %s. Waiting: %s.", list_of(holders, describe_holder),
		list_of(starved, user_of));
	because("One disk may hold about a quarter of max_buffer_mb. If no disk has stalled, raise that parameter.");
}

/* This needs no configfs, and so works while a stalled disk blocks that. */
void check_commands(const struct system *sys)
{
	unsigned int before = report_count();
	struct selection rest;

	for (rest = select_if(sys, is_busy, compare_disks); rest.count;)
		check_waits(sys, take_disk(&rest));
	for (rest = select_if(sys, has_failed, compare_disks); rest.count;)
		report_failures(sys, take_disk(&rest));
	check_buffers(sys);
	if (sys->hosts.readable && report_count() == before)
		finding(LEVEL_OK, "commands",
			"none is overdue, and no disk has failed one in the last hour");
	for (rest = select_if(sys, is_used, compare_disks); rest.count;)
		check_stable_wait(sys, take_disk(&rest));
}
