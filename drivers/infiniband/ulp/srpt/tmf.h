/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_TMF_H
#define SRPT_TMF_H

#include "command.h"
#include "nexus.h"

/* For the worker of the function's own channel */
void srpt_tmf_announce(struct srpt_cmd *tmf);
void srpt_tmf_start(struct srpt_cmd *tmf);
/* For a function whose turn has come */
void srpt_tmf_submit(struct srpt_cmd *tmf);
/* For LIO's callbacks */
void srpt_tmf_set_result(struct srpt_cmd *tmf, u8 lio_response);
void srpt_tmf_executed(struct srpt_cmd *tmf);
/* For every channel of the nexus */
void srpt_tmf_apply(struct srpt_channel *ch, u64 count);
void srpt_tmf_command_gone(struct srpt_cmd *cmd);
void srpt_tmf_channel_gone(struct srpt_channel *ch);

/* How many functions the nexus has seen. */
static inline u64 srpt_tmf_count(const struct srpt_channel *ch)
{
	return READ_ONCE(ch->nexus->tmf_count);
}

#endif
