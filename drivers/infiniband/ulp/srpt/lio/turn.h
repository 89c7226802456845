/* SPDX-License-Identifier: GPL-2.0 */
/* A line for each of LIO's devices, whose members go one at a time. */
#ifndef SRPT_TURN_H
#define SRPT_TURN_H

#include <linux/workqueue.h>

struct se_device;

/* A request's place in the line for a device. */
struct srpt_turn {
	const struct se_device *dev; /* never followed; NULL outside a line */
	struct list_head link;
	struct list_head waiters; /* the rest of the line, while this is first */
	struct work_struct work; /* runs when a wait is over */
};

bool srpt_turn_take(struct srpt_turn *turn, const struct se_device *dev,
		    work_func_t resume);
bool srpt_turn_try(struct srpt_turn *turn, const struct se_device *dev);
void srpt_turn_pass_on(struct srpt_turn *turn);

/* Lets the next in line go. It is harmless for a request that took no turn. */
static inline void srpt_turn_end(struct srpt_turn *turn)
{
	if (unlikely(turn->dev))
		srpt_turn_pass_on(turn);
}

#endif
