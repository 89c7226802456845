// SPDX-License-Identifier: GPL-2.0
/*
 * Picks the commands that LIO gets wrong where it emulates reservations, and
 * puts our own operations in their way. lio/quirks.c gives the rules for a
 * workaround.
 */

#include "pr/internal.h"

/*
 * Defect: under a Write Exclusive type, LIO lets an unregistered host run any
 * command that has no Data-Out. So a fenced host's flush gets GOOD.
 * Listed as fenced-flush.
 * Test: reservations/persistent.sh, "each type admits the commands".
 */
static sense_reason_t execute_flush(struct se_cmd *se_cmd)
{
	struct srpt_task *task = srpt_to_task(se_cmd);

	if (srpt_lio_excludes(se_cmd->se_dev, se_cmd->se_sess->se_node_acl,
			      true))
		return TCM_RESERVATION_CONFLICT;
	return task->lio_execute(se_cmd);
}

/*
 * Defect: under an Exclusive Access type, LIO refuses READ CAPACITY. It has
 * chosen the operation by now, so its copy of the CDB gets an opcode that has
 * the right rules for reservations, and the same for ALUA and unit attentions.
 * Listed as capacity-conflict.
 * Test: reservations/persistent.sh, "each type admits the commands".
 */
static void allow_read_capacity(struct se_cmd *se_cmd)
{
	if (!(se_cmd->se_dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH))
		se_cmd->t_task_cdb[0] = LOG_SENSE;
}

static sense_reason_t refuse_as_standby(struct se_cmd *se_cmd)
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

/*
 * Defect: in ALUA's standby state LIO runs PERSISTENT RESERVE against its own
 * backstore. On a standby gateway, which knows no reservation, a PREEMPT AND ABORT
 * would get GOOD, and fence nobody.
 * Listed as standby-pr.
 * Test: admin/gateway.sh, "a standby keeps no key".
 */
static srpt_execute_fn *standby_operation(const u8 *cdb)
{
	u8 action = cdb[1] & SRPT_SERVICE_ACTION_MASK;

	if (cdb[0] == PERSISTENT_RESERVE_OUT &&
	    (action == SRPT_PR_REGISTER || action == SRPT_PR_REGISTER_ANYWAY))
		return pretend_to_register;
	if (cdb[0] == PERSISTENT_RESERVE_OUT ||
	    cdb[0] == PERSISTENT_RESERVE_IN || cdb[0] == MAINTENANCE_OUT)
		return refuse_as_standby;
	return NULL;
}

static srpt_execute_fn *own_operation(const u8 *cdb)
{
	switch (cdb[0]) {
	case PERSISTENT_RESERVE_IN:
		return srpt_pr_execute_in;
	case PERSISTENT_RESERVE_OUT:
		return srpt_pr_execute_out;
	case SYNCHRONIZE_CACHE:
	case SYNCHRONIZE_CACHE_16:
		return execute_flush;
	default:
		return NULL;
	}
}

/**
 * srpt_pr_guard() - Replace LIO's operation for a command, if that is needed
 * @task: a command that LIO has parsed, and that is no read or write
 *
 * Context: Any.
 */
void srpt_pr_guard(struct srpt_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	const u8 *cdb = se_cmd->t_task_cdb;
	srpt_execute_fn *execute = NULL;

	if (READ_ONCE(srpt_to_acl(se_cmd->se_sess->se_node_acl)->standby))
		execute = standby_operation(cdb);
	if (!execute && srpt_pr_is_emulated(se_cmd->se_dev)) {
		execute = own_operation(cdb);
		if (srpt_cdb_reads_capacity(cdb))
			allow_read_capacity(se_cmd);
	}
	if (execute)
		task->lio_execute = srpt_lio_swap_execute(se_cmd, execute);
}
