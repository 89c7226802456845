/* SPDX-License-Identifier: GPL-2.0 */
/* What a SCSI command needs before a backend can have it. */
#ifndef SRPT_COMMAND_H
#define SRPT_COMMAND_H

#include "task/types.h"

void srpt_cmd_refuse(struct srpt_cmd *cmd);
int srpt_cmd_prepare(struct srpt_cmd *cmd);
const u8 *srpt_cmd_peek(struct srpt_cmd *cmd, u32 len);
void srpt_cmd_end_peek(struct srpt_cmd *cmd);
void srpt_cmd_fetch_data(struct srpt_cmd *cmd, u32 len);

#endif
