/* SPDX-License-Identifier: GPL-2.0 */
/* The ways around the defects of EXTENDED COPY that lio/quirks_copy.c describes. */
#ifndef SRPT_QUIRKS_COPY_H
#define SRPT_QUIRKS_COPY_H

#include "lio/task.h"

u32 srpt_quirk_find_named(struct se_session *session, u64 lun, const u8 *name);
sense_reason_t srpt_quirk_begin_copy(struct srpt_task *task);
void srpt_quirk_end_copy(struct srpt_task *task);

#endif
