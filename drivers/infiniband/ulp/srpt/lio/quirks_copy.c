// SPDX-License-Identifier: GPL-2.0
/*
 * The workarounds for an EXTENDED COPY that reaches beyond the disk that it was
 * sent to. lio/quirks.c gives the rules for a workaround.
 */

#include "probes.h"

#ifdef HAVE_HEX_HEADER
#include <linux/hex.h>
#endif
#include <linux/scatterlist.h>

#include "lio/cdb.h"
#include "lio/quirks_copy.h"
#include "lio/quirks_reserve.h"

#define NAA_REGISTERED_EXTENDED 6
#define COMPANY_ID_BITS 24

/*
 * A device's NAA name has seven digits for its format and its company. The rest
 * are the hexadecimal digits of its serial number, and then zeros.
 */
static bool has_name(const struct se_device *dev, const u8 *name)
{
	u32 prefix = NAA_REGISTERED_EXTENDED << COMPANY_ID_BITS |
		     dev->t10_wwn.company_id;
	__be32 own[SRPT_DISK_NAME_LEN / 4] = { cpu_to_be32(prefix << 4) };
	const char *serial = dev->t10_wwn.unit_serial;
	unsigned int at = 7;
	int digit;

	for (; *serial && at < 2 * SRPT_DISK_NAME_LEN; serial++) {
		digit = hex_to_bin(*serial);
		if (digit < 0)
			continue;
		((u8 *)own)[at / 2] |= at % 2 ? digit : digit << 4;
		at++;
	}
	return READ_ONCE(dev->dev_attrib.emulate_3pc) &&
	       !memcmp(own, name, sizeof(own));
}

/* Like LIO, this prefers the LUN that the copy was sent to. */
static struct se_dev_entry *find_entry(struct se_session *session, u64 lun,
				       const u8 *name)
{
	struct se_dev_entry *entry, *first = NULL;

	hlist_for_each_entry_rcu(entry, &session->se_node_acl->lun_entry_hlist,
				 link) {
		if (!has_name(srpt_device_of(entry), name))
			continue;
		if (entry->mapped_lun == lun)
			return entry;
		first = first ?: entry;
	}
	return first;
}

/**
 * srpt_quirk_find_named() - Look up a disk that an EXTENDED COPY names
 * @session: the session of the copy
 * @lun: the LUN that it was sent to
 * @name: the disk's NAA name
 *
 * Defect: LIO doesn't tell the fabric which disk a copy writes to, so the copy
 * could not be ordered against other writes there.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: quirk_order.sh, "a copy from another disk".
 *
 * Context: Any.
 * Return: the device, which may only be compared, or NULL.
 */
const struct se_device *srpt_quirk_find_named(struct se_session *session,
					      u64 lun, const u8 *name)
{
	const struct se_device *dev;
	struct se_dev_entry *entry;

	rcu_read_lock();
	entry = find_entry(session, lun, name);
	dev = entry ? srpt_device_of(entry) : NULL;
	rcu_read_unlock();
	return dev;
}

/*
 * Defect: LIO checks write protection only on the LUN that a copy is sent to. So
 * a host can write to a disk that it may only read, through another.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: quirk_order.sh, "a copy from another disk does not get past".
 *
 * This takes a copy that has its data, and returns whether it must fail.
 */
bool srpt_quirk_copy_is_forbidden(struct srpt_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	u8 list[SRPT_MAX_COPY_LEN];
	struct se_dev_entry *entry;
	struct srpt_copy copy;
	bool forbidden;
	u32 len;

	len = sg_copy_to_buffer(se_cmd->t_data_sg, se_cmd->t_data_nents, list,
				sizeof(list));
	if (!srpt_parse_copy(list, len, &copy))
		return false;
	rcu_read_lock();
	entry = find_entry(se_cmd->se_sess, se_cmd->orig_fe_lun,
			   copy.destination);
	forbidden = entry && READ_ONCE(entry->lun_access_ro);
	rcu_read_unlock();
	return forbidden;
}
