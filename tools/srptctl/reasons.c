// SPDX-License-Identifier: GPL-2.0
/* Explains the refusals and disconnects that a target, TPG or ACL won't cure. */
#include "cures.h"
#include "reasons.h"
#include "report.h"

enum sequel {
	NOTHING,
	LOGIN_LINE, /* the line that srptctl prints doesn't have the fault */
	LOGGED_DETAIL, /* only the log's text has the particulars */
};

static const struct reason {
	const char *token;
	const char *sentence;
	enum sequel sequel;
} reasons[] = {
	{ "iu-length",
	  "It asks for IUs of a length that srp_max_req_size doesn't allow. Raise that parameter, or log in with max_it_iu_size.",
	  LOGIN_LINE },
	{ "wrong-target-id",
	  "Its id_ext or ioc_guid is not this target's, or it is logged in already with another id_ext.",
	  LOGIN_LINE },
	{ "buffer-format",
	  "It needs a kind of descriptor that SRP doesn't define. Update its driver.",
	  NOTHING },
	{ "half-open-limit",
	  "It has begun more logins than max_half_open allows, and not finished them.",
	  NOTHING },
	{ "channel-limit", "A limit on channels has been reached.",
	  LOGGED_DETAIL },
	{ "extra-channel",
	  "It has fewer channels than it asked for, since a limit is near and the rest is kept for other hosts. It works, but a Linux host that had more before can't reconnect.",
	  LOGGED_DETAIL },
	{ "no-resources", "The target could not set up its channel.",
	  LOGGED_DETAIL },
	{ "malformed", "Its login request is not valid.", LOGGED_DETAIL },
	{ "malformed-command", "The command is not valid, or is over a limit.",
	  LOGGED_DETAIL },
	{ "replaced",
	  "It logged in again. If that repeats, look for two hosts with one port ID, or for timeouts in its log.",
	  NOTHING },
	{ "tpg-disabled",
	  "Its TPG was disabled or removed. It can log in again once that is enabled.",
	  NOTHING },
	{ "acl-changed",
	  "Its ACL was removed or changed. It can log in again if an ACL names it.",
	  NOTHING },
	{ "device-removed",
	  "The card was removed. The target serves again when it returns.",
	  NOTHING },
	{ "device-failed",
	  "The card had a fatal error. See its driver's messages, and check its cooling and firmware.",
	  NOTHING },
	{ "login-abandoned",
	  "It never finished its login. Look at its log, and at the link.",
	  NOTHING },
	{ "protocol-error", "It broke the SRP protocol.", LOGGED_DETAIL },
	{ "link-down",
	  "The link of the target's own port was down. Check the cable, and whatever is at its other end.",
	  NOTHING },
	{ "retries-exhausted",
	  "The card had its retries exhausted, which is the fabric or the host, not the disk. Check that the host is up, and then the cable.",
	  NOTHING },
	{ "not-receiving",
	  "It stopped receiving. Check whether it has hung, and then the cable.",
	  NOTHING },
	{ "bad-key",
	  "It refused an RDMA to a buffer that it had offered. Look for timeouts or mapping errors in its log.",
	  NOTHING },
	{ "queue-error", "Its queue pair failed.", LOGGED_DETAIL },
};

void explain_reason(const struct system *sys, const struct record *refusal)
{
	enum sequel sequel = LOGGED_DETAIL;

	for_each(reason, reasons, ARRAY_SIZE(reasons)) {
		if (!record_is(refusal, "reason", reason->token))
			continue;
		because("%s", reason->sentence);
		sequel = reason->sequel;
	}
	if (sequel == LOGGED_DETAIL)
		because("The log has: \"%s\"", record_text(refusal, "text"));
	for_each(port, sys->ports.ports, sys->ports.count)
		if (sequel == LOGIN_LINE && port_in_record(port, refusal))
			cure_not_logged_in(sys, port);
}
