// SPDX-License-Identifier: GPL-2.0
/*
 * Looks at the disk behind a mapped LUN, for which LIO has no function.
 *
 * Unlinking a LUN waits for an RCU grace period after its mappings have gone, and
 * keeps the backstore from being deleted until then. So whoever finds a mapping
 * under RCU can read the backstore, and ask its backend.
 */

#include <target/target_core_backend.h>

#include "lio/private.h"
#include "lio/quirks_backing.h"

/**
 * srpt_quirk_link_disk() - Give the backstore of a new LUN its disk
 * @lun: the LUN
 *
 * Context: The fabric_post_link operation.
 */
void srpt_quirk_link_disk(const struct se_lun *lun)
{
	struct se_device *dev = srpt_device_at(lun);
	struct srpt_backing backing = {
		.index = dev->dev_index,
		.emulated =
			!(dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH),
	};

	srpt_lio_find_storage(dev, &backing);
	snprintf(backing.backstore, sizeof(backing.backstore), "%s/%s",
		 srpt_lio_hba_name(dev),
		 config_item_name(&dev->dev_group.cg_item));
	strscpy(backing.device, dev->udev_path, sizeof(backing.device));
	srpt_disk_link(&backing);
}

/**
 * srpt_quirk_mapped_disk() - Look up what a LUN is mapped to, which may change at once
 * @session: the session
 * @lun: the LUN
 *
 * Context: Any.
 * Return: LIO's number for the backstore, or SRPT_NO_DISK.
 */
u32 srpt_quirk_mapped_disk(struct se_session *session, u64 lun)
{
	struct se_device *dev;
	u32 index;

	rcu_read_lock();
	dev = srpt_mapped_device(session, lun);
	index = likely(dev) ? dev->dev_index : SRPT_NO_DISK;
	rcu_read_unlock();
	return index;
}

/**
 * srpt_quirk_reports_aborts() - Find out how a LUN ends another host's victims
 * @session: the session
 * @lun: the LUN
 *
 * Context: Any.
 * Return: whether they get TASK ABORTED, as they do if the LUN has just gone.
 */
bool srpt_quirk_reports_aborts(struct se_session *session, u64 lun)
{
	struct se_device *dev;
	bool reports;

	rcu_read_lock();
	dev = srpt_mapped_device(session, lun);
	reports = !dev || READ_ONCE(dev->dev_attrib.emulate_tas);
	rcu_read_unlock();
	return reports;
}

/**
 * srpt_quirk_lun_index() - Find LIO's number for the disk of a TPG's LUN
 * @se_tpg: the TPG
 * @number: the LUN
 * @index: receives the number
 *
 * Context: Process context. It takes the TPG's tpg_lun_mutex.
 * Return: whether the TPG has that LUN.
 */
bool srpt_quirk_lun_index(struct se_portal_group *se_tpg, u64 number,
			  u32 *index)
{
	struct se_lun *lun = NULL;

	do
		lun = srpt_lio_next_lun(se_tpg, lun);
	while (lun && lun->unpacked_lun != number);
	if (lun)
		*index = srpt_device_at(lun)->dev_index;
	srpt_lio_put_lun(lun);
	return lun;
}

/**
 * srpt_quirk_lun_bytes() - Find the size that READ CAPACITY would report
 * @session: the session
 * @lun: the LUN
 *
 * Context: Any.
 * Return: the size, or 0 if the LUN is not mapped to a disk that LIO emulates.
 */
u64 srpt_quirk_lun_bytes(struct se_session *session, u64 lun)
{
	struct se_device *dev;
	u64 bytes = 0;

	rcu_read_lock();
	dev = srpt_mapped_device(session, lun);
	if (dev && !(dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH))
		bytes = srpt_lio_blocks(dev) * dev->dev_attrib.block_size;
	rcu_read_unlock();
	return bytes;
}
