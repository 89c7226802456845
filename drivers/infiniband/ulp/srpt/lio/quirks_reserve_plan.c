// SPDX-License-Identifier: GPL-2.0
/*
 * A plan is a copy of a device's registrations, on which a change is made first.
 * So the result can be saved, in LIO's format, before anything is in force.
 */

#include <linux/module.h>
#include <linux/slab.h>
#include <target/target_core_fabric.h>

#include "lio/quirks_reserve.h"

/* This holds the lines of a record that are not in its place. */
#define STANDING_ROOM 160
#define NO_RECORDS "No Registrations or Reservations"

/* LIO and rtslib pass over a line that they don't know. */
static void describe(struct srpt_saved *record,
		     const struct t10_pr_registration *reg, const u8 *port_id)
{
	struct se_portal_group *se_tpg = reg->pr_reg_nacl->se_tpg;
	const struct target_core_fabric_ops *ops = se_tpg->se_tpg_tfo;
	char *at = record->place, *end = at + sizeof(record->place);

	record->acl = reg->pr_reg_nacl;
	record->key = reg->pr_res_key;
	at += scnprintf(at, end - at,
			"initiator_fabric=%s\ninitiator_node=%s\n",
			ops->fabric_name, record->acl->initiatorname);
	if (reg->isid_present_at_reg)
		at += scnprintf(at, end - at, "initiator_sid=%s\n",
				reg->pr_reg_isid);
	if (port_id)
		at += scnprintf(at, end - at, SRPT_PORT_ID_FIELD "0x%16phN\n",
				port_id);
	/* This tells a gateway that the key is no leftover of an older driver. */
	if (srpt_quirk_absent_target(se_tpg))
		at += scnprintf(at, end - at, "acl_absent=1\n");
	scnprintf(
		at, end - at,
		"res_all_tg_pt=%d\nmapped_lun=%llu\ntarget_fabric=%s\ntarget_node=%s\ntpgt=%u\nport_rtpi=%u\ntarget_lun=%llu\n",
		reg->pr_reg_all_tg_pt, reg->pr_res_mapped_lun, ops->fabric_name,
		ops->tpg_get_wwn(se_tpg), ops->tpg_get_tag(se_tpg),
		reg->tg_pt_sep_rtpi, reg->pr_aptpl_target_lun);
}

/* Returns @port_id, filled in, or NULL if it is unknown or the ACL is not ours. */
static const u8 *port_id_of(struct se_node_acl *acl, u8 *port_id)
{
	if (acl->se_tpg->se_tpg_tfo->module != THIS_MODULE ||
	    !srpt_acl_last_port_id(acl, port_id))
		return NULL;
	return port_id;
}

/* Returns how many registrations there are, of which @room are copied. */
static u32 copy_registrations(struct se_device *dev, struct srpt_plan *plan,
			      u32 room)
{
	struct t10_pr_registration *reg;
	u8 port_id[SRPT_ID_LEN];
	u32 count = 0;

	srpt_lock_device(dev);
	list_for_each_entry(reg, &dev->t10_pr.registration_list, pr_reg_list) {
		if (count < room) {
			describe(&plan->records[count], reg,
				 port_id_of(reg->pr_reg_nacl, port_id));
			if (reg == dev->dev_pr_res_holder)
				plan->records[count].type = reg->pr_res_type;
		}
		count++;
	}
	srpt_unlock_device(dev);
	return count;
}

/* The result has room for @spare new registrants. It is NULL, or for kvfree(). */
struct srpt_plan *srpt_plan_take(struct se_device *dev, u32 spare)
{
	u32 room, count = copy_registrations(dev, NULL, 0);
	struct srpt_plan *plan = NULL;

	/* Another fabric may add one at any time. */
	do {
		kvfree(plan);
		room = count;
		plan = kvzalloc(struct_size(plan, records, room + spare),
				GFP_KERNEL);
		if (!plan)
			return NULL;
		count = copy_registrations(dev, plan, room);
	} while (count > room);
	plan->end = plan->records + count;
	return plan;
}

/* A reservation of all registrants lasts as long as one of them does. */
void srpt_plan_drop(struct srpt_plan *plan, struct srpt_saved *gone)
{
	struct srpt_saved *record;
	u8 type = gone->type;

	memset(gone, 0, sizeof(*gone));
	if (type < SRPT_WRITE_ALL_REGISTRANTS)
		return;
	for (record = plan->records; record < plan->end; record++) {
		if (record->key) {
			record->type = type;
			return;
		}
	}
}

void srpt_plan_set_key(struct srpt_plan *plan,
		       const struct srpt_registrant *who, u64 key)
{
	struct t10_pr_registration reg = {
		.pr_reg_nacl = who->acl,
		.pr_res_key = key,
		.pr_res_mapped_lun = who->mapped_lun,
		.pr_aptpl_target_lun = who->lun->unpacked_lun,
		.tg_pt_sep_rtpi = srpt_relative_port(who->lun),
	};
	struct srpt_saved *record;

	for (record = plan->records; record < plan->end; record++) {
		if (record->acl != who->acl)
			continue;
		if (key)
			record->key = key;
		else
			srpt_plan_drop(plan, record);
		return;
	}
	if (key)
		describe(plan->end++, &reg, who->port_id);
}

/* Makes @acl the holder. With SRPT_UNRESERVED, there is none. */
void srpt_plan_reserve(struct srpt_plan *plan, const struct se_node_acl *acl,
		       u8 type)
{
	struct srpt_saved *record;

	for (record = plan->records; record < plan->end; record++)
		record->type = record->acl == acl ? type : SRPT_UNRESERVED;
}

static char *print_record(char *at, const struct srpt_saved *record, u32 number)
{
	at += sprintf(at, "PR_REG_START: %u\nsa_res_key=%llu\nres_holder=%d\n",
		      number, record->key, !!record->type);
	if (record->type)
		at += sprintf(at, "res_type=%02x\nres_scope=00\n",
			      record->type);
	return at +
	       sprintf(at, "%s" SRPT_RECORD_END " %u\n", record->place, number);
}

/* The result is NULL, or for kvfree(). */
char *srpt_plan_text(struct srpt_plan *plan, bool aptpl)
{
	size_t room = sizeof(plan->records->place) + STANDING_ROOM;
	char *text = kvcalloc(plan->end - plan->records + 1, room, GFP_KERNEL);
	char *at = text;
	struct srpt_saved *record;
	u32 number = 0;

	if (!text)
		return NULL;
	for (record = plan->records; record < plan->end; record++)
		if (aptpl && record->key)
			at = print_record(at, record, number++);
	if (!number)
		strscpy(text, NO_RECORDS, room);
	return text;
}
