// SPDX-License-Identifier: GPL-2.0
/* The module's parameters: their defaults, their ranges and their files. */

#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/sizes.h>
#include <linux/sysfs.h>

#include "base/params.h"
#include "wire/names.h"

#define AUTOMATIC UINT_MAX

struct srpt_params srpt_params __read_mostly = {
	.max_req_size = 8276,
	.srq_size = 4095,
	.max_io_size = SZ_32M,
	.max_channels = 4096,
	.max_initiator_channels = 512,
	.max_half_open = 128,
	.login_timeout = 20,
	.link_timeout = 180,
	.max_buffer_mb = AUTOMATIC,
	.max_pool_mb = AUTOMATIC,
	.slow_disk_us = 250,
};

/* The kernel's helper refuses silently, so this one names the valid range. */
static int set_bounded(const char *text, const struct kernel_param *kp,
		       unsigned int min, unsigned int max)
{
	if (!param_set_uint_minmax(text, kp, min, max))
		return 0;
	pr_err("%s must be a number from %u to %u\n", kp->name, min, max);
	return -EINVAL;
}

#define BOUNDED_PARAM(name, field, min, max, mode, text)     \
	static int set_##name(const char *value,             \
			      const struct kernel_param *kp) \
	{                                                    \
		return set_bounded(value, kp, min, max);     \
	}                                                    \
	module_param_call(name, set_##name, param_get_uint,  \
			  &srpt_params.field, mode);         \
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
BOUNDED_PARAM(link_timeout, link_timeout, 0, 86400, 0644,
	      "Seconds for which idle sessions outlast a link that is down");
BOUNDED_PARAM(max_buffer_mb, max_buffer_mb, 1, SZ_1M, 0644,
	      "MiB of data buffers per device, beyond which commands wait");
BOUNDED_PARAM(max_pool_mb, max_pool_mb, 0, SZ_1M, 0644,
	      "MiB of idle data buffers that a device keeps for reuse");
BOUNDED_PARAM(slow_disk_us, slow_disk_us, 0, 60000000, 0644,
	      "Disk latency from which a channel is served at high priority");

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

/**
 * srpt_params_init() - Size the limits that were left to follow the memory
 *
 * Context: Module initialisation.
 */
void __init srpt_params_init(void)
{
	unsigned long ram_mb = totalram_pages() >> (20 - PAGE_SHIFT);

	if (srpt_params.max_buffer_mb == AUTOMATIC)
		srpt_params.max_buffer_mb = min_t(ulong, ram_mb / 8, SZ_1M);
	if (srpt_params.max_pool_mb == AUTOMATIC)
		srpt_params.max_pool_mb = min_t(ulong, ram_mb / 16, SZ_1K);
}
