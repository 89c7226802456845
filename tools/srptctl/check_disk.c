// SPDX-License-Identifier: GPL-2.0
/* The devices and images behind the exported LUNs. */
#include <sys/stat.h>

#include "checks.h"
#include "compare.h"
#include "cures.h"
#include "fs.h"
#include "local.h"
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

/* Says whether the file at the image's path is the one that hosts use. */
static bool check_image(const struct system *sys, const struct backstore *store,
			const struct stat *st)
{
	const char *loop = local_loop_device(store->device);

	if (local_is_closed(store->device)) {
		report_lost_image(store, true);
		return false;
	}
	if (!st->st_size)
		report_empty_image(sys, store);
	if (loop)
		report_mounted(store, loop, local_mount_point(loop));
	return true;
}

static void check_block_device(struct backstore *store)
{
	const char *mount = local_mount_point(store->device);

	if (mount)
		report_mounted(store, store->device, mount);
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

static void report_write_back(const struct backstore *store)
{
	finding(LEVEL_ADVICE, "disks", "%s is write-back", store->id);
	because("A crash or a power cut loses what the hosts have written to %s and not flushed. To change that, set its \"write_back\" to false in the saved configuration, and reboot.",
		store->device);
}

static void check_disk(const struct system *sys, struct backstore *store)
{
	unsigned int before = report_count();

	/* A relative path was looked up from a directory that is unknown now. */
	if (*store->device != '/')
		return;
	if (local_block_name(store->device))
		check_block_device(store);
	else if (backstore_is(store, "fileio"))
		check_file(sys, store);
	if (watchdog_stalled(store->device)) {
		finding(LEVEL_ERROR, "disks", "%s does not answer",
			store->device);
		because("The file system or the disk under %s has stalled.",
			store->id);
	}
	if (store->write_back)
		report_write_back(store);
	if (report_count() == before)
		finding(LEVEL_OK, "disks", "%s is on %s", store->id,
			store->device);
}

void check_disks(const struct system *sys)
{
	for_each(store, sys->backstores.stores, sys->backstores.count)
		if (exports_have_disk(&sys->exports, store))
			check_disk(sys, store);
}
