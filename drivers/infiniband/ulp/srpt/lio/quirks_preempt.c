// SPDX-License-Identifier: GPL-2.0
/*
 * Takes the aborting part of PREEMPT AND ABORT away from LIO. lio/quirks.c gives
 * the rules for a workaround.
 *
 * Defect: LIO stamps each command with the reservation holder's key, not with
 * its sender's. So it leaves a preempted host's writes running, and aborts every
 * host's commands when the holder is preempted. The CDB becomes a plain PREEMPT
 * instead, and pr/out.c notes the ACLs that lose their keys, for task/abort.c.
 * Listed as preempt-abort-key.
 * Test: aborts/task_sets.sh, "PREEMPT AND ABORT".
 */

#include "lio/private.h"
#include "lio/quirks_preempt.h"
#include "wire/cdb.h"

#define ACTION_KEY_OFFSET 8

/*
 * This takes a PERSISTENT RESERVE OUT that has its data and its turn, so no other
 * of ours changes the keys before it executes.
 */
void srpt_quirk_note_preempted(struct srpt_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	struct se_device *dev = se_cmd->se_dev;
	__be64 key;

	if (!srpt_cdb_preempts_and_aborts(se_cmd->t_task_cdb) ||
	    dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH_PGR ||
	    srpt_lio_copy_data(se_cmd, ACTION_KEY_OFFSET, &key, sizeof(key),
			       true) != sizeof(key))
		return;
	xa_init(&task->preempted.acls);
	task->preempted.noted = true;
	task->preempted.done = false;
	/* Only LIO can abort the commands of another fabric. */
	if (!srpt_lio_has_foreign_key(dev, be64_to_cpu(key)))
		se_cmd->t_task_cdb[1] = SRPT_PR_PREEMPT;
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
