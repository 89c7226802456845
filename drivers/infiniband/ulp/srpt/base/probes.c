// SPDX-License-Identifier: GPL-2.0
/*
 * Compile probes, which find out what the kernel has. Distributions backport,
 * so version numbers say little. Kbuild compiles this file once for each
 * PROBE_X, and defines HAVE_X in probes.h if that works. The file is no part of
 * the module.
 */

#include <linux/blkdev.h>
#include <linux/mm.h>
#include <linux/shrinker.h>
#include <linux/workqueue.h>
#include <rdma/ib_cm.h>
#include <target/target_core_base.h>
#include <target/target_core_fabric.h>

#ifdef PROBE_HEX_HEADER
#include <linux/hex.h>
#endif

static __always_unused void probe(struct target_core_fabric_ops *ops)
{
#ifdef PROBE_RDMA_AND_LIO
	static_assert(IS_ENABLED(CONFIG_TARGET_CORE));
	static_assert(IS_ENABLED(CONFIG_INFINIBAND_ADDR_TRANS));
#endif
#ifdef PROBE_LINUX_6_1_API
	ops->fabric_enable_tpg = NULL;
	ib_cm_listen(NULL, 0);
#endif
#ifdef PROBE_TPG_RTPI
	(void)offsetof(struct se_portal_group, tpg_rtpi);
#endif
#ifdef PROBE_DIRECT_SUBMIT_SUPP
	ops->direct_submit_supp = 1;
#endif
#ifdef PROBE_DEFAULT_SUBMIT_TYPE
	ops->default_submit_type = TARGET_DIRECT_SUBMIT;
#endif
#ifdef PROBE_DIRECT_COMPL
	ops->direct_compl_supp = 1;
	ops->default_compl_type = TARGET_DIRECT_COMPL;
#endif
#ifdef PROBE_SHRINKER_ALLOC
	(void)shrinker_alloc;
#endif
#ifdef PROBE_BDEV_ROT
	(void)bdev_rot;
#endif
#ifdef PROBE_WQ_PERCPU
	(void)WQ_PERCPU;
#endif
}
