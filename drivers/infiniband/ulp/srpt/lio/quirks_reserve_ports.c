// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the other I_T nexuses that a PERSISTENT RESERVE OUT speaks for. Each is
 * put on a list, with a reference to its ACL and one to its LUN.
 *
 * Defect: LIO finds them by the text of an ACL's name, and so misses every ACL
 * but one spelling of a port ID. It then takes the ACL's first LUN, whichever
 * device that is, and miscounts its references to it.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "every service action follows SPC".
 */

#include <linux/slab.h>
#include <scsi/scsi_proto.h>
#include <target/target_core_fabric.h>

#include "base/compat.h"
#include "lio/quirks_reserve.h"
#include "lio/quirks_session.h"

/* The command holds the references of its sender. */
struct srpt_registrant srpt_sender_of(const struct se_cmd *se_cmd)
{
	struct srpt_registrant sender = {
		.acl = se_cmd->se_sess->se_node_acl,
		.lun = se_cmd->se_lun,
		.mapped_lun = se_cmd->orig_fe_lun,
	};

	memcpy(sender.port_id, srpt_ends_of(se_cmd)->initiator_id, SRPT_ID_LEN);
	return sender;
}

u16 srpt_relative_port(const struct se_lun *lun)
{
#ifdef HAVE_TPG_RTPI
	return lun->lun_tpg->tpg_rtpi;
#else
	return lun->lun_rtpi;
#endif
}

/*
 * Steps through our fabric's LUNs for the command's device. The reference that
 * keeps a LUN listed passes from @previous to the result.
 */
static struct se_lun *next_lun(const struct se_cmd *se_cmd,
			       struct se_lun *previous)
{
	struct se_device *dev = se_cmd->se_dev;
	struct se_lun *lun, *found = NULL;

	spin_lock(&dev->se_port_lock);
	lun = list_prepare_entry(previous, &dev->dev_sep_list, lun_dev_link);
	list_for_each_entry_continue(lun, &dev->dev_sep_list, lun_dev_link) {
		if (lun->lun_tpg->se_tpg_tfo == se_cmd->se_tfo &&
		    percpu_ref_tryget_live(&lun->lun_ref)) {
			found = lun;
			break;
		}
	}
	spin_unlock(&dev->se_port_lock);
	if (previous)
		percpu_ref_put(&previous->lun_ref);
	return found;
}

/* These are the ways in which an ACL can stand for a port ID, weakest first. */
enum likeness {
	UNLIKE,
	USED_IN_DEMO_MODE,
	USED,
	NAMED,
};

static enum likeness likeness(struct srpt_acl *acl, const u8 *port_id)
{
	u8 last[SRPT_ID_LEN];

	if (acl->target && acl->name.kind == SRPT_NAME_ID &&
	    !memcmp(acl->name.raw, port_id, SRPT_ID_LEN))
		return NAMED;
	if (!srpt_acl_last_port_id(&acl->se_acl, last) ||
	    memcmp(last, port_id, SRPT_ID_LEN))
		return UNLIKE;
	return acl->target ? USED : USED_IN_DEMO_MODE;
}

/*
 * Gets a reference to the ACL of a port ID, or returns NULL. Unless one is named
 * after it, only a login shows which that is, and two that it has used are a tie.
 */
static struct se_node_acl *get_acl_of_port(struct se_portal_group *se_tpg,
					   const u8 *port_id)
{
	struct se_node_acl *found = NULL;
	enum likeness rank, best = UNLIKE;
	struct srpt_acl *acl;

	mutex_lock(&se_tpg->acl_node_mutex);
	list_for_each_entry(acl, &se_tpg->acl_node_list, se_acl.acl_list) {
		rank = likeness(acl, port_id);
		if (rank >= best)
			found = rank > best ? &acl->se_acl : NULL;
		best = max(best, rank);
	}
	if (found)
		kref_get(&found->acl_kref);
	mutex_unlock(&se_tpg->acl_node_mutex);
	return found;
}

/* Gets a reference to the ACL that a login would get, or NULL or an error. */
static struct se_node_acl *get_admitting_acl(struct se_portal_group *se_tpg,
					     const struct srpt_endpoints *ends)
{
	char name[TRANSPORT_IQN_LEN];
	enum srpt_match match;
	struct srpt_acl *acl;
	bool has_room;

	srpt_quirk_name_dynamic_acl(name, ends->initiator_id);
	has_room = srpt_quirk_has_room_for(se_tpg, name);
	mutex_lock(&se_tpg->acl_node_mutex);
	acl = srpt_quirk_best_acl(se_tpg, ends, &match);
	if (acl)
		kref_get(&acl->se_acl.acl_kref);
	mutex_unlock(&se_tpg->acl_node_mutex);
	if (acl)
		return &acl->se_acl;
	return has_room ? srpt_get_dynamic_acl(se_tpg, name) : ERR_PTR(-ENOSPC);
}

static bool find_mapped_lun(struct srpt_registrant *who)
{
	struct se_dev_entry *entry;

	rcu_read_lock();
	hlist_for_each_entry_rcu(entry, &who->acl->lun_entry_hlist, link) {
		if (entry->se_lun == who->lun) {
			who->mapped_lun = entry->mapped_lun;
			break;
		}
	}
	rcu_read_unlock();
	return entry;
}

static bool is_listed(struct list_head *others, const struct se_node_acl *acl)
{
	struct srpt_registrant *other;

	list_for_each_entry(other, others, link)
		if (other->acl == acl)
			return true;
	return false;
}

/*
 * Consumes the reference to @acl, which may be NULL or an error. Returns -ENOENT
 * if it doesn't map @lun. The sender's ACL is never listed, nor any twice.
 */
static int add(struct list_head *others, const struct se_cmd *se_cmd,
	       struct se_node_acl *acl, struct se_lun *lun, const u8 *port_id)
{
	struct srpt_registrant found = { .acl = acl, .lun = lun }, *other;
	int ret = 0;

	if (IS_ERR_OR_NULL(acl))
		return PTR_ERR(acl) ?: -ENOENT;
	memcpy(found.port_id, port_id, SRPT_ID_LEN);
	if (!find_mapped_lun(&found)) {
		ret = -ENOENT;
	} else if (acl != se_cmd->se_sess->se_node_acl &&
		   !is_listed(others, acl)) {
		other = kmemdup(&found, sizeof(found), GFP_KERNEL);
		if (other) {
			percpu_ref_get(&lun->lun_ref);
			list_add_tail(&other->link, others);
			return 0;
		}
		ret = -ENOMEM;
	}
	target_put_nacl(acl);
	return ret;
}

/* Lists the initiator port @id on one target port, or returns -ENOENT. */
int srpt_add_named(struct list_head *others, const struct se_cmd *se_cmd,
		   u16 relative_port, const struct srpt_transport_id *id)
{
	struct se_lun *lun = NULL;
	int ret = -ENOENT;

	if (id->protocol != SCSI_PROTOCOL_SRP)
		return ret;
	while ((lun = next_lun(se_cmd, lun))) {
		/* A disabled TPG keeps a number that another may have taken. */
		if (ret == -ENOENT && lun->lun_tpg->enabled &&
		    srpt_relative_port(lun) == relative_port)
			ret = add(others, se_cmd,
				  get_acl_of_port(lun->lun_tpg, id->port_id),
				  lun, id->port_id);
	}
	return ret;
}

/* Lists the sender on each other target port that would give it the device. */
int srpt_add_other_ports(struct list_head *others, const struct se_cmd *se_cmd)
{
	const struct srpt_endpoints *ends = srpt_ends_of(se_cmd);
	struct se_lun *lun = NULL;
	int ret = 0;

	while ((lun = next_lun(se_cmd, lun))) {
		if (ret || lun->lun_tpg == se_cmd->se_lun->lun_tpg)
			continue;
		ret = add(others, se_cmd, get_admitting_acl(lun->lun_tpg, ends),
			  lun, ends->initiator_id);
		if (ret == -ENOENT)
			ret = 0;
	}
	return ret;
}

void srpt_put_registrants(struct list_head *others)
{
	struct srpt_registrant *other, *next;

	/* The LUN keeps the TPG, which would take a dynamic ACL with it. */
	list_for_each_entry_safe(other, next, others, link) {
		target_put_nacl(other->acl);
		percpu_ref_put(&other->lun->lun_ref);
		kfree(other);
	}
}

/* Returns whether this fabric has another LUN of the device, which is to stay. */
bool srpt_has_other_lun(struct se_lun *lun)
{
	struct se_device *dev = srpt_device_at(lun);
	struct se_lun *other;
	bool found = false;

	spin_lock(&dev->se_port_lock);
	list_for_each_entry(other, &dev->dev_sep_list, lun_dev_link)
		found |= other != lun &&
			 other->lun_tpg->se_tpg_tfo ==
				 lun->lun_tpg->se_tpg_tfo &&
			 !READ_ONCE(other->lun_shutdown);
	spin_unlock(&dev->se_port_lock);
	return found;
}
