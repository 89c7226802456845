/* SPDX-License-Identifier: GPL-2.0 */
/* The status files that outlast sessions: a line for each path, and for each LUN. */
#ifndef SRPT_ADMIN_PATHS_H
#define SRPT_ADMIN_PATHS_H

#include <linux/fs.h>

#include "disk/stats.h"

void srpt_show_counters(struct seq_file *m, const struct srpt_stats *stats,
			enum srpt_counter first, enum srpt_counter last);
void srpt_paths_create_files(struct dentry *dir);

#endif
