/* SPDX-License-Identifier: GPL-2.0 */
/* What one host may ask of the disks, over all of its paths. */
#ifndef SRPT_LIMIT_H
#define SRPT_LIMIT_H

#include "task/types.h"

/* These serve one command of 1 MiB on each of 128 channels within a host's timeout. */
#define SRPT_MIN_IOPS 20
#define SRPT_MIN_MBPS 10
#define SRPT_MAX_RATE 10000000

/* Commands and megabytes a second, and commands at once. A 0 limits nothing. */
struct srpt_rates {
	u32 iops;
	u32 mbps;
	u32 depth;
};

/**
 * struct srpt_limit - A host's allowance, and the commands that wait for it
 * @host: whose it is. It is fixed.
 * @ref: one reference for each path and each command that points here
 * @rcu: lets a worker find the limit through a path without a lock
 * @timer: serves @line when nothing else would
 * @lock: guards the rest, and the commands' tickets
 * @rates: the allowance
 * @line: the commands that wait, in order of arrival
 * @nr_admitted: how many have left @line, and still have their slot
 * @moved: when one last did so within the depth, in ns
 * @commands_paid: when the rate will have paid for the commands so far, in ns
 * @bytes_paid: the same for their bytes
 */
struct srpt_limit {
	char host[TRANSPORT_IQN_LEN];
	struct kref ref;
	struct rcu_head rcu;
	struct delayed_work timer;

	spinlock_t lock;
	struct srpt_rates rates;
	struct list_head line;
	u32 nr_admitted;
	u64 moved;
	u64 commands_paid;
	u64 bytes_paid;
};

struct srpt_limit *srpt_limit_create(const char *host);
void srpt_limit_put(struct srpt_limit *limit);
void srpt_limit_set(struct srpt_limit *limit, const struct srpt_rates *rates);
void srpt_limit_attach(struct srpt_limit __rcu **place,
		       struct srpt_limit *limit);
int srpt_limit_admit(struct srpt_cmd *cmd);
void srpt_limit_leave(struct srpt_cmd *cmd);

/* Returns how many credits the next response takes back. That may be below zero. */
static inline int srpt_limit_withhold(struct srpt_cmdq *q)
{
	int change = READ_ONCE(q->withhold) - q->withheld;

	q->withheld += change;
	return change;
}

#endif
