// SPDX-License-Identifier: GPL-2.0
/*
 * Orders the commands that all hosts send to one disk. LIO's control mode page
 * says that they share one task set.
 *
 * A command is on the roster from its arrival until no backend can have it, so
 * it keeps its place wherever it waits. It is dormant while a task attribute
 * holds it back. A write also claims its blocks, and so can't pass an older one
 * that it overlaps. A command waits only for older ones, so there is no circle.
 */

#include "base/work.h"
#include "task/roster.h"

void srpt_roster_init(struct srpt_roster *roster)
{
	spin_lock_init(&roster->lock);
	INIT_LIST_HEAD(&roster->line);
	INIT_LIST_HEAD(&roster->sweepers);
}

static bool bars_later_ones(const struct srpt_cmd *cmd)
{
	return cmd->req.task_attr == SRPT_TASK_ORDERED ||
	       cmd->req.task_attr == SRPT_TASK_HEAD;
}

/* Enables the dormant commands that no task attribute holds back any more. */
void srpt_roster_enable_next(struct srpt_roster *roster)
	__must_hold(&roster->lock)
{
	struct srpt_entry *entry, *next;

	list_for_each_entry_safe(entry, next, &roster->line, link) {
		struct srpt_cmd *cmd = entry->cmd;

		if (roster->barrier ||
		    (cmd->req.task_attr == SRPT_TASK_ORDERED &&
		     !hlist_empty(&roster->enabled)))
			return;
		list_del(&entry->link);
		hlist_add_head(&entry->node, &roster->enabled);
		if (bars_later_ones(cmd))
			roster->barrier = entry;
		WRITE_ONCE(entry->dormant, false);
		srpt_lunq_wake(cmd->lunq);
	}
}

/*
 * A HEAD OF QUEUE command is never dormant. It stands in line all the same, so
 * that it bars the commands behind it and not those ahead.
 */
static noinline void join_line(struct srpt_roster *roster, struct srpt_cmd *cmd)
	__must_hold(&roster->lock)
{
	if (!bars_later_ones(cmd) && srpt_cmd_heads_queue(cmd)) {
		hlist_add_head(&cmd->entry.node, &roster->guests);
		return;
	}
	WRITE_ONCE(cmd->entry.dormant, !srpt_cmd_heads_queue(cmd));
	INIT_HLIST_NODE(&cmd->entry.node);
	list_add_tail(&cmd->entry.link, &roster->line);
	srpt_roster_enable_next(roster);
}

static __always_inline void claim_blocks(struct srpt_roster *roster,
					 struct srpt_cmd *cmd)
	__must_hold(&roster->lock)
{
	struct srpt_blocks blocks = srpt_cdb_written_blocks(cmd->req.cdb);

	if (likely(blocks.count)) {
		srpt_claim_make(&roster->claims, &cmd->entry.claim, blocks);
	} else if (srpt_cdb_lists_blocks(cmd->req.cdb) && cmd->req.data.len) {
		srpt_claim_make_vague(&roster->claims, &cmd->entry.claim);
		cmd->era = srpt_claims_begin_era();
	}
}

/*
 * The worker calls this to give @lunq the first commands in @arrived, as far as
 * they are for @lun, and to put them on its disk's roster.
 */
void srpt_roster_enrol(struct srpt_lunq *lunq, struct list_head *arrived,
		       u64 lun)
{
	struct srpt_roster *roster = &lunq->disk->roster;
	struct srpt_cmd *cmd;

	spin_lock_irq(&roster->lock);
	list_for_each_entry(cmd, arrived, link) {
		if (cmd->req.lun != lun)
			break;
		cmd->lunq = lunq;
		cmd->enrolled = true;
		cmd->entry.listed = true;
		if (likely(cmd->req.task_attr == SRPT_TASK_SIMPLE &&
			   !roster->barrier && list_empty(&roster->line)))
			hlist_add_head(&cmd->entry.node, &roster->enabled);
		else
			join_line(roster, cmd);
		if (cmd->req.data.dir == SRPT_DATA_OUT && likely(!cmd->error))
			claim_blocks(roster, cmd);
	}
	spin_unlock_irq(&roster->lock);
}

static noinline void wake_promoted(struct srpt_roster *roster)
	__must_hold(&roster->lock)
{
	struct srpt_entry *entry;

	hlist_for_each_entry(entry, &roster->claims.promoted, claim.link)
		srpt_lunq_wake(entry->cmd->lunq);
	INIT_HLIST_HEAD(&roster->claims.promoted);
}

/* The worker calls this once it has read the blocks of a vague claim. */
void srpt_roster_narrow(struct srpt_cmd *cmd, struct srpt_blocks blocks)
{
	struct srpt_roster *roster = &cmd->lunq->disk->roster;

	spin_lock_irq(&roster->lock);
	/* A sweep may have ended the claim. */
	if (cmd->entry.claim.state == SRPT_CLAIM_VAGUE)
		srpt_claim_narrow(&roster->claims, &cmd->entry.claim, blocks);
	wake_promoted(roster);
	spin_unlock_irq(&roster->lock);
}

static noinline void stop_awaiting(struct srpt_roster *roster,
				   struct srpt_entry *entry)
	__must_hold(&roster->lock)
{
	struct srpt_cmd *cmd, *next;

	entry->awaited = false;
	if (--roster->nr_awaited)
		return;
	roster->fencing = false;
	list_for_each_entry_safe(cmd, next, &roster->sweepers, link) {
		list_del(&cmd->link);
		queue_work(srpt_io_wq, &cmd->resume);
	}
}

static __always_inline void remove(struct srpt_roster *roster,
				   struct srpt_entry *entry)
	__must_hold(&roster->lock)
{
	entry->listed = false;
	if (likely(!hlist_unhashed(&entry->node))) {
		__hlist_del(&entry->node);
	} else {
		list_del(&entry->link);
		WRITE_ONCE(entry->dormant, false);
	}
	if (entry->claim.state != SRPT_CLAIM_NONE) {
		srpt_claim_end(&roster->claims, &entry->claim);
		if (unlikely(!hlist_empty(&roster->claims.promoted)))
			wake_promoted(roster);
	}
	if (unlikely(roster->barrier == entry))
		roster->barrier = NULL;
	if (unlikely(entry->awaited))
		stop_awaiting(roster, entry);
}

/*
 * Takes off the roster an entry whose command will never reach a backend. It moves
 * no other entry, so a dormant one may be left for the caller to enable.
 */
void srpt_roster_remove(struct srpt_roster *roster, struct srpt_entry *entry)
	__must_hold(&roster->lock)
{
	remove(roster, entry);
}

/*
 * Puts a copy's second entry on the roster of the disk that it writes to. It
 * arrived earlier than it comes here, so a wait could close a circle, and a later
 * write to its blocks may have ended already. In either case this returns false.
 */
bool srpt_roster_visit(struct srpt_cmd *cmd, struct srpt_blocks blocks)
{
	struct srpt_roster *roster = &cmd->other_disk->roster;
	struct srpt_entry *entry = cmd->guest;
	bool granted;

	spin_lock_irq(&roster->lock);
	if (!srpt_claims_ended_since(&roster->claims, cmd->era, blocks)) {
		entry->listed = true;
		hlist_add_head(&entry->node, &roster->guests);
		srpt_claim_make(&roster->claims, &entry->claim, blocks);
	}
	if (entry->claim.state == SRPT_CLAIM_WAITING)
		srpt_roster_remove(roster, entry);
	granted = entry->listed;
	spin_unlock_irq(&roster->lock);
	return granted;
}

static __always_inline void leave(struct srpt_roster *roster,
				  struct srpt_entry *entry)
{
	unsigned long flags;

	spin_lock_irqsave(&roster->lock, flags);
	if (likely(entry->listed))
		remove(roster, entry);
	if (unlikely(!list_empty(&roster->line)))
		srpt_roster_enable_next(roster);
	spin_unlock_irqrestore(&roster->lock, flags);
}

/*
 * The owner of an enrolled command calls this, in any context, once no backend
 * can have it. After this, no sweep touches the command.
 */
void srpt_roster_leave(struct srpt_cmd *cmd)
{
	cmd->enrolled = false;
	if (unlikely(cmd->guest))
		leave(&cmd->other_disk->roster, cmd->guest);
	leave(&cmd->lunq->disk->roster, &cmd->entry);
}
