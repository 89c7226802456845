/* SPDX-License-Identifier: GPL-2.0 */
/* The ways around the defects of EXTENDED COPY that lio/quirks_copy.c describes. */
#ifndef SRPT_QUIRKS_COPY_H
#define SRPT_QUIRKS_COPY_H

#include "lio/task.h"

const struct se_device *srpt_quirk_find_named(struct se_session *session,
					      u64 lun, const u8 *name);
bool srpt_quirk_copy_is_forbidden(struct srpt_task *task);

#endif
