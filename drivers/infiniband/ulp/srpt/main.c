// SPDX-License-Identifier: GPL-2.0
/* The SCSI RDMA Protocol target: parameters and the order of initialisation. */

#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sizes.h>

#include "cm.h"
#include "compat.h"
#include "configfs.h"
#include "hca.h"
#include "main.h"
#include "names.h"
#include "pool.h"
#include "status.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

#define AUTOMATIC UINT_MAX

struct srpt_params srpt_params __read_mostly = {
	.max_req_size = 8276,
	.srq_size = 4095,
	.max_io_size = SZ_32M,
	.max_channels = 1024,
	.max_initiator_channels = 512,
	.max_half_open = 128,
	.login_timeout = 20,
	.max_buffer_mb = AUTOMATIC,
	.max_pool_mb = AUTOMATIC,
};

DEFINE_MUTEX(srpt_mutex);
struct workqueue_struct *srpt_io_wq __read_mostly;
struct workqueue_struct *srpt_control_wq __read_mostly;

struct bounded_param {
	unsigned int *value;
	unsigned int min;
	unsigned int max;
};

static int set_bounded(const char *text, const struct kernel_param *kp)
{
	const struct bounded_param *param = kp->arg;
	unsigned int value;

	if (kstrtouint(text, 0, &value) || value < param->min ||
	    value > param->max) {
		pr_err("%s must be a number from %u to %u\n", kp->name,
		       param->min, param->max);
		return -EINVAL;
	}
	WRITE_ONCE(*param->value, value);
	return 0;
}

static int get_bounded(char *text, const struct kernel_param *kp)
{
	const struct bounded_param *param = kp->arg;

	return sysfs_emit(text, "%u\n", READ_ONCE(*param->value));
}

static const struct kernel_param_ops bounded_ops = {
	.set = set_bounded,
	.get = get_bounded,
};

#define BOUNDED_PARAM(name, field, low, high, mode, text)                     \
	static struct bounded_param name##_param = { &srpt_params.field, low, \
						     high };                  \
	module_param_cb(name, &bounded_ops, &name##_param, mode);             \
	MODULE_PARM_DESC(name, text)

BOUNDED_PARAM(srp_max_req_size, max_req_size, 996, SZ_1M, 0444,
	      "Longest information unit from an initiator, in bytes");
BOUNDED_PARAM(srpt_srq_size, srq_size, 4, 65535, 0444,
	      "Entries in a device's shared receive queue");
BOUNDED_PARAM(max_io_size, max_io_size, SZ_1M, SRPT_MAX_BUFFER_LEN, 0444,
	      "Most data in one command, in bytes");
BOUNDED_PARAM(max_channels, max_channels, 1, 65535, 0644,
	      "Most channels in all");
BOUNDED_PARAM(max_initiator_channels, max_initiator_channels, 1, 65535, 0644,
	      "Most channels from one initiator port");
BOUNDED_PARAM(max_half_open, max_half_open, 1, 65535, 0644,
	      "Most unfinished logins from one initiator port");
BOUNDED_PARAM(login_timeout, login_timeout, 1, 3600, 0644,
	      "Seconds that a login may take");
BOUNDED_PARAM(max_buffer_mb, max_buffer_mb, 1, SZ_1M, 0644,
	      "MiB of data buffers per device, beyond which commands wait");
BOUNDED_PARAM(max_pool_mb, max_pool_mb, 0, SZ_1M, 0644,
	      "MiB of data buffers that a device keeps for reuse");

module_param_named(rdma_cm_port, srpt_params.rdma_cm_port, ushort, 0444);
MODULE_PARM_DESC(rdma_cm_port, "Port for RDMA CM logins, or 0 for none");

static int set_service_guid(const char *text, const struct kernel_param *kp)
{
	if (srpt_parse_guid(text, &srpt_params.service_guid))
		return 0;
	pr_err("%s must be up to 16 hexadecimal digits\n", kp->name);
	return -EINVAL;
}

static int get_service_guid(char *text, const struct kernel_param *kp)
{
	return sysfs_emit(text, "0x%016llx\n", srpt_params.service_guid);
}

module_param_call(srpt_service_guid, set_service_guid, get_service_guid, NULL,
		  0444);
MODULE_PARM_DESC(srpt_service_guid,
		 "id_ext, ioc_guid and service ID (default: first node GUID)");

static void __init size_buffer_limits(void)
{
	unsigned long ram_mb = totalram_pages() >> (20 - PAGE_SHIFT);

	if (srpt_params.max_buffer_mb == AUTOMATIC)
		srpt_params.max_buffer_mb = min_t(ulong, ram_mb / 8, SZ_1M);
	if (srpt_params.max_pool_mb == AUTOMATIC)
		srpt_params.max_pool_mb = min_t(ulong, ram_mb / 16, SZ_1K);
}

static int __init create_workqueues(void)
{
	/*
	 * At normal priority, like LIO's completions, so that one thread runs
	 * a batch of those and then posts their responses together.
	 */
	srpt_io_wq = alloc_workqueue("srpt_io", WQ_MEM_RECLAIM | SRPT_WQ_PERCPU,
				     WQ_MAX_ACTIVE);
	if (!srpt_io_wq)
		return -ENOMEM;
	srpt_control_wq =
		alloc_workqueue("srpt_control", WQ_UNBOUND, WQ_MAX_ACTIVE);
	if (srpt_control_wq)
		return 0;
	destroy_workqueue(srpt_io_wq);
	return -ENOMEM;
}

static void destroy_workqueues(void)
{
	destroy_workqueue(srpt_control_wq);
	destroy_workqueue(srpt_io_wq);
}

static int __init srpt_init(void)
{
	int ret;

	size_buffer_limits();
	ret = create_workqueues();
	if (ret)
		return ret;
	ret = srpt_pool_init();
	if (ret)
		goto out_workqueues;
	ret = srpt_hca_init();
	if (ret)
		goto out_pool;
	ret = srpt_cm_rdma_listen(srpt_params.rdma_cm_port);
	if (ret)
		goto out_hca;
	/* Last, because nothing is admitted until a TPG can be made. */
	ret = srpt_configfs_init();
	if (ret)
		goto out_listener;
	srpt_status_init();
	return 0;

out_listener:
	srpt_cm_rdma_listen(0);
out_hca:
	srpt_hca_exit();
out_pool:
	srpt_pool_exit();
out_workqueues:
	destroy_workqueues();
	return ret;
}

static void __exit srpt_exit(void)
{
	srpt_status_exit();
	srpt_configfs_exit();
	srpt_cm_rdma_listen(0);
	srpt_hca_exit();
	srpt_pool_exit();
	destroy_workqueues();
}

module_init(srpt_init);
module_exit(srpt_exit);

MODULE_DESCRIPTION("SCSI RDMA Protocol target (srpt-ng)");
MODULE_VERSION(SRPT_VERSION);
MODULE_LICENSE("GPL");
