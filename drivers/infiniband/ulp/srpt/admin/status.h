/* SPDX-License-Identifier: GPL-2.0 */
/* The read-only views of the target, in debugfs and in an ACL's info file. */
#ifndef SRPT_STATUS_H
#define SRPT_STATUS_H

#include <target/target_core_base.h>

void srpt_status_init(void);
void srpt_status_exit(void);
ssize_t srpt_status_of_acl(const struct se_node_acl *acl, char *page);

#endif
