/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the one disk object of a backstore, which lasts while anything uses it.
 */
#ifndef SRPT_DISK_H
#define SRPT_DISK_H

#include "task/types.h"

struct srpt_disk *srpt_disk_get(const struct se_device *dev);
void srpt_disk_release(struct kref *ref);
unsigned int srpt_nr_disks(void);

static inline void srpt_disk_put(struct srpt_disk *disk)
{
	kref_put(&disk->ref, srpt_disk_release);
}

#endif
