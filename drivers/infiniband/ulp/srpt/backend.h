/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_BACKEND_H
#define SRPT_BACKEND_H

#include <target/target_core_fabric.h>

#include "command.h"

void srpt_backend_set_ops(struct target_core_fabric_ops *ops);
void srpt_backend_init(struct srpt_cmd *cmd);
void srpt_backend_submit(struct srpt_cmd *cmd);
void srpt_backend_execute(struct srpt_cmd *cmd);
void srpt_backend_fail(struct srpt_cmd *cmd);

#endif
