// SPDX-License-Identifier: GPL-2.0
/*
 * Executes PERSISTENT RESERVE OUT as SPC-4 describes it. Each request is checked
 * here, and LIO is given only plain steps, each for one I_T nexus.
 */

#include <linux/scatterlist.h>
#include <linux/slab.h>
#include <scsi/scsi_common.h>
#include <scsi/scsi_proto.h>
#include <target/target_core_backend.h>

#include "lio/quirks_reserve.h"
#include "lio/quirks_session.h"

#define UNREG 0x02
#define ALL_TG_PT 0x04
#define SPEC_I_PT 0x08

/* Each costs a search of the ACLs, while the device's reservations are locked. */
#define MAX_SPECIFIED_PORTS 256

/* LIO can't report these two, so they hold an additional sense code instead. */
#define INVALID_RELEASE ((__force sense_reason_t)0x2604)
#define NO_REGISTRATION_RESOURCES ((__force sense_reason_t)0x5504)

struct reserve_out {
	struct srpt_task *task;
	struct se_device *dev;
	struct srpt_registrant sender;
	struct srpt_standing standing; /* the sender's, before the request */
	struct list_head others; /* the other registrants that it speaks for */
	u8 action;
	u8 type; /* with the scope, which must be 0 */
	u8 flags;
	bool aptpl; /* whether the result is to be saved */
	bool begun; /* its result has been saved ahead of it */
	bool changed; /* a step has taken effect */
	u32 len;
	u64 key;
	u64 action_key;
	struct srpt_reserve_params params;
	struct srpt_reserve_params step; /* the parameters that LIO is given */
};

static bool read_params(const struct reserve_out *rq, u32 offset, void *to,
			u32 len)
{
	const struct se_cmd *se_cmd = &rq->task->se_cmd;

	return offset + len <= rq->len &&
	       sg_pcopy_to_buffer(se_cmd->t_data_sg, se_cmd->t_data_nents, to,
				  len, offset) == len;
}

static bool registers(const struct reserve_out *rq)
{
	return rq->action == SRPT_PR_REGISTER ||
	       rq->action == SRPT_PR_REGISTER_ANYWAY;
}

static sense_reason_t parse(struct reserve_out *rq)
{
	const struct se_cmd *se_cmd = &rq->task->se_cmd;
	const u8 *cdb = se_cmd->t_task_cdb;
	bool moves;
	__be32 len;

	memcpy(&len, cdb + 5, sizeof(len));
	rq->len = min(be32_to_cpu(len), se_cmd->data_length);
	rq->action = cdb[1] & SRPT_SERVICE_ACTION_MASK;
	rq->type = cdb[2];
	if (rq->action > SRPT_PR_REGISTER_AND_MOVE ||
	    se_cmd->data_direction == DMA_FROM_DEVICE)
		return TCM_INVALID_CDB_FIELD;
	if (!read_params(rq, 0, &rq->params, sizeof(rq->params)))
		return TCM_PARAMETER_LIST_LENGTH_ERROR;

	moves = rq->action == SRPT_PR_REGISTER_AND_MOVE;
	rq->key = be64_to_cpu(rq->params.key);
	rq->action_key = be64_to_cpu(rq->params.action_key);
	rq->flags = moves ? rq->params.move.flags : rq->params.flags;
	if (moves || registers(rq))
		rq->aptpl = rq->flags & SRPT_APTPL ||
			    READ_ONCE(rq->dev->dev_attrib.force_pr_aptpl);
	if (!moves && rq->flags & SPEC_I_PT)
		return rq->action == SRPT_PR_REGISTER ?
			       TCM_NO_SENSE :
			       TCM_INVALID_PARAMETER_LIST;
	if (!moves && rq->len != sizeof(rq->params))
		return TCM_PARAMETER_LIST_LENGTH_ERROR;
	return TCM_NO_SENSE;
}

static bool preempts_holder(const struct reserve_out *rq)
{
	return rq->standing.type && rq->action_key == rq->standing.holder_key;
}

static void plan_preemption(const struct reserve_out *rq,
			    struct srpt_plan *plan)
{
	bool takes = preempts_holder(rq);
	struct srpt_saved *record;

	if (takes)
		srpt_plan_reserve(plan, rq->sender.acl, rq->type);
	for (record = plan->records; record < plan->end; record++)
		if ((record->key == rq->action_key || !rq->action_key) &&
		    !(takes && record->acl == rq->sender.acl))
			srpt_plan_drop(plan, record);
}

static void plan_registration(const struct reserve_out *rq,
			      struct srpt_plan *plan)
{
	struct srpt_registrant *other;

	list_for_each_entry(other, &rq->others, link) {
		srpt_plan_set_key(plan, other, rq->action_key);
		if (!registers(rq))
			srpt_plan_reserve(plan, other->acl, rq->standing.type);
	}
	if (registers(rq))
		srpt_plan_set_key(plan, &rq->sender, rq->action_key);
	else if (rq->flags & UNREG)
		srpt_plan_set_key(plan, &rq->sender, 0);
}

/* Returns the result of a request that has passed its checks, or NULL. */
static struct srpt_plan *plan_result(const struct reserve_out *rq)
{
	struct srpt_registrant *other;
	struct srpt_plan *plan;
	u32 newcomers = 1;

	list_for_each_entry(other, &rq->others, link)
		newcomers++;
	plan = srpt_plan_take(rq->dev, newcomers);
	if (!plan)
		return NULL;
	switch (rq->action) {
	case SRPT_PR_RESERVE:
		srpt_plan_reserve(plan, rq->sender.acl, rq->type);
		break;
	case SRPT_PR_RELEASE:
		srpt_plan_reserve(plan, NULL, SRPT_UNRESERVED);
		break;
	case SRPT_PR_CLEAR:
		plan->end = plan->records;
		break;
	case SRPT_PR_PREEMPT:
	case SRPT_PR_PREEMPT_AND_ABORT:
		plan_preemption(rq, plan);
		break;
	default:
		plan_registration(rq, plan);
	}
	return plan;
}

/* This comes before each step, and acts before the first. */
static sense_reason_t save_ahead(struct reserve_out *rq)
{
	bool writes_file = rq->aptpl || registers(rq) ||
			   rq->action == SRPT_PR_REGISTER_AND_MOVE ||
			   rq->action == SRPT_PR_CLEAR;

	if (rq->begun || !writes_file)
		return TCM_NO_SENSE;
	if (srpt_aptpl_begin(rq->dev, plan_result(rq), rq->aptpl))
		return TCM_LOGICAL_UNIT_COMMUNICATION_FAILURE;
	rq->begun = true;
	return TCM_NO_SENSE;
}

static sense_reason_t run_step(struct reserve_out *rq,
			       const struct srpt_registrant *who, u8 action,
			       u64 action_key)
{
	u32 len = sizeof(rq->step);
	sense_reason_t reason;

	if (!srpt_acl_maps(who->acl, who->mapped_lun, rq->dev))
		return TCM_NON_EXISTENT_LUN;
	reason = save_ahead(rq);
	if (reason)
		return reason;
	rq->step.key = cpu_to_be64(srpt_standing_of(rq->dev, who->acl).key);
	rq->step.action_key = cpu_to_be64(action_key);
	rq->step.flags = rq->aptpl ? SRPT_APTPL : 0;
	reason = srpt_run_as(rq->task, who, action, rq->type, &rq->step, &len);
	if (reason == TCM_INSUFFICIENT_REGISTRATION_RESOURCES)
		return NO_REGISTRATION_RESOURCES;
	return reason;
}

/*
 * Defect: if LIO can't write its file, a registration fails and yet takes
 * effect, even without APTPL. So the key shows whether it worked.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "can't be saved".
 */
static sense_reason_t set_key(struct reserve_out *rq,
			      const struct srpt_registrant *who, u64 key)
{
	sense_reason_t reason;

	if (!key && !srpt_standing_of(rq->dev, who->acl).key)
		return TCM_NO_SENSE;
	reason = run_step(rq, who, SRPT_PR_REGISTER, key);
	if (reason &&
	    (!rq->begun || srpt_standing_of(rq->dev, who->acl).key != key))
		return reason;
	if (key)
		srpt_acl_set_port_id(who->acl, who->port_id);
	rq->changed = true;
	return TCM_NO_SENSE;
}

static sense_reason_t lookup_failure(int error)
{
	return error == -ENOENT ? TCM_INVALID_PARAMETER_LIST :
				  NO_REGISTRATION_RESOURCES;
}

static sense_reason_t add_specified_ports(struct reserve_out *rq)
{
	u16 port = srpt_relative_port(rq->sender.lun);
	u32 at = sizeof(rq->params) + sizeof(__be32);
	struct srpt_transport_id id;
	__be32 ids_len;
	int ret;

	/* Which ACLs another host has on other ports can't always be told. */
	if (rq->standing.key || rq->flags & ALL_TG_PT ||
	    !read_params(rq, sizeof(rq->params), &ids_len, sizeof(ids_len)) ||
	    be32_to_cpu(ids_len) != rq->len - at)
		return TCM_INVALID_PARAMETER_LIST;
	if (rq->len - at > MAX_SPECIFIED_PORTS * sizeof(id))
		return NO_REGISTRATION_RESOURCES;
	for (; at < rq->len; at += sizeof(id)) {
		if (!read_params(rq, at, &id, sizeof(id)))
			return TCM_INVALID_PARAMETER_LIST;
		ret = srpt_add_named(&rq->others, &rq->task->se_cmd, port, &id);
		if (ret)
			return lookup_failure(ret);
		cond_resched();
	}
	return TCM_NO_SENSE;
}

/* Lists the others that a registration is for, and checks everyone's key. */
static sense_reason_t gather_registrants(struct reserve_out *rq)
{
	bool check_keys = rq->action == SRPT_PR_REGISTER;
	sense_reason_t reason = TCM_NO_SENSE;
	struct srpt_registrant *other;

	if (!srpt_acl_maps(rq->sender.acl, rq->sender.mapped_lun, rq->dev))
		return TCM_NON_EXISTENT_LUN;
	if (check_keys && rq->key != rq->standing.key)
		return TCM_RESERVATION_CONFLICT;
	if (rq->flags & SPEC_I_PT)
		reason = add_specified_ports(rq);
	else if (rq->flags & ALL_TG_PT &&
		 srpt_add_other_ports(&rq->others, &rq->task->se_cmd))
		reason = NO_REGISTRATION_RESOURCES;
	if (reason || !check_keys)
		return reason;
	list_for_each_entry(other, &rq->others, link)
		if (srpt_standing_of(rq->dev, other->acl).key != rq->key)
			return rq->flags & SPEC_I_PT ?
				       TCM_INVALID_PARAMETER_LIST :
				       TCM_RESERVATION_CONFLICT;
	return TCM_NO_SENSE;
}

/*
 * Defect: with ALL_TG_PT, LIO registers twice on a port that has a key already,
 * changes a key on one port only, and may unregister one port only.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "every service action follows SPC".
 */
static sense_reason_t register_all(struct reserve_out *rq)
{
	sense_reason_t reason = gather_registrants(rq);
	struct srpt_registrant *other;

	if (reason)
		return reason;
	list_for_each_entry(other, &rq->others, link) {
		other->former_key = srpt_standing_of(rq->dev, other->acl).key;
		reason = set_key(rq, other, rq->action_key);
		if (reason)
			break;
	}
	reason = reason ?: set_key(rq, &rq->sender, rq->action_key);
	if (!reason)
		return TCM_NO_SENSE;
	/* LIO has had no memory for one of them, or its LUN has gone. */
	list_for_each_entry_continue_reverse(other, &rq->others, link)
		set_key(rq, other, other->former_key);
	rq->changed = false;
	return reason;
}

static sense_reason_t find_destination(struct reserve_out *rq)
{
	u16 port = be16_to_cpu(rq->params.move.relative_port);
	struct srpt_transport_id id;
	int ret;

	if (!rq->action_key || rq->len != sizeof(rq->params) + sizeof(id) ||
	    be32_to_cpu(rq->params.move.id_len) != sizeof(id) ||
	    !read_params(rq, sizeof(rq->params), &id, sizeof(id)) ||
	    !memcmp(id.port_id, rq->sender.port_id, SRPT_ID_LEN))
		return TCM_INVALID_PARAMETER_LIST;
	ret = srpt_add_named(&rq->others, &rq->task->se_cmd, port, &id);
	if (ret)
		return lookup_failure(ret);
	/* The list is empty if the destination shares the sender's ACL. */
	return list_empty(&rq->others) ? TCM_INVALID_PARAMETER_LIST :
					 TCM_NO_SENSE;
}

static sense_reason_t register_and_move(struct reserve_out *rq)
{
	struct srpt_registrant *to;
	sense_reason_t reason;

	if (!rq->standing.holds ||
	    rq->standing.type >= SRPT_WRITE_ALL_REGISTRANTS)
		return TCM_RESERVATION_CONFLICT;
	reason = find_destination(rq);
	if (reason)
		return reason;
	to = list_first_entry(&rq->others, typeof(*to), link);
	reason = set_key(rq, to, rq->action_key);
	if (reason)
		return reason;
	if (!srpt_hand_over(rq->dev, to->acl))
		return TCM_RESERVATION_CONFLICT;
	return rq->flags & UNREG ? set_key(rq, &rq->sender, 0) : TCM_NO_SENSE;
}

static sense_reason_t pass_on(struct reserve_out *rq)
{
	sense_reason_t reason =
		run_step(rq, &rq->sender, rq->action, rq->action_key);

	rq->changed = !reason;
	return reason;
}

/*
 * Defect: when a host that holds nothing preempts its own key, LIO frees its
 * registration and goes on using it. So the host preempts the others under
 * another key, which is never saved, and then unregisters.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "every service action follows SPC".
 */
static sense_reason_t preempt_own_key(struct reserve_out *rq)
{
	sense_reason_t reason = save_ahead(rq);

	if (reason)
		return reason;
	rq->dev->t10_pr.pr_aptpl_active = false;
	srpt_overwrite_key(rq->dev, rq->sender.acl, ~rq->key ?: 1);
	/* A conflict only means that nobody else has the key. */
	pass_on(rq);
	return set_key(rq, &rq->sender, 0);
}

/*
 * Defect: LIO counts one of all registrants as the holder. Preempting that
 * one's key replaces the reservation, where it should only remove registrations.
 * So the sender becomes that one first.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "every service action follows SPC".
 */
static sense_reason_t remove_registrations(struct reserve_out *rq)
{
	if (!rq->action_key)
		return TCM_INVALID_PARAMETER_LIST;
	if (rq->standing.type >= SRPT_WRITE_ALL_REGISTRANTS)
		srpt_hand_over(rq->dev, rq->sender.acl);
	/* The type is to be ignored, but LIO insists on a valid one. */
	rq->type = SRPT_WRITE_EXCLUSIVE;
	return rq->action_key == rq->key ? preempt_own_key(rq) : pass_on(rq);
}

static sense_reason_t take_reservation(struct reserve_out *rq)
{
	switch (rq->type) {
	case SRPT_WRITE_EXCLUSIVE:
	case SRPT_EXCLUSIVE_ACCESS:
	case SRPT_WRITE_REGISTRANTS_ONLY ... SRPT_ACCESS_ALL_REGISTRANTS:
		return pass_on(rq);
	default:
		return TCM_INVALID_CDB_FIELD;
	}
}

/*
 * Defect: LIO answers NOT READY to a host that isn't registered, GOOD to some
 * that give a wrong key, and RESERVATION CONFLICT to a release of a wrong type.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "every service action follows SPC".
 */
static sense_reason_t act(struct reserve_out *rq)
{
	if (registers(rq))
		return register_all(rq);
	if (!rq->standing.key || rq->key != rq->standing.key)
		return TCM_RESERVATION_CONFLICT;
	switch (rq->action) {
	case SRPT_PR_RESERVE:
		if (!rq->standing.type)
			return take_reservation(rq);
		return rq->standing.holds && rq->type == rq->standing.type ?
			       TCM_NO_SENSE :
			       TCM_RESERVATION_CONFLICT;
	case SRPT_PR_RELEASE:
		if (!rq->standing.holds)
			return TCM_NO_SENSE;
		return rq->type == rq->standing.type ? pass_on(rq) :
						       INVALID_RELEASE;
	case SRPT_PR_CLEAR:
		return pass_on(rq);
	case SRPT_PR_REGISTER_AND_MOVE:
		return register_and_move(rq);
	default:
		if (preempts_holder(rq))
			return take_reservation(rq);
		return remove_registrations(rq);
	}
}

static bool counts_as_generation(const struct reserve_out *rq)
{
	return rq->action != SRPT_PR_RESERVE && rq->action != SRPT_PR_RELEASE;
}

/* LIO counts each step as a generation, and each sets its APTPL flag. */
static sense_reason_t act_as_one(struct reserve_out *rq)
{
	struct t10_reservation *state = &rq->dev->t10_pr;
	u32 generation = state->pr_generation;
	bool was_saved = state->pr_aptpl_active;
	sense_reason_t reason;

	rq->aptpl = was_saved;
	reason = parse(rq);
	if (reason)
		return reason;
	rq->standing = srpt_standing_of(rq->dev, rq->sender.acl);
	reason = act(rq);
	state->pr_aptpl_active = rq->changed ? rq->aptpl : was_saved;
	if (rq->changed)
		srpt_forget_unrestored(rq->dev);
	if (rq->begun)
		srpt_aptpl_finish(rq->dev);
	if (!reason) {
		spin_lock(&rq->dev->dev_reservation_lock);
		state->pr_generation = generation + counts_as_generation(rq);
		spin_unlock(&rq->dev->dev_reservation_lock);
	}
	return reason;
}

static sense_reason_t serve(struct reserve_out *rq)
{
	sense_reason_t reason;

	if (rq->dev->dev_reservation_flags & DRF_SPC2_RESERVATIONS)
		return TCM_RESERVATION_CONFLICT;
	srpt_reservations_lock(rq->dev);
	reason = act_as_one(rq);
	srpt_reservations_unlock(rq->dev);
	srpt_put_registrants(&rq->others);
	rq->task->preempted.done = rq->changed;
	return reason;
}

static void refuse_with_code(struct se_cmd *se_cmd, u16 code)
{
	u8 sense[TRANSPORT_SENSE_BUFFER] = {};

	scsi_build_sense_buffer(0, sense, ILLEGAL_REQUEST, code >> 8,
				code & 0xff);
	transport_copy_sense_to_cmd(se_cmd, sense);
	target_complete_cmd(se_cmd, SAM_STAT_CHECK_CONDITION);
}

/* This runs in its device's turn, and may sleep. */
sense_reason_t srpt_execute_reserve_out(struct se_cmd *se_cmd)
{
	struct reserve_out *rq = kzalloc(sizeof(*rq), GFP_KERNEL);
	sense_reason_t reason;

	if (!rq)
		return TCM_LUN_BUSY;
	rq->task = container_of(se_cmd, struct srpt_task, se_cmd);
	rq->dev = se_cmd->se_dev;
	rq->sender = srpt_sender_of(se_cmd);
	INIT_LIST_HEAD(&rq->others);
	reason = serve(rq);
	kfree(rq);

	if (reason == INVALID_RELEASE || reason == NO_REGISTRATION_RESOURCES)
		refuse_with_code(se_cmd, (__force u16)reason);
	else if (!reason)
		target_complete_cmd(se_cmd, SAM_STAT_GOOD);
	else
		return reason;
	return TCM_NO_SENSE;
}
