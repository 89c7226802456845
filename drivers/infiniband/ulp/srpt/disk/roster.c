// SPDX-License-Identifier: GPL-2.0
/*
 * Orders the commands that all hosts send to one disk. LIO's control mode page
 * says that they share one task set.
 *
 * A command is on the roster from its arrival until no backend can have it, so
 * it keeps its place wherever it waits. It is dormant while a task attribute
 * holds it back. A write also claims its blocks, and so can't pass an older one
 * that it overlaps. A command waits only for older ones, so there is no circle.
 * Whatever ends a wait wakes the command's LUN queue.
 */

#include "disk/roster.h"

static bool bars_later_ones(const struct srpt_entry *entry)
{
	return entry->attr == SRPT_TASK_ORDERED ||
	       entry->attr == SRPT_TASK_HEAD;
}

static bool has_barrier(const struct srpt_roster *roster)
{
	return roster->barrier || !list_empty(&roster->line);
}

/* Enables the entries in line that no task attribute holds back any more. */
static void enable_next(struct srpt_roster *roster)
{
	struct srpt_entry *entry, *next;

	list_for_each_entry_safe(entry, next, &roster->line, link) {
		if (roster->barrier ||
		    (entry->attr == SRPT_TASK_ORDERED && roster->nr_enabled))
			return;
		list_del(&entry->link);
		roster->nr_enabled++;
		if (bars_later_ones(entry))
			roster->barrier = entry;
		WRITE_ONCE(entry->rank, SRPT_RANK_ENABLED);
		srpt_client_wake(entry->client);
	}
}

static void join_line(struct srpt_roster *roster, struct srpt_entry *entry,
		      bool heads)
{
	if (heads && !bars_later_ones(entry)) {
		entry->rank = SRPT_RANK_ASIDE;
		return;
	}
	entry->rank = heads ? SRPT_RANK_HEAD : SRPT_RANK_DORMANT;
	list_add_tail(&entry->link, &roster->line);
	enable_next(roster);
}

static void claim_blocks(struct srpt_claims *claims, struct srpt_claim *claim,
			 const struct srpt_request *req)
{
	struct srpt_blocks blocks = srpt_cdb_written_blocks(req->cdb);

	if (likely(blocks.count))
		srpt_claim_make(claims, claim, blocks);
	else if (srpt_cdb_lists_blocks(req->cdb) && req->data.len)
		srpt_claim_make_vague(claims, claim);
}

/**
 * srpt_roster_add() - Put a command that has just arrived on its disk's roster
 * @entry: its entry, whose first three fields are set
 * @req: the command
 * @valid: it may be executed, and is not to be refused as malformed
 *
 * Context: The worker, with the disk's lock.
 */
void srpt_roster_add(struct srpt_entry *entry, const struct srpt_request *req,
		     bool valid) __must_hold(&entry->disk->lock)
{
	struct srpt_roster *roster = &entry->disk->roster;

	hlist_add_head(&entry->node, &roster->entries);
	entry->attr = req->task_attr;
	if (likely(entry->attr == SRPT_TASK_SIMPLE && !has_barrier(roster))) {
		entry->rank = SRPT_RANK_ENABLED;
		roster->nr_enabled++;
	} else {
		join_line(roster, entry, srpt_heads_queue(req));
	}
	if (req->data.dir == SRPT_DATA_OUT && likely(valid))
		claim_blocks(&roster->claims, &entry->claim, req);
}

static void wake_promoted(struct srpt_claims *claims)
{
	struct srpt_entry *entry;

	hlist_for_each_entry(entry, &claims->promoted, claim.link)
		srpt_client_wake(entry->client);
	INIT_HLIST_HEAD(&claims->promoted);
}

/**
 * srpt_roster_narrow() - Give a vague claim its blocks, or end one that has them
 * @entry: the entry, whose claim a sweep may have ended
 * @blocks: the blocks, which are none unless the claim is vague
 *
 * Context: The worker.
 */
void srpt_roster_narrow(struct srpt_entry *entry, struct srpt_blocks blocks)
{
	struct srpt_disk *disk = entry->disk;

	spin_lock_irq(&disk->lock);
	if (entry->claim.state == SRPT_CLAIM_VAGUE)
		srpt_claim_narrow(&disk->roster.claims, &entry->claim, blocks);
	else if (entry->claim.state != SRPT_CLAIM_NONE)
		srpt_claim_end(&disk->roster.claims, &entry->claim);
	wake_promoted(&disk->roster.claims);
	spin_unlock_irq(&disk->lock);
}

/**
 * srpt_roster_visit() - Claim the blocks of a copy on the other disk that it writes
 * @entry: a second entry, whose first three fields are set
 * @home: the disk that the copy was sent to
 * @blocks: the blocks, of which there is at least one
 *
 * A copy learns its destination only when its list is read, so it may find writes
 * there that came after it. If an ORDERED command waits for the copy at @home,
 * those writes could in turn be waiting for that command, through an opposite copy.
 *
 * Context: The worker.
 * Return: false if the copy may not wait, and must be refused.
 */
bool srpt_roster_visit(struct srpt_entry *entry, struct srpt_disk *home,
		       struct srpt_blocks blocks)
{
	struct srpt_disk *disk = entry->disk;
	bool waits, awaited;

	spin_lock_irq(&disk->lock);
	entry->rank = SRPT_RANK_ASIDE;
	hlist_add_head(&entry->node, &disk->roster.entries);
	srpt_claim_make(&disk->roster.claims, &entry->claim, blocks);
	waits = entry->claim.state == SRPT_CLAIM_WAITING;
	spin_unlock_irq(&disk->lock);

	spin_lock_irq(&home->lock);
	awaited = has_barrier(&home->roster);
	spin_unlock_irq(&home->lock);
	return !waits || !awaited;
}

/* An orphan may be what any of them waits for, so they all ask again. */
static void wake_held(struct srpt_roster *roster)
{
	struct srpt_entry *entry;
	struct hlist_node *next;

	hlist_for_each_entry_safe(entry, next, &roster->held, node) {
		hlist_del(&entry->node);
		hlist_add_head(&entry->node, &roster->entries);
		srpt_client_wake(entry->client);
	}
}

/* This moves no other entry, so the caller may be walking any list. */
static void remove(struct srpt_disk *disk, struct srpt_entry *entry)
	__must_hold(&disk->lock)
{
	struct srpt_roster *roster = &disk->roster;

	hlist_del_init(&entry->node);
	if (likely(entry->rank == SRPT_RANK_ENABLED))
		roster->nr_enabled--;
	else if (entry->rank != SRPT_RANK_ASIDE)
		list_del(&entry->link);
	if (entry->claim.state != SRPT_CLAIM_NONE) {
		srpt_claim_end(&roster->claims, &entry->claim);
		wake_promoted(&roster->claims);
	}
	if (unlikely(roster->barrier == entry))
		roster->barrier = NULL;
	if (unlikely(entry->victim)) {
		entry->victim = false;
		if (--roster->nr_victims)
			return;
		WRITE_ONCE(roster->fencing, false);
		srpt_disk_review_waits(disk);
	}
}

/**
 * srpt_roster_leave() - Take a command off a roster, once no backend can have it
 * @entry: an entry that has a disk. After this, no sweep touches its command.
 *
 * Context: Any, by the command's owner.
 */
void srpt_roster_leave(struct srpt_entry *entry)
{
	struct srpt_disk *disk = entry->disk;
	struct srpt_roster *roster = &disk->roster;
	unsigned long flags;

	spin_lock_irqsave(&disk->lock, flags);
	entry->disk = NULL;
	if (likely(!hlist_unhashed(&entry->node)))
		remove(disk, entry);
	if (unlikely(!list_empty(&roster->line)))
		enable_next(roster);
	if (unlikely(entry->orphan))
		wake_held(roster);
	entry->orphan = false;
	spin_unlock_irqrestore(&disk->lock, flags);
}

static void await(struct srpt_roster *roster, struct srpt_entry *entry)
{
	roster->nr_victims += !entry->victim;
	entry->victim = true;
}

static void sweep_list(struct srpt_disk *disk, struct hlist_head *list,
		       srpt_sweep_fn judge, void *arg) __must_hold(&disk->lock)
{
	enum srpt_sweep_step step;
	struct srpt_entry *entry;
	struct hlist_node *next;

	hlist_for_each_entry_safe(entry, next, list, node) {
		step = judge(entry->cmd, arg);
		if (step == SRPT_SWEEP_SPARE)
			continue;
		srpt_client_wake(entry->client);
		if (step == SRPT_SWEEP_AWAIT)
			await(&disk->roster, entry);
		else
			remove(disk, entry);
	}
}

/**
 * srpt_roster_sweep() - Remove or await the commands that a request aborts
 * @disk: the disk
 * @judge: says which, for each command, under the disk's lock
 * @arg: its second argument
 *
 * Context: Any.
 */
void srpt_roster_sweep(struct srpt_disk *disk, srpt_sweep_fn judge, void *arg)
{
	struct srpt_roster *roster = &disk->roster;
	unsigned long flags;

	spin_lock_irqsave(&disk->lock, flags);
	sweep_list(disk, &roster->entries, judge, arg);
	sweep_list(disk, &roster->orphans, judge, arg);
	sweep_list(disk, &roster->held, judge, arg);
	enable_next(roster);
	spin_unlock_irqrestore(&disk->lock, flags);
}

/**
 * srpt_roster_begin_fence() - Mark a disk as fencing, until no victim is left
 * @entry: that of a PREEMPT AND ABORT which is about to remove keys. It counts as
 *	a victim itself, until it has swept the others.
 *
 * Context: Process context, for a command that is IN_LIO and was not swept.
 */
void srpt_roster_begin_fence(struct srpt_entry *entry)
{
	struct srpt_disk *disk = entry->disk;

	spin_lock_irq(&disk->lock);
	await(&disk->roster, entry);
	WRITE_ONCE(disk->roster.fencing, true);
	spin_unlock_irq(&disk->lock);
}

/**
 * srpt_roster_orphan() - List a closed connection's command among the orphans
 * @disk: the disk that it has joined
 * @entry: its entry there, which may have left meanwhile
 *
 * Context: The worker.
 */
void srpt_roster_orphan(struct srpt_disk *disk, struct srpt_entry *entry)
{
	spin_lock_irq(&disk->lock);
	if (!hlist_unhashed(&entry->node)) {
		hlist_del(&entry->node);
		hlist_add_head(&entry->node, &disk->roster.orphans);
		entry->orphan = true;
	}
	spin_unlock_irq(&disk->lock);
}

/**
 * srpt_roster_hold() - Have a parked command wait for the orphans that it races with
 * @entry: its entry
 * @races: says whether it races with one, under the disk's lock
 *
 * Context: The worker.
 * Return: whether it must wait.
 */
bool srpt_roster_hold(struct srpt_entry *entry, srpt_race_fn races)
{
	struct srpt_disk *disk = entry->disk;
	struct srpt_entry *orphan;

	spin_lock_irq(&disk->lock);
	hlist_for_each_entry(orphan, &disk->roster.orphans, node)
		if (races(orphan, entry->cmd))
			break;
	if (orphan && !hlist_unhashed(&entry->node)) {
		hlist_del(&entry->node);
		hlist_add_head(&entry->node, &disk->roster.held);
	}
	spin_unlock_irq(&disk->lock);
	return orphan;
}
