// SPDX-License-Identifier: GPL-2.0
/*
 * Aborts other hosts' commands for CLEAR TASK SET, LUN RESET and PREEMPT AND
 * ABORT, wherever they wait.
 *
 * A sweep marks its victims on the disk's roster. One that LIO is not executing
 * never will be, and leaves the roster at once, so that a dead host holds nobody
 * up. The others are awaited: the sweeper is answered when they have ended.
 */

#include "lio/quirks_preempt.h"
#include "task/roster.h"
#include "task/sweep.h"

struct sweep {
	struct srpt_roster *roster;
	struct srpt_cmd *by;
	enum srpt_verdict verdict;
};

static bool is_victim(const struct sweep *sweep, const struct srpt_cmd *cmd)
{
	if (sweep->by->req.opcode == SRP_TSK_MGMT)
		return cmd->q->set != sweep->by->q->set;
	return cmd != sweep->by &&
	       srpt_quirk_was_preempted(&sweep->by->task, cmd->q->set->session);
}

static void await(struct srpt_roster *roster, struct srpt_entry *entry)
	__must_hold(&roster->lock)
{
	roster->nr_awaited += !entry->awaited;
	entry->awaited = true;
}

static void sweep_entry(const struct sweep *sweep, struct srpt_entry *entry)
{
	struct srpt_cmd *cmd = entry->cmd;

	if (!is_victim(sweep, cmd))
		return;
	WRITE_ONCE(cmd->verdict, sweep->verdict);
	/* This pairs with srpt_cmd_swept(). */
	smp_mb();
	srpt_lunq_wake(cmd->lunq);
	if (READ_ONCE(cmd->state) == SRPT_CMD_IN_LIO)
		await(sweep->roster, entry);
	else
		srpt_roster_remove(sweep->roster, entry);
}

static void sweep_disk(struct srpt_disk *disk, struct srpt_cmd *by,
		       bool report_aborts)
{
	struct srpt_roster *roster = &disk->roster;
	const struct sweep sweep = {
		.roster = roster,
		.by = by,
		.verdict = report_aborts ? SRPT_SWEPT : SRPT_SWEPT_QUIETLY,
	};
	struct srpt_entry *entry, *next;
	struct hlist_node *next_node;
	unsigned long flags;

	spin_lock_irqsave(&roster->lock, flags);
	hlist_for_each_entry_safe(entry, next_node, &roster->guests, node)
		sweep_entry(&sweep, entry);
	hlist_for_each_entry_safe(entry, next_node, &roster->enabled, node)
		sweep_entry(&sweep, entry);
	list_for_each_entry_safe(entry, next, &roster->line, link)
		sweep_entry(&sweep, entry);
	srpt_roster_enable_next(roster);
	spin_unlock_irqrestore(&roster->lock, flags);
}

/* Aborts the commands that other nexuses have on the other_disk of @tmf. */
void srpt_sweep_others(struct srpt_cmd *tmf, bool report_aborts)
{
	sweep_disk(tmf->other_disk, tmf, report_aborts);
}

/* Aborts the commands of those whom a PREEMPT AND ABORT has just preempted. */
void srpt_sweep_preempted(struct srpt_cmd *preempt)
{
	sweep_disk(preempt->lunq->disk, preempt,
		   preempt->task.preempted.report_aborts);
}

/*
 * Marks the disk as fencing, from before a PREEMPT AND ABORT removes a key until
 * its victims have ended. The command is IN_LIO and unswept, and so is listed.
 */
void srpt_sweep_expect(struct srpt_cmd *preempt)
{
	struct srpt_roster *roster = &preempt->lunq->disk->roster;

	spin_lock_irq(&roster->lock);
	await(roster, &preempt->entry);
	roster->fencing = true;
	spin_unlock_irq(&roster->lock);
}

static bool wait_on(struct srpt_roster *roster, struct srpt_cmd *cmd,
		    work_func_t resume, bool only_for_fence)
{
	unsigned long flags;
	bool waits;

	INIT_WORK(&cmd->resume, resume);
	spin_lock_irqsave(&roster->lock, flags);
	waits = only_for_fence ? roster->fencing : roster->nr_awaited;
	if (waits)
		list_add_tail(&cmd->link, &roster->sweepers);
	spin_unlock_irqrestore(&roster->lock, flags);
	return waits;
}

/*
 * Returns whether the disk that @tmf swept still has victims in its backend. If
 * so, @resume runs on the work item "resume" when they have ended.
 */
bool srpt_sweep_await(struct srpt_cmd *tmf, work_func_t resume)
{
	return wait_on(&tmf->other_disk->roster, tmf, resume, false);
}

/*
 * This does the same for any PERSISTENT RESERVE command that has left the roster,
 * while the disk is fencing. A fence agent whose PREEMPT AND ABORT timed out
 * reads the keys, and would take a missing one for success.
 */
bool srpt_sweep_await_fence(struct srpt_cmd *cmd, work_func_t resume)
{
	return wait_on(&cmd->lunq->disk->roster, cmd, resume, true);
}
