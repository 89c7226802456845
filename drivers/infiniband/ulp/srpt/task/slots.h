/* SPDX-License-Identifier: GPL-2.0 */
/* The memory of a command table. */
#ifndef SRPT_SLOTS_H
#define SRPT_SLOTS_H

#include "task/types.h"

int srpt_slots_provide(struct srpt_cmdq *q, u32 receives);
void srpt_slots_free(struct srpt_cmdq *q);

/**
 * srpt_first_slot() - Begin a walk over a table's slots, by their next_slot
 * @q: the table, which the caller keeps from being freed
 *
 * Context: Any. The walk misses the slots that are added during it.
 * Return: the slot, or NULL if there is none yet.
 */
static inline struct srpt_cmd *srpt_first_slot(const struct srpt_cmdq *q)
{
	/* This pairs with the release in add_slot(). */
	return smp_load_acquire(&q->slots);
}

#endif
