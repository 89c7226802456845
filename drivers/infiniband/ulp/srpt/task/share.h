/* SPDX-License-Identifier: GPL-2.0 */
/* A command's part in its disk's share of the data buffers. */
#ifndef SRPT_SHARE_H
#define SRPT_SHARE_H

#include "task/types.h"

enum srpt_share_result {
	SRPT_SHARE_TAKEN,
	SRPT_SHARE_IN_LINE, /* the disk wakes the LUN queue when its turn comes */
	SRPT_SHARE_OWN_WRITES, /* earlier writes must get their data first */
};

enum srpt_share_result srpt_share_take(struct srpt_cmd *cmd, u32 size);
void srpt_share_return(struct srpt_cmd *cmd);
void srpt_share_leave_line(struct srpt_lunq *lunq);

#endif
