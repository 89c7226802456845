// SPDX-License-Identifier: GPL-2.0
/*
 * Finds the other I_T nexuses that a PERSISTENT RESERVE OUT speaks for. Each is
 * put on a list, with a reference to its ACL and one to its LUN.
 *
 * Defect: LIO finds them by the text of an ACL's name, and so misses every ACL
 * but one spelling of a port ID. It then takes the ACL's first LUN, whichever
 * device that is, and miscounts its references to it.
 * Listed as transport-id.
 * Test: reservations/persistent.sh, "every service action follows SPC".
 */

#include "pr/internal.h"

/* These are the ways in which an ACL can stand for a port ID, weakest first. */
enum likeness {
	UNLIKE,
	USED_IN_DEMO_MODE,
	USED,
	NAMED,
};

static enum likeness likeness(struct srpt_acl *acl, const u8 *port_id)
{
	struct srpt_port_id last = srpt_acl_port_id(&acl->se_acl);

	if (acl->target && acl->name.kind == SRPT_NAME_ID &&
	    !memcmp(acl->name.raw, port_id, SRPT_ID_LEN))
		return NAMED;
	if (!last.known || memcmp(last.raw, port_id, SRPT_ID_LEN))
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
	struct se_node_acl *acl = NULL, *found = NULL;
	enum likeness rank, best = UNLIKE;

	mutex_lock(srpt_lio_acls_mutex(se_tpg));
	while ((acl = srpt_lio_next_acl(se_tpg, acl))) {
		rank = likeness(srpt_to_acl(acl), port_id);
		if (rank >= best)
			found = rank > best ? acl : NULL;
		best = max(best, rank);
	}
	if (found)
		srpt_lio_get_acl(found);
	mutex_unlock(srpt_lio_acls_mutex(se_tpg));
	return found;
}

/* Gets a reference to the ACL that a login would get, or NULL or an error. */
static struct se_node_acl *get_admitting_acl(struct se_portal_group *se_tpg,
					     const struct srpt_endpoints *ends)
{
	char name[TRANSPORT_IQN_LEN];
	enum srpt_match match;
	struct srpt_acl *acl;

	mutex_lock(srpt_lio_acls_mutex(se_tpg));
	acl = srpt_quirk_best_acl(se_tpg, ends, &match);
	if (acl)
		srpt_lio_get_acl(&acl->se_acl);
	mutex_unlock(srpt_lio_acls_mutex(se_tpg));
	if (acl)
		return &acl->se_acl;
	srpt_quirk_name_dynamic_acl(name, ends->initiator_id);
	if (!srpt_quirk_may_have_acl(se_tpg, name))
		return ERR_PTR(-ENOSPC);
	return srpt_get_dynamic_acl(se_tpg, name);
}

/* Fills in the number under which the registrant's ACL maps its LUN, if it does. */
bool srpt_pr_find_mapping(struct srpt_registrant *who)
{
	struct srpt_mapping each;

	rcu_read_lock();
	srpt_for_each_mapping(each, who->acl)
		if (each.lun == who->lun)
			break;
	rcu_read_unlock();
	who->mapped_lun = each.number;
	return each.lun == who->lun;
}

/*
 * Consumes the reference to @acl, which may be NULL or an error. Returns -ENOENT
 * if it doesn't map @lun. The sender's ACL is never listed.
 */
static int add(struct list_head *others, const struct se_cmd *se_cmd,
	       struct se_node_acl *acl, struct se_lun *lun, const u8 *port_id)
{
	struct srpt_registrant found = { .acl = acl, .lun = lun }, *other;
	int ret = 0;

	if (IS_ERR_OR_NULL(acl))
		return PTR_ERR(acl) ?: -ENOENT;
	found.port_id = port_id;
	if (!srpt_pr_find_mapping(&found)) {
		ret = -ENOENT;
	} else if (acl != se_cmd->se_sess->se_node_acl) {
		other = kmemdup(&found, sizeof(found), GFP_KERNEL);
		if (other) {
			srpt_lio_get_lun(lun);
			list_add_tail(&other->link, others);
			return 0;
		}
		ret = -ENOMEM;
	}
	target_put_nacl(acl);
	return ret;
}

/* Lists an initiator port on one enabled target port, or returns -ENOENT. */
int srpt_pr_add_named(struct list_head *others, const struct se_cmd *se_cmd,
		      int relative_port, const u8 *port_id)
{
	struct se_lun *lun = NULL;
	int ret = -ENOENT;

	while ((lun = srpt_lio_next_port(se_cmd->se_dev, lun)))
		if (ret == -ENOENT && relative_port >= 0 &&
		    srpt_lio_relative_port(lun) == relative_port)
			ret = add(others, se_cmd,
				  get_acl_of_port(lun->lun_tpg, port_id), lun,
				  port_id);
	return ret;
}

/* Lists the sender on each other target port that would give it the device. */
int srpt_pr_add_other_ports(struct list_head *others,
			    const struct se_cmd *se_cmd)
{
	const struct srpt_endpoints *ends = se_cmd->se_sess->fabric_sess_ptr;
	struct se_lun *lun = NULL;
	int ret = 0;

	while ((lun = srpt_lio_next_port(se_cmd->se_dev, lun))) {
		if (ret || lun->lun_tpg == se_cmd->se_lun->lun_tpg)
			continue;
		ret = add(others, se_cmd, get_admitting_acl(lun->lun_tpg, ends),
			  lun, ends->initiator_id);
		if (ret == -ENOENT)
			ret = 0;
	}
	return ret;
}

void srpt_pr_put_registrants(struct list_head *others)
{
	struct srpt_registrant *other, *next;

	/* The LUN keeps the TPG, which would take a dynamic ACL with it. */
	list_for_each_entry_safe(other, next, others, link) {
		target_put_nacl(other->acl);
		srpt_lio_put_lun(other->lun);
		kfree(other);
	}
}
