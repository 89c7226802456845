// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps what is in force and what is saved alike, when mappings are deleted.
 *
 * Defect: LIO ends a registration with its mapping, but leaves it in the file, so
 * it returns at the next boot. That same neglect is what lets keys outlast a
 * shutdown, during which a fenced host can write through the ports that are left.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "is deleted".
 *
 * Whoever takes a whole TPG apart disables or fences it first. So a deletion ends
 * a saved registration only in a TPG that is serving. In any other, and if its end
 * can't be saved, the registration stays in force under a stand-in.
 */

#include <linux/slab.h>
#include <target/target_core_fabric.h>

#include "lio/quirks_reserve.h"

static bool maps_lun(const struct se_node_acl *acl, const struct se_lun *lun)
{
	struct se_dev_entry *entry;
	bool found = false;

	rcu_read_lock();
	hlist_for_each_entry_rcu(entry, &acl->lun_entry_hlist, link)
		found |= entry->se_lun == lun;
	rcu_read_unlock();
	return found;
}

/* Returns the registered ACL number @index that is about to lose @lun, or NULL. */
static const struct se_node_acl *
find_loser(struct se_lun *lun, const struct se_node_acl *only, u32 index)
{
	struct se_device *dev = srpt_device_at(lun);
	const struct se_node_acl *found = NULL;
	struct t10_pr_registration *reg;

	srpt_lock_device(dev);
	list_for_each_entry(reg, &dev->t10_pr.registration_list, pr_reg_list) {
		if ((!only || reg->pr_reg_nacl == only) &&
		    maps_lun(reg->pr_reg_nacl, lun) && !index--) {
			found = reg->pr_reg_nacl;
			break;
		}
	}
	srpt_unlock_device(dev);
	return found;
}

static int save_without(struct se_lun *lun, const struct se_node_acl *only)
{
	struct se_device *dev = srpt_device_at(lun);
	struct srpt_plan *plan = srpt_plan_take(dev, 0);
	const struct se_node_acl *loser;
	struct srpt_saved *record;
	u32 index = 0;

	while (plan && (loser = find_loser(lun, only, index++)))
		for (record = plan->records; record < plan->end; record++)
			if (record->acl == loser)
				srpt_plan_drop(plan, record);
	return srpt_aptpl_save(dev, plan);
}

/* With no @only, every ACL is about to lose @lun. */
static void withdraw(struct se_lun *lun, const struct se_node_acl *only,
		     bool serving)
{
	const struct se_node_acl *loser;

	if (!srpt_device_at(lun)->t10_pr.pr_aptpl_active ||
	    !find_loser(lun, only, 0) || (serving && !save_without(lun, only)))
		return;
	while ((loser = find_loser(lun, only, 0)))
		srpt_keep_for_absent(lun, loser);
}

/**
 * srpt_quirk_begin_unmap() - Prepare the reservations for the end of a mapping
 * @lun: the LUN that is mapped, which may have lost its device
 * @acl: the ACL that maps it
 * @serving: whether their TPG is enabled and not fenced
 *
 * Context: Process context. It may sleep.
 * Return: whether the caller must call srpt_quirk_end_unmap() after LIO's step.
 */
bool srpt_quirk_begin_unmap(struct se_lun *lun, const struct se_node_acl *acl,
			    bool serving)
{
	if (!rcu_access_pointer(lun->lun_se_dev) ||
	    !percpu_ref_tryget_live(&lun->lun_ref))
		return false;
	srpt_reservations_lock_for_deletion(srpt_device_at(lun));
	/* Otherwise srpt_quirk_unlink_lun() has seen to it. */
	if (!READ_ONCE(lun->lun_shutdown))
		withdraw(lun, acl, serving);
	return true;
}

/**
 * srpt_quirk_end_unmap() - Let hosts change a disk's reservations again
 * @lun: the LUN that was mapped
 *
 * Context: Process context. It may sleep.
 */
void srpt_quirk_end_unmap(struct se_lun *lun)
{
	srpt_free_stand_ins(srpt_device_at(lun));
	srpt_reservations_unlock(srpt_device_at(lun));
	percpu_ref_put(&lun->lun_ref);
}

/**
 * srpt_quirk_unlink_lun() - Prepare the reservations for the end of a LUN
 * @lun: the LUN
 * @serving: whether its TPG is enabled and not fenced
 *
 * Context: The fabric_pre_unlink operation.
 */
void srpt_quirk_unlink_lun(struct se_lun *lun, bool serving)
{
	struct se_device *dev = srpt_device_at(lun);

	srpt_reservations_lock_for_deletion(dev);
	withdraw(lun, NULL, serving);
	/* LIO sets this next. Of two LUNs that go at once, one must be the last. */
	WRITE_ONCE(lun->lun_shutdown, true);
	if (!srpt_has_other_lun(lun))
		srpt_return_saved(lun);
	srpt_free_stand_ins(dev);
	srpt_reservations_unlock(dev);
}
