// SPDX-License-Identifier: GPL-2.0
/* Settings under which a power cut loses writes that were answered. */
#include <string.h>

#include "checks.h"
#include "extents.h"
#include "fs.h"
#include "local.h"
#include "names.h"
#include "output.h"
#include "program.h"

/* The datasets and disks that have sync=disabled from one setting */
struct unsynced {
	struct unsynced *next;
	const char *origin;
	const char *datasets; /* for the shell, each after a space */
	const char *disks;
};

/* Returns a name by which zfs knows the layer, or NULL if it is not ZFS's. */
static const char *name_for_zfs(const struct extent *layer)
{
	struct statfs fs;

	if (layer->device)
		return local_zvol(layer->device);
	return fs_space(layer->path, &fs) && fs.f_type == ZFS_SUPER_MAGIC ?
		       layer->path :
		       NULL;
}

static const char *joined(const char *list, const char *separator,
			  const char *item)
{
	if (!list)
		return item;
	if (strstr(format("%s%s%s", separator, list, separator),
		   format("%s%s%s", separator, item, separator)))
		return list;
	return format("%s%s%s", list, separator, item);
}

/* @answer has the dataset, the value and its source, with tabs between. */
static void add_if_unsynced(struct unsynced **list, struct backstore *store,
			    const char *answer)
{
	const char *dataset = arena_copy(answer, strcspn(answer, "\t"));
	const char *origin = between(answer, "\tinherited from ", NULL);

	if (!strstr(answer, "\tdisabled\t"))
		return;
	origin = *origin ? origin : dataset;
	while (*list && strcmp((*list)->origin, origin))
		list = &(*list)->next;
	*list = *list ?: arena_alloc(1, sizeof(**list));
	(*list)->origin = origin;
	(*list)->datasets = joined((*list)->datasets, " ", shell_word(dataset));
	(*list)->disks = joined((*list)->disks, ", ", store->id);
	store->reported = true;
}

static void ask_for_sync(struct unsynced **list, struct backstore *store)
{
	for (const struct extent *layer = extents_of(store); layer;
	     layer = layer->next) {
		const char *name = name_for_zfs(layer), *command;

		if (!name)
			continue;
		command = format("zfs get -H -o name,value,source sync %s",
				 shell_word(name));
		add_if_unsynced(list, store,
				program_first_line(store->device, command));
	}
}

/* The cure leaves the origin's other children as they are. */
void check_zfs_sync(const struct system *sys)
{
	struct unsynced *list = NULL;

	for_each(store, sys->backstores.stores, sys->backstores.count)
		if (exports_have_disk(&sys->exports, store))
			ask_for_sync(&list, store);
	for (; list; list = list->next) {
		finding(LEVEL_ERROR, "disks", "%s has sync=disabled, under %s",
			list->origin, list->disks);
		because("ZFS then answers a flush without writing anything. A crash or a power cut loses the last seconds of writes that hosts were told are safe, which can corrupt their file systems.");
		cure("zfs set sync=standard %s", list->datasets);
	}
}

static bool reports_a_cache(const struct backstore *store)
{
	const char *dir = format(BLOCK_DIR "/%s", store->held);

	if (!*store->held)
		return fs_number(store->path, "attrib/emulate_write_cache");
	if (fs_exists("%s/partition", dir))
		dir = dir_name(fs_real_path(dir));
	return !strcmp(fs_text(dir, "queue/write_cache"), "write back");
}

static bool opts_out(const struct srp_export *exp,
		     const struct backstore *store)
{
	const char *list = record_text(&exp->attributes, "write_back");
	const char *name = store->id + strlen("/backstores/");

	return export_lun_of(exp, store) &&
	       (!strcmp(list, "all") ||
		strstr(format(",%s,", list), format(",%s,", name)));
}

void check_write_back(const struct system *sys, const struct backstore *store)
{
	const char *targets = NULL;

	for_each(exp, sys->exports.exports, sys->exports.count)
		if (opts_out(exp, store))
			targets = joined(targets, ", ", exp->label);
	if (!targets || !reports_a_cache(store))
		return;
	finding(LEVEL_ADVICE, "disks", "%s is write-back", store->id);
	because("The attribute write_back of %s says so. A crash or a power cut of this host loses the writes that were answered and not yet flushed. The hosts are not told: their next flush succeeds.",
		targets);
}
