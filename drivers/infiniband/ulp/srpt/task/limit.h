/* SPDX-License-Identifier: GPL-2.0 */
/* What one host may ask of the disks, over all of its paths. */
#ifndef SRPT_LIMIT_H
#define SRPT_LIMIT_H

#include "task/ledger.h"

/* These serve a full queue of Linux's on two paths before any of it is overdue. */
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
 * @ref: one reference for each ledger and each command that points here
 * @rcu: lets a worker find the limit through a ledger without a lock
 * @timer: serves @line when nothing else would
 * @lock: guards the rest, and the limit_link and admitted fields of commands
 * @rates: the allowance
 * @line: the commands that wait, in order of arrival
 * @nr_admitted: how many have left @line, and still have their slot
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
	u64 commands_paid;
	u64 bytes_paid;
};

struct srpt_limit *srpt_limit_create(const char *host);
void srpt_limit_put(struct srpt_limit *limit);
void srpt_limit_set(struct srpt_limit *limit, const struct srpt_rates *rates);
void srpt_limit_attach(struct srpt_ledger *ledger, struct srpt_limit *limit);
bool srpt_limit_admits(struct srpt_cmd *cmd);
void srpt_limit_leave(struct srpt_cmd *cmd);

static inline bool srpt_is_limited(const struct srpt_cmdq *q)
{
	return rcu_access_pointer(q->set->ledger->limit);
}

#endif
