// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a line for each of LIO's devices, in which requests wait without
 * holding a thread. lio/quirks.c says which requests take turns, and why.
 */

#include "base/work.h"
#include "lio/turn.h"

static DEFINE_SPINLOCK(turn_lock);
/* This list holds the first turn of each device that has a line. */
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

/*
 * Returns whether the caller may go on now. If not, @resume runs on the turn's
 * work item when its wait is over.
 */
bool srpt_turn_take(struct srpt_turn *turn, const struct se_device *dev,
		    work_func_t resume)
{
	struct srpt_turn *first;

	turn->dev = dev;
	INIT_WORK(&turn->work, resume);
	INIT_LIST_HEAD(&turn->waiters);
	spin_lock_irq(&turn_lock);
	first = first_on(dev);
	list_add_tail(&turn->link, first ? &first->waiters : &firsts);
	spin_unlock_irq(&turn_lock);
	return !first;
}

/* Takes the turn only if the device has no line, and returns whether it did. */
bool srpt_turn_try(struct srpt_turn *turn, const struct se_device *dev)
{
	bool free;

	INIT_LIST_HEAD(&turn->waiters);
	spin_lock_irq(&turn_lock);
	free = !first_on(dev);
	turn->dev = free ? dev : NULL;
	if (free)
		list_add_tail(&turn->link, &firsts);
	spin_unlock_irq(&turn_lock);
	return free;
}

/**
 * srpt_turn_pass_on() - Leave a line, and let the next in it go
 * @turn: the first in its line
 *
 * Context: Any.
 */
void srpt_turn_pass_on(struct srpt_turn *turn)
{
	struct srpt_turn *next;
	unsigned long flags;

	spin_lock_irqsave(&turn_lock, flags);
	list_del(&turn->link);
	next = list_first_entry_or_null(&turn->waiters, typeof(*next), link);
	if (next) {
		list_move(&next->link, &firsts);
		list_splice(&turn->waiters, &next->waiters);
		queue_work(srpt_io_wq, &next->work);
	}
	spin_unlock_irqrestore(&turn_lock, flags);
	turn->dev = NULL;
}
