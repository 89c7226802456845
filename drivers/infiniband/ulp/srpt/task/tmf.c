// SPDX-License-Identifier: GPL-2.0
/*
 * Carries out a task-management function (TMF). task/taskset.c ends the commands
 * of its own nexus and holds its response, and task/sweep.c ends those of others.
 * LIO takes part only in ABORT TASK and LUN RESET, and supports no other.
 */

#include "lio/quirks.h"
#include "lio/submit.h"
#include "task/disk.h"
#include "task/lunq.h"
#include "task/response.h"
#include "task/sweep.h"
#include "task/taskset.h"
#include "task/tmf.h"

static bool is_for_lio(const struct srpt_cmd *tmf)
{
	return tmf->req.function == SRP_TSK_ABORT_TASK ||
	       tmf->req.function == SRP_TSK_LUN_RESET;
}

static bool aborts_other_hosts(const struct srpt_cmd *tmf)
{
	return tmf->req.function == SRP_TSK_CLEAR_TASK_SET ||
	       tmf->req.function == SRP_TSK_LUN_RESET;
}

static bool supported(const struct srpt_cmd *tmf)
{
	return is_for_lio(tmf) || aborts_other_hosts(tmf) ||
	       tmf->req.function == SRP_TSK_ABORT_TASK_SET;
}

/*
 * The worker calls this on arrival, which fixes the commands that @tmf affects.
 */
void srpt_tmf_arrived(struct srpt_cmd *tmf)
{
	if (supported(tmf))
		srpt_taskset_announce(tmf);
}

static void finish(struct srpt_cmd *tmf)
{
	LIST_HEAD(ready);

	srpt_taskset_executed(tmf, &ready);
	srpt_tmfs_respond(&ready);
}

static void finish_after_sweep(struct work_struct *work)
{
	finish(container_of(work, struct srpt_cmd, resume));
}

/* LIO has released @tmf, or never took it. The caller no longer owns it. */
void srpt_tmf_executed(struct srpt_cmd *tmf)
{
	srpt_task_ended(&tmf->task);
	if (!tmf->other_disk || !srpt_sweep_await(tmf, finish_after_sweep))
		finish(tmf);
}

static void fail(struct srpt_cmd *tmf)
{
	tmf->result.status = SRPT_TMF_FAILED;
	srpt_tmf_executed(tmf);
}

static void submit_again(struct work_struct *work);

/*
 * Hands @tmf to LIO, once it may go. If a LUN RESET aborts it there, it still
 * counts as done.
 */
static void submit(struct srpt_cmd *tmf)
{
	struct se_session *session = tmf->q->set->session;

	if (!srpt_quirk_tmf_may_go(&tmf->task, session, &tmf->req,
				   submit_again))
		return;
	if (srpt_conn_closing(tmf->conn) ||
	    srpt_task_submit_tmf(&tmf->task, session, &tmf->req))
		fail(tmf);
}

static void submit_again(struct work_struct *work)
{
	submit(container_of(work, struct srpt_cmd, task.turn.work));
}

/* Does what comes before LIO's part. Returns false if the function has failed. */
static bool begin(struct srpt_cmd *tmf)
{
	struct srpt_device_id id =
		srpt_quirk_find_device(tmf->q->set->session, tmf->req.lun);

	if (!id.dev || srpt_conn_closing(tmf->conn))
		return false;
	if (!aborts_other_hosts(tmf))
		return true;
	tmf->other_disk = srpt_disk_get(id.dev);
	if (tmf->other_disk)
		srpt_sweep_others(tmf, id.reports_aborts);
	return tmf->other_disk;
}

/* The worker calls this once the connection is past its login. */
void srpt_tmf_start(struct srpt_cmd *tmf)
{
	if (!supported(tmf)) {
		srpt_cmd_respond_with(tmf, SRPT_TMF_NOT_SUPPORTED);
		return;
	}
	srpt_lunq_count(tmf->q, tmf->req.lun,
			tmf->req.function == SRP_TSK_LUN_RESET ?
				SRPT_ITEM_RESETS :
				SRPT_ITEM_ABORT_REQUESTS);
	srpt_cmd_set_state(tmf, SRPT_CMD_IN_LIO);
	if (!begin(tmf))
		fail(tmf);
	else if (!is_for_lio(tmf))
		srpt_tmf_executed(tmf);
	else
		submit(tmf);
}

void srpt_tmf_set_result(struct srpt_cmd *tmf, u8 lio_response)
{
	/* Aborting a command that has finished is a success. */
	if (lio_response != TMR_FUNCTION_COMPLETE &&
	    lio_response != TMR_TASK_DOES_NOT_EXIST)
		tmf->result.status = SRPT_TMF_FAILED;
}
