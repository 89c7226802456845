// SPDX-License-Identifier: GPL-2.0
/*
 * The lowest layer: the lock, and the small services that every verb uses.
 * This file calls no other.
 */
#include "card.h"

DEFINE_SPINLOCK(softib_lock);

/* Return: the error with which a verb that creates an object must fail, or 0. */
int softib_card_may_create(struct softib_card *card)
{
	unsigned long flags;
	int ret = 0;

	spin_lock_irqsave(&softib_lock, flags);
	if (card->fatal)
		ret = -EIO;
	else if (softib_countdown(&card->knobs.fail_create))
		ret = -ENOMEM;
	spin_unlock_irqrestore(&softib_lock, flags);
	return ret;
}

/* Remove an entry from a card's table, and wait for those who looked it up. */
void softib_card_forget(struct xarray *table, u32 index)
{
	xa_erase(table, index);
	spin_lock_irq(&softib_lock);
	spin_unlock_irq(&softib_lock);
}

/* Record a consumer's mistake that silicon would punish. Needs softib_lock. */
void softib_violation(struct softib_card *card, const char *what)
{
	card->counters.violations++;
	pr_err_ratelimited("%s: violation: %s\n", card->name, what);
}
