/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The LUN queues of a command table. Only its worker calls these functions,
 * until the table is destroyed.
 */
#ifndef SRPT_LUNQ_H
#define SRPT_LUNQ_H

#include "task/types.h"

void srpt_lunq_count(struct srpt_cmdq *q, u64 lun, enum srpt_item item);
void srpt_lunqs_run(struct srpt_cmdq *q);
void srpt_lunqs_stir(struct srpt_cmdq *q);
void srpt_lunqs_age(struct srpt_cmdq *q);
void srpt_lunqs_free(struct srpt_cmdq *q);

#endif
