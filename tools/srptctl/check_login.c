// SPDX-License-Identifier: GPL-2.0
/* What initiators have met with: refusals, disconnects and sessions. */
#include <inttypes.h>
#include <string.h>

#include "checks.h"
#include "cures.h"
#include "fs.h"
#include "names.h"
#include "output.h"

#define RECENT_SECONDS 3600
#define COMMAND_MARK "run: "
#define IPV4_ACL_PREFIX "00000000000000000000ffff"

bool refusal_is_recent(const struct record *refusal)
{
	return record_number(refusal, "age") < RECENT_SECONDS;
}

static bool on_port_of(const struct srp_export *exp,
		       const struct record *record)
{
	return exp->port && port_in_record(exp->port, record);
}

static bool logged_in_since(const struct system *sys,
			    const struct record *refusal)
{
	static const char *const keys[] = { "device", "port", "initiator_id",
					    "address" };

	for_each(session, sys->sessions.records, sys->sessions.count) {
		bool same = true;

		for_each(key, keys, ARRAY_SIZE(keys))
			same &= record_is(session, *key,
					  record_text(refusal, *key));
		if (same)
			return true;
	}
	return false;
}

/* Whether an ACL now names the peer by its port ID, GID, GUID or address. */
static bool has_acl_for(const struct srp_export *exp,
			const struct record *refusal)
{
	const char *id = record_text(refusal, "initiator_id");
	const char *address = name_digits(record_text(refusal, "address"));
	const char *guid = name_guid(id);
	const char *const names[4] = {
		/* An ID that looks like an address is never believed. */
		strncmp(id, IPV4_ACL_PREFIX, strlen(IPV4_ACL_PREFIX)) ? id : "",
		format("fe80000000000000%s", guid),
		guid,
		address,
	};

	for_each(acl, exp->acls, exp->nr_acls)
		for_each(name, names, ARRAY_SIZE(names))
			if (**name && !strcmp(name_digits(acl->name), *name))
				return true;
	return exp->demo_mode;
}

/* The module remembers a refusal after its cause has gone. */
static bool is_cured(const struct system *sys, const struct record *refusal)
{
	if (!record_is(refusal, "kind", "login"))
		return false;
	for_each(exp, sys->exports.exports, sys->exports.count) {
		if (!on_port_of(exp, refusal))
			continue;
		if (record_is(refusal, "reason", "not-configured"))
			return true;
		if (!exp->enabled)
			continue;
		if (record_is(refusal, "reason", "disabled") ||
		    (record_is(refusal, "reason", "no-acl") &&
		     has_acl_for(exp, refusal)))
			return true;
	}
	return logged_in_since(sys, refusal);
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

/* An idle ACL that holds the refused port's GUID was surely meant for it. */
static const struct acl *look_alike(const struct system *sys,
				    const struct record *refusal)
{
	const char *guid = name_guid(record_text(refusal, "initiator_id"));

	if (!record_is(refusal, "reason", "no-acl") || name_is_zero(guid))
		return NULL;
	for_each(exp, sys->exports.exports, sys->exports.count) {
		if (!on_port_of(exp, refusal))
			continue;
		for_each(acl, exp->acls, exp->nr_acls)
			if (strstr(name_digits(acl->name), guid) &&
			    !acl_in_use(sys, exp, acl))
				return acl;
	}
	return NULL;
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
	const struct acl *meant = look_alike(sys, refusal);
	const char *text = record_text(refusal, "text");
	const char *command = strstr(text, COMMAND_MARK);
	int len = command ? command - text : (int)strlen(text);

	finding(meant ? LEVEL_ERROR : LEVEL_WARNING, "refusals",
		"%s %s (%s) on %s port %s, %s, last %" PRIu64 " s ago",
		what_happened(refusal), record_text(refusal, "initiator_id"),
		record_text(refusal, "address"), record_text(refusal, "device"),
		record_text(refusal, "port"),
		plural(record_number(refusal, "count"), "time"),
		record_number(refusal, "age"));
	while (len && strchr(" ;,.", text[len - 1]))
		len--;
	because("The module says: %.*s.", len, text);
	if (meant)
		because("ACL %s holds this initiator's GUID, but is neither its port ID nor its GID.",
			name_shown(meant->name));
	/* Pasting it admits whoever knocked, so that is for a person to judge. */
	if (command)
		cure_on(ON_TARGET,
			record_is(refusal, "reason", "no-acl") ?
				"if this initiator is yours" :
				NULL,
			"%s", command + strlen(COMMAND_MARK));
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

static const struct lun *first_writable_lun(const struct srp_export *exp,
					    const struct record *session)
{
	for_each(acl, exp->acls, exp->nr_acls) {
		if (!record_is(session, "acl", acl->name))
			continue;
		for_each(mapped, acl->luns, acl->nr_luns)
			if (!mapped->read_only)
				return mapped->lun;
	}
	return NULL;
}

/*
 * Names the disk by its WWID, as a guessed /dev/sdX might be another one. Any
 * disk but the one that doctor made may hold data, so only that is formatted.
 */
static void suggest_mount(const struct lun *lun)
{
	const char *wwid = lun ? lun_wwid(lun) : NULL;
	const char *disk;

	if (!wwid)
		return;
	disk = format(
		"d=/dev/$(grep -l %s /sys/block/*/device/wwid | head -1 | cut -d/ -f4)",
		wwid);
	because("It has written nothing yet. To use %s from Linux:",
		base_name(lun->backstore));
	if (strcmp(base_name(lun->backstore), SAMPLE_DISK)) {
		cure_on(ON_INITIATOR, "shows the disk and what it holds",
			"%s; lsblk -f $d", disk);
		return;
	}
	cure_on(ON_INITIATOR, "formats the disk if it is blank",
		"%s; blkid -p $d || mkfs.ext4 $d", disk);
	cure_on(ON_INITIATOR, "only if no other host has it mounted",
		"%s; mkdir -p /mnt/srp && mount $d /mnt/srp", disk);
}

static void check_export_sessions(const struct system *sys,
				  const struct srp_export *exp)
{
	bool any = false;

	for_each(session, sys->sessions.records, sys->sessions.count) {
		if (!session_in_export(session, exp))
			continue;
		any = true;
		finding(LEVEL_OK, "sessions", "%s (%s) is logged in to %s",
			record_text(session, "initiator_id"),
			record_text(session, "address"), exp->label);
		if (!record_number(session, "write_bytes"))
			suggest_mount(first_writable_lun(exp, session));
	}
	if (any || !exp->enabled || !exp->port ||
	    !(exp->nr_acls || exp->demo_mode))
		return;
	finding(LEVEL_ADVICE, "sessions", "nobody is logged in to %s",
		exp->label);
	because("Initiators start the login; the target only waits.");
	cure_not_logged_in(sys, exp->port);
}

void check_sessions(const struct system *sys)
{
	if (!sys->sessions.readable)
		return;
	for_each(exp, sys->exports.exports, sys->exports.count)
		check_export_sessions(sys, exp);
}
