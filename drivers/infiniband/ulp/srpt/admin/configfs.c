// SPDX-License-Identifier: GPL-2.0
/* The LIO fabric, and its directories: targets, portal groups (TPGs) and ACLs. */

#include <linux/module.h>
#include <linux/wait_bit.h>
#include <scsi/scsi_proto.h>

#include "admin/acl.h"
#include "admin/attrib.h"
#include "admin/configfs.h"
#include "admin/mapping.h"
#include "base/compat.h"
#include "lio/private.h"
#include "lio/quirks_backing.h"
#include "listen/client.h"
#include "nexus/nexus.h"
#include "nexus/registry.h"
#include "pr/pr.h"
#include "task/fabric_ops.h"

/* Disabling a TPG waits this long for a backend; its peers are cut off anyway. */
#define DISABLE_TIMEOUT (2 * HZ)
/* Saved reservations and VPD page 0x83 hold this tag, whatever the TPG's name. */
#define TPG_TAG 1

#define HEX_FORMS "with or without 0x or colons"

static struct srpt_target *to_target(struct se_wwn *se_wwn)
{
	return container_of(se_wwn, struct srpt_target, se_wwn);
}

static void free_target(struct srpt_target *target)
{
	kfree(target->dir);
	kfree(target);
}

static struct se_wwn *make_target(struct target_fabric_configfs *fabric,
				  struct config_group *group, const char *dir)
{
	struct srpt_target *target;
	struct srpt_name name;

	if (!srpt_parse_target_name(dir, &name)) {
		pr_err("\"%*pE\" can't name a target; use a port's GID (32 hex digits) or GUID (16 hex digits), " HEX_FORMS
		       "\n",
		       (int)strlen(dir), dir);
		return ERR_PTR(-EINVAL);
	}
	target = kzalloc(sizeof(*target), GFP_KERNEL);
	if (!target)
		return ERR_PTR(-ENOMEM);
	target->name = name;
	target->dir = kstrdup(dir, GFP_KERNEL);
	srpt_format_target_name(&name, target->wwn);
	INIT_LIST_HEAD(&target->tpgs);

	if (!target->dir || !srpt_target_add(target)) {
		free_target(target);
		/* LIO reports every error as EINVAL anyway. */
		return ERR_PTR(-EINVAL);
	}
	srpt_match_ports();
	return &target->se_wwn;
}

static void drop_target(struct se_wwn *se_wwn)
{
	struct srpt_target *target = to_target(se_wwn);

	srpt_target_remove(target);
	free_target(target);
	srpt_report_rearm();
}

static void free_tpg(struct srpt_tpg *tpg)
{
	srpt_write_back_free(&tpg->write_back);
	kfree(tpg->dir);
	kfree(tpg);
}

static struct se_portal_group *make_tpg(struct se_wwn *se_wwn, const char *dir)
{
	struct srpt_tpg *tpg = kzalloc(sizeof(*tpg), GFP_KERNEL);

	if (!tpg)
		return ERR_PTR(-ENOMEM);
	tpg->target = to_target(se_wwn);
	tpg->attribs = srpt_default_attribs;
	tpg->dir = kstrdup(dir, GFP_KERNEL);
	if (!tpg->dir ||
	    core_tpg_register(se_wwn, &tpg->se_tpg, SCSI_PROTOCOL_SRP)) {
		free_tpg(tpg);
		return ERR_PTR(-ENOMEM);
	}
	srpt_tpg_add(tpg);
	return &tpg->se_tpg;
}

static void set_enabled(struct srpt_tpg *tpg, bool enabled)
{
	srpt_report_rearm();
	mutex_lock(&srpt_mutex);
	WRITE_ONCE(tpg->enabled, enabled);
	if (!enabled)
		srpt_close_nexuses_of_tpg(tpg, SRPT_TPG_DISABLED);
	srpt_review_dynamic_nexuses();
	mutex_unlock(&srpt_mutex);
	srpt_match_ports();
}

static int enable_tpg(struct se_portal_group *se_tpg, bool enable)
{
	struct srpt_tpg *tpg = srpt_to_tpg(se_tpg);

	set_enabled(tpg, enable);
	if (!enable)
		wait_var_event_timeout(&tpg->nexuses,
				       !atomic_read(&tpg->nexuses),
				       DISABLE_TIMEOUT);
	return 0;
}

static void drop_tpg(struct se_portal_group *se_tpg)
{
	struct srpt_tpg *tpg = srpt_to_tpg(se_tpg);

	set_enabled(tpg, false);
	srpt_tpg_remove(tpg);
	srpt_wait_for_nexuses(&tpg->nexuses);
	srpt_paths_drop(tpg);
	core_tpg_deregister(se_tpg);
	free_tpg(tpg);
}

static int link_lun(struct se_portal_group *se_tpg, struct se_lun *lun)
{
	srpt_quirk_link_disk(lun);
	srpt_quirk_stop_timeouts(lun);
	srpt_write_back_link(&srpt_to_tpg(se_tpg)->write_back, lun);
	srpt_pr_link_lun(lun);
	return 0;
}

static void unlink_lun(struct se_portal_group *se_tpg, struct se_lun *lun)
{
	u32 index = srpt_device_at(lun)->dev_index;

	srpt_write_back_unlink(&srpt_to_tpg(se_tpg)->write_back, lun);
	srpt_pr_unlink_lun(lun, srpt_is_serving(se_tpg));
	srpt_disk_unlink(index);
	srpt_stats_for_tpg(index, se_tpg, srpt_stats_free_if_idle);
}

static int init_acl(struct se_node_acl *se_acl, const char *dir)
{
	struct srpt_tpg *tpg = srpt_to_tpg(se_acl->se_tpg);
	struct srpt_name name;
	int ret;

	if (!srpt_parse_acl_name(dir, &tpg->target->name, &name)) {
		pr_err("\"%*pE\" can't name an ACL; use the initiator's port ID or GID (32 hex digits) or its GUID (16 hex digits), " HEX_FORMS
		       ", or its IP address\n",
		       (int)strlen(dir), dir);
		return -EINVAL;
	}
	ret = srpt_acl_set_name(srpt_to_acl(se_acl), &name);
	if (ret)
		return ret;
	srpt_watch_mappings(se_acl);
	srpt_report_rearm();
	mutex_lock(&srpt_mutex);
	srpt_paths_note_acl(se_acl);
	srpt_review_dynamic_nexuses();
	mutex_unlock(&srpt_mutex);
	return 0;
}

static void close_session(struct se_session *session)
{
	srpt_report_rearm();
	mutex_lock(&srpt_mutex);
	srpt_close_nexus_of_session(session);
	mutex_unlock(&srpt_mutex);
}

static char *get_wwn(struct se_portal_group *se_tpg)
{
	return srpt_pr_absent_target(se_tpg) ?:
					       srpt_to_tpg(se_tpg)->target->wwn;
}

static u16 get_tag(struct se_portal_group *se_tpg)
{
	return TPG_TAG;
}

static struct target_core_fabric_ops fabric_ops = {
	.module = THIS_MODULE,
	.fabric_name = "srpt",
	.node_acl_size = sizeof(struct srpt_acl),
	.fabric_make_wwn = make_target,
	.fabric_drop_wwn = drop_target,
	.fabric_make_tpg = make_tpg,
	.fabric_enable_tpg = enable_tpg,
	.fabric_drop_tpg = drop_tpg,
	.fabric_post_link = link_lun,
	.fabric_pre_unlink = unlink_lun,
	.fabric_init_nodeacl = init_acl,
	.close_session = close_session,
	.tpg_get_wwn = get_wwn,
	.tpg_get_tag = get_tag,
};

/**
 * srpt_configfs_init() - Register the fabric, so that targets can be made
 *
 * Context: Module initialisation.
 * Return: 0 or an error.
 */
int srpt_configfs_init(void)
{
	static const struct srpt_backing unmapped = { SRPT_NO_DISK };
	int ret;

	srpt_attrib_set_ops(&fabric_ops);
	srpt_acl_set_ops(&fabric_ops);
	srpt_task_set_ops(&fabric_ops);
	srpt_compat_set_ops(&fabric_ops);
	srpt_disk_link(&unmapped);
	ret = target_register_template(&fabric_ops);
	if (ret)
		srpt_disk_unlink(SRPT_NO_DISK);
	return ret;
}

/**
 * srpt_configfs_exit() - Unregister the fabric
 *
 * Context: Module exit, which a target in configfs would have prevented.
 */
void srpt_configfs_exit(void)
{
	target_unregister_template(&fabric_ops);
	srpt_disk_unlink(SRPT_NO_DISK);
	srpt_write_back_exit();
}
