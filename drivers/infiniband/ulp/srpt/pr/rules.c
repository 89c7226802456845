// SPDX-License-Identifier: GPL-2.0
/*
 * Checks a PERSISTENT RESERVE OUT against SPC-4, and makes its change on a plan.
 * Nothing here touches LIO, so the property tests run it in user space.
 */

#include <asm/byteorder.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "pr/rules.h"

#define APTPL 0x01
#define UNREG 0x02
#define ALL_TG_PT 0x04
#define SPEC_I_PT 0x08

struct parameters {
	__be64 key;
	__be64 action_key;
	union {
		struct {
			u8 obsolete[4];
			u8 flags;
		};
		struct {
			u8 reserved;
			u8 flags;
			__be16 relative_port;
			__be32 ids_len;
		} move;
	};
};

static u32 be32_at(const void *at)
{
	__be32 value;

	memcpy(&value, at, sizeof(value));
	return be32_to_cpu(value);
}

/* @len bytes are left of the list, all of which must be TransportIDs of SRP. */
static enum srpt_pr_verdict parse_ids(const void *ids, u32 len, u32 stated_len,
				      struct srpt_pr_request *rq)
{
	u32 i;

	if (len != stated_len)
		return SRPT_PR_BAD_PARAMETER;
	if (len > SRPT_PR_MAX_NAMED * sizeof(*rq->ids))
		return SRPT_PR_NO_RESOURCES;
	if (len % sizeof(*rq->ids))
		return SRPT_PR_BAD_PARAMETER;
	rq->ids = ids;
	for (i = 0; i < len / sizeof(*rq->ids); i++)
		if (rq->ids[i].protocol != SCSI_PROTOCOL_SRP)
			return SRPT_PR_BAD_PARAMETER;
	rq->id_count = i;
	return SRPT_PR_GOOD;
}

static enum srpt_pr_verdict parse_move(const struct parameters *params, u32 len,
				       const u8 *sender_id,
				       struct srpt_pr_request *rq)
{
	const struct srpt_transport_id *id = (const void *)(params + 1);

	rq->aptpl = params->move.flags & APTPL;
	rq->unregister = params->move.flags & UNREG;
	rq->relative_port = be16_to_cpu(params->move.relative_port);
	if (!rq->action_key || len != sizeof(*params) + sizeof(*id) ||
	    !memcmp(id->port_id, sender_id, SRPT_ID_LEN))
		return SRPT_PR_BAD_PARAMETER;
	return parse_ids(id, sizeof(*id), be32_to_cpu(params->move.ids_len),
			 rq);
}

static enum srpt_pr_verdict parse_named(const u8 *list, u32 len,
					struct srpt_pr_request *rq)
{
	const u32 start = sizeof(struct parameters) + sizeof(__be32);

	/* Which ACLs another host has on other ports can't always be told. */
	if (rq->all_ports || len < start)
		return SRPT_PR_BAD_PARAMETER;
	return parse_ids(list + start, len - start,
			 be32_at(list + sizeof(struct parameters)), rq);
}

/*
 * @len bytes of Data-Out have come, of which the aligned @list has at least the
 * first SRPT_PR_MAX_LIST_LEN. @sender_id is the port ID of the sender.
 */
enum srpt_pr_verdict srpt_pr_parse(const u8 *cdb, const void *list, u32 len,
				   const u8 *sender_id,
				   struct srpt_pr_request *rq)
{
	const struct parameters *params = list;

	memset(rq, 0, sizeof(*rq));
	len = min(len, be32_at(cdb + 5));
	rq->action = cdb[1] & SRPT_SERVICE_ACTION_MASK;
	rq->type = cdb[2];
	if (rq->action > SRPT_PR_REGISTER_AND_MOVE)
		return SRPT_PR_BAD_CDB;
	if (len < sizeof(*params))
		return SRPT_PR_BAD_LENGTH;
	rq->key = be64_to_cpu(params->key);
	rq->action_key = be64_to_cpu(params->action_key);
	if (rq->action == SRPT_PR_REGISTER_AND_MOVE) {
		rq->ids_verdict = parse_move(params, len, sender_id, rq);
		return SRPT_PR_GOOD;
	}
	rq->aptpl = params->flags & APTPL;
	rq->all_ports = params->flags & ALL_TG_PT && srpt_pr_registers(rq);
	rq->names_ports = params->flags & SPEC_I_PT;
	if (!rq->names_ports)
		return len == sizeof(*params) ? SRPT_PR_GOOD :
						SRPT_PR_BAD_LENGTH;
	if (rq->action != SRPT_PR_REGISTER)
		return SRPT_PR_BAD_PARAMETER;
	rq->ids_verdict = parse_named(list, len, rq);
	return SRPT_PR_GOOD;
}

/* @acl is one of this fabric, and so has at most one record. */
struct srpt_pr_record *srpt_pr_find(struct srpt_pr_plan *plan,
				    const struct se_node_acl *acl)
{
	struct srpt_pr_record *record;

	srpt_for_each_record(record, plan)
		if (record->acl == acl)
			return record;
	return NULL;
}

bool srpt_pr_holds(const struct srpt_pr_plan *plan,
		   const struct srpt_pr_record *record)
{
	return record == plan->holder ||
	       (record->key && srpt_pr_all_hold(plan->type));
}

/* There must be a reservation. One of all registrants goes by the key 0. */
u64 srpt_pr_holder_key(const struct srpt_pr_plan *plan)
{
	return srpt_pr_all_hold(plan->type) ? 0 : plan->holder->key;
}

static void reserve(struct srpt_pr_plan *plan, struct srpt_pr_record *holder,
		    enum srpt_pr_type type)
{
	plan->holder = holder;
	plan->type = type;
}

/* A reservation of all registrants lasts as long as one of them does. */
void srpt_pr_drop(struct srpt_pr_plan *plan, struct srpt_pr_record *gone)
{
	struct srpt_pr_record *record;

	gone->key = 0;
	if (gone != plan->holder)
		return;
	srpt_for_each_record(record, plan) {
		if (srpt_pr_holds(plan, record) && record != gone) {
			plan->holder = record;
			return;
		}
	}
	reserve(plan, NULL, SRPT_UNRESERVED);
}

static void tell_others(struct srpt_pr_plan *plan,
			const struct srpt_pr_record *sender,
			enum srpt_pr_attention attention)
{
	struct srpt_pr_record *record;

	srpt_for_each_record(record, plan)
		if (record->key && record != sender)
			record->attention = attention;
}

static bool is_type(u8 type)
{
	return type == SRPT_WRITE_EXCLUSIVE || type == SRPT_EXCLUSIVE_ACCESS ||
	       (type >= SRPT_WRITE_REGISTRANTS_ONLY &&
		type <= SRPT_ACCESS_ALL_REGISTRANTS);
}

static enum srpt_pr_verdict check_keys(struct srpt_pr_plan *plan,
				       const struct srpt_pr_request *rq,
				       const struct srpt_pr_record *sender)
{
	struct srpt_pr_record *record;

	if (rq->action == SRPT_PR_REGISTER_ANYWAY)
		return rq->ids_verdict;
	if (rq->key != sender->key)
		return SRPT_PR_CONFLICT;
	if (rq->names_ports && sender->key)
		return SRPT_PR_BAD_PARAMETER;
	if (rq->ids_verdict)
		return rq->ids_verdict;
	srpt_for_each_record(record, plan)
		if (record->named && record->key != rq->key)
			return rq->names_ports ? SRPT_PR_BAD_PARAMETER :
						 SRPT_PR_CONFLICT;
	return SRPT_PR_GOOD;
}

static enum srpt_pr_verdict set_keys(struct srpt_pr_plan *plan,
				     struct srpt_pr_request *rq,
				     struct srpt_pr_record *sender)
{
	enum srpt_pr_verdict verdict = check_keys(plan, rq, sender);
	enum srpt_pr_type former = plan->type;
	struct srpt_pr_record *record;

	if (verdict)
		return verdict;
	rq->changed = false;
	srpt_for_each_record(record, plan) {
		if (record != sender && !record->named)
			continue;
		rq->changed |= record->key || rq->action_key;
		if (rq->action_key)
			record->key = rq->action_key;
		else
			srpt_pr_drop(plan, record);
	}
	if (!plan->type && former >= SRPT_WRITE_REGISTRANTS_ONLY)
		tell_others(plan, sender, SRPT_RESERVATIONS_RELEASED);
	return SRPT_PR_GOOD;
}

static enum srpt_pr_verdict take(struct srpt_pr_plan *plan,
				 struct srpt_pr_request *rq,
				 struct srpt_pr_record *sender)
{
	rq->changed = !plan->type;
	if (plan->type)
		return srpt_pr_holds(plan, sender) && rq->type == plan->type ?
			       SRPT_PR_GOOD :
			       SRPT_PR_CONFLICT;
	if (!is_type(rq->type))
		return SRPT_PR_BAD_CDB;
	reserve(plan, sender, rq->type);
	return SRPT_PR_GOOD;
}

static enum srpt_pr_verdict release(struct srpt_pr_plan *plan,
				    struct srpt_pr_request *rq,
				    struct srpt_pr_record *sender)
{
	rq->changed = srpt_pr_holds(plan, sender);
	if (!rq->changed)
		return SRPT_PR_GOOD;
	if (rq->type != plan->type)
		return SRPT_PR_BAD_RELEASE;
	if (plan->type >= SRPT_WRITE_REGISTRANTS_ONLY)
		tell_others(plan, sender, SRPT_RESERVATIONS_RELEASED);
	reserve(plan, NULL, SRPT_UNRESERVED);
	return SRPT_PR_GOOD;
}

static enum srpt_pr_verdict clear(struct srpt_pr_plan *plan,
				  struct srpt_pr_record *sender)
{
	struct srpt_pr_record *record;

	tell_others(plan, sender, SRPT_RESERVATIONS_PREEMPTED);
	reserve(plan, NULL, SRPT_UNRESERVED);
	srpt_for_each_record(record, plan)
		record->key = 0;
	return SRPT_PR_GOOD;
}

/* A sender that preempts its own key keeps it only if it takes the reservation. */
static enum srpt_pr_verdict preempt(struct srpt_pr_plan *plan,
				    struct srpt_pr_request *rq,
				    struct srpt_pr_record *sender)
{
	bool takes = plan->type && rq->action_key == srpt_pr_holder_key(plan);
	struct srpt_pr_record *record;
	bool found = takes;

	if (takes && !is_type(rq->type))
		return SRPT_PR_BAD_CDB;
	if (!takes && !rq->action_key)
		return SRPT_PR_BAD_PARAMETER;
	rq->takes = takes;
	if (takes) {
		if (rq->type != plan->type)
			tell_others(plan, sender, SRPT_RESERVATIONS_RELEASED);
		reserve(plan, sender, rq->type);
	}
	srpt_for_each_record(record, plan) {
		record->preempted = rq->action_key ?
					    record->key == rq->action_key :
					    record->key && record != sender;
		found |= record->preempted;
		if (!record->preempted || (takes && record == sender))
			continue;
		if (record != sender)
			record->attention = SRPT_REGISTRATIONS_PREEMPTED;
		srpt_pr_drop(plan, record);
	}
	return found ? SRPT_PR_GOOD : SRPT_PR_CONFLICT;
}

static enum srpt_pr_verdict move(struct srpt_pr_plan *plan,
				 const struct srpt_pr_request *rq,
				 struct srpt_pr_record *sender)
{
	struct srpt_pr_record *record;

	if (sender != plan->holder || srpt_pr_all_hold(plan->type))
		return SRPT_PR_CONFLICT;
	if (rq->ids_verdict)
		return rq->ids_verdict;
	srpt_for_each_record(record, plan) {
		if (!record->named)
			continue;
		record->key = rq->action_key;
		plan->holder = record;
		if (rq->unregister)
			sender->key = 0;
		return SRPT_PR_GOOD;
	}
	/* The destination shares the sender's ACL. */
	return SRPT_PR_BAD_PARAMETER;
}

static enum srpt_pr_verdict act(struct srpt_pr_plan *plan,
				struct srpt_pr_request *rq,
				struct srpt_pr_record *sender)
{
	if (plan->reserved_6)
		return SRPT_PR_CONFLICT;
	if (srpt_pr_registers(rq))
		return set_keys(plan, rq, sender);
	if (!sender->key || rq->key != sender->key)
		return SRPT_PR_CONFLICT;
	switch (rq->action) {
	case SRPT_PR_RESERVE:
		return take(plan, rq, sender);
	case SRPT_PR_RELEASE:
		return release(plan, rq, sender);
	case SRPT_PR_CLEAR:
		return clear(plan, sender);
	case SRPT_PR_REGISTER_AND_MOVE:
		return move(plan, rq, sender);
	default:
		return preempt(plan, rq, sender);
	}
}

/*
 * The plan has a record for @sender, and a named one for each other I_T nexus that
 * the request speaks for, even where they have no key. A refusal changes nothing.
 */
enum srpt_pr_verdict srpt_pr_decide(struct srpt_pr_plan *plan,
				    struct srpt_pr_request *rq,
				    struct srpt_pr_record *sender)
{
	bool sets_aptpl = srpt_pr_registers(rq) ||
			  rq->action == SRPT_PR_REGISTER_AND_MOVE;
	enum srpt_pr_verdict verdict;

	rq->changed = true;
	verdict = act(plan, rq, sender);
	if (verdict) {
		rq->changed = false;
		return verdict;
	}
	if (rq->action != SRPT_PR_RESERVE && rq->action != SRPT_PR_RELEASE)
		plan->generation++;
	if (rq->changed && sets_aptpl)
		plan->aptpl = rq->aptpl;
	/* Without APTPL, these empty the file, which may have keys of an earlier boot. */
	plan->save = rq->changed &&
		     (plan->aptpl || sets_aptpl || rq->action == SRPT_PR_CLEAR);
	return SRPT_PR_GOOD;
}
