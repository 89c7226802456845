// SPDX-License-Identifier: GPL-2.0
/* Whether a thin disk has space to grow, in its file system or its pool. */
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "checks.h"
#include "fs.h"
#include "local.h"
#include "output.h"
#include "program.h"
#include "watchdog.h"

#define WARNING_PERCENT 90
#define MIB (1 << 20)

static unsigned int percent(uint64_t used, uint64_t total)
{
	return total ? 100.0 * used / total : 0;
}

static void report_space(struct backstore *store, const char *container,
			 bool full, unsigned int used)
{
	store->full |= full;
	if (full) {
		finding(LEVEL_ERROR, "space", "%s is full", container);
		because("Writes to %s fail or hang where they need new space.",
			store->id);
	} else {
		finding(LEVEL_WARNING, "space", "%s is %u%% full", container,
			used);
		because("%s is thin, so its writes will fail when it is full.",
			store->id);
	}
	because("Free some space, or add some.");
}

/* Returns how much more space the hosts' writes can take up. */
static uint64_t possible_growth(const struct stat *st, const struct statfs *fs)
{
	uint64_t size = st->st_size, held = (uint64_t)st->st_blocks * S_BLKSIZE;

	/* These write each changed block to a new place. */
	if (fs->f_type == ZFS_SUPER_MAGIC || fs->f_type == BTRFS_SUPER_MAGIC)
		return size;
	return size > held ? size - held : 0;
}

void check_image_space(struct backstore *store, const struct stat *st)
{
	uint64_t used, available;
	struct statfs fs;

	if (!fs_space(store->device, &fs) || !fs.f_blocks)
		return;
	used = (uint64_t)(fs.f_blocks - fs.f_bfree) * fs.f_bsize;
	available = (uint64_t)fs.f_bavail * fs.f_bsize;
	if (possible_growth(st, &fs) <= available ||
	    (available >= MIB &&
	     percent(used, used + available) < WARNING_PERCENT))
		return;
	report_space(store, format("the file system under %s", store->device),
		     available < MIB, percent(used, used + available));
	cure_on(ON_TARGET, "shows its size", "df -h %s",
		shell_word(store->device));
}

/* Without --noflush, asking would commit the pool's metadata. */
static const char *pool_status(const char *dir)
{
	unsigned int major, minor;

	if (sscanf(fs_text(dir, "dev"), "%u:%u", &major, &minor) != 2)
		return "";
	return program_first_line(dir,
				  format("dmsetup status --noflush -j %u -m %u",
					 major, minor));
}

static void check_pool(struct backstore *store, const char *dir)
{
	uint64_t meta, all_meta, data, all_data;
	const char *name = fs_text(dir, "dm/name");
	bool metadata_first;

	if (watchdog_stalled(dir)) {
		finding(LEVEL_ERROR, "space", "%s under %s does not answer",
			base_name(dir), store->device);
		because("The device-mapper gives no status for it, so its disk has probably stalled.");
		return;
	}
	if (sscanf(pool_status(dir),
		   "%*u %*u thin-pool %*u %" SCNu64 "/%" SCNu64 " %" SCNu64
		   "/%" SCNu64,
		   &meta, &all_meta, &data, &all_data) != 4)
		return;
	metadata_first = percent(meta, all_meta) > percent(data, all_data);
	if (metadata_first) {
		data = meta;
		all_data = all_meta;
	}
	if (percent(data, all_data) < WARNING_PERCENT)
		return;
	report_space(store,
		     format("%sthe thin pool %s under %s",
			    metadata_first ? "the metadata of " : "", name,
			    store->device),
		     data == all_data, percent(data, all_data));
	cure_on(ON_TARGET, "shows its use", "dmsetup status --noflush %s",
		shell_word(name));
}

static void check_layers_below(struct backstore *store, const char *name)
{
	struct path_list lower =
		fs_list(format(BLOCK_DIR "/%s/slaves", name), "dm-*");

	for_each(dir, lower.paths, lower.count) {
		check_pool(store, *dir);
		check_layers_below(store, base_name(*dir));
	}
}

void check_thin_pool(struct backstore *store)
{
	check_layers_below(store, local_block_name(store->device));
}

/* Returns the dataset of a ZFS volume, by whichever name it was exported, or NULL. */
static const char *dataset_of(const char *device)
{
	if (!strncmp(device, ZVOL_DIR, strlen(ZVOL_DIR)))
		return device + strlen(ZVOL_DIR);
	return local_zvol(local_block_name(device));
}

static const char *ask_zfs(const struct backstore *store, const char *dataset,
			   const char *properties)
{
	return program_first_line(store->device,
				  format("zfs list -Hp -o %s %s", properties,
					 shell_word(dataset)));
}

/*
 * What a volume has available includes its own reservation, and obeys its parents'
 * quotas. A thick one fills its pool by design, so it gets no early warning.
 */
void check_zfs_pool(struct backstore *store)
{
	const char *dataset = dataset_of(store->device), *pool;
	uint64_t available, size, reserved, used, unused;

	if (!dataset ||
	    sscanf(ask_zfs(store, dataset, "available,volsize,refreservation"),
		   "%" SCNu64 " %" SCNu64 " %" SCNu64, &available, &size,
		   &reserved) != 3)
		return;
	if (available >= MIB && (available >= size || reserved >= size))
		return;
	pool = arena_copy(dataset, strcspn(dataset, "/"));
	if (sscanf(ask_zfs(store, pool, "used,available"),
		   "%" SCNu64 " %" SCNu64, &used, &unused) != 2 ||
	    (available >= MIB &&
	     percent(used, used + unused) < WARNING_PERCENT))
		return;
	report_space(store,
		     format("the ZFS pool %s under %s", pool, store->device),
		     available < MIB, percent(used, used + unused));
	cure_on(ON_TARGET, "shows what uses it", "zfs list -o space -r %s",
		shell_word(pool));
}
