// SPDX-License-Identifier: GPL-2.0
/*
 * Carries out a task-management function (TMF). task/taskset.c ends the commands
 * of its own nexus and holds its response, and task/abort.c ends those of others.
 *
 * LIO can't take a command back from a backend that it emulates, and would only
 * wait for it on one of the kernel's few common threads. So there it gets no ABORT
 * TASK, and a LUN RESET only once the victims have gone. A backend that takes
 * commands as they are is told of both at once.
 */

#include "lio/quirks_backing.h"
#include "lio/submit.h"
#include "task/abort.h"
#include "task/count.h"
#include "task/lunq.h"
#include "task/response.h"
#include "task/taskset.h"
#include "task/tmf.h"

static bool is_reset(const struct srpt_cmd *tmf)
{
	return tmf->req.function == SRP_TSK_LUN_RESET;
}

static bool is_for_lio(const struct srpt_cmd *tmf)
{
	return is_reset(tmf) || (tmf->req.function == SRP_TSK_ABORT_TASK &&
				 !tmf->lunq->disk->backing.emulated);
}

static bool aborts_other_hosts(const struct srpt_cmd *tmf)
{
	return tmf->req.function == SRP_TSK_CLEAR_TASK_SET || is_reset(tmf);
}

static bool supported(const struct srpt_cmd *tmf)
{
	return aborts_other_hosts(tmf) ||
	       tmf->req.function == SRP_TSK_ABORT_TASK ||
	       tmf->req.function == SRP_TSK_ABORT_TASK_SET;
}

/*
 * The worker calls this on arrival, which fixes the commands that @tmf affects. A host
 * still expects their answers after a function that fails, so one that must fail affects none.
 */
void srpt_tmf_arrived(struct srpt_cmd *tmf)
{
	if (!supported(tmf))
		tmf->result.status = SRPT_TMF_NOT_SUPPORTED;
	else if (srpt_quirk_mapped_disk(tmf->q->set->session, tmf->req.lun) ==
		 SRPT_NO_DISK)
		tmf->result.status = SRPT_TMF_FAILED;
	else
		srpt_taskset_announce(tmf);
}

/* A function whose connection has closed may have had its wait cut short. */
static void finish(struct work_struct *work)
{
	struct srpt_cmd *tmf = srpt_work_to_cmd(work);
	LIST_HEAD(ready);

	if (READ_ONCE(tmf->abort))
		tmf->result.status = SRPT_TMF_FAILED;
	srpt_taskset_executed(tmf, &ready);
	srpt_tmfs_respond(&ready);
}

/* LIO has released @tmf, or never took it. The caller no longer owns it. */
void srpt_tmf_executed(struct srpt_cmd *tmf)
{
	struct srpt_disk *disk = tmf->lunq->disk;

	srpt_disk_end_turn(disk, &tmf->wait);
	if (!aborts_other_hosts(tmf) ||
	    !srpt_disk_wait(disk, &tmf->wait, SRPT_WAIT_VICTIMS, finish))
		finish(&tmf->wait.work);
}

static void submit(struct work_struct *work);

/*
 * lio/copy_ends.c and lio/quirks.c say why a reset waits for copies and for the
 * turn. The turn comes last, so that a stalled disk holds up no fencing.
 */
static bool reset_waits(struct srpt_cmd *tmf)
{
	struct srpt_disk *disk = tmf->lunq->disk;
	struct srpt_wait *wait = &tmf->wait;

	if (READ_ONCE(disk->turn) == wait)
		return false;
	return srpt_disk_wait(disk, wait, SRPT_WAIT_COPY, submit) ||
	       (disk->backing.emulated &&
		srpt_disk_wait(disk, wait, SRPT_WAIT_VICTIMS, submit)) ||
	       srpt_disk_wait(disk, wait, SRPT_WAIT_TURN, submit);
}

/*
 * Hands a function to LIO. If a LUN RESET aborts it there, it still counts as done. So it does
 * if its LUN has been unmapped meanwhile, since it has aborted its commands by now.
 */
static void submit(struct work_struct *work)
{
	struct srpt_cmd *tmf = srpt_work_to_cmd(work);
	bool closed = READ_ONCE(tmf->abort);
	int ret;

	if (!closed && is_reset(tmf) && reset_waits(tmf))
		return;
	ret = closed ? -ECONNRESET :
		       srpt_task_submit_tmf(&tmf->task, tmf->q->set->session,
					    &tmf->req);
	if (!ret)
		return;
	if (ret != -ENODEV)
		tmf->result.status = SRPT_TMF_FAILED;
	srpt_tmf_executed(tmf);
}

/* The worker calls this once the connection is past its login. */
void srpt_tmf_start(struct srpt_cmd *tmf)
{
	if (tmf->result.status) {
		srpt_cmd_respond_with(tmf, tmf->result.status);
		return;
	}
	srpt_cmd_set_state(tmf, SRPT_CMD_IN_LIO);
	if (tmf->abort || !srpt_lunq_take_tmf(tmf) ||
	    tmf->lunq->disk->backing.index == SRPT_NO_DISK) {
		tmf->result.status = SRPT_TMF_FAILED;
		finish(&tmf->wait.work);
		return;
	}
	srpt_count_one(tmf, is_reset(tmf) ? SRPT_RESETS : SRPT_ABORT_REQUESTS);
	if (aborts_other_hosts(tmf))
		srpt_abort_others(tmf);
	if (is_for_lio(tmf))
		submit(&tmf->wait.work);
	else
		srpt_tmf_executed(tmf);
}

void srpt_tmf_set_result(struct srpt_cmd *tmf, u8 lio_response)
{
	/* Aborting a command that has finished is a success, and submit() says why the last is. */
	if (lio_response != TMR_FUNCTION_COMPLETE &&
	    lio_response != TMR_TASK_DOES_NOT_EXIST &&
	    lio_response != TMR_LUN_DOES_NOT_EXIST)
		tmf->result.status = SRPT_TMF_FAILED;
}
