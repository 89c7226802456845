// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps what is in force and what is saved alike, when mappings are deleted.
 *
 * Defect: LIO ends a registration with its mapping, but leaves it in the file, so
 * it returns at the next boot. That same neglect is what lets keys outlast a
 * shutdown, during which a fenced host can write through the ports that are left.
 * Listed as mapping-keys.
 * Test: reservations/persistent.sh, "is deleted".
 *
 * Whoever takes a whole TPG apart disables or fences it first. So a deletion ends
 * a saved registration only in a TPG that is serving. In any other, and if its end
 * can't be saved, the registration stays in force under a stand-in.
 */

#include "pr/internal.h"

struct withdrawal {
	struct srpt_disk *disk;
	struct se_lun *lun;
	const struct se_node_acl *only; /* NULL if every ACL loses the LUN */
	bool may_end; /* a saved registration ends, and gets no stand-in */
};

static void withdraw_record(struct srpt_pr_plan *plan, struct withdrawal *what,
			    const struct se_node_acl *acl)
{
	struct srpt_pr_record *record = srpt_pr_find(plan, acl);

	if (record && plan->aptpl && !what->may_end) {
		srpt_pr_keep_for_absent(what->disk, record, what->lun);
	} else if (record) {
		srpt_pr_drop(plan, record);
		plan->save = plan->aptpl;
	}
}

static int withdraw_records(struct srpt_pr_plan *plan, void *context)
{
	struct withdrawal *what = context;
	struct se_portal_group *se_tpg = what->lun->lun_tpg;
	struct srpt_registrant each = { .lun = what->lun };

	if (plan->end == plan->records)
		return SRPT_PR_LEAVE;
	if (what->only) {
		withdraw_record(plan, what, what->only);
		return 0;
	}
	mutex_lock(srpt_lio_acls_mutex(se_tpg));
	while ((each.acl = srpt_lio_next_acl(se_tpg, each.acl)))
		if (srpt_pr_find_mapping(&each))
			withdraw_record(plan, what, each.acl);
	mutex_unlock(srpt_lio_acls_mutex(se_tpg));
	return 0;
}

static void withdraw(struct srpt_disk *disk, struct se_lun *lun,
		     const struct se_node_acl *only, bool serving)
{
	struct withdrawal what = { disk, lun, only, serving };

	while (srpt_pr_change(srpt_device_at(lun), 0, SRPT_PR_NOFAIL,
			      withdraw_records, &what))
		what.may_end = false;
}

/**
 * srpt_pr_begin_unmap() - Prepare the reservations for the end of a mapping
 * @lun: the LUN that is mapped, which may have lost its device
 * @acl: the ACL that maps it
 * @serving: whether their TPG is enabled and not fenced
 *
 * Context: Process context. It may sleep.
 * Return: NULL, or the disk for which to call srpt_pr_end_unmap() after LIO's step.
 */
struct srpt_disk *srpt_pr_begin_unmap(struct se_lun *lun,
				      const struct se_node_acl *acl,
				      bool serving)
{
	struct srpt_disk *disk;

	if (!srpt_lio_try_get_lun(lun))
		return NULL;
	disk = srpt_pr_lock(srpt_device_at(lun));
	/* If the LUN is going, srpt_pr_unlink_lun() has seen to the reservations. */
	if (!disk)
		srpt_lio_put_lun(lun);
	else if (!srpt_lio_lun_is_going(lun))
		withdraw(disk, lun, acl, serving);
	return disk;
}

/**
 * srpt_pr_end_unmap() - Let hosts change a disk's reservations again
 * @disk: the disk
 * @lun: the LUN that was mapped
 *
 * Context: Process context. It may sleep.
 */
void srpt_pr_end_unmap(struct srpt_disk *disk, struct se_lun *lun)
{
	srpt_pr_free_stand_ins(disk, srpt_device_at(lun));
	srpt_pr_unlock(disk);
	srpt_lio_put_lun(lun);
}

/* Another fabric's registration keeps a reservation of all registrants in force. */
static int prefer_foreign_holder(struct srpt_pr_plan *plan, void *context)
{
	struct srpt_pr_record *record;

	srpt_for_each_record(record, plan)
		if (record->foreign && srpt_pr_holds(plan, record))
			plan->holder = record;
	return 0;
}

/**
 * srpt_pr_unlink_lun() - Prepare the reservations for the end of a LUN
 * @lun: the LUN
 * @serving: whether its TPG is enabled and not fenced
 *
 * Context: The fabric_pre_unlink operation, while the LUN has its disk.
 */
void srpt_pr_unlink_lun(struct se_lun *lun, bool serving)
{
	struct se_device *dev = srpt_device_at(lun);
	struct srpt_disk *disk = srpt_pr_lock(dev);

	/* No registration may come through it after this withdrawal. */
	srpt_lio_shut_lun(lun);
	withdraw(disk, lun, NULL, serving);
	if (!--disk->pr.nr_luns) {
		srpt_pr_change(dev, 0, SRPT_PR_NOFAIL, prefer_foreign_holder,
			       NULL);
		srpt_lio_return_saved(dev);
	}
	srpt_pr_free_stand_ins(disk, dev);
	srpt_pr_unlock(disk);
}
