// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a saved registration in force while its ACL or its mapping is absent.
 *
 * Defect: LIO keeps such a registration on a list that nothing reads. It fences
 * nobody, can't be preempted, and displaces the real holder if its ACL ever
 * comes. So we put it in force under a stand-in: an ACL of the same name, with no
 * LUN and no session, in a TPG that is registered nowhere.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "whose holder's ACL is missing".
 */

#include <linux/slab.h>
#include <scsi/scsi_proto.h>
#include <target/target_core_fabric.h>

#include "lio/quirks_reserve.h"
#include "lio/quirks_session.h"

struct stand_in {
	struct srpt_acl acl;
	struct se_portal_group se_tpg;
	char target[SRPT_NAME_TEXT_LEN];
	const struct se_device *dev;
	struct list_head link;
};

/* A stand-in is made and freed only while its device's reservations are locked. */
static DEFINE_MUTEX(stand_ins_mutex);
static LIST_HEAD(stand_ins);

/**
 * srpt_quirk_absent_target() - Find the target that a stand-in's TPG is named after
 * @se_tpg: a TPG of any fabric
 *
 * Context: Any.
 * Return: the target's name, or NULL if the TPG is a real one.
 */
char *srpt_quirk_absent_target(struct se_portal_group *se_tpg)
{
	if (se_tpg->se_tpg_wwn)
		return NULL;
	return container_of(se_tpg, struct stand_in, se_tpg)->target;
}

/* Failing would lift a fence. The caller gives it its names. */
static struct stand_in *make_stand_in(struct se_lun *lun)
{
	struct stand_in *new = kzalloc(sizeof(*new), GFP_KERNEL | __GFP_NOFAIL);

	new->acl.se_acl.se_tpg = &new->se_tpg;
	new->se_tpg.se_tpg_tfo = lun->lun_tpg->se_tpg_tfo;
	new->se_tpg.proto_id = SCSI_PROTOCOL_SRP;
	new->dev = srpt_device_at(lun);
	mutex_lock(&stand_ins_mutex);
	list_add(&new->link, &stand_ins);
	mutex_unlock(&stand_ins_mutex);
	return new;
}

/* Frees those whose registrations have ended, or have found their ACLs. */
void srpt_free_stand_ins(struct se_device *dev)
{
	struct stand_in *each, *next;

	mutex_lock(&stand_ins_mutex);
	list_for_each_entry_safe(each, next, &stand_ins, link) {
		if (each->dev != dev ||
		    srpt_standing_of(dev, &each->acl.se_acl).key)
			continue;
		list_del(&each->link);
		kfree(each);
	}
	mutex_unlock(&stand_ins_mutex);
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

/*
 * Defect: only LIO can allocate a registration, and it takes no saved one once
 * the device has a LUN. So its parser is given a blank device, of which it reads
 * some flags and uses one list.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "a power cut at any point".
 */
int srpt_parse_record(struct se_device *dev, const char *record,
		      struct list_head *parsed)
{
	struct configfs_attribute *attr =
		srpt_lio_attribute(&dev->dev_pr_group, "res_aptpl_metadata");
	struct se_device *blank = kvzalloc(sizeof(*blank), GFP_KERNEL);
	ssize_t ret = -ENOMEM;

	if (attr && blank) {
		blank->dev_attrib.emulate_pr = true;
		INIT_LIST_HEAD(&blank->t10_pr.aptpl_reg_list);
		ret = attr->store(&blank->dev_pr_group.cg_item, record,
				  strlen(record));
		list_splice_tail(&blank->t10_pr.aptpl_reg_list, parsed);
	}
	kvfree(blank);
	return min_t(ssize_t, ret, 0);
}

static struct t10_pr_registration *find_waiting(struct t10_reservation *state)
{
	struct t10_pr_registration *reg;

	lockdep_assert_held(&state->aptpl_reg_lock);
	list_for_each_entry(reg, &state->aptpl_reg_list, pr_reg_aptpl_list)
		if (names_our_target(reg->pr_tport))
			return reg;
	return NULL;
}

static bool has_waiting(struct t10_reservation *state)
{
	bool found;

	spin_lock(&state->aptpl_reg_lock);
	found = find_waiting(state);
	spin_unlock(&state->aptpl_reg_lock);
	return found;
}

/* Returns a copy. With no memory for it, a holder is left to keep logins out. */
static struct t10_pr_registration *take_waiting(struct se_device *dev)
{
	struct t10_reservation *state = &dev->t10_pr;
	struct t10_pr_registration *reg, *copy;
	LIST_HEAD(parsed);

	if (!has_waiting(state) ||
	    srpt_parse_record(dev,
			      "initiator_node=-,target_node=-,sa_res_key=1",
			      &parsed))
		return NULL;
	copy = list_first_entry(&parsed, typeof(*copy), pr_reg_aptpl_list);
	list_del_init(&copy->pr_reg_aptpl_list);
	spin_lock(&state->aptpl_reg_lock);
	reg = find_waiting(state);
	if (reg) {
		strscpy(copy->pr_iport, reg->pr_iport, sizeof(copy->pr_iport));
		strscpy(copy->pr_tport, reg->pr_tport, sizeof(copy->pr_tport));
		copy->pr_res_key = reg->pr_res_key;
		copy->pr_res_holder = reg->pr_res_holder;
		copy->pr_res_type = reg->pr_res_type;
		copy->pr_res_mapped_lun = reg->pr_res_mapped_lun;
		copy->pr_aptpl_target_lun = reg->pr_aptpl_target_lun;
		srpt_forget_saved(reg);
	} else {
		/* LIO has just restored it, and frees this one with the device. */
		list_add_tail(&copy->pr_reg_aptpl_list, &state->aptpl_reg_list);
	}
	spin_unlock(&state->aptpl_reg_lock);
	return reg ? copy : NULL;
}

static void put_in_force(struct se_device *dev, struct t10_pr_registration *reg)
{
	srpt_lock_device(dev);
	list_add_tail(&reg->pr_reg_list, &dev->t10_pr.registration_list);
	if (dev->dev_pr_res_holder)
		reg->pr_res_holder = 0;
	if (reg->pr_res_holder)
		dev->dev_pr_res_holder = reg;
	else
		reg->pr_res_type = SRPT_UNRESERVED;
	dev->t10_pr.pr_generation++;
	dev->t10_pr.pr_aptpl_active = true;
	srpt_unlock_device(dev);
}

/* Takes over from LIO's list each saved registration of ours. @text is their file. */
void srpt_enforce_saved(struct se_lun *lun, const char *text)
{
	struct se_device *dev = srpt_device_at(lun);
	struct t10_pr_registration *reg;
	struct stand_in *new;

	while ((reg = take_waiting(dev))) {
		new = make_stand_in(lun);
		strscpy(new->acl.se_acl.initiatorname, reg->pr_iport,
			TRANSPORT_IQN_LEN);
		strscpy(new->target, reg->pr_tport, sizeof(new->target));
		srpt_acl_recall_port_id(&new->acl.se_acl, new->target, text);
		reg->pr_reg_nacl = &new->acl.se_acl;
		put_in_force(dev, reg);
	}
}

/* Returns the name of the target, or NULL if @reg has no stand-in. */
static const char *awaited_target(const struct t10_pr_registration *reg)
{
	return srpt_quirk_absent_target(reg->pr_reg_nacl->se_tpg);
}

/* Returns whether @reg has a stand-in, and was saved for this LUN of this TPG. */
bool srpt_waits_for(const struct t10_pr_registration *reg, struct se_lun *lun)
{
	struct se_portal_group *se_tpg = lun->lun_tpg;
	const char *target = awaited_target(reg);

	return target && reg->pr_aptpl_target_lun == lun->unpacked_lun &&
	       !strcmp(target, se_tpg->se_tpg_tfo->tpg_get_wwn(se_tpg));
}

static void claim_for_entry(struct se_node_acl *acl, struct se_dev_entry *entry)
{
	struct se_device *dev = srpt_device_of(entry);
	struct t10_pr_registration *reg, *found = NULL;
	bool registered = false;

	srpt_lock_device(dev);
	list_for_each_entry(reg, &dev->t10_pr.registration_list, pr_reg_list) {
		registered |= reg->pr_reg_nacl == acl;
		if (srpt_waits_for(reg, entry->se_lun) &&
		    reg->pr_res_mapped_lun == entry->mapped_lun &&
		    !strcmp(reg->pr_reg_nacl->initiatorname,
			    acl->initiatorname))
			found = reg;
	}
	/* LIO frees an entry's registration just after it has unlisted the entry. */
	if (found && !registered &&
	    srpt_acl_maps(acl, entry->mapped_lun, dev)) {
		srpt_acl_copy_port_id(found->pr_reg_nacl, acl);
		found->pr_reg_nacl = acl;
		found->tg_pt_sep_rtpi = srpt_relative_port(entry->se_lun);
		set_bit(DEF_PR_REG_ACTIVE, &entry->deve_flags);
	}
	srpt_unlock_device(dev);
}

/**
 * srpt_quirk_claim_saved() - Give an ACL the saved registrations that are its own
 * @acl: the ACL
 * @lun: one that it has just mapped, or NULL for all of its LUNs
 *
 * Context: Process context. It doesn't sleep.
 */
void srpt_quirk_claim_saved(struct se_node_acl *acl, const struct se_lun *lun)
{
	struct se_dev_entry *entry;

	rcu_read_lock();
	hlist_for_each_entry_rcu(entry, &acl->lun_entry_hlist, link)
		if (!lun || entry->se_lun == lun)
			claim_for_entry(acl, entry);
	rcu_read_unlock();
}

static void park(struct t10_pr_registration *reg, struct stand_in *new)
{
	struct se_node_acl *acl = reg->pr_reg_nacl;
	struct se_portal_group *se_tpg = acl->se_tpg;
	struct se_dev_entry *entry;

	strscpy(new->acl.se_acl.initiatorname, acl->initiatorname,
		TRANSPORT_IQN_LEN);
	strscpy(new->target, se_tpg->se_tpg_tfo->tpg_get_wwn(se_tpg),
		sizeof(new->target));
	srpt_acl_copy_port_id(acl, &new->acl.se_acl);
	reg->pr_reg_nacl = &new->acl.se_acl;
	rcu_read_lock();
	hlist_for_each_entry_rcu(entry, &acl->lun_entry_hlist, link)
		if (entry->mapped_lun == reg->pr_res_mapped_lun)
			clear_bit(DEF_PR_REG_ACTIVE, &entry->deve_flags);
	rcu_read_unlock();
}

/* Gives the registration of @acl to a stand-in. @acl is only compared. */
void srpt_keep_for_absent(struct se_lun *lun, const struct se_node_acl *acl)
{
	struct stand_in *new = make_stand_in(lun);
	struct se_device *dev = srpt_device_at(lun);
	struct t10_pr_registration *reg;

	srpt_lock_device(dev);
	reg = srpt_registration_of(dev, acl);
	if (reg)
		park(reg, new);
	srpt_unlock_device(dev);
}

/*
 * A reservation of all registrants goes to one that outlasts our last LUN: another
 * fabric's, which keeps it in force, or else one with a stand-in.
 */
static void find_lasting_holder(struct se_lun *lun)
{
	const struct target_core_fabric_ops *ours = lun->lun_tpg->se_tpg_tfo;
	struct t10_pr_registration *reg, *holder, *heir = NULL;
	struct se_device *dev = srpt_device_at(lun);

	srpt_lock_device(dev);
	holder = dev->dev_pr_res_holder;
	list_for_each_entry(reg, &dev->t10_pr.registration_list, pr_reg_list)
		if (reg->pr_reg_nacl->se_tpg->se_tpg_tfo != ours ||
		    (!heir && awaited_target(reg)))
			heir = reg;
	if (heir && holder &&
	    holder->pr_res_type >= SRPT_WRITE_ALL_REGISTRANTS) {
		swap(holder->pr_res_holder, heir->pr_res_holder);
		swap(holder->pr_res_type, heir->pr_res_type);
		dev->dev_pr_res_holder = heir;
	}
	srpt_unlock_device(dev);
}

static struct t10_pr_registration *take_stood_in(struct se_device *dev)
{
	struct t10_pr_registration *reg, *found = NULL;

	srpt_lock_device(dev);
	list_for_each_entry(reg, &dev->t10_pr.registration_list, pr_reg_list) {
		if (awaited_target(reg)) {
			list_del_init(&reg->pr_reg_list);
			if (dev->dev_pr_res_holder == reg)
				dev->dev_pr_res_holder = NULL;
			found = reg;
			break;
		}
	}
	srpt_unlock_device(dev);
	return found;
}

/* The device may outlast this module, so our last LUN gives LIO its list back. */
void srpt_return_saved(struct se_lun *lun)
{
	struct t10_reservation *state = &srpt_device_at(lun)->t10_pr;
	struct se_portal_group *se_tpg = lun->lun_tpg;
	struct t10_pr_registration *reg;

	find_lasting_holder(lun);
	while ((reg = take_stood_in(srpt_device_at(lun)))) {
		/* Another fabric's READ FULL STATUS may be describing it. */
		while (atomic_read(&reg->pr_res_holders))
			cond_resched();
		strscpy(reg->pr_iport, reg->pr_reg_nacl->initiatorname,
			sizeof(reg->pr_iport));
		strscpy(reg->pr_tport, awaited_target(reg),
			sizeof(reg->pr_tport));
		reg->pr_reg_tpgt = se_tpg->se_tpg_tfo->tpg_get_tag(se_tpg);
		reg->pr_reg_nacl = NULL;
		spin_lock(&state->aptpl_reg_lock);
		list_add_tail(&reg->pr_reg_aptpl_list, &state->aptpl_reg_list);
		spin_unlock(&state->aptpl_reg_lock);
	}
}

/* LIO walks its list without the lock, so an entry is only made to match nothing. */
void srpt_forget_saved(struct t10_pr_registration *reg)
{
	reg->pr_tport[0] = '\0';
	reg->pr_res_holder = 0;
}

/*
 * Defect: another fabric's saved registration can't be seen or preempted while
 * its ACL is missing. If that ACL ever appears, LIO restores it, even in place of
 * the real holder. So a change makes such leftovers match no ACL.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "does not displace".
 */
void srpt_forget_unrestored(struct se_device *dev)
{
	struct t10_pr_registration *reg;

	spin_lock(&dev->t10_pr.aptpl_reg_lock);
	list_for_each_entry(reg, &dev->t10_pr.aptpl_reg_list, pr_reg_aptpl_list)
		srpt_forget_saved(reg);
	spin_unlock(&dev->t10_pr.aptpl_reg_lock);
}
