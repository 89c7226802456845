/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the blocks of a command that names them in its parameter list. */
#ifndef SRPT_FOOTPRINT_H
#define SRPT_FOOTPRINT_H

#include "task/types.h"

int srpt_footprint_find(struct srpt_cmd *cmd);

static inline bool srpt_footprint_unknown(const struct srpt_cmd *cmd)
{
	return READ_ONCE(cmd->entry.claim.state) == SRPT_CLAIM_VAGUE;
}

#endif
