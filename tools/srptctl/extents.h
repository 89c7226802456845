/* SPDX-License-Identifier: GPL-2.0 */
/* Where a disk's blocks lie, in each layer from its own down to the hardware. */
#ifndef SRPTCTL_EXTENTS_H
#define SRPTCTL_EXTENTS_H

#include "backstores.h"

/* Some bytes of a block device or of a file */
struct extent {
	const struct extent *next;
	const char *key; /* the same by whichever name it was reached */
	const char *device; /* the kernel's name, or NULL for a file */
	const char *path;
	uint64_t start;
	uint64_t length;
	bool scattered; /* the disk has only some of them, as in a pool */
};

const struct extent *extents_of(const struct backstore *store);
const char *extents_shared(const struct extent *a, const struct extent *b);

#endif
