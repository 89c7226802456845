// SPDX-License-Identifier: GPL-2.0
/*
 * Holds a host to its limit. Its commands stand in one line, whichever
 * connection they came on, and stay parked there without a buffer.
 *
 * An initiator's queue can be too long for any rate, and Linux gives up on a
 * command that is refused for long enough. So one that has waited for MAX_WAIT
 * starts whatever the limit says.
 */

#include <linux/slab.h>

#include "base/work.h"
#include "task/limit.h"

/* This is well within Linux's 30 seconds, and before the log calls it held. */
#define MAX_WAIT (8ULL * NSEC_PER_SEC)
/* A host may save up this much allowance, which makes up for a late timer. */
#define MAX_SAVINGS (50ULL * NSEC_PER_MSEC)
/* The kernel rounds a longer timer up by more than that. */
#define MAX_SLEEP (HZ / 4UL)

/* Returns when the first command in line may start, unless another ends. */
static u64 due_time(const struct srpt_limit *limit, const struct srpt_cmd *cmd)
	__must_hold(&limit->lock)
{
	u64 overdue = READ_ONCE(cmd->times.arrived) * NSEC_PER_USEC + MAX_WAIT;

	if (limit->rates.depth && limit->nr_admitted >= limit->rates.depth)
		return overdue;
	return min(overdue, max(limit->commands_paid, limit->bytes_paid));
}

/* Overdue commands leave only so much debt, or the host would never pay it off. */
static void charge(u64 *paid, u64 cost, u32 rate, u64 now)
{
	if (!rate)
		return;
	*paid = max(*paid + MAX_SAVINGS, now) - MAX_SAVINGS +
		div_u64(cost, rate);
	*paid = min(*paid, now + MAX_WAIT);
}

static void admit(struct srpt_limit *limit, struct srpt_cmd *cmd, u64 now)
	__must_hold(&limit->lock)
{
	charge(&limit->commands_paid, NSEC_PER_SEC, limit->rates.iops, now);
	charge(&limit->bytes_paid, (u64)cmd->req.data.len * NSEC_PER_USEC,
	       limit->rates.mbps, now);
	list_del(&cmd->limit_link);
	limit->nr_admitted++;
	WRITE_ONCE(cmd->admitted, true);
}

/* The worker of @asker, if there is one, is looking at it and needs no kick. */
static void serve(struct srpt_limit *limit, const struct srpt_cmd *asker)
	__must_hold(&limit->lock)
{
	struct srpt_cmd *cmd, *next;
	u64 due, now;

	if (list_empty(&limit->line))
		return;
	now = ktime_get_ns();
	list_for_each_entry_safe(cmd, next, &limit->line, limit_link) {
		due = due_time(limit, cmd);
		if (due > now) {
			mod_delayed_work(srpt_io_wq, &limit->timer,
					 min(nsecs_to_jiffies(due - now) + 1,
					     MAX_SLEEP));
			return;
		}
		admit(limit, cmd, now);
		if (cmd != asker)
			srpt_lunq_wake(cmd->lunq);
	}
}

static void timer_expired(struct work_struct *work)
{
	struct srpt_limit *limit =
		container_of(work, typeof(*limit), timer.work);

	spin_lock(&limit->lock);
	serve(limit, NULL);
	spin_unlock(&limit->lock);
}

/**
 * srpt_limit_create() - Make a limit that allows everything
 * @host: whose it is
 *
 * Context: Process context. It may sleep.
 * Return: the limit, with one reference.
 */
struct srpt_limit *srpt_limit_create(const char *host)
{
	struct srpt_limit *limit =
		kzalloc(sizeof(*limit), GFP_KERNEL | __GFP_NOFAIL);

	strscpy(limit->host, host, sizeof(limit->host));
	kref_init(&limit->ref);
	INIT_DELAYED_WORK(&limit->timer, timer_expired);
	spin_lock_init(&limit->lock);
	INIT_LIST_HEAD(&limit->line);
	return limit;
}

static void release(struct kref *ref)
{
	struct srpt_limit *limit = container_of(ref, typeof(*limit), ref);

	cancel_delayed_work_sync(&limit->timer);
	kfree_rcu(limit, rcu);
}

/**
 * srpt_limit_put() - Drop a reference to a limit
 * @limit: the limit
 *
 * Context: Process context. It may sleep.
 */
void srpt_limit_put(struct srpt_limit *limit)
{
	kref_put(&limit->ref, release);
}

/**
 * srpt_limit_set() - Change a limit, also for the commands that wait
 * @limit: the limit
 * @rates: what it allows from now on
 *
 * Context: Process context. It doesn't sleep.
 */
void srpt_limit_set(struct srpt_limit *limit, const struct srpt_rates *rates)
{
	spin_lock(&limit->lock);
	if (limit->rates.iops != rates->iops)
		limit->commands_paid = 0;
	if (limit->rates.mbps != rates->mbps)
		limit->bytes_paid = 0;
	limit->rates = *rates;
	serve(limit, NULL);
	spin_unlock(&limit->lock);
}

/**
 * srpt_limit_attach() - Put the next commands of an ACL under a limit
 * @ledger: the ledger of the ACL
 * @limit: the limit, or NULL for none
 *
 * Context: Process context. The caller serialises the calls for one ledger.
 */
void srpt_limit_attach(struct srpt_ledger *ledger, struct srpt_limit *limit)
{
	struct srpt_limit *old;

	if (limit)
		kref_get(&limit->ref);
	old = rcu_replace_pointer(ledger->limit, limit, true);
	if (old)
		srpt_limit_put(old);
}

static struct srpt_limit *get_limit(struct srpt_ledger *ledger)
{
	struct srpt_limit *limit;

	rcu_read_lock();
	limit = rcu_dereference(ledger->limit);
	if (limit && !kref_get_unless_zero(&limit->ref))
		limit = NULL;
	rcu_read_unlock();
	return limit;
}

/* Probes keep a path alive, and locks a cluster, so neither may be late. */
static bool is_exempt(const u8 *cdb)
{
	switch (cdb[0]) {
	case COMPARE_AND_WRITE:
	case PERSISTENT_RESERVE_IN:
	case PERSISTENT_RESERVE_OUT:
	case SRPT_RESERVE_6:
	case SRPT_RELEASE_6:
	case RESERVE_10:
	case RELEASE_10:
	case MAINTENANCE_OUT:
		return true;
	default:
		return srpt_cdb_needs_no_backend(cdb);
	}
}

/* A command that has waited for an older one doesn't begin its wait again. */
static void join_line(struct srpt_limit *limit, struct srpt_cmd *cmd)
	__must_hold(&limit->lock)
{
	struct srpt_cmd *ahead;

	list_for_each_entry_reverse(ahead, &limit->line, limit_link)
		if (READ_ONCE(ahead->times.arrived) <= cmd->times.arrived)
			break;
	list_add(&cmd->limit_link, &ahead->limit_link);
}

/*
 * The worker calls this for a parked command that waits for no other. When the
 * answer turns true, the command's LUN queue is woken.
 */
bool srpt_limit_admits(struct srpt_cmd *cmd)
{
	struct srpt_limit *limit;

	if (cmd->limit)
		return READ_ONCE(cmd->admitted);
	limit = is_exempt(cmd->req.cdb) ? NULL : get_limit(cmd->q->set->ledger);
	if (!limit)
		return true;
	cmd->limit = limit;
	cmd->admitted = false;
	spin_lock(&limit->lock);
	join_line(limit, cmd);
	serve(limit, cmd);
	spin_unlock(&limit->lock);
	return READ_ONCE(cmd->admitted);
}

/* The worker calls this as it frees the slot of a command that has a limit. */
void srpt_limit_leave(struct srpt_cmd *cmd)
{
	struct srpt_limit *limit = cmd->limit;

	spin_lock(&limit->lock);
	if (cmd->admitted)
		limit->nr_admitted--;
	else
		list_del(&cmd->limit_link);
	serve(limit, NULL);
	spin_unlock(&limit->lock);
	cmd->limit = NULL;
	srpt_limit_put(limit);
}
