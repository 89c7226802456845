/* SPDX-License-Identifier: GPL-2.0 */
/* The way around the defect of tcmu that lio/quirks_user.c describes. */
#ifndef SRPT_QUIRKS_USER_H
#define SRPT_QUIRKS_USER_H

#include <target/target_core_base.h>

void srpt_quirk_stop_timeouts(struct se_lun *lun);

#endif
