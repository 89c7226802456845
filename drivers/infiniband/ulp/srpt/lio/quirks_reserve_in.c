// SPDX-License-Identifier: GPL-2.0
/*
 * Executes PERSISTENT RESERVE IN.
 *
 * Defect: given a short allocation length, LIO leaves out fields that would fit
 * in part, or reports too small a total. So each reply is built whole, and cut.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "a short allocation length".
 */

#include <linux/scatterlist.h>
#include <linux/slab.h>
#include <scsi/scsi_proto.h>
#include <target/target_core_backend.h>

#include "lio/quirks_reserve.h"
#include "lio/quirks_session.h"

#define FULL_STATUS_ACTION 0x03
#define R_HOLDER 0x01
/* This is enough for a reply's fixed part, and for LIO's overrun of a buffer. */
#define FIXED_ROOM 32
/* The longest TransportID is iSCSI's, with a name and a session's ID. */
#define FOREIGN_ID_ROOM (TRANSPORT_IQN_LEN + 32)

struct status_descriptor {
	__be64 key;
	u8 reserved1[4];
	u8 flags;
	u8 type;
	u8 reserved2[4];
	__be16 relative_port;
	__be32 id_len;
	struct srpt_transport_id id;
};

struct full_status {
	__be32 generation;
	__be32 len;
	struct status_descriptor descriptors[];
};

struct census {
	u32 ours;
	u32 foreign; /* the registrations that came through other fabrics */
	bool misnamed; /* LIO would give one of ours a wrong TransportID */
};

static struct census take_census(const struct se_cmd *se_cmd)
{
	struct t10_reservation *state = &se_cmd->se_dev->t10_pr;
	struct t10_pr_registration *reg;
	struct census census = {};

	spin_lock(&state->registration_lock);
	list_for_each_entry(reg, &state->registration_list, pr_reg_list) {
		struct se_node_acl *acl = reg->pr_reg_nacl;

		if (acl->se_tpg->se_tpg_tfo != se_cmd->se_tfo) {
			census.foreign++;
			continue;
		}
		census.ours++;
		census.misnamed |= !srpt_acl_spells_port_id(acl);
	}
	spin_unlock(&state->registration_lock);
	return census;
}

/* A restored registration has the number that its port had while disabled. */
static u16 current_relative_port(const struct t10_pr_registration *reg)
{
	u16 port = reg->tg_pt_sep_rtpi;
	struct se_dev_entry *entry;

	rcu_read_lock();
	hlist_for_each_entry_rcu(entry, &reg->pr_reg_nacl->lun_entry_hlist,
				 link)
		if (entry->mapped_lun == reg->pr_res_mapped_lun)
			port = srpt_relative_port(entry->se_lun);
	rcu_read_unlock();
	return port;
}

static void describe(const struct se_cmd *se_cmd,
		     const struct t10_pr_registration *reg,
		     struct status_descriptor *out)
{
	struct t10_pr_registration *holder = se_cmd->se_dev->dev_pr_res_holder;

	out->key = cpu_to_be64(reg->pr_res_key);
	if (holder && (holder == reg ||
		       holder->pr_res_type >= SRPT_WRITE_ALL_REGISTRANTS)) {
		out->flags = R_HOLDER;
		out->type = holder->pr_res_type;
	}
	out->relative_port = cpu_to_be16(current_relative_port(reg));
	out->id_len = cpu_to_be32(sizeof(out->id));
	out->id.protocol = SCSI_PROTOCOL_SRP;
	srpt_acl_port_id(reg->pr_reg_nacl, out->id.port_id);
}

/*
 * Defect: LIO takes the digits of an ACL's name for its port ID, and silently
 * ends the list at a name that has anything else.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "every service action follows SPC".
 */
static sense_reason_t read_full_status(const struct se_cmd *se_cmd,
				       struct full_status *reply, u32 room,
				       u32 *len)
{
	sense_reason_t reason = TCM_NO_SENSE;
	struct se_device *dev = se_cmd->se_dev;
	struct t10_pr_registration *reg;
	u32 count = 0;

	spin_lock(&dev->dev_reservation_lock);
	spin_lock(&dev->t10_pr.registration_lock);
	reply->generation = cpu_to_be32(dev->t10_pr.pr_generation);
	list_for_each_entry(reg, &dev->t10_pr.registration_list, pr_reg_list) {
		/* Another fabric may have added one since the census. */
		if (count == room ||
		    reg->pr_reg_nacl->se_tpg->se_tpg_tfo != se_cmd->se_tfo)
			reason = TCM_LUN_BUSY;
		else
			describe(se_cmd, reg, &reply->descriptors[count++]);
	}
	spin_unlock(&dev->t10_pr.registration_lock);
	spin_unlock(&dev->dev_reservation_lock);
	*len = struct_size(reply, descriptors, count);
	reply->len = cpu_to_be32(*len - sizeof(*reply));
	return reason;
}

static u32 reply_room(u8 action, const struct census *census)
{
	u32 count = census->ours + census->foreign;

	if (action != FULL_STATUS_ACTION)
		return FIXED_ROOM + count * sizeof(__be64);
	return FIXED_ROOM + count * sizeof(struct status_descriptor) +
	       census->foreign * FOREIGN_ID_ROOM;
}

/* Fills the command's buffer, and sets @len to how much of it. */
static sense_reason_t answer(struct srpt_task *task, u32 *len)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	u8 action = se_cmd->t_task_cdb[1] & SRPT_SERVICE_ACTION_MASK;
	struct srpt_registrant sender = srpt_sender_of(se_cmd);
	struct census census = take_census(se_cmd);
	sense_reason_t reason;
	void *reply;

	if (action > FULL_STATUS_ACTION)
		return TCM_INVALID_CDB_FIELD;
	*len = reply_room(action, &census);
	reply = kzalloc(*len + FIXED_ROOM, GFP_KERNEL | __GFP_NOWARN);
	if (!reply)
		return TCM_LUN_BUSY;
	/* Only LIO can spell the TransportIDs of other fabrics. */
	if (action == FULL_STATUS_ACTION && !census.foreign)
		reason = read_full_status(se_cmd, reply, census.ours, len);
	else if (action == FULL_STATUS_ACTION && census.misnamed)
		reason = TCM_INVALID_CDB_FIELD;
	else
		reason = srpt_run_as(task, &sender, action, 0, reply, len);
	*len = min(*len, se_cmd->data_length);
	if (!reason && *len)
		sg_copy_from_buffer(se_cmd->t_data_sg, se_cmd->t_data_nents,
				    reply, *len);
	kfree(reply);
	return reason;
}

sense_reason_t srpt_execute_reserve_in(struct se_cmd *se_cmd)
{
	sense_reason_t reason;
	u32 len;

	if (se_cmd->se_dev->dev_reservation_flags & DRF_SPC2_RESERVATIONS)
		return TCM_RESERVATION_CONFLICT;
	srpt_reservations_lock(se_cmd->se_dev);
	reason = answer(container_of(se_cmd, struct srpt_task, se_cmd), &len);
	srpt_reservations_unlock(se_cmd->se_dev);
	if (!reason)
		target_complete_cmd_with_length(se_cmd, SAM_STAT_GOOD, len);
	return reason;
}
