// SPDX-License-Identifier: GPL-2.0
/*
 * Picks the commands that LIO gets wrong where it emulates reservations, and
 * puts our own operations in their way. lio/quirks.c gives the rules for a
 * workaround.
 */

#include <scsi/scsi_proto.h>
#include <target/target_core_backend.h>

#include "lio/quirks_reserve.h"
#include "lio/quirks_session.h"

/*
 * Defect: under a Write Exclusive type, LIO lets an unregistered host run any
 * command that has no Data-Out. So a fenced host's flush gets GOOD.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: reservations/persistent.sh, "each type admits the commands".
 */
static sense_reason_t execute_flush(struct se_cmd *se_cmd)
{
	struct srpt_task *task = container_of(se_cmd, typeof(*task), se_cmd);
	struct srpt_standing own =
		srpt_standing_of(se_cmd->se_dev, se_cmd->se_sess->se_node_acl);

	if (own.type && !own.holds &&
	    !(own.key && own.type >= SRPT_WRITE_REGISTRANTS_ONLY))
		return TCM_RESERVATION_CONFLICT;
	return task->reserve_execute(se_cmd);
}

/*
 * Defect: under an Exclusive Access type, LIO refuses READ CAPACITY. It has
 * chosen the operation by now, so its copy of the CDB gets an opcode that has
 * the right rules for reservations, and the same for ALUA and unit attentions.
 * Kernels: 6.1; 6.12 and 7.3 refuse only READ CAPACITY(16).
 * Test: reservations/persistent.sh, "each type admits the commands".
 */
static void allow_read_capacity(struct se_cmd *se_cmd)
{
	if (!(se_cmd->se_dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH))
		se_cmd->t_task_cdb[0] = LOG_SENSE;
}

static void stand_in(struct srpt_task *task,
		     sense_reason_t (*execute)(struct se_cmd *se_cmd))
{
	task->reserve_execute = task->se_cmd.execute_cmd;
	task->se_cmd.execute_cmd = execute;
}

/*
 * LIO has parsed the command, and its execute_cmd must still be LIO's own,
 * because srpt_run_as() calls that with a command that is in no task.
 */
void srpt_quirk_guard_reservations(struct srpt_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	const u8 *cdb = se_cmd->t_task_cdb;
	struct srpt_acl *acl = srpt_to_acl(se_cmd->se_sess->se_node_acl);

	if (READ_ONCE(acl->standby) && srpt_quirk_answer_as_standby(se_cmd))
		return;
	if (!srpt_emulates_reservations(se_cmd->se_dev))
		return;
	switch (cdb[0]) {
	case PERSISTENT_RESERVE_IN:
		stand_in(task, srpt_execute_reserve_in);
		break;
	case PERSISTENT_RESERVE_OUT:
		stand_in(task, srpt_execute_reserve_out);
		break;
	case SYNCHRONIZE_CACHE:
	case SYNCHRONIZE_CACHE_16:
		stand_in(task, execute_flush);
		break;
	case READ_CAPACITY:
		allow_read_capacity(se_cmd);
		break;
	case SERVICE_ACTION_IN_16:
		if ((cdb[1] & SRPT_SERVICE_ACTION_MASK) == SAI_READ_CAPACITY_16)
			allow_read_capacity(se_cmd);
		break;
	}
}
