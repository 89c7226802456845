// SPDX-License-Identifier: GPL-2.0
/* Puts saved reservations back in force before a fenced host can log in. */

#include <linux/slab.h>
#include <target/target_core_fabric.h>

#include "lio/quirks_reserve.h"
#include "lio/quirks_session.h"

/* Lowers @first to the first name above @after that waits for @lun. */
static void find_saved_name(struct se_lun *lun, const char *after, char *first)
{
	struct se_device *dev = srpt_device_at(lun);
	struct t10_pr_registration *reg;

	srpt_lock_device(dev);
	list_for_each_entry(reg, &dev->t10_pr.registration_list, pr_reg_list) {
		const char *name = reg->pr_reg_nacl->initiatorname;

		if (srpt_waits_for(reg, lun) && srpt_is_dynamic_name(name) &&
		    strcmp(name, after) > 0 &&
		    (!*first || strcmp(name, first) < 0))
			strscpy(first, name, TRANSPORT_IQN_LEN);
	}
	srpt_unlock_device(dev);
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
 * Context: Process context. It may sleep.
 */
void srpt_quirk_restore_acls(struct se_portal_group *se_tpg)
{
	char name[TRANSPORT_IQN_LEN] = "";
	struct se_node_acl *acl;

	while (next_saved_name(se_tpg, name)) {
		acl = srpt_get_dynamic_acl(se_tpg, name);
		if (!acl)
			continue;
		srpt_quirk_claim_saved(acl, NULL);
		target_put_nacl(acl);
	}
}

/* With an older LUN of ours, what is in force is newer than a torn file. */
static void restore_saved(struct se_lun *lun)
{
	struct se_device *dev = srpt_device_at(lun);
	bool torn;
	char *text = srpt_aptpl_read(dev, &torn);

	if (IS_ERR(text))
		text = NULL;
	if (torn && !srpt_has_other_lun(lun))
		srpt_reload_torn(lun, text);
	srpt_enforce_saved(lun, text ?: "");
	kvfree(text);
}

/**
 * srpt_quirk_link_lun() - Put a disk's saved reservations in force
 * @lun: a new LUN, which no ACL of the administrator's maps yet
 *
 * Context: The fabric_post_link operation.
 */
void srpt_quirk_link_lun(struct se_lun *lun)
{
	struct se_device *dev = srpt_device_at(lun);

	if (!srpt_emulates_reservations(dev))
		return;
	srpt_reservations_lock(dev);
	if (!srpt_has_other_lun(lun) ||
	    !list_empty(&dev->t10_pr.aptpl_reg_list))
		restore_saved(lun);
	srpt_reservations_unlock(dev);
}

static bool awaits_holder(struct se_lun *lun)
{
	struct t10_reservation *state = &srpt_device_at(lun)->t10_pr;
	struct t10_pr_registration *reg;
	bool found = false;

	if (!srpt_emulates_reservations(srpt_device_at(lun)) ||
	    READ_ONCE(lun->lun_shutdown))
		return false;
	spin_lock(&state->aptpl_reg_lock);
	list_for_each_entry(reg, &state->aptpl_reg_list, pr_reg_aptpl_list)
		found |= reg->pr_res_holder;
	spin_unlock(&state->aptpl_reg_lock);
	return found;
}

/**
 * srpt_quirk_is_restoring() - Find out whether a login could get past a fence
 * @se_tpg: the TPG that would admit it
 *
 * Defect: LIO enforces no saved reservation until its holder's ACL is there. A
 * holder of another fabric can have no stand-in, since we would not hear of its
 * ACL. So our hosts stay out until it has come.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "logins wait for a saved reservation".
 *
 * Context: Process context. It may sleep.
 * Return: whether one of the TPG's LUNs has yet to get its reservation back.
 */
bool srpt_quirk_is_restoring(struct se_portal_group *se_tpg)
{
	struct se_lun *lun;
	bool found = false;

	mutex_lock(&se_tpg->tpg_lun_mutex);
	hlist_for_each_entry(lun, &se_tpg->tpg_lun_hlist, link)
		found |= awaits_holder(lun);
	mutex_unlock(&se_tpg->tpg_lun_mutex);
	return found;
}
