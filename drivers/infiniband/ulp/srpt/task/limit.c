// SPDX-License-Identifier: GPL-2.0
/*
 * Holds a host to its limit. Its commands stand in one line, whichever
 * connection they came on, and stay parked there without a buffer.
 *
 * A host's queues can be too long for any rate. It times out a command that we
 * hold, and Linux fails one that is refused for three minutes, but it waits for a
 * credit for as long as it takes. So a command that has waited for MAX_WAIT gets
 * TASK SET FULL, and its response takes back the connection's spare credits. They
 * return as commands get through quickly again.
 */

#include <linux/slab.h>

#include "base/work.h"
#include "task/limit.h"

/* This comes before the log calls a command held. */
#define MAX_WAIT (8ULL * NSEC_PER_SEC)
/* Linux times a command out after 30 seconds. */
#define LAST_CHANCE (25ULL * NSEC_PER_SEC)
/* One credit is for a command, and Linux keeps one for task management. */
#define FEWEST_CREDITS 2U
/* A host may save up this much allowance, which makes up for a late timer. */
#define MAX_SAVINGS (50ULL * NSEC_PER_MSEC)
/* The kernel rounds a longer timer up by more than that. */
#define MAX_SLEEP (HZ / 4UL)

static bool is_full(const struct srpt_limit *limit) __must_hold(&limit->lock)
{
	return limit->rates.depth && limit->nr_admitted >= limit->rates.depth;
}

/*
 * Returns when the first command in line may start, unless another ends. Commands
 * on a stalled disk can fill the depth for ever, and must not stop the other disks.
 */
static u64 due_time(const struct srpt_limit *limit, const struct srpt_cmd *cmd)
	__must_hold(&limit->lock)
{
	u64 paid = max(limit->commands_paid, limit->bytes_paid);
	u64 arrived = READ_ONCE(cmd->times.arrived) * NSEC_PER_USEC;

	if (!is_full(limit))
		return paid;
	return max3(paid, arrived + MAX_WAIT, limit->moved + MAX_WAIT / 2);
}

/* Commands that start regardless leave only so much debt, or it would never be paid. */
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
	list_del(&cmd->ticket.link);
	limit->nr_admitted++;
	WRITE_ONCE(cmd->ticket.admitted, true);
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
	list_for_each_entry_safe(cmd, next, &limit->line, ticket.link) {
		due = due_time(limit, cmd);
		if (due > now) {
			mod_delayed_work(srpt_io_wq, &limit->timer,
					 min(nsecs_to_jiffies(due - now) + 1,
					     MAX_SLEEP));
			return;
		}
		if (!is_full(limit))
			limit->moved = now;
		admit(limit, cmd, now);
		if (cmd != asker)
			srpt_client_wake(&cmd->lunq->client);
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
 * @place: where the path of the ACL keeps its limit
 * @limit: the limit, or NULL for none
 *
 * Context: Process context. The caller serialises the calls for one path.
 */
void srpt_limit_attach(struct srpt_limit __rcu **place,
		       struct srpt_limit *limit)
{
	struct srpt_limit *old;

	if (limit)
		kref_get(&limit->ref);
	old = rcu_replace_pointer(*place, limit, true);
	if (old)
		srpt_limit_put(old);
}

static struct srpt_limit *get_limit(struct srpt_limit __rcu **place)
{
	struct srpt_limit *limit;

	rcu_read_lock();
	limit = rcu_dereference(*place);
	if (limit && !kref_get_unless_zero(&limit->ref))
		limit = NULL;
	rcu_read_unlock();
	return limit;
}

/* Probes keep a path alive, and locks a shared file system, so neither may be late. */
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
{
	struct srpt_cmd *ahead;

	cmd->ticket = (struct srpt_ticket){ .limit = limit };
	spin_lock(&limit->lock);
	list_for_each_entry_reverse(ahead, &limit->line, ticket.link)
		if (READ_ONCE(ahead->times.arrived) <= cmd->times.arrived)
			break;
	list_add(&cmd->ticket.link, &ahead->ticket.link);
	serve(limit, cmd);
	spin_unlock(&limit->lock);
}

static u64 age_of(const struct srpt_cmd *cmd)
{
	return (cmd->q->now - cmd->times.arrived) * NSEC_PER_USEC;
}

/*
 * Takes a command that has waited for MAX_WAIT, and returns whether to refuse it.
 * If the connection has no credit to spare, the command would only come back, until
 * its host failed it.
 */
static bool must_refuse(struct srpt_limit *limit, struct srpt_cmd *cmd)
	__must_hold(&limit->lock)
{
	struct srpt_cmdq *q = cmd->q;
	u32 credits = q->conn->terms.credits - q->withhold;

	if (age_of(cmd) >= LAST_CHANCE) {
		admit(limit, cmd, ktime_get_ns());
		return false;
	}
	if (credits <= FEWEST_CREDITS)
		return false;
	credits = clamp(q->nr_active, FEWEST_CREDITS, credits - 1);
	WRITE_ONCE(q->withhold, q->conn->terms.credits - credits);
	return true;
}

/*
 * The worker calls this for a parked command that waits for no other. Returns 0 if
 * it may start, -EBUSY if it is to get TASK SET FULL, or -EAGAIN and a later wake.
 */
int srpt_limit_admit(struct srpt_cmd *cmd)
{
	struct srpt_limit *limit = cmd->ticket.limit;
	bool refuse = false;

	if (!limit) {
		limit = get_limit(cmd->q->set->limit);
		/* A host that has nothing waiting is within its limit again. */
		if (!limit || list_empty(&limit->line))
			WRITE_ONCE(cmd->q->withhold, 0);
		if (!limit)
			return 0;
		if (is_exempt(cmd->req.cdb)) {
			srpt_limit_put(limit);
			return 0;
		}
		join_line(limit, cmd);
	} else if (age_of(cmd) >= MAX_WAIT) {
		spin_lock(&limit->lock);
		serve(limit, cmd);
		refuse = !cmd->ticket.admitted && must_refuse(limit, cmd);
		spin_unlock(&limit->lock);
	}
	if (refuse) {
		srpt_limit_leave(cmd);
		return -EBUSY;
	}
	return READ_ONCE(cmd->ticket.admitted) ? 0 : -EAGAIN;
}

/* The worker calls this as it refuses a command that has a limit, or frees its slot. */
void srpt_limit_leave(struct srpt_cmd *cmd)
{
	struct srpt_limit *limit = cmd->ticket.limit;
	struct srpt_cmdq *q = cmd->q;

	spin_lock(&limit->lock);
	if (cmd->ticket.admitted)
		limit->nr_admitted--;
	else
		list_del(&cmd->ticket.link);
	serve(limit, NULL);
	spin_unlock(&limit->lock);
	if (q->withhold && age_of(cmd) < MAX_WAIT / 4)
		WRITE_ONCE(q->withhold, q->withhold - 1);
	cmd->ticket.limit = NULL;
	srpt_limit_put(limit);
}
