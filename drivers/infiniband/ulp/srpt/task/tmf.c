// SPDX-License-Identifier: GPL-2.0
/*
 * Takes a task-management function (TMF) through LIO. Its response then waits
 * for the holds that task/taskset.c keeps.
 */

#include "lio/quirks.h"
#include "lio/submit.h"
#include "task/response.h"
#include "task/taskset.h"
#include "task/tmf.h"

static bool supported(const struct srpt_cmd *tmf)
{
	return tmf->req.function == SRP_TSK_ABORT_TASK ||
	       tmf->req.function == SRP_TSK_LUN_RESET;
}

/*
 * The worker calls this on arrival, which fixes the commands that @tmf affects.
 */
void srpt_tmf_arrived(struct srpt_cmd *tmf)
{
	if (supported(tmf))
		srpt_taskset_announce(tmf);
}

/* LIO has released @tmf, or never took it. The caller no longer owns it. */
void srpt_tmf_executed(struct srpt_cmd *tmf)
{
	LIST_HEAD(ready);

	srpt_taskset_executed(tmf, &ready);
	srpt_tmfs_respond(&ready);
}

/*
 * Hands @tmf to LIO. If a LUN RESET aborts it there, it still counts as done.
 */
static void submit(struct srpt_cmd *tmf)
{
	if (!srpt_conn_closing(tmf->conn) &&
	    !srpt_task_submit_tmf(&tmf->task, tmf->q->set->session, &tmf->req))
		return;
	tmf->result.status = SRPT_TMF_FAILED;
	srpt_task_ended(&tmf->task);
	srpt_tmf_executed(tmf);
}

static void submit_in_turn(struct work_struct *work)
{
	submit(container_of(work, struct srpt_cmd, task.turn.work));
}

/* The worker calls this once the connection is past its login. */
void srpt_tmf_start(struct srpt_cmd *tmf)
{
	if (!supported(tmf)) {
		srpt_cmd_respond_with(tmf, SRPT_TMF_NOT_SUPPORTED);
		return;
	}
	srpt_cmd_set_state(tmf, SRPT_CMD_IN_LIO);
	if (srpt_quirk_tmf_may_go(&tmf->task, tmf->q->set->session, &tmf->req,
				  submit_in_turn))
		submit(tmf);
}

void srpt_tmf_set_result(struct srpt_cmd *tmf, u8 lio_response)
{
	/* Aborting a command that has finished is a success. */
	if (lio_response != TMR_FUNCTION_COMPLETE &&
	    lio_response != TMR_TASK_DOES_NOT_EXIST)
		tmf->result.status = SRPT_TMF_FAILED;
}
