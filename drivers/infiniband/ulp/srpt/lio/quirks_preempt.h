/* SPDX-License-Identifier: GPL-2.0 */
/* The way around LIO's PREEMPT AND ABORT, which lio/quirks_preempt.c describes. */
#ifndef SRPT_QUIRKS_PREEMPT_H
#define SRPT_QUIRKS_PREEMPT_H

#include "lio/task.h"

void srpt_quirk_note_preempted(struct srpt_task *task);
bool srpt_quirk_was_preempted(struct srpt_task *task,
			      const struct se_session *session);
void srpt_quirk_forget_preempted(struct srpt_task *task);

#endif
