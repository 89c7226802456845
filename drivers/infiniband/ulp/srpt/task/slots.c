// SPDX-License-Identifier: GPL-2.0
/*
 * Allocates a command table's slots in blocks. A channel with few receives then
 * needs few slots, and no table is rounded up to a power of two.
 */

#include <linux/sizes.h>
#include <linux/slab.h>

#include "task/slots.h"

#define SLOTS_PER_BLOCK (SZ_32K / sizeof(struct srpt_cmd))
#define SLOTS_GFP (GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

static void add_slot(struct srpt_cmdq *q, struct srpt_cmd *cmd)
{
	cmd->q = q;
	cmd->entry.cmd = cmd;
	cmd->send_slot = SRPT_FIRST_CMD_SLOT + q->nr_slots++;
	cmd->wait.next_free = q->free;
	q->free = cmd;
	cmd->next_slot = q->slots;
	/* This pairs with srpt_first_slot(). */
	smp_store_release(&q->slots, cmd);
}

/* Only a table's last block is short. */
static int add_block(struct srpt_cmdq *q)
{
	u32 most = srpt_sendq_nr_slots(q->conn, q->conn->rq.depth);
	u32 i, count = min_t(u32, SLOTS_PER_BLOCK, most - q->nr_slots);
	struct srpt_cmd *block;

	block = kvzalloc_node(array_size(count, sizeof(*block)), SLOTS_GFP,
			      ibdev_to_node(q->conn->port->hca->dev));
	if (!block)
		return -ENOMEM;
	for (i = 0; i < count; i++)
		add_slot(q, &block[i]);
	return 0;
}

static bool starts_block(const struct srpt_cmd *cmd)
{
	return (cmd->send_slot - SRPT_FIRST_CMD_SLOT) % SLOTS_PER_BLOCK == 0;
}

/**
 * srpt_slots_provide() - Make sure that every request can find a slot
 * @q: the table, whose connection has its queues
 * @receives: how many requests the connection can hold
 *
 * Context: The login, or later the worker. It may sleep.
 * Return: 0 or -ENOMEM. The table keeps what it got.
 */
int srpt_slots_provide(struct srpt_cmdq *q, u32 receives)
{
	while (q->nr_slots < srpt_sendq_nr_slots(q->conn, receives)) {
		if (add_block(q))
			return -ENOMEM;
	}
	return 0;
}

/* The walk goes from the newest slot, so it leaves each block by its start. */
void srpt_slots_free(struct srpt_cmdq *q)
{
	struct srpt_cmd *cmd, *next;

	for (cmd = q->slots; cmd; cmd = next) {
		next = cmd->next_slot;
		if (starts_block(cmd))
			kvfree(cmd);
	}
}
