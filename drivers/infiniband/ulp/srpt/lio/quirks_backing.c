// SPDX-License-Identifier: GPL-2.0
/*
 * Looks at the disk behind a mapped LUN, for which LIO has no function.
 *
 * Unlinking a LUN waits for an RCU grace period after its mappings have gone, and
 * keeps the backstore from being deleted until then. So whoever finds a mapping
 * under RCU can read the backstore's names, and ask its backend.
 */

#include <target/target_core_backend.h>

#include "lio/private.h"
#include "lio/quirks_backing.h"

static void describe(struct se_device *dev, struct srpt_backing *backing)
{
	backing->index = dev->dev_index;
	snprintf(backing->backstore, sizeof(backing->backstore), "%s/%s",
		 srpt_lio_hba_name(dev),
		 config_item_name(&dev->dev_group.cg_item));
	strscpy(backing->device, dev->udev_path, sizeof(backing->device));
}

/**
 * srpt_quirk_find_backing() - Copy the names of the disk that a LUN is mapped to
 * @session: the session
 * @lun: the LUN
 * @backing: receives the names
 *
 * Context: Any.
 * Return: whether the LUN is mapped.
 */
bool srpt_quirk_find_backing(struct se_session *session, u64 lun,
			     struct srpt_backing *backing)
{
	struct se_device *dev;

	rcu_read_lock();
	dev = srpt_mapped_device(session, lun);
	if (dev)
		describe(dev, backing);
	rcu_read_unlock();
	return dev;
}

/**
 * srpt_backing_is_of() - Find out whether a disk is that of a TPG's LUN
 * @backing: the disk
 * @lun: the LUN
 *
 * Context: The fabric_pre_unlink operation, for @lun.
 * Return: whether it is.
 */
bool srpt_backing_is_of(const struct srpt_backing *backing,
			const struct se_lun *lun)
{
	return backing->index == srpt_device_at(lun)->dev_index;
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
