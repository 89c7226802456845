// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a saved registration in force while its ACL or its mapping is absent.
 *
 * Defect: LIO keeps such a registration on a list that nothing reads. It fences
 * nobody, can't be preempted, and displaces the real holder if its ACL ever
 * comes. So we put it in force under a stand-in: an ACL of the same name, with no
 * LUN and no session, in a TPG that is registered nowhere.
 * Listed as absent-holder.
 * Test: reservations/persistent.sh, "whose holder's ACL is missing".
 */

#include "pr/internal.h"

/* A stand-in is made and freed only while its disk's reservations are locked. */
struct stand_in {
	struct rcu_head rcu;
	struct srpt_acl acl;
	struct se_portal_group se_tpg;
	char target[SRPT_NAME_TEXT_LEN];
	struct list_head link;
};

/**
 * srpt_pr_absent_target() - Find the target that a stand-in's TPG is named after
 * @se_tpg: a TPG of any fabric
 *
 * Context: Any.
 * Return: the target's name, or NULL if the TPG is a real one.
 */
char *srpt_pr_absent_target(struct se_portal_group *se_tpg)
{
	if (se_tpg->se_tpg_wwn)
		return NULL;
	return container_of(se_tpg, struct stand_in, se_tpg)->target;
}

/* Failing would lift a fence. The caller gives it its names. */
static struct stand_in *make_stand_in(struct srpt_disk *disk,
				      struct se_lun *lun)
{
	struct stand_in *new = kzalloc(sizeof(*new), SRPT_PR_NOFAIL);

	new->acl.se_acl.se_tpg = &new->se_tpg;
	new->se_tpg.se_tpg_tfo = lun->lun_tpg->se_tpg_tfo;
	new->se_tpg.proto_id = SCSI_PROTOCOL_SRP;
	list_add(&new->link, &disk->pr.stand_ins);
	return new;
}

/* Frees those whose registrations have ended, or have found their ACLs. */
void srpt_pr_free_stand_ins(struct srpt_disk *disk, struct se_device *dev)
{
	struct stand_in *each, *next;

	list_for_each_entry_safe(each, next, &disk->pr.stand_ins, link) {
		if (srpt_pr_state_of(dev, &each->acl.se_acl).registered)
			continue;
		list_del(&each->link);
		/* Another fabric's CLEAR reads an ACL just after it has unlisted its key. */
		kfree_rcu(each, rcu);
	}
}

/* LIO forgets a saved registration's fabric, but no other spells a port as we do. */
static bool names_our_target(const char *text)
{
	char spelt[SRPT_NAME_TEXT_LEN];
	struct srpt_name name;

	if (!srpt_parse_target_name(text, &name))
		return false;
	srpt_format_target_name(&name, spelt);
	return !strcmp(text, spelt);
}

/* Takes over from LIO's list each saved registration of ours. @text is their file. */
void srpt_pr_enforce_saved(struct srpt_disk *disk, struct se_lun *lun,
			   const char *text)
{
	struct se_device *dev = srpt_device_at(lun);
	struct stand_in *new;

	for (;;) {
		new = make_stand_in(disk, lun);
		if (!srpt_lio_take_saved(dev, names_our_target,
					 &new->acl.se_acl))
			break;
		srpt_pr_recall_port_id(&new->acl.se_acl, new->target, text);
	}
	srpt_pr_free_stand_ins(disk, dev);
}

/* Gives a registration through @lun's TPG to a new stand-in. */
void srpt_pr_keep_for_absent(struct srpt_disk *disk,
			     struct srpt_pr_record *record, struct se_lun *lun)
{
	struct stand_in *new = make_stand_in(disk, lun);

	strscpy(new->acl.se_acl.initiatorname, record->initiator,
		TRANSPORT_IQN_LEN);
	strscpy(new->target, record->target, sizeof(new->target));
	srpt_lio_assign(record, &new->acl.se_acl, record->mapped_lun, NULL);
}

/* Returns whether @record has a stand-in, and was saved for this LUN of this TPG. */
bool srpt_pr_waits_for(const struct srpt_pr_record *record, struct se_lun *lun)
{
	struct se_portal_group *se_tpg = lun->lun_tpg;

	return record->absent && record->target_lun == lun->unpacked_lun &&
	       !strcmp(record->target, se_tpg->se_tpg_tfo->tpg_get_wwn(se_tpg));
}

static int claim(struct srpt_pr_plan *plan, void *context)
{
	struct srpt_registrant *who = context;
	struct srpt_pr_record *record, *own = NULL;
	struct srpt_mapping each;

	rcu_read_lock();
	srpt_for_each_mapping(each, who->acl)
		srpt_for_each_record(record, plan)
			if (each.lun == who->lun &&
			    each.number == record->mapped_lun &&
			    srpt_pr_waits_for(record, who->lun) &&
			    !strcmp(record->initiator, who->acl->initiatorname))
				own = record;
	rcu_read_unlock();
	if (!own || srpt_pr_find(plan, who->acl))
		return SRPT_PR_LEAVE;
	srpt_lio_assign(own, who->acl, own->mapped_lun, who->lun);
	return 0;
}

/**
 * srpt_pr_claim_saved() - Give an ACL the saved registration that is its own
 * @acl: the ACL
 * @lun: a LUN that it has just mapped
 *
 * Context: Process context. It may sleep, but waits for no file system.
 */
void srpt_pr_claim_saved(struct se_node_acl *acl, struct se_lun *lun)
{
	struct srpt_registrant who = { .acl = acl, .lun = lun };

	if (!srpt_lio_try_get_lun(lun))
		return;
	srpt_pr_change(srpt_device_at(lun), 0, SRPT_PR_NOFAIL, claim, &who);
	srpt_lio_put_lun(lun);
}
