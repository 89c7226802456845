// SPDX-License-Identifier: GPL-2.0
/*
 * Finds and holds the two disks of an EXTENDED COPY, of which LIO has checked only the
 * one that it was sent to. lio/quirks.c gives the rules for a workaround.
 */

#include "probes.h"

#ifdef HAVE_HEX_HEADER
#include <linux/hex.h>
#endif
#include <target/target_core_backend.h>

#include "lio/copy.h"
#include "lio/private.h"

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

/*
 * Defect: where two of a host's disks have one name, LIO copies to either, even
 * within the LUN that the copy was sent to. Such a name finds nothing here.
 * Listed as copy-twins.
 * Test: aborts/copies.sh, "two disks have".
 *
 * Of a disk that is mapped twice, this prefers the LUN that the copy was sent to.
 */
static struct srpt_mapping find_mapping(struct se_session *session, u64 lun,
					const u8 *name)
{
	struct srpt_mapping each, found = {};

	srpt_for_each_mapping(each, session->se_node_acl) {
		if (!has_name(each.dev, name))
			continue;
		if (found.dev && found.dev != each.dev)
			return (struct srpt_mapping){};
		if (!found.dev || each.number == lun)
			found = each;
	}
	return found;
}

/**
 * srpt_copy_find_named() - Look up a disk that an EXTENDED COPY names
 * @session: the session of the copy
 * @lun: the LUN that it was sent to
 * @name: the disk's NAA name
 *
 * Defect: LIO doesn't tell the fabric which disk a copy writes to, so the copy
 * could not be ordered against other writes there.
 * Listed as copy-destination.
 * Test: order/arrival.sh, "a copy from another disk".
 *
 * Context: Any.
 * Return: LIO's number for the disk, or SRPT_NO_DISK.
 */
u32 srpt_copy_find_named(struct se_session *session, u64 lun, const u8 *name)
{
	const struct se_device *dev;
	u32 index;

	rcu_read_lock();
	dev = find_mapping(session, lun, name).dev;
	index = dev ? dev->dev_index : SRPT_NO_DISK;
	rcu_read_unlock();
	return index;
}

/*
 * Defect: LIO checks write protection only on the LUN that a copy is sent to. So
 * a host can write to a disk that it may only read, through another.
 * Listed as copy-read-only.
 * Test: order/arrival.sh, "a copy from another disk does not get past".
 */
bool srpt_copy_is_protected(struct se_cmd *se_cmd, const u8 *destination)
{
	bool read_only;

	rcu_read_lock();
	read_only =
		find_mapping(se_cmd->se_sess, se_cmd->orig_fe_lun, destination)
			.read_only;
	rcu_read_unlock();
	return read_only;
}

static struct se_lun *get_lun(struct se_cmd *se_cmd, const u8 *name,
			      bool writes)
{
	struct srpt_mapping found;

	rcu_read_lock();
	found = find_mapping(se_cmd->se_sess, se_cmd->orig_fe_lun, name);
	if (!found.lun || (writes && found.read_only) ||
	    !srpt_lio_try_get_lun(found.lun))
		found.lun = NULL;
	rcu_read_unlock();
	return found.lun;
}

/*
 * Defect: a copy's reads and writes are commands on the stack of LIO's thread,
 * which doesn't wait for their abort. A reset of either disk lists them, and then
 * uses the dead frame. LIO still copies to and from its other backstores. So it gets a
 * reset only while no copy uses its disk, and a copy that would gets BUSY until the reset
 * has ended.
 * Listed as copy-reset.
 * Test: aborts/copies.sh, "LUN RESET".
 */
static sense_reason_t count_copy(struct srpt_copy_end *end)
{
	end->disk = srpt_disk_get(end->dev->dev_index);
	return !end->disk || srpt_disk_count_copy(end->disk, 1) ? TCM_LUN_BUSY :
								  TCM_NO_SENSE;
}

/*
 * Returns 0 if the sender may use the disk of this name, or else the reason to fail the
 * copy. Either way, srpt_copy_let_go() must follow.
 *
 * Defect: LIO's copy reads and writes as a host that no reservation admits, so it fails
 * even for the holder. Ours has the rights of its sender.
 * Listed as copy-reserved.
 * Test: aborts/copies.sh, "a reservation".
 */
sense_reason_t srpt_copy_hold(struct se_cmd *se_cmd, const u8 *name,
			      bool writes, struct srpt_copy_end *end)
{
	end->lun = get_lun(se_cmd, name, writes);
	if (!end->lun)
		return TCM_COPY_TARGET_DEVICE_NOT_REACHABLE;
	end->dev = srpt_device_at(end->lun);
	if (READ_ONCE(end->dev->dev_attrib.emulate_pr) &&
	    srpt_lio_excludes(end->dev, se_cmd->se_sess->se_node_acl, writes))
		return TCM_RESERVATION_CONFLICT;
	/* A LUN's reservations may go before LIO has drained it. */
	if (srpt_lio_lun_is_going(end->lun))
		return TCM_COPY_TARGET_DEVICE_NOT_REACHABLE;
	return count_copy(end);
}

void srpt_copy_let_go(struct srpt_copy_end *end)
{
	if (end->disk) {
		srpt_disk_count_copy(end->disk, -1);
		srpt_disk_put(end->disk);
	}
	srpt_lio_put_lun(end->lun);
}
