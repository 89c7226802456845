/* SPDX-License-Identifier: GPL-2.0 */
/* The ways around the defects of LIO, which lio/quirks.c describes. */
#ifndef SRPT_QUIRKS_H
#define SRPT_QUIRKS_H

#include "lio/task.h"
#include "verbs/buffer.h"
#include "verbs/recvq.h"
#include "wire/wire.h"

struct srpt_device_id {
	const struct se_device *dev; /* has no reference; only compare it */
	u32 index; /* tells it from a deleted device that had its address */
	bool emulated; /* LIO interprets its CDBs, instead of passing them on */
	bool reports_aborts; /* it sends TASK ABORTED for another host's abort */
};

struct srpt_device_id srpt_quirk_find_device(struct se_session *session,
					     u64 lun);
u32 srpt_quirk_buffer_len(const struct srpt_request *req);
sense_reason_t srpt_quirk_prepare(struct srpt_task *task,
				  const struct srpt_request *req,
				  struct srpt_iu *iu,
				  struct srpt_buffer *buffer);
void srpt_quirk_forget_sense(struct srpt_task *task);
bool srpt_quirk_reports_aborts(const struct srpt_task *task);
void srpt_quirk_take_result(struct srpt_task *task, struct srpt_result *result);
void srpt_quirk_line_up(struct srpt_task *task, work_func_t resume);
bool srpt_quirk_tmf_may_go(struct srpt_task *task, struct se_session *session,
			   const struct srpt_request *req, work_func_t resume);

#endif
