// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the dynamic ACLs of demo mode for as long as reservations need them.
 *
 * Defect: LIO frees a dynamic ACL with its last session, and with it the host's
 * registrations, its reservation and its unit attentions. So LIO is told to
 * cache them all, and those that hold nothing are freed here.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "in demo mode".
 */

#include <target/target_core_fabric.h>

#include <linux/xarray.h>

#include "lio/quirks_reserve.h"
#include "lio/quirks_session.h"

/* This code of a unit attention covers preemption and release. */
#define PARAMETERS_CHANGED 0x2a

static bool awaits_news(struct se_dev_entry *entry)
{
	bool found = false;
	struct se_ua *ua;

	spin_lock(&entry->ua_lock);
	list_for_each_entry(ua, &entry->ua_list, ua_nacl_list)
		found |= srpt_ua_is_nexus_loss(ua) ||
			 ua->ua_asc == PARAMETERS_CHANGED;
	spin_unlock(&entry->ua_lock);
	return found;
}

/* Returns whether the host is yet to hear that it has lost a reservation. */
static bool has_news(struct se_node_acl *acl)
{
	struct se_dev_entry *entry;
	bool found = false;

	rcu_read_lock();
	hlist_for_each_entry_rcu(entry, &acl->lun_entry_hlist, link)
		found |= awaits_news(entry);
	rcu_read_unlock();
	return found;
}

/* Each session has a reference, and so has a login that has found the ACL. */
static bool is_idle(struct se_node_acl *acl)
{
	return acl->dynamic_node_acl && kref_read(&acl->acl_kref) == 1 &&
	       !srpt_acl_is_registered(acl);
}

/*
 * The deletion of a LUN misses an ACL that is no longer listed, and would take
 * the device from under its entry. These references hold that deletion up.
 */
static int hold_luns(struct se_portal_group *se_tpg, struct xarray *luns)
{
	unsigned long count = 0;
	struct se_lun *lun;
	int ret = 0;

	mutex_lock(&se_tpg->tpg_lun_mutex);
	hlist_for_each_entry(lun, &se_tpg->tpg_lun_hlist, link) {
		if (!percpu_ref_tryget_live(&lun->lun_ref))
			continue;
		ret = xa_insert(luns, count++, lun, GFP_KERNEL);
		if (ret) {
			percpu_ref_put(&lun->lun_ref);
			break;
		}
	}
	mutex_unlock(&se_tpg->tpg_lun_mutex);
	return ret;
}

static void put_luns(struct xarray *luns)
{
	unsigned long index;
	struct se_lun *lun;

	xa_for_each(luns, index, lun)
		percpu_ref_put(&lun->lun_ref);
	xa_destroy(luns);
}

/**
 * srpt_quirk_prune_acls() - Free the dynamic ACLs that nobody needs
 * @se_tpg: a TPG that isn't meant to cache them
 *
 * At the limit on dynamic ACLs, unit attentions go too, the oldest ACL's first.
 *
 * Context: Process context. It may sleep.
 */
void srpt_quirk_prune_acls(struct se_portal_group *se_tpg)
{
	struct se_node_acl *acl, *next;
	LIST_HEAD(unneeded);
	struct xarray luns;
	int room;

	/*
	 * LIO uses an ACL for a moment after unregistering it. Whoever has the
	 * lock may be waiting for a file system, so a later call does the job.
	 */
	if (!srpt_reservations_trylock_all())
		return;
	xa_init(&luns);
	mutex_lock(&se_tpg->acl_node_mutex);
	list_for_each_entry_safe(acl, next, &se_tpg->acl_node_list, acl_list)
		if (is_idle(acl) && !has_news(acl))
			list_move(&acl->acl_list, &unneeded);
	room = srpt_dynamic_acl_room(se_tpg);
	list_for_each_entry_safe(acl, next, &se_tpg->acl_node_list, acl_list)
		if (is_idle(acl) && room++ < 1)
			list_move(&acl->acl_list, &unneeded);
	if (!list_empty(&unneeded) && hold_luns(se_tpg, &luns))
		list_splice_init(&unneeded, &se_tpg->acl_node_list);
	mutex_unlock(&se_tpg->acl_node_mutex);
	srpt_reservations_unlock_all();

	list_for_each_entry_safe(acl, next, &unneeded, acl_list) {
		acl->dynamic_stop = true;
		target_put_nacl(acl);
	}
	put_luns(&luns);
}
