/* SPDX-License-Identifier: GPL-2.0 */
/* The calls that take a task into LIO. Its way out is task/fabric_ops.c. */
#ifndef SRPT_SUBMIT_H
#define SRPT_SUBMIT_H

#include "lio/task.h"
#include "verbs/buffer.h"
#include "verbs/recvq.h"
#include "wire/wire.h"

int srpt_task_submit(struct srpt_task *task, struct se_session *session,
		     const struct srpt_request *req, struct srpt_iu *iu,
		     struct srpt_buffer *buffer,
		     void (*take_over)(struct srpt_task *task));
int srpt_task_submit_tmf(struct srpt_task *task, struct se_session *session,
			 const struct srpt_request *req);
void srpt_task_execute(struct srpt_task *task);
void srpt_task_execute_in_turn(struct srpt_task *task, struct srpt_wait *wait,
			       work_func_t again);
void srpt_task_fail(struct srpt_task *task);

#endif
