/* SPDX-License-Identifier: GPL-2.0 */
/* A SCSI command's way from its slot into LIO. */
#ifndef SRPT_COMMAND_H
#define SRPT_COMMAND_H

#include "task/types.h"

void srpt_cmds_start(struct srpt_cmdq *q);
void srpt_cmd_fetch_data(struct srpt_cmd *cmd, u32 len);

#endif
