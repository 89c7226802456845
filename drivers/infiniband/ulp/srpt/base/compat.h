/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hides how the supported kernels differ, as base/probes.c found by compiling.
 * Differences in the private state of LIO are in lio/private.c.
 */
#ifndef SRPT_COMPAT_H
#define SRPT_COMPAT_H

#include <linux/blkdev.h>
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

#ifdef HAVE_WQ_PERCPU
#define SRPT_WQ_PERCPU WQ_PERCPU
#else
#define SRPT_WQ_PERCPU 0
#endif

#ifdef HAVE_BDEV_ROT
#define srpt_bdev_rotates(bdev) bdev_rot(bdev)
#else
#define srpt_bdev_rotates(bdev) (!bdev_nonrot(bdev))
#endif

/* LIO refuses WRITE ATOMIC on a kernel that lacks this. */
#ifdef REQ_ATOMIC
#define SRPT_REQ_ATOMIC REQ_ATOMIC
#else
#define SRPT_REQ_ATOMIC 0
#endif

/* With direct completion, LIO releases a command in its backend's interrupt. */
#ifdef HAVE_DIRECT_COMPL
#define SRPT_RELEASE_MAY_SLEEP false
#else
#define SRPT_RELEASE_MAY_SLEEP true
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

/**
 * srpt_compat_set_ops() - Fill in the operations that depend on the kernel
 * @ops: the fabric's operations, before they are registered
 *
 * Context: Module initialisation.
 */
static inline void srpt_compat_set_ops(struct target_core_fabric_ops *ops)
{
	/* Older kernels insist on three operations that newer ones supply. */
	ops->tpg_get_inst_index = srpt_instance_index;
	ops->sess_get_index = srpt_session_index;
	ops->set_default_node_attributes = srpt_set_acl_defaults;
	/* Newer kernels queue each submission unless the fabric opts out. */
#ifdef HAVE_DIRECT_SUBMIT_SUPP
	ops->direct_submit_supp = 1;
#endif
#ifdef HAVE_DEFAULT_SUBMIT_TYPE
	ops->default_submit_type = TARGET_DIRECT_SUBMIT;
#endif
#ifdef HAVE_DIRECT_COMPL
	ops->direct_compl_supp = 1;
	ops->default_compl_type = TARGET_DIRECT_COMPL;
#endif
}

typedef unsigned long srpt_shrink_fn(struct shrinker *shrinker,
				     struct shrink_control *sc);

#ifdef HAVE_SHRINKER_ALLOC
/**
 * srpt_shrinker_add() - Allocate and register a shrinker
 * @count: its count_objects operation
 * @scan: its scan_objects operation
 *
 * Context: Process context. It may sleep.
 * Return: the shrinker, or NULL.
 */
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

/**
 * srpt_shrinker_remove() - Unregister and free a shrinker
 * @shrinker: what srpt_shrinker_add() returned
 *
 * Context: Process context. It waits for a running scan.
 */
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
