/* SPDX-License-Identifier: GPL-2.0 */
/* The files in an ACL's directory. */
#ifndef SRPT_ACL_H
#define SRPT_ACL_H

#include <target/target_core_base.h>
#include <target/target_core_fabric.h>

void srpt_acl_set_ops(struct target_core_fabric_ops *ops);

#endif
