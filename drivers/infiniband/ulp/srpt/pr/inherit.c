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
	struct srpt_disk *disk;
	int ret = -EBUSY;

	move->to.lun = NULL;
	do
		move->to.lun = srpt_lio_next_port(dev, move->to.lun);
	while (move->to.lun && !srpt_pr_find_mapping(&move->to));
	if (!move->to.lun)
		return -ENXIO;
	disk = srpt_disk_get(dev->dev_index);
	/* A PREEMPT AND ABORT can keep the lock for as long as the disk is stalled. */
	if (disk && mutex_trylock(&disk->pr.mutex)) {
		ret = srpt_pr_change(dev, 0, GFP_KERNEL, move_key, move);
		mutex_unlock(&disk->pr.mutex);
	}
	if (disk)
		srpt_disk_put(disk);
	srpt_lio_put_lun(move->to.lun);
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
	struct se_lun *lun = NULL;
	int ret = 0;

	/* When only the target's port changes, the host keeps its port ID. */
	if (!strcmp(from->initiatorname, to->initiatorname) && port_id.known &&
	    !srpt_acl_port_id(to).known)
		srpt_acl_set_port_id(to, port_id.raw);
	while ((lun = srpt_lio_next_lun(from->se_tpg, lun)))
		if (!ret &&
		    srpt_pr_state_of(srpt_device_at(lun), from).registered)
			ret = move_on_disk(&move, srpt_device_at(lun));
	return ret;
}
