// SPDX-License-Identifier: GPL-2.0
/*
 * Logs a command that has been held for ten seconds, and then its end. It also has
 * task/blocker.c look again at the commands whose waits can end by themselves.
 *
 * A disk that stalls holds hundreds of commands, so those of one path and LUN share
 * their lines: one for the first to be overdue, and one for the last to end. A
 * table's timer runs only while the table has commands.
 */

#include <linux/ratelimit.h>

#include "base/work.h"
#include "task/overdue.h"
#include "task/slots.h"

#define OVERDUE_US (10 * USEC_PER_SEC)

static DEFINE_RATELIMIT_STATE(held_commands, 10 * HZ, 64);

static const char *const holders[] = {
	[SRPT_STAGE_QUEUE] = "in the target's queue",
	[SRPT_STAGE_BACKEND] = "by the disk",
	[SRPT_STAGE_FABRIC] = "by the fabric or the host",
};

static void timer_expired(struct work_struct *work)
{
	struct srpt_cmdq *q = container_of(work, typeof(*q), look_timer.work);

	WRITE_ONCE(q->look_due, true);
	srpt_conn_kick(q->conn);
}

void srpt_overdue_init(struct srpt_cmdq *q)
{
	INIT_DELAYED_WORK(&q->look_timer, timer_expired);
	q->look_due = true;
}

static void log_news(const struct srpt_cmd *cmd, const char *news, u64 us,
		     const char *holder)
{
	const struct srpt_backing *backing = &cmd->lunq->disk->backing;
	struct srpt_peer peer = cmd->q->conn->peer;
	char who[SRPT_PEER_TEXT_LEN];

	strscpy(peer.host, cmd->q->set->stats->host, sizeof(peer.host));
	srpt_format_peer(&peer, who);
	pr_warn("LUN %llu of %s, backed by %*pE%s%*pE: %s %llu s%s%s\n",
		cmd->lunq->lun, who, (int)strlen(backing->backstore),
		backing->backstore, *backing->device ? " on " : "",
		(int)strlen(backing->device), backing->device, news,
		div_u64(us, USEC_PER_SEC), *holder ? " " : "", holder);
}

static void become_overdue(struct srpt_cmd *cmd)
{
	struct srpt_lun_stats *stats = cmd->lunq->lun_stats;

	srpt_stats_lock();
	if (!stats->nr_overdue++ &&
	    stats->disk->backing.index != SRPT_NO_DISK &&
	    __ratelimit(&held_commands)) {
		stats->overdue_since = cmd->times.arrived;
		log_news(cmd, "a command has been held for",
			 cmd->q->now - cmd->times.arrived,
			 holders[srpt_cmd_stage(cmd)]);
	}
	srpt_stats_unlock();
}

/* The worker calls this as it frees the slot of an overdue command. */
void srpt_overdue_ended(struct srpt_cmd *cmd)
{
	struct srpt_lun_stats *stats = cmd->lunq->lun_stats;

	srpt_stats_lock();
	if (!--stats->nr_overdue && stats->overdue_since) {
		log_news(cmd, "the wait has ended after",
			 srpt_clock_us() - stats->overdue_since, "");
		stats->overdue_since = 0;
	}
	srpt_stats_unlock();
}

/* The worker calls this when a look is due, if its table has commands. */
void srpt_overdue_look(struct srpt_cmdq *q)
{
	u64 until = q->now - min_t(u64, q->now, OVERDUE_US);
	enum srpt_reason_to_wait why;
	struct srpt_cmd *cmd;

	for (cmd = srpt_first_slot(q); cmd; cmd = cmd->next_slot) {
		if (!cmd->times.arrived)
			continue;
		why = READ_ONCE(cmd->wait.why);
		if (why == SRPT_WAIT_LIST || why == SRPT_WAIT_LIMIT ||
		    why == SRPT_WAIT_ORPHAN)
			srpt_lunq_recheck(cmd->lunq);
		if (cmd->times.arrived <= until && !srpt_cmd_overdue(cmd))
			become_overdue(cmd);
	}
	q->overdue_until = until;
	WRITE_ONCE(q->look_due, false);
	queue_delayed_work(srpt_io_wq, &q->look_timer, HZ);
}
