// SPDX-License-Identifier: GPL-2.0
/*
 * Logs each session's login and logout once, however many channels it has.
 *
 * The line for a login waits for the host's node description. A work item does
 * that waiting, so that no login depends on the subnet administrator.
 */

#include <linux/ratelimit.h>

#include "base/work.h"
#include "nexus/log.h"
#include "nexus/registry.h"

/* This lets 128 hosts return on two paths after a reboot. */
static DEFINE_RATELIMIT_STATE(logins, 60 * HZ, 256);

static void log_news(struct srpt_nexus *nexus, const char *news,
		     const char *reason)
{
	struct srpt_peer peer = nexus->peer;
	char who[SRPT_PEER_TEXT_LEN];

	srpt_stats_name_peer(&nexus->path->stats, &peer);
	srpt_format_peer(&peer, who);
	pr_info("session %llu, %s: %s%s\n", nexus->id, who, news, reason);
}

static void catch_up(struct srpt_nexus *nexus)
{
	struct srpt_log *log = &nexus->log;

	lockdep_assert_held(&srpt_mutex);
	if (log->accepted && !log->open) {
		log->open = true;
		log->muted = !__ratelimit(&nexus->path->log_limit) ||
			     !__ratelimit(&logins);
		if (!log->muted)
			log_news(nexus, "logged in", "");
	}
	if (log->open && log->lost) {
		log->open = false;
		log->accepted = false;
		if (log->muted)
			return;
		if (log->lost == SRPT_LOGOUT)
			log_news(nexus, "logged out", "");
		else
			log_news(nexus, "logged out, for the reason ",
				 srpt_reason_token(log->lost));
	}
}

static void work(struct work_struct *work)
{
	struct srpt_nexus *nexus = container_of(work, typeof(*nexus), log.work);
	struct srpt_node node;
	bool found = false;

	if (!nexus->log.asked)
		found = srpt_query_node(
			nexus->port, srpt_peer_guid(&nexus->peer.ends), &node);
	nexus->log.asked = true;
	mutex_lock(&srpt_mutex);
	if (found)
		srpt_path_set_node(nexus->path, &node);
	catch_up(nexus);
	mutex_unlock(&srpt_mutex);
}

void srpt_log_init(struct srpt_nexus *nexus)
{
	INIT_WORK(&nexus->log.work, work);
}

/* A login has been answered. Its channel keeps @nexus alive. */
void srpt_log_accepted(struct srpt_nexus *nexus)
{
	struct srpt_log *log = &nexus->log;

	mutex_lock(&srpt_mutex);
	if (!log->accepted)
		queue_work(srpt_control_wq, &log->work);
	log->accepted = true;
	mutex_unlock(&srpt_mutex);
}

/* The last channel of @nexus has closed, or with no @reason another has joined. */
void srpt_log_lost(struct srpt_nexus *nexus, enum srpt_reason reason)
{
	lockdep_assert_held(&srpt_mutex);
	nexus->log.lost = reason;
	if (nexus->log.open)
		catch_up(nexus);
}

/* A work item that is still queued could wait behind the caller, so it is done here. */
void srpt_log_close(struct srpt_nexus *nexus)
{
	if (!cancel_work_sync(&nexus->log.work))
		return;
	mutex_lock(&srpt_mutex);
	catch_up(nexus);
	mutex_unlock(&srpt_mutex);
}
