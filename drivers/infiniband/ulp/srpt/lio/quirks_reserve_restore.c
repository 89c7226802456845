// SPDX-License-Identifier: GPL-2.0
/* Puts saved reservations back in force before a fenced host can log in. */

#include <linux/jiffies.h>
#include <target/target_core_fabric.h>

#include "lio/quirks_reserve.h"
#include "lio/quirks_session.h"

/* A restore is taken to be over when it has made no LUN or ACL for this long. */
#define RESTORE_PATIENCE (10 * HZ)

static atomic64_t restore_deadline;

static struct se_device *device_of(struct se_lun *lun)
{
	return rcu_dereference_protected(
		lun->lun_se_dev, lockdep_is_held(&lun->lun_tpg->tpg_lun_mutex));
}

/* Lowers @first to the first name above @after that waits for @lun. */
static void find_saved_name(struct se_lun *lun, const char *after, char *first)
{
	struct se_portal_group *se_tpg = lun->lun_tpg;
	const char *target = se_tpg->se_tpg_tfo->tpg_get_wwn(se_tpg);
	struct se_device *dev = device_of(lun);
	struct t10_pr_registration *reg;

	spin_lock(&dev->t10_pr.aptpl_reg_lock);
	list_for_each_entry(reg, &dev->t10_pr.aptpl_reg_list,
			    pr_reg_aptpl_list) {
		if (srpt_is_dynamic_name(reg->pr_iport) &&
		    !strcmp(reg->pr_tport, target) &&
		    reg->pr_aptpl_target_lun == lun->unpacked_lun &&
		    strcmp(reg->pr_iport, after) > 0 &&
		    (!*first || strcmp(reg->pr_iport, first) < 0))
			strscpy(first, reg->pr_iport, TRANSPORT_IQN_LEN);
	}
	spin_unlock(&dev->t10_pr.aptpl_reg_lock);
}

/* The names are taken in order, since no lock can be held from one to the next. */
static bool next_saved_name(struct se_portal_group *se_tpg, char *name)
{
	char next[TRANSPORT_IQN_LEN] = "";
	struct se_lun *lun;

	mutex_lock(&se_tpg->tpg_lun_mutex);
	hlist_for_each_entry(lun, &se_tpg->tpg_lun_hlist, link)
		find_saved_name(lun, name, next);
	mutex_unlock(&se_tpg->tpg_lun_mutex);
	return strscpy(name, next, TRANSPORT_IQN_LEN) > 0;
}

/**
 * srpt_quirk_restore_acls() - Make the dynamic ACLs of saved registrations
 * @se_tpg: a TPG that has gained a LUN, or has had demo mode turned on
 *
 * Defect: LIO restores a saved registration only when its ACL appears. In demo
 * mode, a fenced host that logged in before the holder could write.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: quirk_reservations.sh, "a saved reservation fences before its holder".
 *
 * Context: Process context. It may sleep.
 */
void srpt_quirk_restore_acls(struct se_portal_group *se_tpg)
{
	char name[TRANSPORT_IQN_LEN] = "";
	struct se_node_acl *acl;

	while (next_saved_name(se_tpg, name)) {
		acl = srpt_get_dynamic_acl(se_tpg, name);
		if (acl)
			target_put_nacl(acl);
	}
}

static bool awaits_holder(struct se_lun *lun)
{
	struct t10_reservation *state = &device_of(lun)->t10_pr;
	struct t10_pr_registration *reg;
	bool found = false;

	spin_lock(&state->aptpl_reg_lock);
	list_for_each_entry(reg, &state->aptpl_reg_list, pr_reg_aptpl_list)
		found |= reg->pr_res_holder;
	spin_unlock(&state->aptpl_reg_lock);
	return found;
}

static bool restore_goes_on(void)
{
	return time_before64(get_jiffies_64(),
			     (u64)atomic64_read(&restore_deadline));
}

/**
 * srpt_quirk_note_progress() - Note a step of what may be a restore
 * @lun: a new LUN, or NULL for a new ACL
 *
 * Context: Process context. It may sleep.
 */
void srpt_quirk_note_progress(struct se_lun *lun)
{
	bool restoring = restore_goes_on();

	if (lun) {
		mutex_lock(&lun->lun_tpg->tpg_lun_mutex);
		restoring |= awaits_holder(lun);
		mutex_unlock(&lun->lun_tpg->tpg_lun_mutex);
	}
	if (restoring)
		atomic64_set(&restore_deadline,
			     get_jiffies_64() + RESTORE_PATIENCE);
}

/**
 * srpt_quirk_is_restoring() - Find out whether a login could get past a fence
 * @se_tpg: the TPG that would admit it
 *
 * Defect: targetcli enables each target before it restores the next, and LIO
 * enforces no saved reservation until its holder's ACL is there. That ACL may
 * have been deleted and never come, so logins are kept out only for a while.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: quirk_reservations.sh, "logins wait for a saved reservation".
 *
 * Context: Process context. It may sleep.
 * Return: whether one of the TPG's LUNs is about to get its reservation back.
 */
bool srpt_quirk_is_restoring(struct se_portal_group *se_tpg)
{
	struct se_lun *lun;
	bool found = false;

	if (!restore_goes_on())
		return false;
	mutex_lock(&se_tpg->tpg_lun_mutex);
	hlist_for_each_entry(lun, &se_tpg->tpg_lun_hlist, link)
		found |= awaits_holder(lun);
	mutex_unlock(&se_tpg->tpg_lun_mutex);
	return found;
}

/*
 * Defect: a saved registration whose ACL is missing can't be seen or preempted.
 * If that ACL ever appears, LIO restores it, and even makes it the holder in place
 * of the real one. So a change after the restore makes such leftovers match no ACL.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: quirk_reservations.sh, "does not displace".
 */
void srpt_forget_unrestored(struct se_device *dev)
{
	struct t10_pr_registration *reg;

	if (restore_goes_on())
		return;
	spin_lock(&dev->t10_pr.aptpl_reg_lock);
	list_for_each_entry(reg, &dev->t10_pr.aptpl_reg_list,
			    pr_reg_aptpl_list) {
		reg->pr_iport[0] = '\0';
		reg->pr_res_holder = 0;
	}
	spin_unlock(&dev->t10_pr.aptpl_reg_lock);
}
