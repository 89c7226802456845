// SPDX-License-Identifier: GPL-2.0
/* Two disks that have the same blocks, or that hosts take for one. */
#include <string.h>

#include "checks.h"
#include "extents.h"
#include "fs.h"
#include "output.h"

struct disk {
	struct backstore *store;
	const struct extent *extents;
	const char *wwid;
	bool exported;
};

static void report_same_blocks(const struct backstore *a,
			       const struct backstore *b, const char *shared)
{
	const struct backstore *both[] = { a, b };

	finding(LEVEL_ERROR, "disks", "%s and %s have the same blocks", a->id,
		b->id);
	because("Both lie on %s. A write to one changes the other, past its reservations and its hosts' caches.",
		shared);
	for (int i = 0; i < 2; i++)
		cure_on(ON_TARGET,
			format("to keep %s; the data stays", both[i]->id),
			"srptctl disk remove %s", shell_word(both[!i]->id));
}

static void report_same_name(const struct backstore *a,
			     const struct backstore *b, const char *wwid)
{
	const char *remove =
		format("srptctl disk remove %s", shell_word(b->id));

	finding(LEVEL_ERROR, "disks", "%s and %s have the same ID", a->id,
		b->id);
	because("LIO makes %s from the first 25 hex digits of both serial numbers, \"%s\" and \"%s\". A host that has both takes them for two paths to one disk, and writes to either.",
		wwid, a->serial, b->serial);
	if (*b->device != '/')
		return cure_on(ON_TARGET, "if its data may be lost", "%s",
			       remove);
	cure_on(ON_TARGET,
		"once no host uses it; it gets a new ID, keeps its data, and must be mapped again",
		"%s && srptctl disk add -- %s %s", remove,
		shell_word(base_name(b->id)), shell_word(b->device));
}

/* Says whether there was anything to report. */
static bool compare_disks(const struct disk *a, const struct disk *b)
{
	const char *shared = extents_shared(a->extents, b->extents);

	if (shared && (a->exported || b->exported))
		report_same_blocks(a->store, b->store, shared);
	else if (a->exported && b->exported && a->wwid && b->wwid &&
		 !strcmp(a->wwid, b->wwid))
		report_same_name(a->store, b->store, a->wwid);
	else
		return false;
	a->store->reported = b->store->reported = true;
	return true;
}

/* A backstore that SRP does not export may still serve another fabric. */
void check_twins(const struct system *sys)
{
	struct disk *disks = arena_alloc(sys->backstores.count, sizeof(*disks));
	size_t count = 0;

	for_each(store, sys->backstores.stores, sys->backstores.count) {
		disks[count] = (struct disk){
			.store = store,
			.extents = extents_of(store),
			.wwid = backstore_wwid(store),
			.exported = exports_have_disk(&sys->exports, store),
		};
		for_each(earlier, disks, count)
			if (compare_disks(earlier, &disks[count]))
				break;
		count++;
	}
}
