/* SPDX-License-Identifier: GPL-2.0 */
/* The pass of a connection's worker. */
#ifndef SRPT_WORKER_H
#define SRPT_WORKER_H

#include "task/types.h"

void srpt_worker_pass(struct srpt_cmdq *q);

#endif
