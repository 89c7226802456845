// SPDX-License-Identifier: GPL-2.0
/*
 * Aborts commands wherever they wait, for their sender, for another host, or
 * because their connection has closed.
 *
 * Whoever aborts a command marks it. Its owner looks for the mark before each step
 * into LIO, so one that isn't IN_LIO will never execute. Those that are must end
 * first: the sender's function is held by task/taskset.c, another host awaits them
 * on the disk, and a closed connection leaves them there as orphans.
 */

#include "base/params.h"
#include "lio/quirks.h"
#include "lio/quirks_backing.h"
#include "task/abort.h"
#include "task/dispatch.h"
#include "task/response.h"
#include "task/slots.h"

#define COMMANDS_CLEARED_BY_ANOTHER_INITIATOR 0x2f

/* This many closed connections can't be freed yet, because of their requests. */
static atomic_t nr_lingering;

struct sweep {
	struct srpt_cmd *by;
	enum srpt_abort how;
};

/* A victim that won't execute leaves at once, so that a dead host holds nobody up. */
static enum srpt_sweep_step strike(struct srpt_cmd *cmd, enum srpt_abort how)
{
	return srpt_cmd_abort(cmd, how) == SRPT_CMD_IN_LIO ? SRPT_SWEEP_AWAIT :
							     SRPT_SWEEP_REMOVE;
}

/* The task set aborts the sender's own commands, but LIO's reset would wait for them. */
static enum srpt_sweep_step judge_for_tmf(struct srpt_cmd *cmd, void *arg)
{
	const struct sweep *sweep = arg;

	if (cmd->q->set != sweep->by->q->set)
		return strike(cmd, sweep->how);
	return READ_ONCE(cmd->state) == SRPT_CMD_IN_LIO ? SRPT_SWEEP_AWAIT :
							  SRPT_SWEEP_SPARE;
}

static enum srpt_sweep_step judge_for_preempt(struct srpt_cmd *cmd, void *arg)
{
	const struct sweep *sweep = arg;

	if (cmd != sweep->by &&
	    xa_load(&sweep->by->task.preempted.acls,
		    (unsigned long)cmd->q->set->session->se_node_acl))
		return strike(cmd, sweep->how);
	return SRPT_SWEEP_SPARE;
}

static void sweep_disk(struct srpt_cmd *by, srpt_sweep_fn judge)
{
	struct sweep sweep = { by, SRPT_ABORTED_QUIETLY };

	if (srpt_quirk_reports_aborts(by->q->set->session, by->req.lun))
		sweep.how = SRPT_ABORTED_BY_OTHER;
	srpt_roster_sweep(by->lunq->disk, judge, &sweep);
}

/* Aborts the commands that other nexuses have on the disk of @tmf. */
void srpt_abort_others(struct srpt_cmd *tmf)
{
	sweep_disk(tmf, judge_for_tmf);
}

/* Aborts the commands of those whom a PREEMPT AND ABORT has just preempted. */
void srpt_abort_preempted(struct srpt_cmd *preempt)
{
	sweep_disk(preempt, judge_for_preempt);
}

static void recall(struct srpt_cmd *cmd, enum srpt_cmd_state state,
		   bool closing)
{
	srpt_disk_cancel_wait(cmd->lunq->disk, &cmd->wait);
	if (state == SRPT_CMD_QUEUED ? srpt_dispatch_withdraw(cmd) :
				       state != SRPT_CMD_IN_LIO)
		return;
	if (!closing)
		return;
	srpt_roster_orphan(cmd->lunq->disk, &cmd->entry);
	if (cmd->visit)
		srpt_roster_orphan(cmd->visit->disk, &cmd->visit->entry);
}

/*
 * The worker calls this to take back from their lanes and their disks the requests
 * that their sender has aborted, or all of a connection that is @closing.
 */
void srpt_abort_recall(struct srpt_cmdq *q, bool closing)
{
	enum srpt_abort how = closing ? SRPT_ABORTED_BY_CLOSE :
					SRPT_NOT_ABORTED;
	enum srpt_cmd_state state;
	struct srpt_cmd *cmd;

	for (cmd = srpt_first_slot(q); cmd; cmd = cmd->next_slot) {
		if (READ_ONCE(cmd->state) == SRPT_CMD_FREE)
			continue;
		state = srpt_cmd_abort(cmd, how);
		if (!cmd->lunq || READ_ONCE(cmd->abort) < SRPT_ABORTED_BY_CLOSE)
			continue;
		recall(cmd, state, closing);
		if (closing && !q->lingers && cmd->req.opcode == SRP_CMD &&
		    READ_ONCE(cmd->state) == SRPT_CMD_IN_LIO) {
			q->lingers = true;
			atomic_inc(&nr_lingering);
		}
	}
}

void srpt_abort_drained(struct srpt_cmdq *q)
{
	atomic_sub(q->lingers, &nr_lingering);
}

/*
 * A host that times out on a stalled disk reconnects again and again, and leaves
 * its old connections behind, which count against the limits on logins.
 */
bool srpt_too_many_linger(void)
{
	return 2 * atomic_read(&nr_lingering) >=
	       min(READ_ONCE(srpt_params.max_initiator_channels),
		   READ_ONCE(srpt_params.max_channels));
}

/* The worker calls this for a command that LIO doesn't have, and that gets no status of LIO's. */
void srpt_cmd_end_aborted(struct srpt_cmd *cmd)
{
	srpt_quirk_forget_sense(&cmd->task);
	cmd->result = (struct srpt_result){ .sense = cmd->task.sense };
	cmd->data_in_len = 0;

	switch (READ_ONCE(cmd->abort)) {
	case SRPT_ABORTED_BY_OTHER:
		srpt_cmd_respond_with(cmd, SAM_STAT_TASK_ABORTED);
		break;
	case SRPT_ABORTED_QUIETLY:
		/* One that LIO never executed carries the unit attention itself. */
		if (cmd->progress == SRPT_STOPPED) {
			srpt_cmd_respond_with_sense(
				cmd, UNIT_ATTENTION,
				COMMANDS_CLEARED_BY_ANOTHER_INITIATOR, 0);
			break;
		}
		fallthrough;
	case SRPT_NOT_ABORTED:
		/* A probe is not held behind its host's LUN RESET, which may have hit it. */
		if (!srpt_cmd_needs_backend(cmd)) {
			srpt_cmd_respond_with(cmd, SAM_STAT_BUSY);
			break;
		}
		fallthrough;
	default:
		srpt_cmd_drop(cmd);
	}
}
