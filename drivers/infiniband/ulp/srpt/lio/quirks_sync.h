/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a change to a disk stable; lio/quirks_sync.c says when and how. */
#ifndef SRPT_QUIRKS_SYNC_H
#define SRPT_QUIRKS_SYNC_H

#include "lio/quirks_storage.h"
#include "lio/task.h"

sense_reason_t srpt_sync_begin(struct srpt_task *task, struct se_lun *lun);
int srpt_sync_flush(struct srpt_task *task, const u8 *cdb);
int srpt_sync_end(struct srpt_task *task);

/* A block device says so itself, and may change its mind, as with a new dm table. */
static inline bool srpt_may_be_volatile(struct se_device *dev)
{
	if (likely(srpt_is_block(dev)))
		return dev->transport->get_write_cache(dev);
	return srpt_is_file(dev);
}

#endif
