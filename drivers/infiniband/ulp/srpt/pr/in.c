// SPDX-License-Identifier: GPL-2.0
/*
 * Executes PERSISTENT RESERVE IN, from a plan.
 *
 * Defect: given a short allocation length, LIO leaves out fields that would fit
 * in part, or reports too small a total. So each reply is built whole, and cut.
 * Listed as short-pr-in.
 * Test: reservations/persistent.sh, "a short allocation length".
 */

#include "pr/internal.h"

enum { IN_KEYS, IN_RESERVATION, IN_CAPABILITIES, IN_FULL_STATUS };

#define R_HOLDER 0x01
#define ALL_TG_PT 0x02
#define ISCSI_PORT_FORMAT 0x40

struct status_descriptor {
	__be64 key;
	u8 reserved1[4];
	u8 flags;
	u8 type;
	u8 reserved2[4];
	__be16 relative_port;
	__be32 id_len;
	u8 id[SRPT_PORT_NAME_LEN]; /* the longest is iSCSI's, with its ISID */
};

struct reply {
	struct se_cmd *se_cmd;
	u32 len;
};

static void append(struct reply *reply, void *bytes, u32 len)
{
	srpt_lio_copy_data(reply->se_cmd, reply->len, bytes, len, false);
	reply->len += len;
}

static void read_keys(struct reply *reply, struct srpt_pr_plan *plan)
{
	struct srpt_pr_record *record;
	__be64 key;

	srpt_for_each_record(record, plan) {
		key = cpu_to_be64(record->key);
		append(reply, &key, sizeof(key));
	}
}

static void read_reservation(struct reply *reply, struct srpt_pr_plan *plan)
{
	struct status_descriptor held = { .type = plan->type };

	/* The reply is laid out like the start of a descriptor. */
	if (plan->type) {
		held.key = cpu_to_be64(srpt_pr_holder_key(plan));
		append(reply, &held, 16);
	}
}

/*
 * Defect: LIO takes the digits of an ACL's name for its port ID, and silently
 * ends the list at a name that has anything else.
 * Listed as full-status-name.
 * Test: reservations/persistent.sh, "every service action follows SPC".
 *
 * A file that LIO wrote has no port ID. Then the name has to do until a login.
 */
static void spell_port_id(const struct srpt_pr_record *record, u8 *port_id)
{
	static const struct srpt_name any_target = { .kind = SRPT_NAME_ID };
	struct srpt_name name;

	if (record->port_id.known)
		memcpy(port_id, record->port_id.raw, SRPT_ID_LEN);
	else if (!srpt_pr_read_port_id(record->initiator, port_id) &&
		 srpt_parse_acl_name(record->initiator, &any_target, &name))
		memcpy(port_id, name.raw, SRPT_ID_LEN);
}

static u32 spell_iscsi(const struct srpt_pr_record *record, u8 *id)
{
	bool is_port = record->session_id[0];
	u32 len = scnprintf(id + 4, SRPT_PORT_NAME_LEN - 4, "%s%s%s",
			    record->initiator, is_port ? ",i,0x" : "",
			    record->session_id);

	len = max(round_up(len + 1, 4), 20U);
	id[0] |= is_port ? ISCSI_PORT_FORMAT : 0;
	id[3] = len;
	return 4 + len;
}

/* Fills a TransportID of zeros, and returns its length. */
static u32 spell(const struct srpt_pr_record *record, u8 *id)
{
	const char *name = record->initiator;
	__be64 wwn;
	u64 number;

	id[0] = record->protocol;
	if (record->protocol == SCSI_PROTOCOL_ISCSI)
		return spell_iscsi(record, id);
	/* SAS, Fibre Channel and FireWire name a port by 64 bits. */
	if (record->protocol == SCSI_PROTOCOL_SRP) {
		spell_port_id(record, id + 8);
	} else if (srpt_parse_guid(name + (strchr(name, '.') ? 4 : 0),
				   &number)) {
		wwn = cpu_to_be64(number);
		memcpy(id + (record->protocol == SCSI_PROTOCOL_SAS ? 4 : 8),
		       &wwn, sizeof(wwn));
	}
	return sizeof(struct srpt_transport_id);
}

static void read_full_status(struct reply *reply, struct srpt_pr_plan *plan)
{
	struct srpt_pr_record *record;

	srpt_for_each_record(record, plan) {
		struct status_descriptor out = {
			.key = cpu_to_be64(record->key),
			.flags = record->all_ports ? ALL_TG_PT : 0,
			.relative_port = cpu_to_be16(record->relative_port),
		};
		u32 id_len = spell(record, out.id);

		if (srpt_pr_holds(plan, record)) {
			out.flags |= R_HOLDER;
			out.type = plan->type;
		}
		out.id_len = cpu_to_be32(id_len);
		append(reply, &out, offsetof(typeof(out), id) + id_len);
	}
}

/* Fills the command's buffer, and returns the length of the whole reply. */
static u32 answer(struct se_cmd *se_cmd, u8 action, struct srpt_pr_plan *plan)
{
	/* These say CRH, SIP_C, ATP_C and PTPL_C; TMV and ALLOW COMMANDS 1; all types. */
	u8 capabilities[8] = { 0, 8, 0x1d, 0x90 | plan->aptpl, 0xea, 0x01 };
	__be32 header[2] = { cpu_to_be32(plan->generation) };
	struct reply reply = { se_cmd, sizeof(header) };

	if (action == IN_KEYS)
		read_keys(&reply, plan);
	else if (action == IN_RESERVATION)
		read_reservation(&reply, plan);
	else if (action == IN_FULL_STATUS)
		read_full_status(&reply, plan);
	header[1] = cpu_to_be32(reply.len - sizeof(header));
	if (action == IN_CAPABILITIES)
		memcpy(header, capabilities, sizeof(header));
	srpt_lio_copy_data(se_cmd, 0, header, sizeof(header), false);
	return reply.len;
}

sense_reason_t srpt_pr_execute_in(struct se_cmd *se_cmd)
{
	u8 action = se_cmd->t_task_cdb[1] & SRPT_SERVICE_ACTION_MASK;
	struct srpt_pr_plan *plan;
	u32 len;

	if (action > IN_FULL_STATUS)
		return TCM_INVALID_CDB_FIELD;
	plan = srpt_lio_take_plan(se_cmd->se_dev, 0, GFP_KERNEL);
	if (!plan)
		return TCM_LUN_BUSY;
	len = plan->reserved_6 ? 0 : answer(se_cmd, action, plan);
	kvfree(plan);
	if (!len)
		return TCM_RESERVATION_CONFLICT;
	target_complete_cmd_with_length(se_cmd, SAM_STAT_GOOD, len);
	return TCM_NO_SENSE;
}
