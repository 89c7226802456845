// SPDX-License-Identifier: GPL-2.0
/* Disks and targets that are saved, but that the restore at boot left out. */
#include <sys/stat.h>

#include "checks.h"
#include "compare.h"
#include "cures.h"
#include "fs.h"
#include "local.h"
#include "names.h"
#include "output.h"

/* Explains what is in the way, and says whether anything is. */
static bool explain_obstacle(const struct backstore *store)
{
	const char *mount;
	struct stat st;

	if (!*store->device)
		return false;
	if (!fs_status(store->device, &st)) {
		because("%s is absent. Attach its disk, import its pool or mount its file system.",
			store->device);
		return true;
	}
	mount = local_mount_point(store->device);
	if (mount)
		because("%s is busy: this host has mounted it on %s.",
			store->device, mount);
	else
		because("%s is there now. It may have come late, or been busy.",
			store->device);
	return mount;
}

static void cure_missing(const struct system *sys, const char *name,
			 bool blocked)
{
	if (sys->saved.fault)
		because("Mend %s first.", sys->saved.file);
	else
		cure_on(ON_TARGET,
			blocked ?
				"after that, unless it was deleted on purpose" :
				"unless it was deleted on purpose",
			"srptctl restore --missing %s", shell_word(name));
}

/* A target that was made again, empty, is no substitute for the saved one. */
static bool is_missing(const struct system *sys, const struct srp_export *saved)
{
	for_each(exp, sys->exports.exports, sys->exports.count)
		if (names_equal(exp->target, saved->target) &&
		    (!export_is_empty(exp) || !saved->nr_acls))
			return false;
	return true;
}

static void report_missing_disk(const struct system *sys,
				const struct backstore *store)
{
	bool blocked;

	finding(exports_have_disk(&sys->saved.exports, store) ? LEVEL_ERROR :
								LEVEL_WARNING,
		"saved", "%s%s is saved, but not running", store->id,
		*store->device ? format(" (%s)", store->device) : "");
	blocked = explain_obstacle(store);
	because("Saving now would erase its LUNs and its serial number.");
	cure_missing(sys, store->id, blocked);
	if (sys->sessions.count)
		cure_rescan();
}

static void report_missing_target(const struct system *sys,
				  const struct srp_export *exp)
{
	finding(sys->exports.count ? LEVEL_WARNING : LEVEL_ERROR, "saved",
		"%s is saved, but not running", exp->label);
	because("%s has it. Restore it, or save again if it was deleted on purpose.",
		sys->saved.file);
	cure_missing(sys, exp->label, false);
}

static void report_fault(const struct system *sys)
{
	const struct saved *saved = &sys->saved;

	report_unsaved();
	because("%s %s, so a reboot does not restore %s.", saved->file,
		saved->fault, saved->is_json ? "all of it" : "any of it");
	if (saved->repair)
		cure("%s", saved->repair);
	else if (!saved->is_json)
		cure_on(ON_TARGET, "shows the line", "python3 -m json.tool %s",
			saved->file);
	if (!saved->repair && sys->exports.count && !first_not_running(sys))
		cure_unsaved(sys, true);
	else if (!saved->repair)
		because("Edit it, or take a copy from backup/ beside it.");
}

/* Says whether every saved disk and target is running. */
bool check_restore(const struct system *sys)
{
	const struct saved *saved = &sys->saved;
	unsigned int before;

	if (saved->fault)
		report_fault(sys);
	before = report_count();
	for_each(store, saved->backstores.stores, saved->backstores.count)
		if (!backstore_find(&sys->backstores, store->id))
			report_missing_disk(sys, store);
	for_each(exp, saved->exports.exports, saved->exports.count)
		if (is_missing(sys, exp))
			report_missing_target(sys, exp);
	return report_count() == before;
}
