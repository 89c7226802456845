// SPDX-License-Identifier: GPL-2.0
/*
 * Recent refusals and disconnects. The module says what the configuration would
 * do with each peer now, and this file makes the sentences and the commands.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"
#include "compare.h"
#include "cures.h"
#include "names.h"
#include "output.h"
#include "reasons.h"

#define RECENT_SECONDS 3600
#define FLAPPING_SECONDS 60
#define FLAPPING_COUNT 3
/* A card's ports are numbered on from its node GUID. */
#define MAX_PORTS 2

bool refusal_is_recent(const struct record *refusal)
{
	return record_number(refusal, "age") < RECENT_SECONDS;
}

static bool is_logged_in(const struct system *sys, const struct record *refusal)
{
	static const char *const keys[] = { "device", "port", "initiator_id",
					    "address" };

	for_each(session, sys->sessions.records, sys->sessions.count) {
		bool same = record_is(session, "state", "live");

		for_each(key, keys, ARRAY_SIZE(keys))
			same &= record_is(session, *key,
					  record_text(refusal, *key));
		if (same)
			return true;
	}
	return false;
}

static bool is_about_configuration(const struct record *refusal)
{
	return record_is(refusal, "reason", "not-configured") ||
	       record_is(refusal, "reason", "disabled") ||
	       record_is(refusal, "reason", "no-acl");
}

/* Of two hosts with one port ID, one is always logged in. */
static bool is_flapping(const struct record *refusal)
{
	return record_is(refusal, "reason", "replaced") &&
	       record_number(refusal, "count") >= FLAPPING_COUNT &&
	       record_number(refusal, "age") < FLAPPING_SECONDS;
}

/* The module remembers a refusal after its cause has gone. */
static bool is_cured(const struct system *sys, const struct record *refusal)
{
	const char *now = record_text(refusal, "now");

	/* A block is on purpose, and check_export.c reports it while it lasts. */
	if (record_is(refusal, "reason", "blocked") ||
	    record_is(refusal, "reason", "acl-blocked"))
		return true;
	/* It also reports a fence, which each change of a gateway's role puts up. */
	if (record_is(refusal, "reason", "fenced") ||
	    record_is(refusal, "reason", "tpg-fenced"))
		return true;
	if (record_is(refusal, "kind", "command") || is_flapping(refusal) ||
	    record_is(refusal, "reason", "extra-channel"))
		return false;
	if (is_about_configuration(refusal) && *now &&
	    !record_is(refusal, "reason", now))
		return true;
	return is_logged_in(sys, refusal);
}

static const struct srp_export *export_of(const struct system *sys,
					  const struct record *refusal)
{
	for_each(exp, sys->exports.exports, sys->exports.count)
		if (session_in_export(refusal, exp))
			return exp;
	return NULL;
}

static bool acl_in_use(const struct system *sys, const struct srp_export *exp,
		       const struct acl *acl)
{
	for_each(session, sys->sessions.records, sys->sessions.count)
		if (session_in_export(session, exp) &&
		    record_is(session, "acl", acl->name))
			return true;
	return false;
}

/* Says in what way an ACL's name just misses a GUID, or returns NULL. */
static const char *near_miss(const char *name, const char *guid)
{
	const char *own = name_guid(name);
	uint64_t gap = strtoull(guid, NULL, 16) - strtoull(own, NULL, 16);
	int wrong = 0;

	if (!*own || name_is_zero(guid))
		return NULL;
	if (strstr(name_digits(name), guid))
		return "holds this initiator's GUID, but is neither its port ID nor its GID";
	if (gap <= MAX_PORTS)
		return "seems to have the GUID of this initiator's card, or of its other port";
	for (int i = 0; i < GUID_DIGITS; i++)
		wrong += own[i] != guid[i];
	return wrong == 1 ? "differs from this initiator's GUID in one digit" :
			    NULL;
}

/* Returns a sentence about an idle ACL that was surely meant for the peer. */
static const char *misplaced_acl(const struct system *sys,
				 const struct record *refusal)
{
	const char *guid = name_guid(record_text(refusal, "initiator_gid"));
	const char *other = record_text(refusal, "admitted_by");
	const struct srp_export *exp = export_of(sys, refusal);

	if (!exp || !record_is(refusal, "reason", "no-acl"))
		return NULL;
	/* Behind a switch, srp_daemon also tries the ports that are not meant for it. */
	for_each(session, sys->sessions.records, sys->sessions.count)
		if (record_is(session, "initiator_guid", guid))
			return NULL;
	if (*other)
		return format(
			"Its ACL is on the other port, %s. The cables are crossed, or it needs an ACL here too.",
			name_shown(other));
	for_each(acl, exp->acls, exp->nr_acls) {
		const char *how = near_miss(acl->name, guid);

		if (how && !acl_in_use(sys, exp, acl))
			return format("ACL %s %s.", name_shown(acl->name), how);
	}
	return NULL;
}

/* A new, empty target would stand in the way of one that has LUNs. */
static bool a_target_may_belong_here(const struct system *sys)
{
	for_each(exp, sys->exports.exports, sys->exports.count)
		if (!exp->port)
			return true;
	return saved_may_hold_more(sys);
}

static void explain_no_target(const struct system *sys,
			      const struct record *refusal)
{
	because("The port is not configured.");
	if (*record_text(refusal, "target") || a_target_may_belong_here(sys))
		return;
	for_each(port, sys->ports.ports, sys->ports.count)
		if (port_in_record(port, refusal))
			cure_no_target(sys, port);
}

static void explain(const struct system *sys, const struct record *refusal)
{
	const struct srp_export *exp = export_of(sys, refusal);

	/* A module from before an upgrade gives only the text. */
	if (!is_about_configuration(refusal) ||
	    !*record_text(refusal, "initiator_gid")) {
		explain_reason(sys, refusal);
	} else if (record_is(refusal, "reason", "not-configured")) {
		explain_no_target(sys, refusal);
	} else if (record_is(refusal, "reason", "disabled")) {
		because("Its TPG is disabled.");
		if (exp)
			cure_disabled(exp);
	} else {
		because("No ACL names it.");
		if (exp)
			cure_no_acl(sys, exp,
				    record_text(refusal, "initiator_gid"));
	}
}

static const char *what_happened(const struct record *refusal)
{
	if (record_is(refusal, "kind", "login"))
		return "refused";
	if (record_is(refusal, "kind", "command"))
		return "refused a command from";
	return "disconnected";
}

static void report_refusal(const struct system *sys,
			   const struct record *refusal)
{
	const char *misplaced = misplaced_acl(sys, refusal);

	finding(misplaced ? LEVEL_ERROR : LEVEL_WARNING, "refusals",
		"%s %s on %s port %s, %s, last %" PRIu64 " s ago",
		what_happened(refusal),
		peer_name(record_text(refusal, "host"), refusal),
		record_text(refusal, "device"), record_text(refusal, "port"),
		plural(record_number(refusal, "count"), "time"),
		record_number(refusal, "age"));
	explain(sys, refusal);
	if (misplaced)
		because("%s", misplaced);
}

void check_refusals(const struct system *sys)
{
	bool any = false;

	for_each(refusal, sys->refusals.records, sys->refusals.count) {
		if (!refusal_is_recent(refusal) || is_cured(sys, refusal))
			continue;
		report_refusal(sys, refusal);
		any = true;
	}
	if (!any && sys->refusals.readable)
		finding(LEVEL_OK, "refusals",
			"no refusal or disconnect of the last hour needs attention");
}
