// SPDX-License-Identifier: GPL-2.0
/*
 * Works out when a task-management function (TMF) may be answered.
 *
 * An initiator reuses a command's tag and buffers as soon as a TMF is answered.
 * LIO's answer comes too early for that: it knows nothing of commands that are
 * parked, still in a completion queue, or being responded to. So the response
 * has holds on it: one for LIO, one for each command table that has yet to look
 * for affected commands, and one for each such command until its slot is free.
 */

#include "task/slots.h"
#include "task/taskset.h"

/**
 * srpt_taskset_init() - Set up the empty task set of a nexus
 * @set: the task set, zeroed
 * @session: the session of the nexus
 * @stats: the statistics of its path
 * @limit: where its path keeps its limit
 *
 * Context: Any.
 */
void srpt_taskset_init(struct srpt_taskset *set, struct se_session *session,
		       struct srpt_path_stats *stats,
		       struct srpt_limit __rcu **limit)
{
	set->session = session;
	set->stats = stats;
	set->limit = limit;
	spin_lock_init(&set->lock);
	INIT_LIST_HEAD(&set->queues);
	INIT_LIST_HEAD(&set->tmfs);
}

/*
 * The answer must be the same when a hold is taken and when it is dropped, so
 * it depends only on what is fixed at arrival.
 */
static bool affects(const struct srpt_cmd *tmf, const struct srpt_cmd *cmd)
{
	if (cmd->req.opcode != SRP_CMD || cmd->tmfs_before >= tmf->holds.number)
		return false;
	if (cmd->q == tmf->q && cmd->arrival > tmf->arrival)
		return false;
	if (cmd->req.lun != tmf->req.lun)
		return false;
	return tmf->req.function != SRP_TSK_ABORT_TASK ||
	       cmd->req.tag == tmf->req.task_tag;
}

static void drop_hold(struct srpt_cmd *tmf, struct list_head *ready)
{
	struct srpt_taskset *set = tmf->q->set;
	struct srpt_cmdq *q;

	lockdep_assert_held(&set->lock);
	if (--tmf->holds.count)
		return;
	list_move_tail(&tmf->holds.link, ready);
	if (tmf->req.function == SRP_TSK_LUN_RESET)
		list_for_each_entry(q, &set->queues, link)
			srpt_conn_kick(q->conn);
}

/* Returns whether @lun is being reset. If so, the reset's end kicks each worker. */
bool srpt_taskset_resets(struct srpt_taskset *set, u64 lun)
{
	struct srpt_cmd *tmf;
	bool found = false;

	spin_lock(&set->lock);
	list_for_each_entry(tmf, &set->tmfs, holds.link)
		found |= tmf->req.function == SRP_TSK_LUN_RESET &&
			 tmf->req.lun == lun;
	spin_unlock(&set->lock);
	return found;
}

/**
 * srpt_taskset_add() - Put a table's commands under a nexus's task management
 * @set: the task set of the nexus
 * @q: a new table, which no earlier TMF affects. Its worker may be kicked from now on.
 *
 * Context: The login.
 */
void srpt_taskset_add(struct srpt_taskset *set, struct srpt_cmdq *q)
{
	q->set = set;
	spin_lock(&set->lock);
	q->tmfs_seen = set->tmf_count;
	list_add_tail(&q->link, &set->queues);
	WRITE_ONCE(set->nr_queues, set->nr_queues + 1);
	spin_unlock(&set->lock);
}

/*
 * Takes an empty command table out of its task set, and drops its holds. The
 * table's worker may still run, but applies no more TMFs.
 */
void srpt_taskset_remove(struct srpt_cmdq *q, struct list_head *ready)
{
	struct srpt_taskset *set = q->set;
	struct srpt_cmd *tmf, *next;

	spin_lock(&set->lock);
	list_del(&q->link);
	WRITE_ONCE(set->nr_queues, set->nr_queues - 1);
	list_for_each_entry_safe(tmf, next, &set->tmfs, holds.link)
		if (tmf->holds.number > q->tmfs_seen)
			drop_hold(tmf, ready);
	WRITE_ONCE(q->tmfs_seen, U64_MAX);
	spin_unlock(&set->lock);
}

/* Takes LIO's hold and each table's, and has every worker apply the TMF. */
void srpt_taskset_announce(struct srpt_cmd *tmf)
{
	struct srpt_taskset *set = tmf->q->set;
	struct srpt_cmdq *q;

	spin_lock(&set->lock);
	tmf->holds.number = set->tmf_count + 1;
	WRITE_ONCE(set->tmf_count, tmf->holds.number);
	list_add_tail(&tmf->holds.link, &set->tmfs);
	tmf->holds.count = 1;
	list_for_each_entry(q, &set->queues, link) {
		tmf->holds.count++;
		srpt_conn_kick(q->conn);
	}
	spin_unlock(&set->lock);
}

static void abort_commands(struct srpt_cmd *tmf, struct srpt_cmdq *q)
{
	struct srpt_cmd *cmd;

	if (!q->nr_active)
		return;
	/* Only this worker moves a slot into or out of the free state. */
	for (cmd = srpt_first_slot(q); cmd; cmd = cmd->next_slot) {
		if (READ_ONCE(cmd->state) == SRPT_CMD_FREE ||
		    !affects(tmf, cmd))
			continue;
		srpt_cmd_abort(cmd, tmf->q == q ? SRPT_ABORTED_BY_SENDER :
						  SRPT_ABORTED_BY_SIBLING);
		tmf->holds.count++;
	}
}

/*
 * Trades a table's hold on each TMF up to number @count for one hold from each
 * affected command. The table's worker calls this, and has emptied its
 * completion queue since it read @count.
 */
void srpt_taskset_apply(struct srpt_cmdq *q, u64 count, struct list_head *ready)
{
	struct srpt_taskset *set = q->set;
	struct srpt_cmd *tmf, *next;

	spin_lock(&set->lock);
	list_for_each_entry_safe(tmf, next, &set->tmfs, holds.link) {
		if (tmf->holds.number > q->tmfs_seen &&
		    tmf->holds.number <= count) {
			abort_commands(tmf, q);
			drop_hold(tmf, ready);
		}
	}
	q->tmfs_seen = max(q->tmfs_seen, count);
	spin_unlock(&set->lock);
}

/* Drops LIO's hold on @tmf. */
void srpt_taskset_executed(struct srpt_cmd *tmf, struct list_head *ready)
{
	struct srpt_taskset *set = tmf->q->set;

	spin_lock(&set->lock);
	drop_hold(tmf, ready);
	spin_unlock(&set->lock);
}

/* Drops the holds of a command that its sender aborted, whose slot is about to be free. */
void srpt_taskset_command_gone(struct srpt_cmd *cmd, struct list_head *ready)
{
	struct srpt_taskset *set = cmd->q->set;
	struct srpt_cmd *tmf, *next;

	spin_lock(&set->lock);
	list_for_each_entry_safe(tmf, next, &set->tmfs, holds.link)
		if (tmf->holds.number <= cmd->q->tmfs_seen && affects(tmf, cmd))
			drop_hold(tmf, ready);
	spin_unlock(&set->lock);
}
