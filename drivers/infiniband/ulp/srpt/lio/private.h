/* SPDX-License-Identifier: GPL-2.0 */
/* The only way to the private state of LIO, which lio/private.c describes. */
#ifndef SRPT_PRIVATE_H
#define SRPT_PRIVATE_H

#include <target/target_core_backend.h>

#include "disk/disk.h"
#include "lio/plan.h"

typedef sense_reason_t srpt_execute_fn(struct se_cmd *se_cmd);
typedef sense_reason_t srpt_complete_fn(struct se_cmd *se_cmd, bool success,
					int *post_ret);

/* A copy of one of an ACL's mapped LUNs, which is valid under RCU. */
struct srpt_mapping {
	u64 number;
	struct se_lun *lun;
	struct se_device *dev;
	bool read_only;
	struct se_dev_entry *position;
};

/* What a device's persistent reservation means for one ACL. */
struct srpt_pr_state {
	bool registered;
	bool holds;
	enum srpt_pr_type type;
};

/* Commands */
srpt_execute_fn *srpt_lio_swap_execute(struct se_cmd *se_cmd,
				       srpt_execute_fn *execute);
srpt_complete_fn *srpt_lio_swap_complete(struct se_cmd *se_cmd,
					 srpt_complete_fn *complete);
struct semaphore *srpt_lio_compare_lock(struct se_device *dev);
bool srpt_lio_exempt_from_aborts(struct se_cmd *se_cmd);
bool srpt_lio_is_aborted(const struct se_cmd *se_cmd);
void srpt_lio_hold(struct se_cmd *se_cmd);
void srpt_lio_attach_data(struct se_cmd *se_cmd, struct scatterlist *sg,
			  unsigned int entries);
struct scatterlist *srpt_lio_data(const struct se_cmd *se_cmd,
				  unsigned int *entries);
struct scatterlist *srpt_lio_protection(const struct se_cmd *se_cmd);
u32 srpt_lio_copy_data(const struct se_cmd *se_cmd, u32 offset, void *bytes,
		       u32 len, bool from_command);

/* Backstores */
bool srpt_is_block(const struct se_device *dev);
bool srpt_is_file(const struct se_device *dev);
void srpt_lio_find_storage(struct se_device *dev, struct srpt_backing *backing);
struct file *srpt_protection_file_of(struct se_device *dev);
u64 srpt_lio_blocks(struct se_device *dev);
const char *srpt_lio_hba_name(const struct se_device *dev);
int srpt_lio_read_dbroot(struct se_device *dev, char *page);
void srpt_quirk_stop_timeouts(struct se_lun *lun);

/* LUNs */
struct se_device *srpt_device_at(const struct se_lun *lun);
bool srpt_lio_lun_is_absent(const struct se_lun *lun);
bool srpt_lio_lun_is_going(const struct se_lun *lun);
void srpt_lio_shut_lun(struct se_lun *lun);
bool srpt_lio_try_get_lun(struct se_lun *lun);
void srpt_lio_get_lun(struct se_lun *lun);
void srpt_lio_put_lun(struct se_lun *lun);
struct se_lun *srpt_lio_next_lun(struct se_portal_group *se_tpg,
				 struct se_lun *previous);
struct se_lun *srpt_lio_next_port(struct se_device *dev,
				  struct se_lun *previous);
bool srpt_lio_is_shared(struct se_device *dev, const struct srpt_disk *disk);
int srpt_lio_relative_port(const struct se_lun *lun);

/* ACLs and sessions */
struct mutex *srpt_lio_acls_mutex(struct se_portal_group *se_tpg);
struct se_node_acl *srpt_lio_next_acl(struct se_portal_group *se_tpg,
				      struct se_node_acl *acl);
void srpt_lio_get_acl(struct se_node_acl *acl);
bool srpt_lio_acl_is_listed(struct se_node_acl *acl);
bool srpt_lio_acl_has_session(struct se_node_acl *acl);
bool srpt_lio_session_is_listed(const struct se_session *session);
bool srpt_lio_next_mapping(const struct se_node_acl *acl,
			   struct srpt_mapping *mapping);
struct se_device *srpt_mapped_device(struct se_session *session, u64 lun);
void srpt_lio_protect_disks(struct se_node_acl *acl, bool protect);
void srpt_quirk_lose_nexus(struct se_session *session);
int srpt_dynamic_acls_left(struct se_portal_group *se_tpg);
void srpt_quirk_prune_acls(struct se_portal_group *se_tpg);
struct srpt_port_id srpt_acl_port_id(struct se_node_acl *acl);
void srpt_acl_set_port_id(struct se_node_acl *acl, const u8 *port_id);
void srpt_acl_note_login(struct se_node_acl *acl, const u8 *port_id);

/* Reservations */
struct srpt_pr_state srpt_pr_state_of(struct se_device *dev,
				      const struct se_node_acl *acl);
bool srpt_lio_excludes(struct se_device *dev, const struct se_node_acl *acl,
		       bool writes);
bool srpt_lio_has_foreign_key(struct se_device *dev, u64 key);
void srpt_lio_assign(struct srpt_pr_record *record, struct se_node_acl *acl,
		     u64 mapped_lun, const struct se_lun *lun);
struct srpt_pr_plan *srpt_lio_take_plan(struct se_device *dev, u32 spare,
					gfp_t gfp);
bool srpt_lio_plan_is_current(struct se_device *dev, struct srpt_pr_plan *plan);
int srpt_lio_commit(struct se_device *dev, struct srpt_pr_plan *plan);
bool srpt_lio_load_saved(struct se_device *dev, const char *record);
bool srpt_lio_take_saved(struct se_device *dev,
			 bool (*wanted)(const char *target),
			 struct se_node_acl *stand_in);
void srpt_lio_return_saved(struct se_device *dev);
void srpt_lio_forget_saved(struct se_device *dev);
bool srpt_lio_awaits_holder(struct se_device *dev);

#define srpt_for_each_mapping(mapping, acl)     \
	for (mapping = (struct srpt_mapping){}; \
	     srpt_lio_next_mapping(acl, &(mapping));)

#endif
