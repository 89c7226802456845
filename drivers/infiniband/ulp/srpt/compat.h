/* SPDX-License-Identifier: GPL-2.0 */
/* The only place that knows that kernels differ. See probes.c. */
#ifndef SRPT_COMPAT_H
#define SRPT_COMPAT_H

#include <linux/mm.h>
#include <linux/shrinker.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <target/target_core_base.h>
#include <target/target_core_fabric.h>

#include "probes.h"

#ifndef HAVE_RDMA_AND_LIO
#error "srpt-ng needs a kernel with CONFIG_TARGET_CORE, CONFIG_INFINIBAND and CONFIG_INFINIBAND_ADDR_TRANS"
#elif !defined(HAVE_LINUX_6_1_API)
#error "this kernel is not supported: srpt-ng needs Linux 6.1 or later"
#endif

/* Newer kernels no longer include it from kernel.h. */
#ifdef HAVE_HEX_HEADER
#include <linux/hex.h>
#endif

#ifdef HAVE_WQ_PERCPU
#define SRPT_WQ_PERCPU WQ_PERCPU
#else
#define SRPT_WQ_PERCPU 0
#endif

static inline u32 srpt_instance_index(struct se_portal_group *tpg)
{
	return 1;
}

static inline u32 srpt_session_index(struct se_session *session)
{
	return 0;
}

static inline void srpt_set_acl_defaults(struct se_node_acl *acl)
{
}

static inline void srpt_compat_set_ops(struct target_core_fabric_ops *ops)
{
	/* Older kernels insist on these, which newer ones supply themselves. */
	ops->tpg_get_inst_index = srpt_instance_index;
	ops->sess_get_index = srpt_session_index;
	ops->set_default_node_attributes = srpt_set_acl_defaults;
	/* Or newer kernels put a workqueue between us and the backend. */
#ifdef HAVE_DIRECT_SUBMIT_SUPP
	ops->direct_submit_supp = 1;
#endif
#ifdef HAVE_DEFAULT_SUBMIT_TYPE
	ops->default_submit_type = TARGET_DIRECT_SUBMIT;
#endif
}

/* Takes a command out of its device's task order, as its completion would. */
#ifdef HAVE_ORDERED_SYNC
static inline void srpt_leave_task_order(struct se_cmd *se_cmd)
{
	struct se_device *dev = se_cmd->se_dev;

	if (!(se_cmd->se_cmd_flags & SCF_TASK_ORDERED_SYNC)) {
		if (se_cmd->sam_task_attr == TCM_SIMPLE_TAG)
			percpu_ref_put(&dev->non_ordered);
		return;
	}
	spin_lock_irq(&dev->delayed_cmd_lock);
	dev->ordered_sync_in_progress = false;
	if (list_empty(&dev->delayed_cmd_list))
		percpu_ref_resurrect(&dev->non_ordered);
	else
		schedule_work(&dev->delayed_cmd_work);
	spin_unlock_irq(&dev->delayed_cmd_lock);
}
#else
static inline void srpt_leave_task_order(struct se_cmd *se_cmd)
{
	struct se_device *dev = se_cmd->se_dev;

	spin_lock(&dev->delayed_cmd_lock);
	if (se_cmd->sam_task_attr == TCM_ORDERED_TAG)
		dev->ordered_sync_in_progress = false;
	else
		atomic_dec(&dev->non_ordered);
	if (!list_empty(&dev->delayed_cmd_list))
		schedule_work(&dev->delayed_cmd_work);
	spin_unlock(&dev->delayed_cmd_lock);
}
#endif

typedef unsigned long srpt_shrink_fn(struct shrinker *shrinker,
				     struct shrink_control *sc);

#ifdef HAVE_SHRINKER_ALLOC
static inline struct shrinker *srpt_shrinker_add(srpt_shrink_fn *count,
						 srpt_shrink_fn *scan)
{
	struct shrinker *shrinker = shrinker_alloc(0, KBUILD_MODNAME);

	if (shrinker) {
		shrinker->count_objects = count;
		shrinker->scan_objects = scan;
		shrinker_register(shrinker);
	}
	return shrinker;
}

static inline void srpt_shrinker_remove(struct shrinker *shrinker)
{
	shrinker_free(shrinker);
}
#else
static inline struct shrinker *srpt_shrinker_add(srpt_shrink_fn *count,
						 srpt_shrink_fn *scan)
{
	struct shrinker *shrinker = kzalloc(sizeof(*shrinker), GFP_KERNEL);

	if (!shrinker)
		return NULL;
	shrinker->count_objects = count;
	shrinker->scan_objects = scan;
	shrinker->seeks = DEFAULT_SEEKS;
	if (!register_shrinker(shrinker, KBUILD_MODNAME))
		return shrinker;
	kfree(shrinker);
	return NULL;
}

static inline void srpt_shrinker_remove(struct shrinker *shrinker)
{
	unregister_shrinker(shrinker);
	kfree(shrinker);
}
#endif

#endif
