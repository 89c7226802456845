/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The ways in which a command ends. After each call but the first, the caller
 * no longer owns the command, and must not touch it or its connection.
 */
#ifndef SRPT_RESPONSE_H
#define SRPT_RESPONSE_H

#include "task/types.h"

void srpt_cmd_leave_disk(struct srpt_cmd *cmd);
void srpt_cmd_answer(struct srpt_cmd *cmd, enum srpt_abort ignored);
void srpt_cmd_end(struct srpt_cmd *cmd);
void srpt_cmd_respond_with(struct srpt_cmd *cmd, u8 status);
void srpt_cmd_abandon(struct srpt_cmd *cmd);
void srpt_cmd_drop(struct srpt_cmd *cmd);
void srpt_cmd_respond_with_sense(struct srpt_cmd *cmd, u8 key, u8 code,
				 u8 qualifier);
void srpt_tmfs_respond(struct list_head *ready);

#endif
