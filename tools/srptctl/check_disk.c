// SPDX-License-Identifier: GPL-2.0
/* The devices and images behind the exported LUNs. */
#include <string.h>
#include <sys/stat.h>

#include "checks.h"
#include "compare.h"
#include "cures.h"
#include "fs.h"
#include "local.h"
#include "lvm.h"
#include "output.h"
#include "watchdog.h"

static void report_mounted(const struct backstore *store, const char *device,
			   const char *mount)
{
	finding(LEVEL_WARNING, "disks", "%s is %s on this host", store->device,
		mount ? format("mounted on %s", mount) :
			format("attached to %s", device));
	because("It is exported as %s, and two systems that use one disk corrupt it. Stop using it here, or stop exporting it.",
		store->id);
	cure_on(ON_TARGET, "shows what uses it", "lsblk %s",
		shell_word(device));
}

static void report_lost_image(const struct backstore *store, bool replaced)
{
	finding(LEVEL_ERROR, "disks", "%s was %s while exported", store->device,
		replaced ? "replaced or mounted over" : "deleted or moved");
	because("%s still serves the file that it opened, which a reboot will not find. Copy from a host what must be kept, before the backstore is deleted or this host restarts.",
		store->id);
}

static void report_empty_image(const struct system *sys,
			       const struct backstore *store)
{
	finding(LEVEL_ERROR, "disks", "%s is 0 bytes long", store->device);
	because("LIO makes an empty image if its file system is not mounted at the restore, so hosts see %s as a blank disk. Don't let them format it, and don't save the configuration.",
		store->id);
	cure_on(ON_TARGET, "shows which file system holds it now",
		"findmnt -T %s", shell_word(store->device));
	/* Deleting the backstore deletes its LUNs, so those must all be saved. */
	if (sys->saved.fault || first_not_saved(sys) || targetcli_obstacle(sys))
		return;
	cure_on(ON_TARGET, "once the right file system is mounted",
		"targetcli /backstores/fileio delete %s && srptctl restore --missing %s",
		shell_word(base_name(store->id)), shell_word(store->id));
}

/* Names a program that has the image open for writing, if one is to be seen. */
bool explain_writer(const char *image)
{
	const char *process = local_writing_process(image);

	if (!process)
		return false;
	because("%s (process %s) has it open for writing.",
		fs_text(process, "comm"), base_name(process));
	cure_on(ON_TARGET, "shows the program", "ps -f -p %s",
		base_name(process));
	return true;
}

static void report_writer(const struct backstore *store)
{
	finding(LEVEL_ERROR, "disks", "%s has a second writer", store->id);
	because("Its image is %s.", store->device);
	explain_writer(store->device);
	because("That and the hosts overwrite each other's data. Stop it, or stop exporting the disk.");
}

/* Says whether the file at the image's path is the one that hosts use. */
static bool check_image(const struct system *sys, const struct backstore *store,
			const struct stat *st)
{
	const char *loop = local_loop_device(store->device);

	if (local_writers(store->device) == WRITERS_NONE) {
		report_lost_image(store, true);
		return false;
	}
	if (!st->st_size)
		report_empty_image(sys, store);
	if (local_writing_process(store->device))
		report_writer(store);
	if (loop && !store->reported)
		report_mounted(store, loop, local_mount_point(loop));
	return true;
}

static void report_volume_group(const struct backstore *store,
				const char *group)
{
	finding(LEVEL_ERROR, "disks", "this machine's LVM holds %s", store->id);
	because("It has activated the volume group %s in %s, and two systems that use one disk corrupt it.",
		group, store->device);
	lvm_cure(group, store->device);
}

static void check_block_device(struct backstore *store)
{
	const char *mount = local_mount_point(store->device);
	const char *group = lvm_group_on(local_block_name(store->device));

	if (mount)
		report_mounted(store, store->device, mount);
	if (group)
		report_volume_group(store, group);
	check_thin_pool(store);
	check_zfs_pool(store);
}

static void check_file(const struct system *sys, struct backstore *store)
{
	struct stat st;

	if (!fs_status(store->device, &st)) {
		if (fs_is_absent(store->device))
			report_lost_image(store, false);
	} else if (S_ISREG(st.st_mode) && check_image(sys, store, &st)) {
		check_image_space(store, &st);
	}
}

/* A path that can't be looked at is not taken to have changed. */
static bool has_left_its_path(const struct backstore *store)
{
	struct stat st;

	if (!*store->held)
		return false;
	if (!fs_status(store->device, &st))
		return fs_is_absent(store->device);
	return strcmp(local_block_name(store->device) ?: "", store->held);
}

/* Renaming touches no data, and the hosts keep the volume that they have. */
static void cure_renamed_zvol(const char *now, const char *before, bool taken)
{
	const char *back =
		format("zfs rename %s %s", shell_word(now), shell_word(before));
	const char *aside = format("%s-new", before);

	if (!taken)
		return cure("%s", back);
	cure_on(ON_TARGET,
		format("if the hosts are to keep the volume that they have; the other becomes %s",
		       aside),
		"zfs rename %s %s && %s", shell_word(before), shell_word(aside),
		back);
}

static void report_moved_device(const struct backstore *store)
{
	const char *dir = format(BLOCK_DIR "/%s", store->held);
	const char *zvol = local_zvol(store->held),
		   *map = fs_text(dir, "dm/name");
	bool taken = !fs_is_absent(store->device);

	finding(LEVEL_ERROR, "disks", "%s no longer leads to the device of %s",
		store->device, store->id);
	if (!fs_exists("%s", dir)) {
		because("LIO still holds %s, which has been removed. Attach the disk again, and reboot.",
			store->held);
		return;
	}
	because("LIO still serves /dev/%s%s, but a reboot finds %s at that path.",
		store->held,
		zvol || *map ? format(", which is now called %s", zvol ?: map) :
			       "",
		taken ? "another disk" : "nothing");
	if (zvol && !fs_exists("%s/partition", dir) &&
	    !strncmp(store->device, ZVOL_DIR, strlen(ZVOL_DIR)))
		return cure_renamed_zvol(zvol, store->device + strlen(ZVOL_DIR),
					 taken);
	because("Give the device its former name back.");
	cure_on(ON_TARGET, "shows the device",
		"lsblk -o NAME,SIZE,TYPE,SERIAL %s",
		shell_word(format("/dev/%s", store->held)));
}

static void check_disk(const struct system *sys, struct backstore *store)
{
	unsigned int before = report_count();

	/* A relative path was looked up from a directory that is unknown now. */
	if (*store->device != '/')
		return;
	if (has_left_its_path(store))
		report_moved_device(store);
	else if (local_block_name(store->device))
		check_block_device(store);
	else if (backstore_is(store, "fileio"))
		check_file(sys, store);
	if (watchdog_stalled(store->device)) {
		finding(LEVEL_ERROR, "disks", "%s does not answer",
			store->device);
		because("The file system or the disk under %s has stalled.",
			store->id);
	}
	check_write_back(sys, store);
	if (report_count() == before && !store->reported)
		finding(LEVEL_OK, "disks", "%s is on %s", store->id,
			store->device);
}

void check_disks(const struct system *sys)
{
	check_twins(sys);
	check_zfs_sync(sys);
	for_each(store, sys->backstores.stores, sys->backstores.count)
		if (exports_have_disk(&sys->exports, store))
			check_disk(sys, store);
}
