/* SPDX-License-Identifier: GPL-2.0 */
/* The ways around the defects of EXTENDED COPY that lio/quirks_copy.c describes. */
#ifndef SRPT_QUIRKS_COPY_H
#define SRPT_QUIRKS_COPY_H

#include "lio/task.h"

const struct se_device *srpt_quirk_find_named(struct se_session *session,
					      u64 lun, const u8 *name);
sense_reason_t srpt_quirk_begin_copy(struct srpt_task *task);
bool srpt_quirk_bar_copies(struct srpt_task *task, const struct se_device *dev);
void srpt_quirk_end_copying(struct srpt_task *task);

#endif
