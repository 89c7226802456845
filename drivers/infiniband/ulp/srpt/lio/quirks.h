/* SPDX-License-Identifier: GPL-2.0 */
/* The ways around the defects of LIO, which lio/quirks.c describes. */
#ifndef SRPT_QUIRKS_H
#define SRPT_QUIRKS_H

#include "lio/task.h"
#include "verbs/buffer.h"
#include "verbs/recvq.h"
#include "wire/wire.h"

u32 srpt_quirk_buffer_len(const struct srpt_request *req);
sense_reason_t srpt_quirk_prepare(struct srpt_task *task,
				  const struct srpt_request *req,
				  struct srpt_iu *iu,
				  struct srpt_buffer *buffer);
void srpt_quirk_forget_sense(struct srpt_task *task);
void srpt_quirk_take_result(struct srpt_task *task, struct srpt_result *result);
void srpt_quirk_line_up(struct srpt_task *task, struct srpt_wait *wait,
			work_func_t resume);

#endif
