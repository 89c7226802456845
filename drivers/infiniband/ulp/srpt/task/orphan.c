// SPDX-License-Identifier: GPL-2.0
/*
 * Makes the commands of a closed connection look as if they had ended with it.
 *
 * An initiator goes on as soon as it has a new connection, while a backend may
 * still have the old commands, which are called orphans. Those that can write are
 * listed here, and a new command stays parked while it could race with one of
 * them. Unlike the claims of task/roster.c, this also holds reads, and commands
 * that name no blocks.
 */

#include "task/orphan.h"

/* This guards the rest, and each disk's count of orphans. */
static DEFINE_SPINLOCK(orphans_lock);
static LIST_HEAD(writers);
/* These LUN queues hold a command back, and are woken when any orphan ends. */
static LIST_HEAD(watchers);
/* How many of the writers may write to any disk. */
static unsigned int nr_copies;
/* How many closed connections can't be freed because of their orphans. */
static unsigned int nr_lingering;

/* A command whose Data-Out was not fetched by the close is never executed. */
static bool may_still_write(const struct srpt_cmd *cmd)
{
	const struct srpt_data *data = &cmd->req.data;

	if (data->dir == SRPT_DATA_OUT && data->len && !data->immediate &&
	    !cmd->fetched)
		return false;
	return srpt_cdb_may_write(cmd->req.cdb);
}

static bool cdb_names_blocks(const struct srpt_cmd *cmd,
			     struct srpt_blocks *blocks)
{
	return cmd->lunq->emulated && srpt_cdb_blocks(cmd->req.cdb, blocks);
}

/* Only the worker sets the blocks of a claim, so it may read them with no lock. */
static bool claims_blocks(const struct srpt_cmd *cmd,
			  struct srpt_blocks *blocks)
{
	const struct srpt_claim *claim = &(cmd->guest ?: &cmd->entry)->claim;

	if (!srpt_cdb_lists_blocks(cmd->req.cdb) || !cmd->req.data.len)
		return false;
	blocks->first = claim->first;
	blocks->count = claim->last - claim->first + 1;
	return claim->first || claim->last < U64_MAX - 1;
}

/* LIO has @cmd, whose connection is closing. */
void srpt_orphan_add(struct srpt_cmd *cmd)
{
	struct srpt_disk *disk = cmd->lunq->disk;
	struct srpt_orphan *orphan = &cmd->orphan;
	bool writes = may_still_write(cmd);

	cmd->orphaned = true;
	INIT_LIST_HEAD(&orphan->link);
	orphan->any_disk = writes && cmd->req.cdb[0] == EXTENDED_COPY;
	orphan->any_block = writes && !cdb_names_blocks(cmd, &orphan->blocks) &&
			    !claims_blocks(cmd, &orphan->blocks);
	spin_lock(&orphans_lock);
	if (writes)
		list_add_tail(&orphan->link, &writers);
	WRITE_ONCE(disk->nr_orphans, disk->nr_orphans + 1);
	WRITE_ONCE(nr_copies, nr_copies + orphan->any_disk);
	nr_lingering += !cmd->q->nr_orphans++;
	spin_unlock(&orphans_lock);
}

void srpt_orphan_remove(struct srpt_cmd *cmd)
{
	struct srpt_disk *disk = cmd->lunq->disk;
	struct srpt_lunq *lunq, *next;

	cmd->orphaned = false;
	spin_lock(&orphans_lock);
	list_del(&cmd->orphan.link);
	WRITE_ONCE(disk->nr_orphans, disk->nr_orphans - 1);
	WRITE_ONCE(nr_copies, nr_copies - cmd->orphan.any_disk);
	nr_lingering -= !--cmd->q->nr_orphans;
	list_for_each_entry_safe(lunq, next, &watchers, watch_link) {
		list_del_init(&lunq->watch_link);
		srpt_lunq_wake(lunq);
	}
	spin_unlock(&orphans_lock);
}

/* Returns false, without a lock, if no command for @disk need be held. */
bool srpt_orphans_matter_to(const struct srpt_disk *disk)
{
	return READ_ONCE(disk->nr_orphans) | READ_ONCE(nr_copies);
}

/*
 * A difference that wraps is large, so this needs no sum that could overflow.
 */
static bool overlap(const struct srpt_blocks *a, const struct srpt_blocks *b)
{
	return b->first - a->first < a->count || a->first - b->first < b->count;
}

/*
 * @blocks are those of @new, or NULL. If either command names no blocks, only
 * the orphan's own initiator waits, so that it can't stop the disk for other
 * hosts.
 */
static bool could_race(const struct srpt_cmd *old, const struct srpt_cmd *new,
		       const struct srpt_blocks *blocks)
{
	if (old->lunq->disk != new->lunq->disk && !old->orphan.any_disk)
		return false;
	if (blocks && !old->orphan.any_block)
		return overlap(&old->orphan.blocks, blocks);
	return !memcmp(old->conn->peer.ends.initiator_id,
		       new->conn->peer.ends.initiator_id, SRPT_ID_LEN);
}

static bool races_with_a_writer(const struct srpt_cmd *cmd)
	__must_hold(&orphans_lock)
{
	struct srpt_blocks blocks;
	bool named = cdb_names_blocks(cmd, &blocks);
	struct srpt_cmd *old;

	if (!srpt_cdb_may_write(cmd->req.cdb) &&
	    srpt_cdb_direction(cmd->req.cdb) != SRPT_DATA_IN)
		return false;
	list_for_each_entry(old, &writers, orphan.link)
		if (could_race(old, cmd, named ? &blocks : NULL))
			return true;
	return false;
}

/*
 * A host that times out on a stalled disk reconnects again and again, and
 * leaves its old connections behind, which count against the limits on logins.
 * Well before those are reached, disks that have orphans are given no more
 * commands. A parked command keeps no connection from being freed.
 */
static bool too_many_linger(void) __must_hold(&orphans_lock)
{
	return 2 * nr_lingering >=
	       min(READ_ONCE(srpt_params.max_initiator_channels),
		   READ_ONCE(srpt_params.max_channels));
}

/*
 * Returns whether @cmd must stay parked. If so, the end of any orphan wakes its
 * LUN queue.
 */
bool srpt_orphans_hold(struct srpt_cmd *cmd)
{
	struct srpt_lunq *lunq = cmd->lunq;
	bool held;

	spin_lock(&orphans_lock);
	held = (lunq->disk->nr_orphans && too_many_linger()) ||
	       races_with_a_writer(cmd);
	if (held)
		list_move(&lunq->watch_link, &watchers);
	spin_unlock(&orphans_lock);
	return held;
}

/* After this, no orphan's end touches @lunq. */
void srpt_orphans_unwatch(struct srpt_lunq *lunq)
{
	spin_lock(&orphans_lock);
	list_del_init(&lunq->watch_link);
	spin_unlock(&orphans_lock);
}
