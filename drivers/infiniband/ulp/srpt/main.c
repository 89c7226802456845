// SPDX-License-Identifier: GPL-2.0
/*
 * The SCSI RDMA Protocol target. This file starts the layers in order, and
 * stops them in reverse. Documentation/architecture.rst describes them.
 */

#include <linux/module.h>

#include "admin/configfs.h"
#include "admin/status.h"
#include "base/params.h"
#include "base/work.h"
#include "listen/client.h"
#include "listen/listeners.h"
#include "task/dispatch.h"
#include "verbs/pool.h"

static int __init srpt_init(void)
{
	int ret;

	srpt_params_init();
	srpt_dispatch_init();
	ret = srpt_work_init();
	if (ret)
		return ret;
	ret = srpt_pools_init();
	if (ret)
		goto out_workqueues;
	ret = srpt_client_init();
	if (ret)
		goto out_pool;
	ret = srpt_cm_rdma_listen(srpt_params.rdma_cm_port);
	if (ret)
		goto out_client;
	/* configfs comes last, so that no TPG admits a login too early. */
	ret = srpt_configfs_init();
	if (ret)
		goto out_listener;
	srpt_status_init();
	return 0;

out_listener:
	srpt_cm_rdma_listen(0);
out_client:
	srpt_client_exit();
out_pool:
	srpt_pools_exit();
out_workqueues:
	srpt_work_exit();
	return ret;
}

static void __exit srpt_exit(void)
{
	srpt_status_exit();
	srpt_configfs_exit();
	srpt_cm_rdma_listen(0);
	srpt_client_exit();
	srpt_pools_exit();
	srpt_work_exit();
}

module_init(srpt_init);
module_exit(srpt_exit);

MODULE_DESCRIPTION("SCSI RDMA Protocol target (srpt-ng)");
MODULE_VERSION(SRPT_VERSION);
MODULE_LICENSE("GPL");
