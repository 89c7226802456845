/* SPDX-License-Identifier: GPL-2.0 */
/* The ways from a connection's worker into LIO. */
#ifndef SRPT_DISPATCH_H
#define SRPT_DISPATCH_H

#include "task/types.h"

void srpt_dispatch_init(void);
int srpt_dispatch_open(struct srpt_disk *disk);
void srpt_dispatch(struct srpt_cmd *cmd);
void srpt_dispatch_run(struct srpt_cmd *first, struct srpt_cmd *last);
void srpt_dispatch_execute(struct srpt_cmd *cmd);
void srpt_dispatch_stop(struct srpt_cmd *cmd);
bool srpt_dispatch_withdraw(struct srpt_cmd *cmd);

#endif
