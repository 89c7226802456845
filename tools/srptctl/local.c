// SPDX-License-Identifier: GPL-2.0
/* Finds this host's own uses of a backing device or an image. */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "fs.h"
#include "local.h"
#include "names.h"
#include "watchdog.h"

#define ZFS_NAME_BYTES 256
#define BLKZNAME _IOR(0x12, 125, char[ZFS_NAME_BYTES])

/* A file that a process has open */
struct open_file {
	const struct open_file *next;
	const char *path;
	const char *link; /* under /proc */
};

const char *local_numbered_device(dev_t number)
{
	const char *link = fs_link(
		format("/sys/dev/block/%u:%u", major(number), minor(number)));

	return link ? base_name(link) : NULL;
}

/* Returns the kernel's name for a block device, such as "dm-3", or NULL. */
const char *local_block_name(const char *device)
{
	const char *real = fs_real_path(device);
	struct stat st;

	if (fs_status(device, &st) && S_ISBLK(st.st_mode))
		return local_numbered_device(st.st_rdev);
	if (strncmp(real, "/dev/", strlen("/dev/")) ||
	    !fs_exists(BLOCK_DIR "/%s", base_name(real)))
		return NULL;
	return base_name(real);
}

/* Returns the present name of a ZFS volume such as "zd16", or NULL for any other device. */
const char *local_zvol(const char *name)
{
	const char *node = format("/dev/%s", name);
	char dataset[ZFS_NAME_BYTES + 1] = "";
	int fd;

	if (strncmp(name, "zd", strlen("zd")) || !fs_is_live() ||
	    !watchdog_enter(node))
		return NULL;
	fd = open(node, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd >= 0) {
		ioctl(fd, BLKZNAME, dataset);
		close(fd);
	}
	watchdog_leave();
	return *dataset ? format("%s", dataset) : NULL;
}

static bool is_part_of(const char *source, const char *disk)
{
	const char *name = *source == '/' ? local_block_name(source) : NULL;

	return name && (!strcmp(name, disk) ||
			fs_exists(BLOCK_DIR "/%s/%s", disk, name));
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
	struct path_list loops = fs_list(BLOCK_DIR, "loop*");
	const char *real = fs_real_path(image);

	for_each(loop, loops.paths, loops.count)
		if (!strcmp(fs_text(*loop, "loop/backing_file"), real))
			return format("/dev/%s", base_name(*loop));
	return NULL;
}

/* These refuse a lease that their server has not given, whoever writes. */
static bool leases_need_a_server(const struct statfs *fs)
{
	unsigned int type = fs->f_type;

	return type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC ||
	       type == SMB2_SUPER_MAGIC;
}

/*
 * /proc lists no file of the kernel's, but a read lease is granted only if
 * nobody writes. The lease ends with close().
 */
enum writers local_writers(const char *image)
{
	enum writers writers = WRITERS_UNKNOWN;
	struct statfs fs;
	int fd;

	if (!fs_is_live() || !fs_space(image, &fs) || !watchdog_enter(image))
		return writers;
	/* A writer that comes meanwhile is announced by SIGIO. */
	signal(SIGIO, SIG_IGN);
	fd = open(image, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd >= 0) {
		if (!fcntl(fd, F_SETLEASE, F_RDLCK))
			writers = WRITERS_NONE;
		else if (errno == EAGAIN && !leases_need_a_server(&fs))
			writers = WRITERS_SOME;
		close(fd);
	}
	watchdog_leave();
	return writers;
}

/*
 * The lowest process ID comes first, since a child may only have inherited the file.
 * Reading a link does not touch its file, so a stalled one can't hold this up.
 */
static const struct open_file *list_open_files(void)
{
	struct path_list processes = fs_list("/proc", "[0-9]*");
	const struct open_file *list = NULL, **end = &list;

	for_each(process, processes.paths, processes.count) {
		struct path_list links =
			fs_list(format("%s/fd", *process), "*");

		for_each(link, links.paths, links.count) {
			struct open_file *file = arena_alloc(1, sizeof(*file));

			file->path = fs_link(*link) ?: "";
			file->link = *link;
			*end = file;
			end = &file->next;
		}
	}
	return list;
}

/* Returns the directory under /proc of a process that can write to it, or NULL. */
const char *local_writing_process(const char *image)
{
	static const struct open_file *files;
	const char *real = fs_real_path(image);

	files = files ?: list_open_files();
	for (const struct open_file *file = files; file; file = file->next) {
		const char *process, *info;

		if (strcmp(file->path, real))
			continue;
		process = dir_name(dir_name(file->link));
		info = fs_text(process,
			       format("fdinfo/%s", base_name(file->link)));
		if (strtoul(between(info, "flags:", NULL), NULL, 8) & O_ACCMODE)
			return process;
	}
	return NULL;
}
