/* SPDX-License-Identifier: GPL-2.0 */
/* The status files that outlast sessions: a line for each path, and for each LUN. */
#ifndef SRPT_ADMIN_PATHS_H
#define SRPT_ADMIN_PATHS_H

#include <linux/fs.h>

void srpt_paths_create_files(struct dentry *dir);

#endif
