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

#include "base/work.h"
#include "lio/private.h"
#include "lio/quirks_copy.h"
#include "wire/cdb.h"

#define NAA_REGISTERED_EXTENDED 6
#define COMPANY_ID_BITS 24

static DEFINE_SPINLOCK(copying_lock);
static LIST_HEAD(copies);
static LIST_HEAD(resets);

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
 * Return: the device, which may only be compared, or NULL.
 */
const struct se_device *srpt_quirk_find_named(struct se_session *session,
					      u64 lun, const u8 *name)
{
	const struct se_device *dev;

	rcu_read_lock();
	dev = find_mapping(session, lun, name).dev;
	rcu_read_unlock();
	return dev;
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

static void put_lun(struct se_lun **lun)
{
	srpt_lio_put_lun(*lun);
	*lun = NULL;
}

static bool uses(const struct srpt_task *copy, const struct se_device *dev)
{
	return srpt_device_at(copy->copying.source) == dev ||
	       srpt_device_at(copy->copying.destination) == dev;
}

static bool has_copies(const struct se_device *dev) __must_hold(&copying_lock)
{
	struct srpt_task *copy;

	list_for_each_entry(copy, &copies, copying.link)
		if (uses(copy, dev))
			return true;
	return false;
}

static bool meets_reset(const struct srpt_task *copy) __must_hold(&copying_lock)
{
	struct srpt_task *reset;

	list_for_each_entry(reset, &resets, copying.link)
		if (uses(copy, reset->copying.dev))
			return true;
	return false;
}

static bool list_copy(struct srpt_task *copy)
{
	spin_lock_irq(&copying_lock);
	copy->copying.listed = !meets_reset(copy);
	if (copy->copying.listed)
		list_add(&copy->copying.link, &copies);
	spin_unlock_irq(&copying_lock);
	return copy->copying.listed;
}

/*
 * Takes a copy that has its data. Returns 0 if LIO may execute it, or else the
 * reason to fail it. Either way, srpt_quirk_end_copying() must follow.
 */
sense_reason_t srpt_quirk_begin_copy(struct srpt_task *task)
{
	struct srpt_copying *copying = &task->copying;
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
		get_lun(se_cmd, copy.destination, true, &copying->destination);
	/* A backend that copies by itself may know other names. */
	if (dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH)
		return refusal == TCM_WRITE_PROTECTED ? refusal : TCM_NO_SENSE;
	if (!refusal)
		refusal = get_lun(se_cmd, copy.source, false, &copying->source);
	if (refusal)
		return READ_ONCE(dev->dev_attrib.emulate_3pc) ?
			       refusal :
			       TCM_UNSUPPORTED_SCSI_OPCODE;
	return list_copy(task) ? TCM_NO_SENSE : TCM_LUN_BUSY;
}

/*
 * Defect: a copy's reads and writes are commands on the stack of LIO's thread,
 * which doesn't wait for their abort. A reset of either disk lists them, and then
 * uses the dead frame. So LIO gets a reset only while no copy uses its disk, and a
 * copy that would gets BUSY until the reset has ended.
 * Listed as copy-reset.
 * Test: aborts/copies.sh, "LUN RESET".
 *
 * This takes a LUN RESET, or a PREEMPT AND ABORT that LIO is to carry out. It
 * returns whether that may go on. If not, the work item of the task's turn runs
 * once the copies have ended.
 */
bool srpt_quirk_bar_copies(struct srpt_task *task, const struct se_device *dev)
{
	struct srpt_copying *copying = &task->copying;
	bool waits;

	spin_lock_irq(&copying_lock);
	if (!copying->listed)
		list_add(&copying->link, &resets);
	copying->listed = true;
	copying->dev = dev;
	waits = has_copies(dev);
	copying->waits = waits;
	spin_unlock_irq(&copying_lock);
	return !waits;
}

static void resume_resets(void) __must_hold(&copying_lock)
{
	struct srpt_task *reset;

	list_for_each_entry(reset, &resets, copying.link) {
		if (!reset->copying.waits || has_copies(reset->copying.dev))
			continue;
		reset->copying.waits = false;
		queue_work(srpt_io_wq, &reset->turn.work);
	}
}

/**
 * srpt_quirk_end_copying() - Let go of what a copy or a reset has held
 * @task: any task that LIO has released, or has refused to take
 *
 * Context: Any.
 */
void srpt_quirk_end_copying(struct srpt_task *task)
{
	struct srpt_copying *copying = &task->copying;
	unsigned long flags;

	if (copying->listed) {
		spin_lock_irqsave(&copying_lock, flags);
		list_del(&copying->link);
		copying->listed = false;
		resume_resets();
		spin_unlock_irqrestore(&copying_lock, flags);
	}
	copying->dev = NULL;
	put_lun(&copying->source);
	put_lun(&copying->destination);
}
