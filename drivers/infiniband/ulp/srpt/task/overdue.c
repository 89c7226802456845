// SPDX-License-Identifier: GPL-2.0
/*
 * Logs a command that has been held for ten seconds, and then its end.
 *
 * A disk that stalls holds hundreds of commands, so those of one account share
 * their lines: one for the first to be overdue, and one for the last to end. A
 * table's timer runs only while the table has commands.
 */

#include <linux/ratelimit.h>

#include "base/work.h"
#include "task/ledger.h"
#include "task/overdue.h"
#include "task/slots.h"

#define OVERDUE_US (10 * USEC_PER_SEC)
/* Commands that fall due one after another don't cost a look each. */
#define MIN_PAUSE_US (USEC_PER_SEC / 2)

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
	const struct srpt_account *account = cmd->lunq->account;
	const struct srpt_backing *backing = &account->backing;
	struct srpt_peer peer = cmd->conn->peer;
	char who[SRPT_PEER_TEXT_LEN];

	strscpy(peer.host, cmd->q->set->ledger->host, sizeof(peer.host));
	srpt_format_peer(&peer, who);
	pr_warn("LUN %llu of %s, backed by %*pE%s%*pE: %s %llu s%s%s\n",
		account->lun, who, (int)strlen(backing->backstore),
		backing->backstore, *backing->device ? " on " : "",
		(int)strlen(backing->device), backing->device, news,
		div_u64(us, USEC_PER_SEC), *holder ? " " : "", holder);
}

static void become_overdue(struct srpt_cmd *cmd)
{
	struct srpt_account *account = cmd->lunq->account;
	struct srpt_ledger *ledger = cmd->q->set->ledger;

	cmd->overdue = true;
	mutex_lock(&ledger->mutex);
	if (!account->nr_overdue++ && __ratelimit(&held_commands)) {
		account->overdue_since = cmd->times.arrived;
		log_news(cmd, "a command has been held for",
			 cmd->q->now - cmd->times.arrived,
			 holders[srpt_cmd_stage(cmd)]);
	}
	mutex_unlock(&ledger->mutex);
}

/* The worker calls this as it frees the slot of an overdue command. */
void srpt_overdue_ended(struct srpt_cmd *cmd)
{
	struct srpt_account *account = cmd->lunq->account;
	struct srpt_ledger *ledger = cmd->q->set->ledger;

	cmd->overdue = false;
	mutex_lock(&ledger->mutex);
	if (!--account->nr_overdue && account->overdue_since) {
		log_news(cmd, "the wait has ended after",
			 srpt_clock_us() - account->overdue_since, "");
		account->overdue_since = 0;
	}
	mutex_unlock(&ledger->mutex);
}

/* The worker calls this when a look is due, if its table has commands. */
void srpt_overdue_look(struct srpt_cmdq *q)
{
	u64 age, pause = OVERDUE_US;
	struct srpt_cmd *cmd;

	for (cmd = srpt_first_slot(q); cmd; cmd = cmd->next_slot) {
		if (!cmd->times.arrived || cmd->overdue || !cmd->lunq->account)
			continue;
		age = q->now - cmd->times.arrived;
		if (age >= OVERDUE_US)
			become_overdue(cmd);
		else
			pause = min(pause, OVERDUE_US - age);
	}
	WRITE_ONCE(q->look_due, false);
	queue_delayed_work(srpt_io_wq, &q->look_timer,
			   usecs_to_jiffies(max_t(u64, pause, MIN_PAUSE_US)));
}
