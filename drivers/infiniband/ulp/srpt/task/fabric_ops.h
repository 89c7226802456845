/* SPDX-License-Identifier: GPL-2.0 */
/* The operations through which LIO hands commands back. */
#ifndef SRPT_FABRIC_OPS_H
#define SRPT_FABRIC_OPS_H

#include <target/target_core_base.h>
#include <target/target_core_fabric.h>

void srpt_task_set_ops(struct target_core_fabric_ops *ops);

#endif
