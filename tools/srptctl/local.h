/* SPDX-License-Identifier: GPL-2.0 */
/* What this host itself does with a backing device or an image. */
#ifndef SRPTCTL_LOCAL_H
#define SRPTCTL_LOCAL_H

#include <stdbool.h>
#include <sys/types.h>

#define BLOCK_DIR "/sys/class/block"
#define SECTOR_BYTES 512
#define ZFS_SUPER_MAGIC 0x2fc12fc1
#define ZVOL_DIR "/dev/zvol/"

/* Whether anyone, LIO included, has a file open for writing */
enum writers { WRITERS_UNKNOWN, WRITERS_NONE, WRITERS_SOME };

const char *local_numbered_device(dev_t number);
const char *local_block_name(const char *device);
const char *local_zvol(const char *name);
const char *local_mount_point(const char *device);
const char *local_loop_device(const char *image);
enum writers local_writers(const char *image);
const char *local_writing_process(const char *image);

#endif
