// SPDX-License-Identifier: GPL-2.0
/*
 * Lets a cluster manager fence a TPG, and give it a role. These files are not
 * attributes, so targetcli saves none of them, and can't undo a fence as it
 * undoes "enable" whenever it starts.
 */

#include <linux/wait_bit.h>
#include <target/target_core_fabric.h>

#include "admin/gateway.h"
#include "listen/client.h"
#include "nexus/nexus.h"
#include "nexus/registry.h"
#include "task/cmdq.h"

/* No signal ends this wait, so a more patient writer repeats its write. */
#define FENCE_TIMEOUT (5 * HZ)

static const char *const role_names[] = {
	[SRPT_ROLE_SINGLE] = "single",
	[SRPT_ROLE_ACTIVE] = "active",
	[SRPT_ROLE_STANDBY] = "standby",
	[SRPT_ROLE_PEER] = "peer",
};

static struct srpt_tpg *tpg_of(struct config_item *item)
{
	return srpt_to_tpg(to_tpg(item));
}

static unsigned int count_backend_commands(const struct srpt_tpg *tpg)
{
	struct srpt_nexus *nexus;
	struct srpt_channel *ch;
	unsigned int count = 0;

	mutex_lock(&srpt_mutex);
	srpt_for_each_nexus(nexus)
		if (nexus->tpg == tpg)
			srpt_for_each_channel(ch, nexus)
				count += srpt_cmdq_count_in_lio(&ch->cmdq);
	mutex_unlock(&srpt_mutex);
	return count;
}

ssize_t srpt_backend_commands_show(struct config_item *item, char *page)
{
	return sprintf(page, "%u\n", count_backend_commands(tpg_of(item)));
}

/* A nexus lasts until LIO has given back the last of its commands. */
static bool fence_holds(const struct srpt_tpg *tpg)
{
	bool holds;

	mutex_lock(&srpt_mutex);
	holds = tpg->fenced && !atomic_read_acquire(&tpg->nexuses);
	mutex_unlock(&srpt_mutex);
	return holds;
}

static int await_fence(struct srpt_tpg *tpg)
{
	wait_var_event_timeout(&tpg->nexuses, !atomic_read(&tpg->nexuses),
			       FENCE_TIMEOUT);
	if (fence_holds(tpg)) {
		pr_notice("target %s is fenced\n", tpg->target->wwn);
		return 0;
	}
	pr_warn("target %s is not fenced yet, with %u commands in a backend; srptctl doctor names the disk\n",
		tpg->target->wwn, count_backend_commands(tpg));
	return -EBUSY;
}

ssize_t srpt_fence_show(struct config_item *item, char *page)
{
	return sprintf(page, "%d\n", READ_ONCE(tpg_of(item)->fenced));
}

ssize_t srpt_fence_store(struct config_item *item, const char *text, size_t len)
{
	struct srpt_tpg *tpg = tpg_of(item);
	bool fenced = sysfs_streq(text, "1");

	if (!fenced && !sysfs_streq(text, "0")) {
		pr_err("fence must be 0 or 1\n");
		return -EINVAL;
	}
	srpt_report_rearm();
	mutex_lock(&srpt_mutex);
	if (fenced)
		srpt_close_nexuses_of_tpg(tpg, SRPT_TPG_FENCED);
	else if (tpg->fenced)
		pr_notice("target %s is no longer fenced; its role is %s\n",
			  tpg->target->wwn, role_names[tpg->role]);
	WRITE_ONCE(tpg->fenced, fenced);
	srpt_review_dynamic_nexuses();
	mutex_unlock(&srpt_mutex);
	srpt_match_ports();
	return fenced ? await_fence(tpg) ?: len : len;
}

ssize_t srpt_role_show(struct config_item *item, char *page)
{
	return sprintf(page, "%s\n", role_names[READ_ONCE(tpg_of(item)->role)]);
}

/* A session keeps the role of its login, so none may outlast a change. */
ssize_t srpt_role_store(struct config_item *item, const char *text, size_t len)
{
	int role = sysfs_match_string(role_names, text);
	struct srpt_tpg *tpg = tpg_of(item);
	bool busy;

	if (role < 0) {
		pr_err("role must be single, active, standby or peer\n");
		return -EINVAL;
	}
	if (role != SRPT_ROLE_SINGLE && READ_ONCE(tpg->write_back.list)) {
		pr_err("a gateway's write_back must be none, since a failover would lose writes\n");
		return -EPERM;
	}
	mutex_lock(&srpt_mutex);
	busy = role != tpg->role && atomic_read(&tpg->nexuses);
	if (!busy)
		WRITE_ONCE(tpg->role, role);
	srpt_review_dynamic_nexuses();
	mutex_unlock(&srpt_mutex);
	if (busy) {
		pr_err("role can't change while its TPG has a session; fence it first\n");
		return -EBUSY;
	}
	srpt_match_ports();
	return len;
}
