// SPDX-License-Identifier: GPL-2.0
/*
 * Gives the paths of a host one limit. Each ACL keeps its own attributes, so
 * that they can be restored in any order, and the strictest of them count.
 */

#include "nexus/host.h"
#include "nexus/path.h"
#include "nexus/registry.h"
#include "task/limit.h"

static void tighten(struct srpt_rates *rates, struct srpt_tpg *tpg,
		    const char *host)
{
	struct srpt_acl *acl;

	mutex_lock(srpt_lio_acls_mutex(&tpg->se_tpg));
	srpt_for_each_acl(acl, tpg) {
		if (strcmp(srpt_host_of(&acl->se_acl), host))
			continue;
		rates->iops = min_not_zero(rates->iops, acl->limit_iops);
		rates->mbps = min_not_zero(rates->mbps, acl->limit_mbps);
		rates->depth = min_not_zero(rates->depth, acl->limit_depth);
	}
	mutex_unlock(srpt_lio_acls_mutex(&tpg->se_tpg));
}

static struct srpt_rates strictest_rates(const char *host)
{
	struct srpt_rates rates = {};
	struct srpt_target *target;
	struct srpt_tpg *tpg;

	srpt_for_each_target(target)
		list_for_each_entry(tpg, &target->tpgs, link)
			tighten(&rates, tpg, host);
	return rates;
}

/* Returns a reference to the limit that the host has, or to a new one. */
static struct srpt_limit *get_limit_of(const char *host)
{
	struct srpt_limit *limit;
	struct srpt_path *path;

	srpt_for_each_path(path) {
		limit = rcu_dereference_protected(path->limit,
						  lockdep_is_held(&srpt_mutex));
		if (limit && !strcmp(limit->host, host)) {
			kref_get(&limit->ref);
			return limit;
		}
	}
	return srpt_limit_create(host);
}

/**
 * srpt_host_review() - Bring the limit of a host's paths up to date
 * @host: a host whose ACLs or paths have changed
 *
 * Context: Under srpt_mutex. It takes each TPG's acl_node_mutex.
 */
void srpt_host_review(const char *host)
{
	struct srpt_rates rates = strictest_rates(host);
	bool any = rates.iops || rates.mbps || rates.depth;
	struct srpt_limit *limit = get_limit_of(host);
	struct srpt_path *path;

	srpt_limit_set(limit, &rates);
	srpt_for_each_path(path)
		if (!strcmp(srpt_host_name(path->tag, path->acl), host))
			srpt_limit_attach(&path->limit, any ? limit : NULL);
	srpt_limit_put(limit);
}
