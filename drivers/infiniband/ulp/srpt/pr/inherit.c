// SPDX-License-Identifier: GPL-2.0
/*
 * Moves registrations from one ACL to another, for a port that is replaced.
 *
 * Defect: LIO ends a registration with its ACL, and restores saved ones only into
 * a device that has no LUN yet. A new card would release every fence.
 * Listed as acl-keys.
 * Test: reservations/replace.sh, "keeps its reservations".
 */

#include "pr/internal.h"

struct move {
	struct se_node_acl *from;
	struct srpt_registrant to;
};

/* Gets a reference to the LUN of the first mapping from @lowest on, of @dev or any. */
static struct srpt_mapping get_first(struct se_node_acl *acl, u64 lowest,
				     const struct se_device *dev)
{
	struct srpt_mapping each, found = {};

	rcu_read_lock();
	srpt_for_each_mapping(each, acl)
		if (each.number >= lowest && (!dev || each.dev == dev) &&
		    (!found.lun || each.number < found.number))
			found = each;
	if (found.lun && !srpt_lio_try_get_lun(found.lun))
		found.lun = NULL;
	rcu_read_unlock();
	return found;
}

static int move_key(struct srpt_pr_plan *plan, void *context)
{
	struct move *move = context;
	struct srpt_pr_record *from = srpt_pr_find(plan, move->from);
	struct srpt_pr_record *to = srpt_pr_find(plan, move->to.acl);

	if (!from)
		return SRPT_PR_LEAVE;
	if (to && to->key != from->key)
		return -EEXIST;
	/* A fence of the key would not wait for the writes of its former ACL. */
	if (srpt_lio_acl_has_session(move->from))
		return -EBUSY;
	if (to) {
		if (plan->holder == from)
			plan->holder = to;
		from->key = 0;
	} else {
		from->port_id.known = false;
		srpt_lio_assign(from, move->to.acl, move->to.mapped_lun,
				move->to.lun);
	}
	plan->generation++;
	plan->save = plan->aptpl;
	return 0;
}

static int move_on_disk(struct move *move, struct se_device *dev)
{
	struct srpt_mapping to;
	int ret = -EBUSY;

	if (!srpt_pr_state_of(dev, move->from).registered)
		return 0;
	to = get_first(move->to.acl, 0, dev);
	if (!to.lun)
		return -ENXIO;
	move->to.lun = to.lun;
	move->to.mapped_lun = to.number;
	/* A PREEMPT AND ABORT can keep the lock for as long as the disk is stalled. */
	if (srpt_pr_trylock(dev)) {
		ret = srpt_pr_change(dev, 0, GFP_KERNEL, move_key, move);
		srpt_pr_unlock(dev);
	}
	srpt_lio_put_lun(to.lun);
	return ret;
}

/**
 * srpt_pr_move_keys() - Give an ACL the registrations of another
 * @from: the ACL that has them, to which the caller holds a reference
 * @to: the ACL that replaces it, likewise
 *
 * After an error, some disks may be done. A second call does the rest.
 *
 * Context: Process context. It may sleep.
 * Return: 0, -ENXIO if @to lacks one of the disks, -EEXIST if it has another key,
 * -EBUSY while @from has a session or a disk's reservations are being changed, or
 * -EIO if they can't be saved.
 */
int srpt_pr_move_keys(struct se_node_acl *from, struct se_node_acl *to)
{
	struct srpt_port_id port_id = srpt_acl_port_id(from);
	struct move move = { .from = from, .to.acl = to };
	struct srpt_mapping next;
	u64 lowest = 0;
	int ret;

	/* When only the target's port changes, the host keeps its port ID. */
	if (!strcmp(from->initiatorname, to->initiatorname) && port_id.known &&
	    !srpt_acl_port_id(to).known)
		srpt_acl_set_port_id(to, port_id.raw);
	do {
		next = get_first(from, lowest, NULL);
		if (!next.lun)
			return next.dev ? -EBUSY : 0;
		ret = move_on_disk(&move, next.dev);
		srpt_lio_put_lun(next.lun);
		lowest = next.number + 1;
		cond_resched();
	} while (!ret && lowest);
	return ret;
}
