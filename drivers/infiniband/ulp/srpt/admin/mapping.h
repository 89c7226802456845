/* SPDX-License-Identifier: GPL-2.0 */
/* Lets the driver hear of an ACL's mapped LUNs. */
#ifndef SRPT_MAPPING_H
#define SRPT_MAPPING_H

struct se_node_acl;

void srpt_watch_mappings(struct se_node_acl *se_acl);

#endif
