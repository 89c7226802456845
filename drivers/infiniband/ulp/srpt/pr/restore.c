// SPDX-License-Identifier: GPL-2.0
/* Puts saved reservations back in force before a fenced host can log in. */

#include "pr/internal.h"

#define MAX_RECORD_LEN 1024
#define LOST_KEY 0xdead

/* Makes the dynamic ACLs of the saved registrations that wait for @lun. */
static void restore_acls(struct se_lun *lun)
{
	struct srpt_pr_plan *plan =
		srpt_lio_take_plan(srpt_device_at(lun), 0, SRPT_PR_NOFAIL);
	struct srpt_pr_record *record;
	struct se_node_acl *acl;

	srpt_for_each_record(record, plan) {
		if (!srpt_pr_waits_for(record, lun) ||
		    !srpt_is_dynamic_name(record->initiator))
			continue;
		acl = srpt_get_dynamic_acl(lun->lun_tpg, record->initiator);
		if (!acl)
			continue;
		srpt_pr_claim_saved(acl, lun);
		target_put_nacl(acl);
	}
	kvfree(plan);
}

/**
 * srpt_pr_restore_acls() - Make the dynamic ACLs of saved registrations
 * @se_tpg: a TPG that may have had demo mode turned on
 *
 * Context: Process context. It may sleep, but waits for no file system.
 */
void srpt_pr_restore_acls(struct se_portal_group *se_tpg)
{
	struct se_lun *lun = NULL;

	while ((lun = srpt_lio_next_lun(se_tpg, lun)))
		restore_acls(lun);
}

static bool load_all(struct se_device *dev, const char *text, char *record)
{
	const char *end;
	char *type;

	while ((end = strstr(text, SRPT_RECORD_END))) {
		strscpy(record, text,
			min_t(size_t, end - text + 1, MAX_RECORD_LEN));
		/* Older releases wrote what some kernels can't read; see pr/file.c. */
		type = strstr(record, "res_type=08");
		if (type)
			memcpy(type + strlen("res_type="), "8\n", 2);
		if (!srpt_lio_load_saved(dev, record))
			return false;
		text = end + strlen(SRPT_RECORD_END);
	}
	return true;
}

/* Nobody knows who was fenced, so everybody is, by a holder that never comes. */
static void fence_all(struct se_lun *lun, char *record)
{
	struct se_portal_group *se_tpg = lun->lun_tpg;
	struct se_device *dev = srpt_device_at(lun);

	snprintf(
		record, MAX_RECORD_LEN,
		"initiator_node=unknown,target_node=%s,sa_res_key=%d,res_holder=1,res_type=%d",
		se_tpg->se_tpg_tfo->tpg_get_wwn(se_tpg), LOST_KEY,
		SRPT_EXCLUSIVE_ACCESS);
	srpt_lio_forget_saved(dev);
	srpt_lio_load_saved(dev, record);
	pr_err("the saved reservations of backstore %s are torn, so it is reserved under the key %#x until a host preempts or clears that\n",
	       config_item_name(&dev->dev_group.cg_item), LOST_KEY);
}

/*
 * Defect: rtslib loads as much of a torn file as there is. So that is replaced
 * with @spare, which is NULL if there is none.
 * Listed as aptpl-torn.
 * Test: reservations/persistent.sh, "a power cut at any point".
 */
static void reload_torn(struct se_lun *lun, const char *spare)
{
	char *record = kmalloc(MAX_RECORD_LEN, SRPT_PR_NOFAIL);

	srpt_lio_forget_saved(srpt_device_at(lun));
	if (!spare || !load_all(srpt_device_at(lun), spare, record))
		fence_all(lun, record);
	kfree(record);
}

/* With an older LUN of ours, what is in force is newer than a torn file. */
static void restore_saved(struct srpt_disk *disk, struct se_lun *lun)
{
	bool torn;
	char *text = srpt_pr_read_saved(srpt_device_at(lun), &torn);

	if (IS_ERR(text))
		text = NULL;
	if (torn && disk->pr.nr_luns == 1)
		reload_torn(lun, text);
	srpt_pr_enforce_saved(disk, lun, text ?: "");
	kvfree(text);
}

/**
 * srpt_pr_link_lun() - Put a disk's saved reservations in force
 * @lun: a new LUN, which no ACL of the administrator's maps yet
 *
 * Context: The fabric_post_link operation, once the LUN has its disk.
 */
void srpt_pr_link_lun(struct se_lun *lun)
{
	struct srpt_disk *disk = srpt_pr_lock(srpt_device_at(lun));

	disk->pr.nr_luns++;
	if (srpt_pr_is_emulated(srpt_device_at(lun)))
		restore_saved(disk, lun);
	srpt_pr_unlock(disk);
	restore_acls(lun);
}

/**
 * srpt_pr_is_restoring() - Find out whether a login could get past a fence
 * @se_tpg: the TPG that would admit it
 *
 * Defect: LIO enforces no saved reservation until its holder's ACL is there. A
 * holder of another fabric can have no stand-in, since we would not hear of its
 * ACL. So our hosts stay out until it has come.
 * Listed as restore-window.
 * Test: reservations/persistent.sh, "logins wait for a saved reservation".
 *
 * Context: Process context. It may sleep.
 * Return: whether one of the TPG's LUNs has yet to get its reservation back.
 */
bool srpt_pr_is_restoring(struct se_portal_group *se_tpg)
{
	struct se_lun *lun = NULL;
	bool found = false;

	while ((lun = srpt_lio_next_lun(se_tpg, lun)))
		found |= srpt_pr_is_emulated(srpt_device_at(lun)) &&
			 !srpt_lio_lun_is_going(lun) &&
			 srpt_lio_awaits_holder(srpt_device_at(lun));
	return found;
}
