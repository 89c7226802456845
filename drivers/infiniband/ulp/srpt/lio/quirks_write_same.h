/* SPDX-License-Identifier: GPL-2.0 */
/* The way around the defect of WRITE SAME that lio/quirks_write_same.c describes. */
#ifndef SRPT_QUIRKS_WRITE_SAME_H
#define SRPT_QUIRKS_WRITE_SAME_H

#include "lio/task.h"

sense_reason_t srpt_quirk_guard_write_same(struct srpt_task *task);

#endif
