// SPDX-License-Identifier: GPL-2.0
/*
 * Answers for the standby gateway of a pair, which knows no reservation.
 *
 * Defect: in ALUA's standby state LIO runs PERSISTENT RESERVE against its own
 * backstore. A PREEMPT AND ABORT would get GOOD, and fence nobody.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: admin/gateway.sh, "a standby keeps no key".
 */

#include <scsi/scsi_proto.h>
#include <target/target_core_backend.h>

#include "lio/quirks_reserve.h"

static sense_reason_t refuse(struct se_cmd *se_cmd)
{
	return TCM_ALUA_TG_PT_STANDBY;
}

/*
 * Multipath registers on every path, and fails if one refuses. The key that it
 * gives the active gateway is the one that follows a failover.
 */
static sense_reason_t pretend_to_register(struct se_cmd *se_cmd)
{
	target_complete_cmd(se_cmd, SAM_STAT_GOOD);
	return TCM_NO_SENSE;
}

/* LIO has parsed the command. Returns whether it has been given an answer. */
bool srpt_quirk_answer_as_standby(struct se_cmd *se_cmd)
{
	const u8 *cdb = se_cmd->t_task_cdb;
	u8 action = cdb[1] & SRPT_SERVICE_ACTION_MASK;

	if (cdb[0] == PERSISTENT_RESERVE_OUT &&
	    (action == SRPT_PR_REGISTER || action == SRPT_PR_REGISTER_ANYWAY))
		se_cmd->execute_cmd = pretend_to_register;
	else if (cdb[0] == PERSISTENT_RESERVE_OUT ||
		 cdb[0] == PERSISTENT_RESERVE_IN || cdb[0] == MAINTENANCE_OUT)
		se_cmd->execute_cmd = refuse;
	else
		return false;
	return true;
}
