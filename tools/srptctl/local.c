// SPDX-License-Identifier: GPL-2.0
/* Finds this host's own uses of a backing device or an image. */
#include <fcntl.h>
#include <mntent.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fs.h"
#include "local.h"
#include "watchdog.h"

/* Returns the kernel's name for a block device, such as "dm-3", or NULL. */
const char *local_block_name(const char *device)
{
	const char *real = fs_real_path(device);

	if (strncmp(real, "/dev/", strlen("/dev/")) ||
	    !fs_exists("/sys/class/block/%s", base_name(real)))
		return NULL;
	return base_name(real);
}

static bool is_part_of(const char *source, const char *disk)
{
	const char *name = *source == '/' ? local_block_name(source) : NULL;

	return name && (!strcmp(name, disk) ||
			fs_exists("/sys/class/block/%s/%s", disk, name));
}

/* Returns where the device or one of its partitions is mounted, or NULL. */
const char *local_mount_point(const char *device)
{
	const char *disk = local_block_name(device), *found = NULL;
	const struct mntent *mount;
	FILE *table;

	if (!disk)
		return NULL;
	table = setmntent(format("%s/proc/mounts", fs_root()), "re");
	if (!table)
		return NULL;
	while (!found && (mount = getmntent(table)))
		if (is_part_of(mount->mnt_fsname, disk))
			found = format("%s", mount->mnt_dir);
	endmntent(table);
	return found;
}

/* Returns the loop device that the image is attached to, or NULL. */
const char *local_loop_device(const char *image)
{
	struct path_list loops = fs_list("/sys/class/block", "loop*");
	const char *real = fs_real_path(image);

	for_each(loop, loops.paths, loops.count)
		if (!strcmp(fs_text(*loop, "loop/backing_file"), real))
			return format("/dev/%s", base_name(*loop));
	return NULL;
}

/*
 * Whether it is certain that nobody, LIO included, has this file open for
 * writing. /proc lists no file of the kernel's, but a read lease is granted
 * only in that case. The lease ends with close().
 */
bool local_is_closed(const char *image)
{
	bool closed;
	int fd;

	if (!fs_is_live() || !watchdog_enter(image))
		return false;
	/* A writer that comes meanwhile is announced by SIGIO. */
	signal(SIGIO, SIG_IGN);
	fd = open(image, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	closed = fd >= 0 && !fcntl(fd, F_SETLEASE, F_RDLCK);
	if (fd >= 0)
		close(fd);
	watchdog_leave();
	return closed;
}
