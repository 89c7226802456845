/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_TURN_H
#define SRPT_TURN_H

#include <linux/workqueue.h>

struct se_device;

/* A request's place in the line for a device. */
struct srpt_turn {
	const struct se_device *dev; /* only compared; NULL outside the line */
	struct list_head link;
	struct list_head waiters; /* while it is first */
	struct work_struct work; /* runs when a wait is over */
};

bool srpt_turn_take(struct srpt_turn *turn, const struct se_device *dev);
void srpt_turn_pass_on(struct srpt_turn *turn);

/* Harmless for a request that took no turn. */
static inline void srpt_turn_end(struct srpt_turn *turn)
{
	if (unlikely(turn->dev))
		srpt_turn_pass_on(turn);
}

#endif
