// SPDX-License-Identifier: GPL-2.0
/*
 * Reads and changes LIO's registrations. They stay LIO's, which enforces them,
 * saves them, and shares them with other fabrics. A service action that LIO
 * gets wrong is built from these steps, and from the actions that it gets right.
 */

#include <linux/rwsem.h>
#include <linux/scatterlist.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "lio/quirks_reserve.h"

/*
 * A device's bit makes the steps of a service action look like one to our other
 * commands. LIO's devices have no room for a mutex of ours, and one for all would
 * let a stalled file system hold up the fencing of every disk.
 */
#define DEVICE_BITS 4096U
static DECLARE_BITMAP(locked_devices, DEVICE_BITS);
/* These have had their bit given up in the middle of a PREEMPT AND ABORT. */
static DECLARE_BITMAP(aborting_devices, DEVICE_BITS);
/* Whoever has a device's bit also has this for reading. */
static DECLARE_RWSEM(reservations_sem);

static unsigned int bit_of(const struct se_device *dev)
{
	return dev->dev_index % DEVICE_BITS;
}

void srpt_reservations_lock(const struct se_device *dev)
{
	wait_on_bit_lock(locked_devices, bit_of(dev), TASK_UNINTERRUPTIBLE);
	down_read(&reservations_sem);
}

void srpt_reservations_unlock(const struct se_device *dev)
{
	up_read(&reservations_sem);
	clear_and_wake_up_bit(bit_of(dev), locked_devices);
}

/*
 * LIO spins in the deletion of a registration that a PREEMPT AND ABORT is using,
 * and that may be waiting for a command that wants the lock.
 */
void srpt_reservations_lock_for_deletion(const struct se_device *dev)
{
	srpt_reservations_lock(dev);
	while (test_bit(bit_of(dev), aborting_devices)) {
		srpt_reservations_unlock(dev);
		wait_on_bit(aborting_devices, bit_of(dev),
			    TASK_UNINTERRUPTIBLE);
		srpt_reservations_lock(dev);
	}
}

bool srpt_reservations_trylock_all(void)
{
	return down_write_trylock(&reservations_sem);
}

void srpt_reservations_unlock_all(void)
{
	up_write(&reservations_sem);
}

/*
 * Defect: LIO finds a registrant's entry by the number of its LUN, which may have
 * been unmapped meanwhile, or have been mapped to another disk.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "whose LUN is remapped".
 */
bool srpt_acl_maps(const struct se_node_acl *acl, u64 mapped_lun,
		   const struct se_device *dev)
{
	struct se_dev_entry *entry;
	bool found = false;

	rcu_read_lock();
	hlist_for_each_entry_rcu(entry, &acl->lun_entry_hlist, link)
		found |= entry->mapped_lun == mapped_lun &&
			 srpt_device_of(entry) == dev &&
			 !READ_ONCE(entry->se_lun->lun_shutdown);
	rcu_read_unlock();
	return found;
}

struct t10_pr_registration *srpt_registration_of(struct se_device *dev,
						 const struct se_node_acl *acl)
{
	struct t10_pr_registration *reg;

	lockdep_assert_held(&dev->t10_pr.registration_lock);
	list_for_each_entry(reg, &dev->t10_pr.registration_list, pr_reg_list)
		if (reg->pr_reg_nacl == acl)
			return reg;
	return NULL;
}

struct srpt_standing srpt_standing_of(struct se_device *dev,
				      const struct se_node_acl *acl)
{
	struct t10_pr_registration *reg, *holder;
	struct srpt_standing standing = {};

	srpt_lock_device(dev);
	reg = srpt_registration_of(dev, acl);
	holder = dev->dev_pr_res_holder;
	if (reg)
		standing.key = reg->pr_res_key;
	if (holder)
		standing.type = holder->pr_res_type;
	if (standing.type >= SRPT_WRITE_ALL_REGISTRANTS) {
		standing.holds = reg;
	} else if (holder) {
		standing.holds = reg == holder;
		standing.holder_key = holder->pr_res_key;
	}
	srpt_unlock_device(dev);
	return standing;
}

/* Changes the key of @acl, if it has one, and saves nothing. */
void srpt_overwrite_key(struct se_device *dev, const struct se_node_acl *acl,
			u64 key)
{
	struct t10_pr_registration *reg;

	srpt_lock_device(dev);
	reg = srpt_registration_of(dev, acl);
	if (reg)
		reg->pr_res_key = key;
	srpt_unlock_device(dev);
}

/*
 * Gives the reservation to @acl, with no moment at which it is released, and
 * saves nothing. Returns false if either has just gone with a mapped LUN.
 */
bool srpt_hand_over(struct se_device *dev, const struct se_node_acl *acl)
{
	struct t10_pr_registration *from, *to;

	srpt_lock_device(dev);
	from = dev->dev_pr_res_holder;
	to = srpt_registration_of(dev, acl);
	/* LIO frees an unmapped registration without a second look at the holder. */
	if (to && !srpt_acl_maps(acl, to->pr_res_mapped_lun, dev))
		to = NULL;
	if (from && to) {
		swap(from->pr_res_holder, to->pr_res_holder);
		swap(from->pr_res_type, to->pr_res_type);
		dev->dev_pr_res_holder = to;
	}
	srpt_unlock_device(dev);
	return from && to;
}

/*
 * Defect: LIO keeps a registration's ALL_TG_PT bit, and then refuses a change
 * without that bit, and removes other ports' registrations by name. We never
 * pass the bit on, but a saved registration may have it.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "saved with ALL_TG_PT".
 */
static void forget_all_ports(struct se_device *dev,
			     const struct se_node_acl *acl)
{
	struct t10_pr_registration *reg;

	srpt_lock_device(dev);
	reg = srpt_registration_of(dev, acl);
	if (reg)
		reg->pr_reg_all_tg_pt = 0;
	srpt_unlock_device(dev);
}

/* Returns one of the files that LIO has in a directory of configfs, or NULL. */
struct configfs_attribute *srpt_lio_attribute(struct config_group *group,
					      const char *name)
{
	struct configfs_attribute *const *attr;

	for (attr = group->cg_item.ci_type->ct_attrs; *attr; attr++)
		if (!strcmp((*attr)->ca_name, name))
			return *attr;
	return NULL;
}

/* A proxy has as much of a command and a session as LIO's emulation reads. */
struct proxy {
	struct se_cmd se_cmd;
	struct se_session session;
	struct scatterlist sg;
};

/* LIO waits for the commands that it aborts, which may want the lock. */
static sense_reason_t execute_unlocked(const struct srpt_task *task,
				       struct se_cmd *se_cmd)
{
	const struct se_device *dev = se_cmd->se_dev;
	sense_reason_t reason;

	set_bit(bit_of(dev), aborting_devices);
	srpt_reservations_unlock(dev);
	reason = task->reserve_execute(se_cmd);
	srpt_reservations_lock(dev);
	clear_and_wake_up_bit(bit_of(dev), aborting_devices);
	return reason;
}

/*
 * Defect: LIO's operations end the command themselves, so nothing can be added
 * to them. They get a proxy instead, which is marked as stopped: LIO then only
 * signals its completion, and does nothing else with it.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "every service action follows SPC".
 *
 * Has LIO run the opcode of @task as if @who had sent it. @data is from
 * kmalloc(), and @len shrinks to the length of a reply.
 */
sense_reason_t srpt_run_as(const struct srpt_task *task,
			   const struct srpt_registrant *who, u8 action,
			   u8 type, void *data, u32 *len)
{
	struct proxy *proxy =
		kzalloc(sizeof(*proxy), GFP_KERNEL | __GFP_NOFAIL);
	u8 cdb[10] = { task->se_cmd.t_task_cdb[0], action, type };
	struct se_cmd *se_cmd = &proxy->se_cmd;
	sense_reason_t reason;

	lockdep_assert_held(&reservations_sem);
	proxy->session.se_node_acl = who->acl;
	proxy->session.se_tpg = who->acl->se_tpg;
	sg_init_one(&proxy->sg, data, *len);
	se_cmd->se_dev = task->se_cmd.se_dev;
	se_cmd->se_tfo = task->se_cmd.se_tfo;
	se_cmd->se_sess = &proxy->session;
	se_cmd->se_lun = who->lun;
	se_cmd->orig_fe_lun = who->mapped_lun;
	se_cmd->t_task_cdb = cdb;
	se_cmd->t_data_sg = &proxy->sg;
	se_cmd->t_data_nents = 1;
	se_cmd->data_length = *len;
	se_cmd->transport_state = CMD_T_STOP;
	init_completion(&se_cmd->t_transport_stop_comp);

	forget_all_ports(se_cmd->se_dev, who->acl);
	if (action == SRPT_PR_PREEMPT_AND_ABORT)
		reason = execute_unlocked(task, se_cmd);
	else
		reason = task->reserve_execute(se_cmd);
	*len = se_cmd->data_length;
	kfree(proxy);
	return reason;
}
