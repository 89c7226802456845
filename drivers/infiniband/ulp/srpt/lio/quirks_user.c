// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a user-space backstore (tcmu) from ending a command that its daemon still
 * has. lio/quirks.c gives the rules for a workaround.
 *
 * Defect: after cmd_time_out, tcmu fails such a command, and tells nobody when the
 * daemon is done with it. It could then land after its retry, a reset or a fence.
 * So that time is set to 0, which makes a slow daemon the same as a slow disk.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: scsi/backends.sh, "tcmu".
 */

#include <linux/configfs.h>

#include "lio/quirks_storage.h"
#include "lio/quirks_user.h"

static struct configfs_attribute *find_timeout(const struct se_device *dev)
{
	struct configfs_attribute **each = dev->transport->tb_dev_attrib_attrs;

	while (*each && strcmp((*each)->ca_name, "cmd_time_out"))
		each++;
	return *each;
}

/**
 * srpt_quirk_stop_timeouts() - Set cmd_time_out to 0, if a new LUN is tcmu's
 * @lun: the LUN
 *
 * tcmu refuses the change for an exported device, and LIO tells us of a LUN only
 * when it counts as an export. So the count is hidden, under its lock. The change
 * itself is only a store, and commands that have a deadline lose it.
 *
 * Context: The fabric_post_link operation.
 */
void srpt_quirk_stop_timeouts(struct se_lun *lun)
{
	struct se_device *dev = rcu_dereference_raw(lun->lun_se_dev);
	struct config_item *item = &dev->dev_attrib.da_group.cg_item;
	struct configfs_attribute *timeout;
	u32 exports = 0;
	ssize_t ret;

	if (!srpt_is_user(dev))
		return;
	timeout = find_timeout(dev);
	spin_lock(&dev->se_port_lock);
	swap(exports, dev->export_count);
	ret = timeout ? timeout->store(item, "0", 1) : -ENOENT;
	swap(exports, dev->export_count);
	spin_unlock(&dev->se_port_lock);
	if (ret < 0)
		pr_err("can't set cmd_time_out of backstore %s to 0, so a write that times out there may land late\n",
		       config_item_name(&dev->dev_group.cg_item));
}
