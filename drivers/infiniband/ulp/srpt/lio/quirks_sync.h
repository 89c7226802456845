/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a change to a disk stable; lio/quirks_sync.c says when and how. */
#ifndef SRPT_QUIRKS_SYNC_H
#define SRPT_QUIRKS_SYNC_H

#include "lio/task.h"

sense_reason_t srpt_sync_begin(struct srpt_task *task, struct se_lun *lun);
int srpt_sync_flush(struct srpt_task *task, const u8 *cdb);
int srpt_sync_end(struct srpt_task *task);

#endif
