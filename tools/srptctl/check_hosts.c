// SPDX-License-Identifier: GPL-2.0
/* Each host's paths, and whether it knows of its disks as they are now. */
#include <inttypes.h>
#include <string.h>

#include "checks.h"
#include "cures.h"
#include "fs.h"
#include "output.h"

/* A disk's size is rounded down to whole blocks, which are no larger than this. */
#define ROUNDING_BYTES 65536

/* The first LUN of a host that needs a rescan, and whether there are others. */
struct news {
	const char *first;
	bool more;
};

static void report_lost_route(const struct system *sys,
			      const struct route *route)
{
	if (!route->path)
		because("It has an ACL for a path %s, but has not logged in there.",
			route->label);
	else if (record_number(route->path, "sessions"))
		because("The path from %s has lost its link.", route->label);
	else
		because("The path from %s ended %" PRIu64 " s ago.",
			route->label, record_number(route->path, "age"));
	for_each(exp, sys->exports.exports, sys->exports.count)
		if (exp->enabled && !strcmp(exp->target, route->target))
			return cure_not_logged_in(sys, exp->port);
}

/* A host with no path at all is taken to be switched off. */
static void check_routes(const struct system *sys, const struct host *host)
{
	if (!host->nr_up)
		return;
	if (host->nr_up == host->nr_routes) {
		finding(LEVEL_OK, "hosts", "%s has %s", host->name,
			plural(host->nr_up, "path"));
		return;
	}
	finding(LEVEL_WARNING, "hosts", "%s is down to %zu of its %zu paths",
		host->name, host->nr_up, host->nr_routes);
	for_each(route, host->routes, host->nr_routes)
		if (!route->up)
			report_lost_route(sys, route);
	because("If a path is gone for good, delete its ACL. One in demo mode is forgotten after an hour.");
}

static void add_news(struct news *news, unsigned int number,
		     const struct lun *lun)
{
	struct arena_block *mark = arena_mark();
	const char *text = format("LUN %u (%s)", number, lun->store->id);

	if (!news->first) {
		news->first = text;
		return;
	}
	news->more |= !!strcmp(news->first, text);
	arena_release_to(mark);
}

/* A host sends commands to each LUN as it finds it, so each has an account. */
static void compare_lun(const struct system *sys, uint64_t path,
			unsigned int number, const struct lun *lun,
			struct news *unseen, struct news *grown)
{
	const struct account *account = accounts_find(
		&sys->hosts.accounts, path, number, lun->backstore);

	if (!account)
		add_news(unseen, number, lun);
	else if (account->told_bytes &&
		 lun->store->bytes >= account->told_bytes + ROUNDING_BYTES)
		add_news(grown, number, lun);
}

static void compare_path(const struct system *sys, const struct record *path,
			 const struct srp_export *exp, struct news *unseen,
			 struct news *grown)
{
	const struct acl *acl = export_find_acl(exp, record_text(path, "acl"));
	uint64_t id = record_number(path, "id");

	if (record_number(path, "dynamic")) {
		for_each(lun, exp->luns, exp->nr_luns)
			compare_lun(sys, id, lun->number, lun, unseen, grown);
	} else if (acl) {
		for_each(mapped, acl->luns, acl->nr_luns)
			compare_lun(sys, id, mapped->number, mapped->lun,
				    unseen, grown);
	}
}

static void report_unseen(const struct host *host, struct news unseen)
{
	finding(LEVEL_ADVICE, "rescan", "%s has not found %s%s", host->name,
		unseen.first, unseen.more ? ", among others" : "");
	because("A host looks for disks only as it logs in. On ESXi, rescan the storage adapter.");
	cure_rescan();
}

static void report_grown(const struct host *host, struct news grown)
{
	finding(LEVEL_ADVICE, "rescan", "%s has not seen that %s has grown%s",
		host->name, grown.first, grown.more ? ", among others" : "");
	because("A host keeps the old size until it rescans. On ESXi, rescan the storage adapter. Under Linux's multipath, go on with \"multipathd resize map\".");
	cure_on(ON_INITIATOR, NULL,
		"for h in /sys/class/srp_host/*; do for f in /sys/class/scsi_device/${h##*/host}:*/device/rescan; do echo 1 > $f; done; done");
}

static void check_knowledge(const struct system *sys, const struct host *host)
{
	struct news unseen = {}, grown = {};

	for_each(path, host->paths, host->nr_paths)
		for_each(exp, sys->exports.exports, sys->exports.count)
			if (record_number(*path, "sessions") &&
			    session_in_export(*path, exp))
				compare_path(sys, *path, exp, &unseen, &grown);
	if (unseen.first)
		report_unseen(host, unseen);
	if (grown.first)
		report_grown(host, grown);
}

void check_hosts(const struct system *sys)
{
	check_owners(sys);
	for_each(host, sys->hosts.hosts, sys->hosts.count) {
		check_routes(sys, host);
		check_knowledge(sys, host);
	}
}
