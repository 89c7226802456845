// SPDX-License-Identifier: GPL-2.0
/* Who is logged in, and how a new user goes on from there. */
#include <string.h>

#include "checks.h"
#include "cures.h"
#include "fs.h"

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
	const char *wwid = lun ? backstore_wwid(lun->store) : NULL;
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

/* @record is a session or a refusal, and @host its host's name if that is known. */
const char *peer_name(const char *host, const struct record *record)
{
	const char *address = record_text(record, "address");
	const char *id = record_text(record, "initiator_id");

	if (host && *host && strcmp(host, address))
		return format("%s, as %s (%s),", host, id, address);
	return format("%s (%s)", id, address);
}

static void check_export_sessions(const struct system *sys,
				  const struct srp_export *exp)
{
	bool any = false;

	for_each(session, sys->sessions.records, sys->sessions.count) {
		if (!session_in_export(session, exp))
			continue;
		any = true;
		finding(LEVEL_OK, "sessions", "%s is logged in to %s",
			peer_name(session_host_name(&sys->hosts, session),
				  session),
			exp->label);
		if (!record_number(session, "write_bytes"))
			suggest_mount(first_writable_lun(exp, session));
	}
	if (any || !exp->enabled || !exp->port || !port_is_active(exp->port) ||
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
