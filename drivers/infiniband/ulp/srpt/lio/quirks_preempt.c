// SPDX-License-Identifier: GPL-2.0
/*
 * Takes the aborting part of PREEMPT AND ABORT away from LIO. lio/quirks.c gives
 * the rules for a workaround.
 *
 * Defect: LIO stamps each command with the reservation holder's key, not with
 * its sender's. So it leaves a preempted host's writes running, and aborts every
 * host's commands when the holder is preempted. LIO is given a plain PREEMPT
 * instead, and the ACLs that lose their keys are noted for task/sweep.c.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: aborts/task_sets.sh, "PREEMPT AND ABORT".
 */

#include <linux/scatterlist.h>
#include <target/target_core_backend.h>

#include "lio/quirks_preempt.h"
#include "wire/cdb.h"

#define ACTION_KEY_OFFSET 8

/* A key of zero preempts all others, under an all-registrants reservation. */
static bool is_preempted(const struct t10_pr_registration *registration,
			 const struct se_cmd *se_cmd, u64 key)
{
	return key ? registration->pr_res_key == key :
		     registration->pr_reg_nacl != se_cmd->se_sess->se_node_acl;
}

/* Returns whether all of them are this fabric's, or an error. */
static int note_acls(struct srpt_task *task, u64 key)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	struct t10_reservation *pr = &se_cmd->se_dev->t10_pr;
	struct t10_pr_registration *registration;
	bool ours = true;
	int ret = 0;

	spin_lock(&pr->registration_lock);
	list_for_each_entry(registration, &pr->registration_list, pr_reg_list) {
		struct se_node_acl *acl = registration->pr_reg_nacl;

		if (!is_preempted(registration, se_cmd, key))
			continue;
		ours &= acl->se_tpg->se_tpg_tfo == se_cmd->se_tfo;
		ret = xa_err(xa_store(&task->preempted.acls, (unsigned long)acl,
				      acl, GFP_ATOMIC));
		if (ret)
			break;
	}
	spin_unlock(&pr->registration_lock);
	return ret ?: ours;
}

/*
 * This takes a PERSISTENT RESERVE OUT that has its data and its turn, so no other
 * of ours changes the keys before it executes. Returns 0 or -ENOMEM.
 */
int srpt_quirk_note_preempted(struct srpt_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	struct se_device *dev = se_cmd->se_dev;
	__be64 key;
	int ours;

	if (!srpt_cdb_preempts_and_aborts(se_cmd->t_task_cdb) ||
	    dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH_PGR ||
	    sg_pcopy_to_buffer(se_cmd->t_data_sg, se_cmd->t_data_nents, &key,
			       sizeof(key), ACTION_KEY_OFFSET) != sizeof(key))
		return 0;
	xa_init(&task->preempted.acls);
	task->preempted.noted = true;
	task->preempted.done = false;
	task->preempted.report_aborts = READ_ONCE(dev->dev_attrib.emulate_tas);
	ours = note_acls(task, be64_to_cpu(key));
	/* Only LIO can abort the commands of another fabric. */
	if (ours > 0)
		se_cmd->t_task_cdb[1] = SRPT_PR_PREEMPT;
	return min(ours, 0);
}

/**
 * srpt_quirk_was_preempted() - Find out whether a session has lost its key
 * @task: a PREEMPT AND ABORT that has taken effect, and has noted its victims
 * @session: any session
 *
 * Context: Any.
 * Return: whether the session's commands must be aborted.
 */
bool srpt_quirk_was_preempted(struct srpt_task *task,
			      const struct se_session *session)
{
	return xa_load(&task->preempted.acls,
		       (unsigned long)session->se_node_acl);
}

/**
 * srpt_quirk_forget_preempted() - Free the notes of a PREEMPT AND ABORT
 * @task: the command, which has noted its victims
 *
 * Context: Any.
 */
void srpt_quirk_forget_preempted(struct srpt_task *task)
{
	xa_destroy(&task->preempted.acls);
	task->preempted.noted = false;
}
