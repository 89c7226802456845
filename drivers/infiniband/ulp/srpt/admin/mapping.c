// SPDX-License-Identifier: GPL-2.0
/*
 * LIO has no operation that tells a fabric of a mapped LUN. So each ACL's and
 * each mapping's directory gets a copy of its configfs type, whose operations
 * call LIO's.
 */

#include <target/target_core_fabric.h>

#include "admin/mapping.h"
#include "nexus/target.h"
#include "pr/pr.h"

/* LIO has one type of each kind for a fabric, so the first use makes its copy. */
static DEFINE_MUTEX(types_mutex);
static const struct config_item_type *lio_acl_type, *lio_mapping_type;
static struct config_item_type acl_type, mapping_type;
static struct configfs_group_operations acl_ops;
static struct configfs_item_operations mapping_ops;

static struct se_node_acl *acl_of(struct config_item *mapping)
{
	return container_of(to_config_group(mapping), struct se_lun_acl,
			    se_lun_group)
		->se_lun_nacl;
}

static struct se_lun *to_lun(struct config_item *item)
{
	return container_of(to_config_group(item), struct se_lun, lun_group);
}

/* A TPG that is being taken apart as a whole has been disabled or fenced. */
bool srpt_is_serving(struct se_portal_group *se_tpg)
{
	struct srpt_tpg *tpg = srpt_to_tpg(se_tpg);

	return READ_ONCE(tpg->enabled) && !READ_ONCE(tpg->fenced);
}

/* Only LIO's success shows that @target is a LUN. */
static int link_mapping(struct config_item *mapping, struct config_item *target)
{
	int ret = lio_mapping_type->ct_item_ops->allow_link(mapping, target);

	if (!ret)
		srpt_pr_claim_saved(acl_of(mapping), to_lun(target));
	return ret;
}

static void unlink_mapping(struct config_item *mapping,
			   struct config_item *target)
{
	struct se_node_acl *acl = acl_of(mapping);
	struct se_lun *lun = to_lun(target);
	struct srpt_disk *disk =
		srpt_pr_begin_unmap(lun, acl, srpt_is_serving(acl->se_tpg));

	lio_mapping_type->ct_item_ops->drop_link(mapping, target);
	if (disk)
		srpt_pr_end_unmap(disk, lun);
}

static struct config_group *make_mapping(struct config_group *acl,
					 const char *dir)
{
	struct config_group *mapping =
		lio_acl_type->ct_group_ops->make_group(acl, dir);

	if (IS_ERR_OR_NULL(mapping))
		return mapping;
	mutex_lock(&types_mutex);
	if (!lio_mapping_type) {
		lio_mapping_type = mapping->cg_item.ci_type;
		mapping_ops = *lio_mapping_type->ct_item_ops;
		mapping_ops.allow_link = link_mapping;
		mapping_ops.drop_link = unlink_mapping;
		mapping_type = *lio_mapping_type;
		mapping_type.ct_item_ops = &mapping_ops;
	}
	mutex_unlock(&types_mutex);
	mapping->cg_item.ci_type = &mapping_type;
	return mapping;
}

/* configfs has not seen the ACL's directory yet. */
void srpt_watch_mappings(struct se_node_acl *se_acl)
{
	mutex_lock(&types_mutex);
	if (!lio_acl_type) {
		lio_acl_type = se_acl->acl_group.cg_item.ci_type;
		acl_ops = *lio_acl_type->ct_group_ops;
		acl_ops.make_group = make_mapping;
		acl_type = *lio_acl_type;
		acl_type.ct_group_ops = &acl_ops;
	}
	mutex_unlock(&types_mutex);
	se_acl->acl_group.cg_item.ci_type = &acl_type;
}
