// SPDX-License-Identifier: GPL-2.0
/* Disks and targets that are saved, but that the restore at boot left out. */
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "checks.h"
#include "compare.h"
#include "cures.h"
#include "extents.h"
#include "fs.h"
#include "local.h"
#include "lvm.h"
#include "names.h"
#include "output.h"
#include "program.h"

#define DRY_RUN_SECONDS 20

/* Each of these explains one thing that is in the way, and says whether it is. */
static bool explain_twin(const struct system *sys,
			 const struct backstore *store)
{
	const struct extent *extents = extents_of(store);

	for_each(other, sys->backstores.stores, sys->backstores.count) {
		if (!extents_shared(extents, extents_of(other)))
			continue;
		because("%s is running on its blocks.", other->id);
		cure_on(ON_TARGET, "if that is the wrong one; the data stays",
			"srptctl disk remove %s", shell_word(other->id));
		return true;
	}
	return false;
}

static bool explain_busy_device(const char *device, const char *name)
{
	struct path_list holders =
		fs_list(format(BLOCK_DIR "/%s/holders", name), "*");
	const char *mount = local_mount_point(device),
		   *group = lvm_group_on(name);

	if (mount) {
		because("%s is busy: this host has mounted it on %s.", device,
			mount);
	} else if (group) {
		because("%s is busy: this machine's LVM has activated the volume group %s in it, as it will at each boot.",
			device, group);
		lvm_cure(group, device);
	} else if (holders.count) {
		because("%s is busy: %s holds it.", device,
			base_name(holders.paths[0]));
		cure_on(ON_TARGET, "shows what that is", "lsblk %s",
			shell_word(device));
	}
	return mount || group || holders.count;
}

static bool explain_short_image(const struct backstore *store, uint64_t length)
{
	if (length >= store->bytes)
		return false;
	because("%s has only %" PRIu64 " of its %" PRIu64
		" bytes, as while it is copied into place.",
		store->device, length, store->bytes);
	return true;
}

static bool explain_busy_image(const char *image)
{
	const char *loop = local_loop_device(image);

	if (explain_writer(image))
		return true;
	if (loop)
		because("%s is attached to %s.", image, loop);
	else if (local_writers(image) == WRITERS_SOME)
		because("%s is open for writing elsewhere.", image);
	else
		return false;
	return true;
}

static bool explain_obstacle(const struct system *sys,
			     const struct backstore *store)
{
	const char *name;
	struct stat st;
	bool blocked;

	if (!*store->device)
		return false;
	if (!fs_status(store->device, &st)) {
		because("%s is absent. Attach its disk, import its pool or mount its file system.",
			store->device);
		return true;
	}
	blocked = explain_twin(sys, store);
	name = local_block_name(store->device);
	if (name) {
		blocked |= explain_busy_device(store->device, name);
	} else if (S_ISREG(st.st_mode)) {
		blocked |= explain_short_image(store, st.st_size);
		blocked |= explain_busy_image(store->device);
	}
	return blocked;
}

/*
 * Only the restore knows which storage a disk was. It waits for an open targetcli,
 * and one that a stalled disk holds can't be killed, so cat has our end of the pipe.
 */
static const char *why_left_out(const struct backstore *store)
{
	static const char *answer;

	if (!answer)
		answer = program_output(format(
			"timeout %d sh -c '\"$0\" restore --missing --dry-run | cat' %s </dev/null",
			DRY_RUN_SECONDS,
			shell_word(fs_link("/proc/self/exe") ?: "")));
	return between(answer, format("left out %s: ", store->id), "\n");
}

/* The reason may end in a command, which only a person can judge to be safe. */
static bool explain_refusal(const struct backstore *store)
{
	const char *reason = why_left_out(store);

	if (*reason)
		because("The restore leaves it out: %s", reason);
	else if (*store->device)
		because("%s is there now. It may have come late, or been busy.",
			store->device);
	return *reason;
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
	because("Saving now would erase its LUNs and its serial number.");
	blocked = explain_obstacle(sys, store) || explain_refusal(store);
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
