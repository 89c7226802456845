/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of pr/ share. */
#ifndef SRPT_PR_INTERNAL_H
#define SRPT_PR_INTERNAL_H

#include <linux/slab.h>
#include <target/target_core_fabric.h>

#include "lio/quirks_session.h"
#include "pr/pr.h"
#include "pr/rules.h"

/* Where a failure would lift a fence, an allocation waits instead. */
#define SRPT_PR_NOFAIL (GFP_KERNEL | __GFP_NOFAIL)
#define SRPT_RECORD_END "PR_REG_END:"

/* An I_T nexus that is given a key, with or without a session. */
struct srpt_registrant {
	struct se_node_acl *acl;
	struct se_lun *lun;
	u64 mapped_lun;
	const u8 *port_id;
	struct list_head link;
};

/* This returns 0 to have the plan put in force. */
typedef int srpt_pr_edit_fn(struct srpt_pr_plan *plan, void *context);
#define SRPT_PR_LEAVE 1

static inline bool srpt_pr_is_emulated(const struct se_device *dev)
{
	return READ_ONCE(dev->dev_attrib.emulate_pr) &&
	       !(dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH_PGR);
}

/* change.c */
struct srpt_disk *srpt_pr_lock(const struct se_device *dev);
void srpt_pr_unlock(struct srpt_disk *disk);
int srpt_pr_change(struct se_device *dev, u32 spare, gfp_t gfp,
		   srpt_pr_edit_fn *edit, void *context);

/* file.c */
int srpt_pr_begin_save(struct se_device *dev, struct srpt_pr_plan *plan);
int srpt_pr_end_save(struct se_device *dev);
char *srpt_pr_read_saved(struct se_device *dev, bool *torn);
bool srpt_pr_read_port_id(const char *text, u8 *port_id);
void srpt_pr_recall_port_id(struct se_node_acl *acl, const char *target,
			    const char *text);

/* ports.c */
bool srpt_pr_find_mapping(struct srpt_registrant *who);
int srpt_pr_add_named(struct list_head *others, const struct se_cmd *se_cmd,
		      int relative_port, const u8 *port_id);
int srpt_pr_add_other_ports(struct list_head *others,
			    const struct se_cmd *se_cmd);
void srpt_pr_put_registrants(struct list_head *others);

/* absent.c */
void srpt_pr_enforce_saved(struct srpt_disk *disk, struct se_lun *lun,
			   const char *text);
bool srpt_pr_waits_for(const struct srpt_pr_record *record, struct se_lun *lun);
void srpt_pr_keep_for_absent(struct srpt_disk *disk,
			     struct srpt_pr_record *record, struct se_lun *lun);
void srpt_pr_free_stand_ins(struct srpt_disk *disk, struct se_device *dev);

/* in.c and out.c */
sense_reason_t srpt_pr_execute_in(struct se_cmd *se_cmd);
sense_reason_t srpt_pr_execute_out(struct se_cmd *se_cmd);

#endif
