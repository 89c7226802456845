// SPDX-License-Identifier: GPL-2.0
/*
 * Builds a connection's command table, and takes it apart. The layer above
 * changes a table only through these functions.
 */

#include "task/abort.h"
#include "task/cmdq.h"
#include "task/lunq.h"
#include "task/overdue.h"
#include "task/response.h"
#include "task/slots.h"
#include "task/taskset.h"

/**
 * srpt_cmdq_init() - Set up a zeroed command table, as yet with no slots
 * @q: the table
 * @conn: its connection
 *
 * Context: The login.
 */
void srpt_cmdq_init(struct srpt_cmdq *q, struct srpt_conn *conn)
{
	q->conn = conn;
	INIT_LIST_HEAD(&q->arrived);
	INIT_LIST_HEAD(&q->lunqs);
	INIT_LIST_HEAD(&q->backlog);
	INIT_LIST_HEAD(&q->parked_tmfs);
	INIT_LIST_HEAD(&q->abandoned);
	srpt_overdue_init(q);
	srpt_cache_init(&q->cache, &conn->port->hca->pool, &conn->work);
}

/**
 * srpt_cmdq_hold() - Keep a new table's SCSI commands parked
 * @q: the table, whose connection is still OPENING
 *
 * Context: The login.
 */
void srpt_cmdq_hold(struct srpt_cmdq *q)
{
	WRITE_ONCE(q->held, true);
}

/**
 * srpt_cmdq_unhold() - Let a table's commands start, if it was held
 * @q: the table, which the caller keeps from being freed
 *
 * Context: Any. The caller serialises this with srpt_cmdq_hold().
 */
void srpt_cmdq_unhold(struct srpt_cmdq *q)
{
	if (!q->held)
		return;
	/* This pairs with the walk in task/lunq.c, which must see the new orphans. */
	smp_store_release(&q->held, false);
	srpt_conn_kick(q->conn);
}

/**
 * srpt_cmdq_alloc_slots() - Make the slots for a connection's first receives
 * @q: the table, whose connection is OPENING and has its queues
 *
 * Context: The login. It may sleep.
 * Return: 0 or -ENOMEM.
 */
int srpt_cmdq_alloc_slots(struct srpt_cmdq *q)
{
	const struct srpt_recvq *rq = &q->conn->rq;

	return srpt_slots_provide(q, rq->shared ? rq->depth : rq->ring.count);
}

/**
 * srpt_cmdq_count_in_lio() - Count the commands that a backend may have
 * @q: the table, which the caller keeps from being freed
 *
 * Context: Any.
 * Return: the count, which may have changed already.
 */
u32 srpt_cmdq_count_in_lio(const struct srpt_cmdq *q)
{
	const struct srpt_cmd *cmd;
	u32 count = 0;

	for (cmd = srpt_first_slot(q); cmd; cmd = cmd->next_slot)
		count += srpt_cmd_stage(cmd) == SRPT_STAGE_BACKEND;
	return count;
}

/**
 * srpt_cmdq_unregister() - Return the commands' memory regions to the queue
 *	pair
 * @q: the table
 *
 * Context: The teardown work, between the drain and the end of the queue pair.
 */
void srpt_cmdq_unregister(struct srpt_cmdq *q)
{
	struct srpt_cmd *cmd;

	for (cmd = srpt_first_slot(q); cmd; cmd = cmd->next_slot)
		srpt_transfer_unregister(&cmd->xfer, q->conn);
}

/**
 * srpt_cmdq_leave() - Take a table with no commands out of its task set
 * @q: the table, whose connection is DRAINED
 *
 * Context: The teardown work. It takes the set's lock.
 */
void srpt_cmdq_leave(struct srpt_cmdq *q)
{
	LIST_HEAD(ready);

	srpt_abort_drained(q);
	srpt_taskset_remove(q, &ready);
	srpt_tmfs_respond(&ready);
}

/**
 * srpt_cmdq_destroy() - Free a table's slots, LUN queues and idle buffers
 * @q: a table that is in no task set, and whose worker has nothing left to do
 *
 * Neither the pool, a disk nor a timer kicks the worker after this.
 *
 * Context: Process context. It may sleep.
 */
void srpt_cmdq_destroy(struct srpt_cmdq *q)
{
	cancel_delayed_work_sync(&q->look_timer);
	srpt_lunqs_free(q);
	srpt_cache_destroy(&q->cache);
	srpt_slots_free(q);
}
