// SPDX-License-Identifier: GPL-2.0
/*
 * Moves registrations from one ACL to another, for a port that is replaced.
 *
 * Defect: LIO ends a registration with its ACL, and restores saved ones only into
 * a device that has no LUN yet. A new card would release every fence.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/replace.sh, "keeps its reservations".
 */

#include <linux/slab.h>
#include <scsi/scsi_proto.h>
#include <target/target_core_backend.h>
#include <target/target_core_fabric.h>

#include "lio/quirks_reserve.h"

/* A bequest is the move on one device. Its task stands in for a host's request. */
struct bequest {
	struct srpt_task task;
	u8 cdb[10];
	struct srpt_registrant from;
	struct srpt_registrant to;
	struct srpt_reserve_params params;
};

/* Finds the first mapping from LUN @lowest on, of @dev unless that is NULL. */
static struct se_dev_entry *first_entry(struct se_node_acl *acl, u64 lowest,
					const struct se_device *dev)
{
	struct se_dev_entry *entry, *found = NULL;

	hlist_for_each_entry_rcu(entry, &acl->lun_entry_hlist, link)
		if (entry->mapped_lun >= lowest &&
		    (!dev || srpt_device_of(entry) == dev) &&
		    (!found || entry->mapped_lun < found->mapped_lun))
			found = entry;
	return found;
}

static bool get_lun(struct srpt_registrant *who, struct se_dev_entry *entry)
{
	if (!entry || !percpu_ref_tryget_live(&entry->se_lun->lun_ref))
		return false;
	who->lun = entry->se_lun;
	who->mapped_lun = entry->mapped_lun;
	return true;
}

/* LIO reports a file that it can't write as a failure, but has made the change. */
static int set_key(struct bequest *bequest, const struct srpt_registrant *who,
		   u64 key)
{
	struct se_device *dev = bequest->task.se_cmd.se_dev;
	u32 len = sizeof(bequest->params);

	if (!srpt_acl_maps(who->acl, who->mapped_lun, dev))
		return -ENXIO;
	bequest->params.action_key = cpu_to_be64(key);
	srpt_run_as(&bequest->task, who, SRPT_PR_REGISTER_ANYWAY, 0,
		    &bequest->params, &len);
	return srpt_standing_of(dev, who->acl).key == key ? 0 : -EBUSY;
}

/* A session lasts until its last write has left the backend. */
static bool has_session(struct se_node_acl *acl)
{
	bool found;

	spin_lock_irq(&acl->nacl_sess_lock);
	found = !list_empty(&acl->acl_sess_list);
	spin_unlock_irq(&acl->nacl_sess_lock);
	return found;
}

static struct srpt_plan *plan_move(struct bequest *bequest,
				   struct srpt_standing from)
{
	struct srpt_plan *plan = srpt_plan_take(bequest->task.se_cmd.se_dev, 1);

	if (!plan)
		return NULL;
	srpt_acl_port_id(bequest->to.acl, bequest->to.port_id);
	srpt_plan_set_key(plan, &bequest->to, from.key);
	if (from.holds)
		srpt_plan_reserve(plan, bequest->to.acl, from.type);
	srpt_plan_set_key(plan, &bequest->from, 0);
	return plan;
}

/* The heir is registered first, so that the reservation is never released. */
static int move_key(struct bequest *bequest, struct se_device *dev)
{
	struct srpt_standing from = srpt_standing_of(dev, bequest->from.acl);
	u64 own_key = srpt_standing_of(dev, bequest->to.acl).key;
	bool saved = dev->t10_pr.pr_aptpl_active;
	int ret;

	if (!from.key)
		return 0;
	if (own_key && own_key != from.key)
		return -EEXIST;
	/* A fence of the key would not wait for the writes of its former ACL. */
	if (has_session(bequest->from.acl))
		return -EBUSY;
	ret = srpt_aptpl_begin(dev, plan_move(bequest, from), saved);
	if (ret)
		return ret;
	bequest->params.flags = saved ? SRPT_APTPL : 0;
	ret = set_key(bequest, &bequest->to, from.key);
	if (!ret && from.holds && !srpt_hand_over(dev, bequest->to.acl))
		ret = -EBUSY;
	ret = ret ?: set_key(bequest, &bequest->from, 0);
	srpt_aptpl_finish(dev);
	return ret;
}

/* A stalled disk can hold up its line for ever, so this doesn't stand in it. */
static int move_in_turn(struct bequest *bequest)
{
	struct se_cmd *se_cmd = &bequest->task.se_cmd;
	struct se_device *dev = se_cmd->se_dev;
	unsigned int size;
	int ret;

	if (!srpt_standing_of(dev, bequest->from.acl).key)
		return 0;
	/* LIO exports its operation only as the result of parsing a command. */
	if (spc_parse_cdb(se_cmd, &size))
		return -EOPNOTSUPP;
	bequest->task.reserve_execute = se_cmd->execute_cmd;
	if (!srpt_turn_try(&bequest->task.turn, dev))
		return -EBUSY;
	srpt_reservations_lock(dev);
	ret = move_key(bequest, dev);
	srpt_reservations_unlock(dev);
	srpt_turn_end(&bequest->task.turn);
	return ret;
}

/* Serves the next disk from LUN @next on. Returns 1 if there is none. */
static int bequeath_next(struct bequest *bequest, u64 *next)
{
	struct se_device *dev = NULL;
	struct se_dev_entry *entry;
	bool has_to;
	int ret = 0;

	rcu_read_lock();
	entry = first_entry(bequest->from.acl, *next, NULL);
	if (get_lun(&bequest->from, entry))
		dev = srpt_device_of(entry);
	has_to = dev &&
		 get_lun(&bequest->to, first_entry(bequest->to.acl, 0, dev));
	rcu_read_unlock();
	if (!dev)
		return entry ? -EBUSY : 1;

	bequest->task.se_cmd.se_dev = dev;
	if (has_to) {
		ret = move_in_turn(bequest);
		percpu_ref_put(&bequest->to.lun->lun_ref);
	} else if (srpt_standing_of(dev, bequest->from.acl).key) {
		ret = -ENXIO;
	}
	percpu_ref_put(&bequest->from.lun->lun_ref);
	*next = bequest->from.mapped_lun + 1;
	return ret ?: !*next;
}

/**
 * srpt_quirk_bequeath() - Give an ACL the registrations of another
 * @from: the ACL that has them, to which the caller holds a reference
 * @to: its heir, likewise
 *
 * After an error, some disks may be done. A second call does the rest.
 *
 * Context: Process context. It may sleep.
 * Return: 0, -ENXIO if @to lacks one of the disks, -EEXIST if it has another key,
 * -EBUSY while @from has a session or a disk's reservations are being changed, or
 * an error from saving them.
 */
int srpt_quirk_bequeath(struct se_node_acl *from, struct se_node_acl *to)
{
	struct bequest *bequest = kzalloc(sizeof(*bequest), GFP_KERNEL);
	u8 port_id[SRPT_ID_LEN];
	u64 next = 0;
	int ret = 0;

	if (!bequest)
		return -ENOMEM;
	bequest->from.acl = from;
	bequest->to.acl = to;
	bequest->cdb[0] = PERSISTENT_RESERVE_OUT;
	bequest->task.se_cmd.t_task_cdb = bequest->cdb;
	bequest->task.se_cmd.se_tfo = to->se_tpg->se_tpg_tfo;
	/* When only the target's port changes, the host keeps its port ID. */
	if (!strcmp(from->initiatorname, to->initiatorname) &&
	    !srpt_acl_last_port_id(to, port_id))
		srpt_acl_copy_port_id(from, to);
	while (!ret) {
		ret = bequeath_next(bequest, &next);
		cond_resched();
	}
	kfree(bequest);
	return min(ret, 0);
}
