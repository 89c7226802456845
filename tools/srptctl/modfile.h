/* SPDX-License-Identifier: GPL-2.0 */
/* The ib_srpt that is installed, which need not be the one that is loaded. */
#ifndef SRPTCTL_MODFILE_H
#define SRPTCTL_MODFILE_H

#include <stdbool.h>

struct modfile {
	const char *path; /* NULL if modprobe would find none */
	bool ours;
};

struct modfile modfile_find(void);

#endif
