/* SPDX-License-Identifier: GPL-2.0 */
/* A cheaper way to add to the lists that every command passes through. */
#ifndef SRPT_LIST_H
#define SRPT_LIST_H

#include <linux/list.h>

/**
 * srpt_list_append() - Do what list_add_tail() does, with its checks inline
 * @new: the entry
 * @head: the list
 *
 * Distributions set CONFIG_DEBUG_LIST, with which each addition is a call of 25
 * instructions. This makes that call only to report a list that is corrupt.
 *
 * Context: Any, with the list's lock.
 */
static inline void srpt_list_append(struct list_head *new,
				    struct list_head *head)
{
	struct list_head *last = head->prev;

	if (unlikely(last->next != head || new == last)) {
		list_add_tail(new, head);
		return;
	}
	new->next = head;
	new->prev = last;
	head->prev = new;
	WRITE_ONCE(last->next, new);
}

#endif
