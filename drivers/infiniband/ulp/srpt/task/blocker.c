// SPDX-License-Identifier: GPL-2.0
/*
 * Says whether a parked command may start, and if not, why. Whatever it waits for
 * wakes its LUN queue in the end, or else the queue is marked for another look at
 * the worker's next pass.
 */

#include "base/params.h"
#include "task/abort.h"
#include "task/blocker.h"
#include "task/command.h"
#include "task/limit.h"
#include "task/response.h"

/* A host that has died in an UNMAP or a copy holds up a disk's writes this long. */
#define LIST_DEADLINE_US (3 * USEC_PER_SEC)
/*
 * Data-Out depends on the initiator, so one that has stopped moving must not be
 * able to hold the whole of a disk's share. Its connections divide this part.
 */
#define WRITE_FRACTION 8

static bool claim_is(const struct srpt_entry *entry,
		     enum srpt_claim_state state)
{
	return READ_ONCE(entry->claim.state) == state;
}

static enum srpt_reason_to_wait refuse(struct srpt_cmd *cmd, u8 status)
{
	cmd->result.status = status;
	return SRPT_WAIT_NONE;
}

static void lose_place(struct srpt_cmd *cmd)
{
	srpt_cmd_leave_disk(cmd);
	refuse(cmd, SAM_STAT_BUSY);
}

/*
 * Learns which blocks an UNMAP or a copy writes. One whose list is late loses its
 * place, and so must not overwrite the writes that then pass it.
 */
static void read_list(struct srpt_cmd *cmd)
{
	int ret = 0;

	if (cmd->q->now - cmd->times.arrived >= LIST_DEADLINE_US)
		ret = -ETIMEDOUT;
	else if (cmd->state == SRPT_CMD_PARKED && !cmd->error &&
		 !READ_ONCE(cmd->abort))
		ret = srpt_footprint_find(cmd);
	if (ret && ret != -EINPROGRESS)
		lose_place(cmd);
}

/* A copy to another disk trades its claim here for one there; see task/footprint.c. */
static void begin_visit(struct srpt_cmd *cmd)
{
	struct srpt_visit *visit = cmd->visit;

	if (srpt_roster_visit(&visit->entry, cmd->lunq->disk, visit->blocks))
		srpt_roster_narrow(&cmd->entry, (struct srpt_blocks){});
	else
		lose_place(cmd);
}

/* The end of such a wait kicks the worker, but knows no LUN queue. */
static enum srpt_reason_to_wait poll_for(struct srpt_cmd *cmd,
					 enum srpt_reason_to_wait why)
{
	srpt_lunq_recheck(cmd->lunq);
	return why;
}

/*
 * The roster orders only the execution. Within a connection, an ORDERED command
 * also waits for earlier responses, and later commands wait for its own.
 */
static bool order_allows(const struct srpt_cmd *cmd, struct srpt_walk *walk)
{
	bool barred = walk->barred;

	if (unlikely(cmd->req.task_attr == SRPT_TASK_ORDERED)) {
		walk->barred = true;
		return !barred && !walk->passed_one && !cmd->lunq->nr_started;
	}
	return likely(!barred) || srpt_heads_queue(&cmd->req);
}

/*
 * An initiator goes on as soon as it has a new connection, while a backend may
 * still have the old one's commands. Claims keep writes behind those, and this
 * keeps reads. If either command names no blocks, only the orphan's own initiator
 * waits, so that it can't stop the disk for other hosts.
 */
static bool races(const struct srpt_entry *orphan, const struct srpt_cmd *cmd)
{
	const struct srpt_claim *claim = &orphan->claim;
	const struct srpt_cmd *old = orphan->cmd;
	struct srpt_blocks blocks;

	/* Well before no login would be admitted, the disk gets no more commands. */
	if (srpt_too_many_linger())
		return true;
	if (!srpt_cdb_may_write(old->req.cdb) ||
	    (old->visit && orphan != &old->visit->entry))
		return false;
	if (!srpt_cdb_may_write(cmd->req.cdb) &&
	    srpt_cdb_direction(cmd->req.cdb) != SRPT_DATA_IN)
		return false;
	if (cmd->lunq->disk->backing.emulated &&
	    claim->state == SRPT_CLAIM_GRANTED &&
	    srpt_cdb_blocks(cmd->req.cdb, &blocks))
		return blocks.first <= claim->last &&
		       (claim->first <= blocks.first ||
			claim->first - blocks.first < blocks.count);
	return !memcmp(old->q->conn->peer.ends.initiator_id,
		       cmd->q->conn->peer.ends.initiator_id, SRPT_ID_LEN);
}

/* Once one command waits for the share, later ones don't ask, so it goes first. */
static bool take_share(struct srpt_cmd *cmd, struct srpt_walk *walk)
{
	u32 size = PAGE_SIZE << get_order(cmd->req.data.len);
	bool writes = cmd->req.data.dir == SRPT_DATA_OUT;
	struct srpt_lunq *lunq = cmd->lunq;

	if (unlikely(walk->starved))
		return false;
	if (writes && lunq->unfetched &&
	    (u64)(lunq->unfetched + size) * WRITE_FRACTION *
			    READ_ONCE(cmd->q->set->nr_queues) >
		    srpt_buffer_limit()) {
		walk->starved = true;
	} else if (!srpt_share_take(lunq->disk, &lunq->client, &cmd->share,
				    size)) {
		walk->starved = true;
		walk->in_line = true;
	} else if (writes) {
		cmd->share.unfetched = size;
		lunq->unfetched += size;
	}
	return !walk->starved;
}

static enum srpt_reason_to_wait take_buffer(struct srpt_cmd *cmd,
					    struct srpt_walk *walk)
{
	int ret;

	if (!cmd->share.bytes && srpt_cmd_needs_backend(cmd) &&
	    !take_share(cmd, walk))
		return SRPT_WAIT_BUFFER;
	ret = srpt_cmd_prepare(cmd);
	if (likely(!ret))
		return SRPT_WAIT_NONE;
	if (ret == -EAGAIN)
		return poll_for(cmd, SRPT_WAIT_BUFFER);
	return ret == -EINPROGRESS ? SRPT_WAIT_LIST :
				     refuse(cmd, SAM_STAT_BUSY);
}

/* These waits are for other commands, so they come before anything is taken. */
static enum srpt_reason_to_wait others_ahead(struct srpt_cmd *cmd,
					     const struct srpt_walk *walk)
{
	if (unlikely(walk->held))
		return poll_for(cmd, SRPT_WAIT_LOGIN);
	if (unlikely(walk->resetting) && srpt_cmd_needs_backend(cmd))
		return poll_for(cmd, SRPT_WAIT_RESET);
	if (unlikely(cmd->error))
		return SRPT_WAIT_NONE;
	if (unlikely(READ_ONCE(cmd->entry.rank) == SRPT_RANK_DORMANT))
		return SRPT_WAIT_ORDER;
	if (unlikely(!hlist_empty(&cmd->lunq->disk->roster.orphans)) &&
	    srpt_cmd_needs_backend(cmd) && srpt_roster_hold(&cmd->entry, races))
		return SRPT_WAIT_ORPHAN;
	if (unlikely(claim_is(&cmd->entry, SRPT_CLAIM_WAITING) ||
		     (cmd->visit &&
		      !claim_is(&cmd->visit->entry, SRPT_CLAIM_GRANTED))))
		return SRPT_WAIT_OVERLAP;
	return SRPT_WAIT_NONE;
}

/*
 * Takes each parked command of a LUN queue in turn, and gets it what it needs. With
 * no reason to wait, the command must leave the parked: to be executed, unless it
 * is aborted, has an error, or has been given a status here.
 */
enum srpt_reason_to_wait srpt_cmd_blocker(struct srpt_cmd *cmd,
					  struct srpt_walk *walk)
{
	const struct srpt_data *data = &cmd->req.data;
	enum srpt_reason_to_wait why;
	int ret;

	if (unlikely(claim_is(&cmd->entry, SRPT_CLAIM_VAGUE)))
		read_list(cmd);
	if (unlikely(cmd->visit) && claim_is(&cmd->entry, SRPT_CLAIM_GRANTED))
		begin_visit(cmd);
	if (unlikely(cmd->state != SRPT_CMD_PARKED)) {
		order_allows(cmd, walk);
		return SRPT_WAIT_LIST;
	}
	if (unlikely(READ_ONCE(cmd->abort) || cmd->result.status))
		return SRPT_WAIT_NONE;
	why = likely(order_allows(cmd, walk)) ? others_ahead(cmd, walk) :
						SRPT_WAIT_ORDER;
	if (unlikely(why || cmd->error))
		return why;
	if (unlikely(walk->limited || cmd->ticket.limit)) {
		ret = srpt_limit_admit(cmd);
		if (ret)
			return ret == -EAGAIN ?
				       SRPT_WAIT_LIMIT :
				       refuse(cmd, SAM_STAT_TASK_SET_FULL);
	}
	if (data->immediate || !data->len || cmd->buffer)
		return SRPT_WAIT_NONE;
	return take_buffer(cmd, walk);
}
