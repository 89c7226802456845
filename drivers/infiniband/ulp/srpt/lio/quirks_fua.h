/* SPDX-License-Identifier: GPL-2.0 */
/* The way around the defect of FUA that lio/quirks_fua.c describes. */
#ifndef SRPT_QUIRKS_FUA_H
#define SRPT_QUIRKS_FUA_H

#include "lio/task.h"

bool srpt_quirk_write_with_fua(struct srpt_task *task);

#endif
