/* SPDX-License-Identifier: GPL-2.0 */
/* Lets the driver hear of an ACL's mapped LUNs. */
#ifndef SRPT_MAPPING_H
#define SRPT_MAPPING_H

#include <target/target_core_base.h>

bool srpt_is_serving(struct se_portal_group *se_tpg);
void srpt_watch_mappings(struct se_node_acl *se_acl);

#endif
