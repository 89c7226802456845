// SPDX-License-Identifier: GPL-2.0
/*
 * The workarounds for EXTENDED COPY, which reaches beyond the disk that it was
 * sent to. lio/quirks.c gives the rules for a workaround.
 */

#include "probes.h"

#ifdef HAVE_HEX_HEADER
#include <linux/hex.h>
#endif
#include <target/target_core_backend.h>

#include "lio/private.h"
#include "lio/quirks_copy.h"
#include "wire/cdb.h"

#define NAA_REGISTERED_EXTENDED 6
#define COMPANY_ID_BITS 24

/* These are the copies that hold the LUN of their source. */
static atomic_t nr_copies;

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
 * srpt_quirk_find_named() - Look up a disk that an EXTENDED COPY names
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
u32 srpt_quirk_find_named(struct se_session *session, u64 lun, const u8 *name)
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
static sense_reason_t get_lun(struct se_cmd *se_cmd, const u8 *name,
			      bool writes, struct se_lun **lun)
{
	sense_reason_t refusal = TCM_COPY_TARGET_DEVICE_NOT_REACHABLE;
	struct srpt_mapping found;

	rcu_read_lock();
	found = find_mapping(se_cmd->se_sess, se_cmd->orig_fe_lun, name);
	if (writes && found.read_only) {
		refusal = TCM_WRITE_PROTECTED;
	} else if (found.lun && srpt_lio_try_get_lun(found.lun)) {
		*lun = found.lun;
		refusal = TCM_NO_SENSE;
	}
	rcu_read_unlock();
	return refusal;
}

/*
 * Defect: a copy's reads and writes are commands on the stack of LIO's thread,
 * which doesn't wait for their abort. A reset of either disk lists them, and then
 * uses the dead frame. So LIO gets a reset only while no copy uses its disk, and a
 * copy that would gets BUSY until the reset has ended.
 * Listed as copy-reset.
 * Test: aborts/copies.sh, "LUN RESET".
 */
static sense_reason_t count_copy(struct srpt_copy_end *end)
{
	end->disk = srpt_disk_get(srpt_device_at(end->lun)->dev_index);
	return !end->disk || srpt_disk_count_copy(end->disk, 1) ? TCM_LUN_BUSY :
								  TCM_NO_SENSE;
}

/*
 * Takes a copy that has its data. Returns 0 if LIO may execute it, or else the
 * reason to fail it. Either way, srpt_quirk_end_copy() must follow.
 */
sense_reason_t srpt_quirk_begin_copy(struct srpt_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	struct se_device *dev = se_cmd->se_dev;
	u8 list[SRPT_MAX_COPY_LEN];
	sense_reason_t refusal;
	struct srpt_copy copy;
	u32 len;

	len = srpt_lio_copy_data(se_cmd, 0, list, sizeof(list), true);
	if (!srpt_parse_copy(list, len, &copy))
		return TCM_NO_SENSE;
	refusal =
		get_lun(se_cmd, copy.destination, true, &task->destination.lun);
	/* A backend that copies by itself may know other names. */
	if (dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH)
		return refusal == TCM_WRITE_PROTECTED ? refusal : TCM_NO_SENSE;
	if (!refusal)
		refusal =
			get_lun(se_cmd, copy.source, false, &task->source.lun);
	if (refusal)
		return READ_ONCE(dev->dev_attrib.emulate_3pc) ?
			       refusal :
			       TCM_UNSUPPORTED_SCSI_OPCODE;
	/*
	 * LIO runs the copies of all disks on one workqueue. One that could queue there
	 * behind stalled disks fails instead, and the host moves the data itself.
	 */
	if (atomic_inc_return(&nr_copies) > WQ_DFL_ACTIVE)
		return TCM_COPY_TARGET_DEVICE_NOT_REACHABLE;
	return count_copy(&task->source) ?: count_copy(&task->destination);
}

static void let_go(struct srpt_copy_end *end)
{
	if (end->disk) {
		srpt_disk_count_copy(end->disk, -1);
		srpt_disk_put(end->disk);
	}
	srpt_lio_put_lun(end->lun);
	*end = (struct srpt_copy_end){};
}

/**
 * srpt_quirk_end_copy() - Let go of the disks that a copy has held
 * @task: any task that LIO has released
 *
 * Context: Any.
 */
void srpt_quirk_end_copy(struct srpt_task *task)
{
	if (task->source.lun)
		atomic_dec(&nr_copies);
	let_go(&task->source);
	let_go(&task->destination);
}
