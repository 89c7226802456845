/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of a task-management function (TMF), in their order. */
#ifndef SRPT_TMF_H
#define SRPT_TMF_H

#include "task/types.h"

void srpt_tmf_arrived(struct srpt_cmd *tmf);
void srpt_tmf_start(struct srpt_cmd *tmf);
void srpt_tmf_set_result(struct srpt_cmd *tmf, u8 lio_response);
void srpt_tmf_executed(struct srpt_cmd *tmf);

#endif
