/* SPDX-License-Identifier: GPL-2.0 */
/* What this host itself does with a backing device or an image. */
#ifndef SRPTCTL_LOCAL_H
#define SRPTCTL_LOCAL_H

#include <stdbool.h>

const char *local_block_name(const char *device);
const char *local_mount_point(const char *device);
const char *local_loop_device(const char *image);
bool local_is_closed(const char *image);

#endif
