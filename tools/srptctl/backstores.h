/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_BACKSTORES_H
#define SRPTCTL_BACKSTORES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIO_DIR "/sys/kernel/config/target"

/* A disk of LIO's, running or saved. A text that is unknown is empty. */
struct backstore {
	const char *id; /* targetcli's name for it: "/backstores/block/disk" */
	const char *path; /* in configfs; NULL if it is only saved */
	const char *device; /* the block device or the image file */
	const char *held; /* a running block backstore's device, such as "sdb" */
	const char *serial;
	uint64_t bytes; /* 0 if unknown */
	bool reported; /* check_disks() has a finding on it among others */
	bool full; /* check_disks() has found no space under it */
};

struct backstore_list {
	size_t count;
	struct backstore *stores; /* sorted by ID */
};

struct backstore_list backstores_load(void);
void backstores_sort(struct backstore_list *list);
const struct backstore *backstore_find(const struct backstore_list *list,
				       const char *id);
const struct backstore *backstore_unknown(const char *under_core);
const char *backstore_id(const char *under_core);
const char *backstore_wwid(const struct backstore *store);
bool backstore_is(const struct backstore *store, const char *plugin);

#endif
