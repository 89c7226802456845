// SPDX-License-Identifier: GPL-2.0
/*
 * LUN resets and PERSISTENT RESERVE OUT commands take turns on each device.
 *
 * Together in LIO they deadlock. A reset holds the device's reset mutex while
 * it waits for the commands that it aborts. PREEMPT AND ABORT waits for that
 * mutex, and may be one of those commands, or hold one of them up: by its task
 * order, or by a registration that another PREEMPT is spinning on.
 */

#include "main.h"
#include "turn.h"

static DEFINE_SPINLOCK(turn_lock);
/* One for each device that has a line */
static LIST_HEAD(firsts);

static struct srpt_turn *first_on(const struct se_device *dev)
	__must_hold(&turn_lock)
{
	struct srpt_turn *turn;

	list_for_each_entry(turn, &firsts, link)
		if (turn->dev == dev)
			return turn;
	return NULL;
}

/* Returns whether the caller may go on now. Otherwise the work will run. */
bool srpt_turn_take(struct srpt_turn *turn, const struct se_device *dev)
{
	struct srpt_turn *first;

	turn->dev = dev;
	INIT_LIST_HEAD(&turn->waiters);
	spin_lock(&turn_lock);
	first = first_on(dev);
	list_add_tail(&turn->link, first ? &first->waiters : &firsts);
	spin_unlock(&turn_lock);
	return !first;
}

void srpt_turn_pass_on(struct srpt_turn *turn)
{
	struct srpt_turn *next;

	spin_lock(&turn_lock);
	list_del(&turn->link);
	next = list_first_entry_or_null(&turn->waiters, typeof(*next), link);
	if (next) {
		list_move(&next->link, &firsts);
		list_splice(&turn->waiters, &next->waiters);
		queue_work(srpt_io_wq, &next->work);
	}
	spin_unlock(&turn_lock);
	turn->dev = NULL;
}
