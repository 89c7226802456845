/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The LUN queues of a command table. Only its worker calls these functions,
 * until the table is destroyed.
 */
#ifndef SRPT_LUNQ_H
#define SRPT_LUNQ_H

#include "task/types.h"

bool srpt_lunq_take_tmf(struct srpt_cmd *tmf);
void srpt_lunqs_run(struct srpt_cmdq *q);
void srpt_lunqs_recheck(struct srpt_cmdq *q);
void srpt_lunqs_age(struct srpt_cmdq *q);
void srpt_lunqs_free(struct srpt_cmdq *q);

#endif
