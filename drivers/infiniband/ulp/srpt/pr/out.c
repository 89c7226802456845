// SPDX-License-Identifier: GPL-2.0
/*
 * Executes PERSISTENT RESERVE OUT by pr/rules.c, in place of LIO's operation.
 *
 * Defect: LIO answers NOT READY to a host that isn't registered, GOOD to some
 * that give a wrong key, and RESERVATION CONFLICT to a release of a wrong type.
 * Listed as pr-status.
 * Test: reservations/persistent.sh, "every service action follows SPC".
 *
 * Defect: with ALL_TG_PT, LIO registers twice on a port that has a key already,
 * changes a key on one port only, and may unregister one port only.
 * Listed as all-tg-pt.
 * Test: reservations/persistent.sh, "every service action follows SPC".
 *
 * Defect: LIO keeps a registration's ALL_TG_PT bit, and then refuses a change
 * without that bit, and removes other ports' registrations by name.
 * Listed as all-tg-pt-bit.
 * Test: reservations/persistent.sh, "saved with ALL_TG_PT".
 *
 * Defect: if LIO can't write its file, a registration fails and yet takes
 * effect, even without APTPL.
 * Listed as aptpl-error.
 * Test: reservations/persistent.sh, "can't be saved".
 */

#include <scsi/scsi_common.h>

#include "pr/internal.h"

struct reserve_out {
	struct srpt_task *task;
	struct se_device *dev;
	struct srpt_registrant sender; /* the command holds its references */
	struct list_head others; /* the other registrants that it speaks for */
	struct srpt_pr_request rq;
	enum srpt_pr_verdict verdict;
	bool by_lio; /* LIO is to abort another fabric's commands */
	bool aptpl; /* then, the state of APTPL */
	u8 list[] __aligned(8);
};

/* Returns how many records the plan may gain. */
static u32 find_others(struct reserve_out *out)
{
	struct srpt_pr_request *rq = &out->rq;
	struct se_cmd *se_cmd = &out->task->se_cmd;
	int port = rq->names_ports ? srpt_lio_relative_port(se_cmd->se_lun) :
				     rq->relative_port;
	struct list_head *other;
	u32 i, count = 1;
	int ret = 0;

	if (rq->all_ports && !rq->ids_verdict)
		ret = srpt_pr_add_other_ports(&out->others, se_cmd);
	for (i = 0; i < rq->id_count && !ret; i++) {
		ret = srpt_pr_add_named(&out->others, se_cmd, port,
					rq->ids[i].port_id);
		cond_resched();
	}
	if (ret)
		rq->ids_verdict = ret == -ENOENT ? SRPT_PR_BAD_PARAMETER :
						   SRPT_PR_NO_RESOURCES;
	list_for_each(other, &out->others)
		count++;
	return count;
}

/* With @registers, its ACL comes to stand for its port ID. */
static struct srpt_pr_record *record_for(struct srpt_pr_plan *plan,
					 const struct srpt_registrant *who,
					 bool registers)
{
	struct srpt_pr_record *record = srpt_pr_find(plan, who->acl);

	if (!record) {
		record = plan->end++;
		srpt_lio_assign(record, who->acl, who->mapped_lun, who->lun);
	}
	if (registers) {
		memcpy(record->port_id.raw, who->port_id, SRPT_ID_LEN);
		record->port_id.known = true;
	}
	return record;
}

static int note_preempted(struct reserve_out *out, struct srpt_pr_plan *plan)
{
	struct xarray *acls = &out->task->preempted.acls;
	struct srpt_pr_record *record;

	xa_destroy(acls);
	srpt_for_each_record(record, plan)
		if (record->preempted &&
		    xa_err(xa_store(acls, (unsigned long)record->acl,
				    record->acl, GFP_KERNEL)))
			return -ENOMEM;
	return 0;
}

static int decide(struct srpt_pr_plan *plan, void *context)
{
	struct reserve_out *out = context;
	struct srpt_pr_record *sender;
	struct srpt_registrant *other;

	list_for_each_entry(other, &out->others, link)
		record_for(plan, other, true)->named = true;
	sender = record_for(plan, &out->sender, srpt_pr_registers(&out->rq));
	out->verdict = srpt_pr_decide(plan, &out->rq, sender);
	if (out->verdict)
		return SRPT_PR_LEAVE;
	if (out->task->preempted.noted && note_preempted(out, plan))
		return -ENOMEM;
	/* lio/submit.c has made it a PREEMPT, unless a victim is foreign. */
	out->by_lio = out->rq.action == SRPT_PR_PREEMPT_AND_ABORT;
	if (!out->by_lio)
		return 0;
	out->aptpl = plan->aptpl;
	return (plan->save ? srpt_pr_begin_save(out->dev, plan) : 0) ?:
		       SRPT_PR_LEAVE;
}

/*
 * Defect: LIO counts one of all registrants as the holder. Preempting that
 * one's key replaces the reservation, where it should only remove registrations.
 * So the sender becomes that one first.
 * Listed as all-registrants-holder.
 * Test: reservations/persistent.sh, "another fabric's host is preempted".
 *
 * Defect: when a host that holds nothing preempts its own key, LIO frees its
 * registration and goes on using it. So the host preempts the others under
 * another key, which is never saved, and then unregisters.
 * Listed as self-preempt.
 * Test: reservations/persistent.sh, "another fabric's host is preempted".
 */
static int prepare_removal(struct srpt_pr_plan *plan, void *context)
{
	struct reserve_out *out = context;
	struct srpt_pr_record *sender = srpt_pr_find(plan, out->sender.acl);
	struct se_cmd *se_cmd = &out->task->se_cmd;
	__be64 key;

	/* The type is to be ignored, but LIO insists on a valid one. */
	se_cmd->t_task_cdb[2] = SRPT_WRITE_EXCLUSIVE;
	if (sender && srpt_pr_all_hold(plan->type))
		plan->holder = sender;
	if (sender && out->rq.action_key == out->rq.key) {
		sender->key = ~out->rq.key ?: 1;
		key = cpu_to_be64(sender->key);
		srpt_lio_copy_data(se_cmd, 0, &key, sizeof(key), false);
		plan->aptpl = false;
	}
	return 0;
}

static int unregister(struct srpt_pr_plan *plan, void *context)
{
	struct reserve_out *out = context;
	struct srpt_pr_record *sender = srpt_pr_find(plan, out->sender.acl);

	if (sender)
		srpt_pr_drop(plan, sender);
	plan->aptpl = out->aptpl;
	return 0;
}

/*
 * Only LIO can abort another fabric's commands, so it gets the host's own command,
 * whose result is saved already. LIO completes it, unless this returns a reason.
 */
static sense_reason_t preempt_by_lio(struct reserve_out *out)
{
	sense_reason_t reason;

	if (!out->rq.takes)
		srpt_pr_change(out->dev, 0, SRPT_PR_NOFAIL, prepare_removal,
			       out);
	reason = out->task->lio_execute(&out->task->se_cmd);
	if (!out->rq.takes && out->rq.action_key == out->rq.key) {
		srpt_pr_change(out->dev, 0, SRPT_PR_NOFAIL, unregister, out);
		/* If the others have gone meanwhile, LIO refuses, and we answer. */
		out->by_lio = !reason;
		reason = TCM_NO_SENSE;
	}
	if (out->aptpl)
		srpt_pr_end_save(out->dev);
	return reason;
}

/* Returns the reason for a failure that is no verdict of SPC's, or 0. */
static sense_reason_t change(struct reserve_out *out, u32 spare)
{
	struct srpt_registrant now = out->sender;
	sense_reason_t reason;
	int ret = -ENXIO;

	/* The LUN may have been unmapped or remapped while the command waited. */
	if (srpt_pr_find_mapping(&now) && !srpt_lio_lun_is_going(now.lun))
		ret = srpt_pr_change(out->dev, spare, GFP_KERNEL, decide, out);
	if (ret == -ENOBUFS)
		out->verdict = SRPT_PR_NO_RESOURCES;
	else if (ret == -ENOMEM)
		return TCM_LUN_BUSY;
	else if (ret)
		return ret == -ENXIO ? TCM_NON_EXISTENT_LUN :
				       TCM_LOGICAL_UNIT_COMMUNICATION_FAILURE;
	if (out->verdict || !out->rq.changed)
		return TCM_NO_SENSE;
	reason = out->by_lio ? preempt_by_lio(out) : TCM_NO_SENSE;
	if (!reason)
		srpt_lio_forget_saved(out->dev);
	out->task->preempted.done = !reason;
	return reason;
}

static sense_reason_t serve(struct reserve_out *out)
{
	sense_reason_t reason = TCM_LUN_BUSY;
	u32 spare = find_others(out);
	struct srpt_disk *disk = srpt_pr_lock(out->dev);

	if (disk) {
		reason = change(out, spare);
		srpt_pr_unlock(disk);
	}
	srpt_pr_put_registrants(&out->others);
	return reason;
}

static sense_reason_t answer(struct se_cmd *se_cmd,
			     enum srpt_pr_verdict verdict)
{
	u8 sense[TRANSPORT_SENSE_BUFFER] = {};

	switch (verdict) {
	case SRPT_PR_GOOD:
		target_complete_cmd(se_cmd, SAM_STAT_GOOD);
		return TCM_NO_SENSE;
	case SRPT_PR_CONFLICT:
		return TCM_RESERVATION_CONFLICT;
	case SRPT_PR_BAD_LENGTH:
		return TCM_PARAMETER_LIST_LENGTH_ERROR;
	case SRPT_PR_BAD_CDB:
		return TCM_INVALID_CDB_FIELD;
	case SRPT_PR_BAD_PARAMETER:
		return TCM_INVALID_PARAMETER_LIST;
	default:
		/* LIO has no reason that stands for the others. */
		scsi_build_sense_buffer(0, sense, ILLEGAL_REQUEST, verdict >> 8,
					verdict & 0xff);
		transport_copy_sense_to_cmd(se_cmd, sense);
		target_complete_cmd(se_cmd, SAM_STAT_CHECK_CONDITION);
		return TCM_NO_SENSE;
	}
}

static void parse(struct reserve_out *out, struct se_cmd *se_cmd, u32 len)
{
	const struct srpt_endpoints *ends = se_cmd->se_sess->fabric_sess_ptr;

	out->task = container_of(se_cmd, struct srpt_task, se_cmd);
	out->dev = se_cmd->se_dev;
	out->sender.acl = se_cmd->se_sess->se_node_acl;
	out->sender.lun = se_cmd->se_lun;
	out->sender.mapped_lun = se_cmd->orig_fe_lun;
	out->sender.port_id = ends->initiator_id;
	INIT_LIST_HEAD(&out->others);
	srpt_lio_copy_data(se_cmd, 0, out->list, len, true);
	out->verdict = srpt_pr_parse(se_cmd->t_task_cdb, out->list,
				     se_cmd->data_length, ends->initiator_id,
				     &out->rq);
	out->rq.aptpl |= READ_ONCE(out->dev->dev_attrib.force_pr_aptpl);
}

/* This runs in its device's turn, and may sleep. */
sense_reason_t srpt_pr_execute_out(struct se_cmd *se_cmd)
{
	u32 len = min_t(u32, se_cmd->data_length, SRPT_PR_MAX_LIST_LEN);
	struct reserve_out *out;
	sense_reason_t reason;

	if (se_cmd->data_direction == DMA_FROM_DEVICE)
		return TCM_INVALID_CDB_FIELD;
	out = kzalloc(struct_size(out, list, len), GFP_KERNEL);
	if (!out)
		return TCM_LUN_BUSY;
	parse(out, se_cmd, len);
	/* The host hears nothing until we are done, even if LIO completes it. */
	srpt_lio_hold(se_cmd);
	reason = out->verdict ? TCM_NO_SENSE : serve(out);
	if (!reason && !out->by_lio)
		reason = answer(se_cmd, out->verdict);
	kfree(out);
	target_put_sess_cmd(se_cmd);
	return reason;
}
