/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the module asks of persistent reservations. */
#ifndef SRPT_PR_H
#define SRPT_PR_H

#include "disk/disk.h"
#include "lio/task.h"

void srpt_pr_guard(struct srpt_task *task);
char *srpt_pr_absent_target(struct se_portal_group *se_tpg);
void srpt_pr_claim_saved(struct se_node_acl *acl, struct se_lun *lun);
void srpt_pr_restore_acls(struct se_portal_group *se_tpg);
void srpt_pr_link_lun(struct se_lun *lun);
bool srpt_pr_is_restoring(struct se_portal_group *se_tpg);
struct srpt_disk *srpt_pr_begin_unmap(struct se_lun *lun,
				      const struct se_node_acl *acl,
				      bool serving);
void srpt_pr_end_unmap(struct srpt_disk *disk, struct se_lun *lun);
void srpt_pr_unlink_lun(struct se_lun *lun, bool serving);
int srpt_pr_move_keys(struct se_node_acl *from, struct se_node_acl *to);

#endif
