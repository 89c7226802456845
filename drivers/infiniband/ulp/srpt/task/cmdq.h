/* SPDX-License-Identifier: GPL-2.0 */
/* The steps in the life of a connection's command table, in their order. */
#ifndef SRPT_CMDQ_H
#define SRPT_CMDQ_H

#include "task/types.h"

void srpt_cmdq_init(struct srpt_cmdq *q, struct srpt_conn *conn);
void srpt_cmdq_hold(struct srpt_cmdq *q);
int srpt_cmdq_alloc_slots(struct srpt_cmdq *q);
void srpt_cmdq_unhold(struct srpt_cmdq *q);
u32 srpt_cmdq_count_in_lio(const struct srpt_cmdq *q);
void srpt_cmdq_unregister(struct srpt_cmdq *q);
void srpt_cmdq_leave(struct srpt_cmdq *q);
void srpt_cmdq_destroy(struct srpt_cmdq *q);

#endif
