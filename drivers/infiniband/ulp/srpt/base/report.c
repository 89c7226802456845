// SPDX-License-Identifier: GPL-2.0
/*
 * Tells the administrator about refusals and disconnects: once in the log, and
 * in a table of recent ones, which is also what limits the log's rate.
 */

#include <linux/ratelimit.h>
#include <linux/string_helpers.h>
#include <scsi/srp.h>

#include "base/report.h"

/* With this cap, one peer can neither fill the log nor push others out. */
#define RECORDS_PER_PEER 8
#define QUIET_TIME (60 * HZ)

#define REJECT(name) .reject = SRP_LOGIN_REJ_##name

static const struct {
	const char *token;
	u32 reject; /* only for logins */
	const char *why; /* only for disconnects that are worth a line */
	const char *cure;
} reasons[] = {
	[SRPT_NO_REASON] = { "none" },
	[SRPT_NOT_CONFIGURED] = { "not-configured",
				  REJECT(INSUFFICIENT_RESOURCES) },
	[SRPT_DISABLED] = { "disabled", REJECT(INSUFFICIENT_RESOURCES) },
	[SRPT_FENCED] = { "fenced", REJECT(INSUFFICIENT_RESOURCES) },
	[SRPT_NO_ACL] = { "no-acl", REJECT(CHANNEL_LIMIT_REACHED) },
	[SRPT_BLOCKED] = { "blocked", REJECT(CHANNEL_LIMIT_REACHED) },
	[SRPT_WRONG_TARGET_ID] = { "wrong-target-id",
				   REJECT(UNABLE_ASSOCIATE_CHANNEL) },
	[SRPT_IU_LENGTH] = { "iu-length", REJECT(REQ_IT_IU_LENGTH_TOO_LARGE) },
	[SRPT_BUFFER_FORMAT] = { "buffer-format",
				 REJECT(UNSUPPORTED_DESCRIPTOR_FMT) },
	[SRPT_MALFORMED_LOGIN] = { "malformed",
				   REJECT(UNABLE_ESTABLISH_CHANNEL) },
	[SRPT_CHANNEL_LIMIT] = { "channel-limit",
				 REJECT(CHANNEL_LIMIT_REACHED) },
	[SRPT_EXTRA_CHANNEL] = { "extra-channel",
				 REJECT(CHANNEL_LIMIT_REACHED) },
	[SRPT_HALF_OPEN_LIMIT] = { "half-open-limit",
				   REJECT(INSUFFICIENT_RESOURCES) },
	[SRPT_NO_RESOURCES] = { "no-resources",
				REJECT(INSUFFICIENT_RESOURCES) },
	[SRPT_MALFORMED_COMMAND] = { "malformed-command" },
	[SRPT_LOGOUT] = { "logout" },
	[SRPT_REPLACED] = {
		"replaced",
		.why = "it logged in again",
		.cure = "if this repeats, look for two hosts with one port ID, or for timeouts in the initiator's log",
	},
	[SRPT_TPG_DISABLED] = {
		"tpg-disabled",
		.why = "its TPG was disabled or removed",
		.cure = "it can log in again once the TPG is enabled",
	},
	[SRPT_TPG_FENCED] = {
		"tpg-fenced",
		.why = "its TPG was fenced",
		.cure = "it can log in again once the gateway has its new role",
	},
	[SRPT_ACL_CHANGED] = {
		"acl-changed",
		.why = "its ACL was removed or changed",
		.cure = "it can log in again if an ACL names it",
	},
	[SRPT_ACL_BLOCKED] = {
		"acl-blocked",
		.why = "its ACL was blocked",
		.cure = "it can log in again after srptctl unblock",
	},
	[SRPT_DEVICE_GONE] = {
		"device-removed",
		.why = "the device was removed",
		.cure = "the target serves again when the device returns",
	},
	[SRPT_DEVICE_FAILED] = {
		"device-failed",
		.why = "the device had a fatal error",
		.cure = "see its driver's messages, and check its cooling and firmware",
	},
	[SRPT_LOGIN_ABANDONED] = {
		"login-abandoned",
		.why = "it never finished its login",
		.cure = "check the initiator's log, and the link with srptctl doctor",
	},
	[SRPT_PROTOCOL_ERROR] = {
		"protocol-error",
		.why = "it broke the SRP protocol",
		.cure = "update the initiator's driver",
	},
	[SRPT_LINK_DOWN] = {
		"link-down",
		.why = "the link of the target's own port was down",
		.cure = "check the cable, and whatever is at its other end",
	},
	[SRPT_RETRIES_EXHAUSTED] = {
		"retries-exhausted",
		.why = "retries exhausted, which is the fabric or the initiator, not the disk",
		.cure = "check that the host is up, then the cable and the port's error counters with srptctl doctor",
	},
	[SRPT_NOT_RECEIVING] = {
		"not-receiving",
		.why = "it stopped receiving",
		.cure = "check whether the initiator has hung, and the link with srptctl doctor",
	},
	[SRPT_BAD_KEY] = {
		"bad-key",
		.why = "it refused an RDMA to a buffer that it had offered",
		.cure = "look for timeouts or mapping errors in the initiator's log",
	},
	[SRPT_QUEUE_ERROR] = {
		"queue-error",
		.why = "the queue pair failed",
		.cure = "see the device driver's messages, and srptctl doctor",
	},
};

static DEFINE_MUTEX(records_mutex);
static struct srpt_record records[SRPT_NR_REPORTS];
/* This limit stops a peer that forges a new address each time. */
static DEFINE_RATELIMIT_STATE(any_peer, 10 * HZ, SRPT_NR_REPORTS);

/**
 * srpt_reason_token() - Name a reason in one word, for debugfs and tracing
 * @reason: the reason
 *
 * Context: Any.
 * Return: a constant string.
 */
const char *srpt_reason_token(enum srpt_reason reason)
{
	return reasons[reason].token;
}

/**
 * srpt_reject_code() - Find the SRP_LOGIN_REJ code for a reason
 * @reason: the reason
 *
 * Context: Any.
 * Return: the code, or 0 if the reason refuses no login.
 */
u32 srpt_reject_code(enum srpt_reason reason)
{
	return reasons[reason].reject;
}

/**
 * srpt_format_address() - Print a peer's GID or IP address
 * @ends: the two ends of its login
 * @text: receives the address
 *
 * Context: Any.
 */
void srpt_format_address(const struct srpt_endpoints *ends,
			 char text[SRPT_ADDRESS_TEXT_LEN])
{
	if (srpt_is_ipv4(ends->address))
		snprintf(text, SRPT_ADDRESS_TEXT_LEN, "%pI4",
			 ends->address + 12);
	else
		snprintf(text, SRPT_ADDRESS_TEXT_LEN, "%pI6", ends->address);
}

/**
 * srpt_format_peer() - Print who a peer is, and which port it has reached
 * @peer: the peer
 * @text: receives that, in printable ASCII
 *
 * Context: Any.
 */
void srpt_format_peer(const struct srpt_peer *peer,
		      char text[SRPT_PEER_TEXT_LEN])
{
	const unsigned int flags = ESCAPE_HEX | ESCAPE_NAP | ESCAPE_APPEND;
	char address[SRPT_ADDRESS_TEXT_LEN], host[2 * SRPT_HOST_NAME_LEN] = "";

	string_escape_str(peer->host, host, sizeof(host) - 1, flags, "\"\\");
	srpt_format_address(&peer->ends, address);
	snprintf(text, SRPT_PEER_TEXT_LEN, "%s%s%s%16phN (%s) on %s port %u",
		 *host ? "\"" : "", host, *host ? "\" " : "",
		 peer->ends.initiator_id, address, peer->device, peer->port);
}

static bool same_trouble(const struct srpt_record *r,
			 const struct srpt_peer *peer, enum srpt_reason reason)
{
	return r->reason == reason && r->peer.port == peer->port &&
	       !strcmp(r->peer.device, peer->device) &&
	       !memcmp(r->peer.ends.address, peer->ends.address, SRPT_ID_LEN);
}

static bool repeats(const struct srpt_record *r, const struct srpt_peer *peer,
		    const char *text)
{
	return !strcmp(r->text, text) &&
	       !memcmp(r->peer.ends.initiator_id, peer->ends.initiator_id,
		       SRPT_ID_LEN);
}

static struct srpt_record *find_record(const struct srpt_peer *peer,
				       enum srpt_reason reason,
				       const char *text)
{
	struct srpt_record *r, *oldest = records, *oldest_own = NULL;
	int own = 0;

	for (r = records; r < records + SRPT_NR_REPORTS; r++) {
		if (r->seen < oldest->seen)
			oldest = r;
		if (!same_trouble(r, peer, reason))
			continue;
		if (repeats(r, peer, text))
			return r;
		if (!own++ || r->seen < oldest_own->seen)
			oldest_own = r;
	}
	/* A peer that reuses its own record inherits its quiet time. */
	if (own >= RECORDS_PER_PEER) {
		oldest_own->count = 0;
		return oldest_own;
	}
	memset(oldest, 0, sizeof(*oldest));
	return oldest;
}

static void log_record(const struct srpt_record *r)
{
	const char *what = "disconnected";
	char who[SRPT_PEER_TEXT_LEN];

	if (reasons[r->reason].reject)
		what = "refused login from";
	else if (r->reason == SRPT_MALFORMED_COMMAND)
		what = "refused a command from";
	srpt_format_peer(&r->peer, who);
	pr_warn("%s %s: %s\n", what, who, r->text);
}

/**
 * srpt_report() - Record a refusal or a disconnect, and log it if it is news
 * @peer: whom it concerns
 * @reason: what kind of trouble it is
 * @fmt: the cause, a semicolon, and the cure
 * @...: the arguments of @fmt
 *
 * Context: Process context. It takes records_mutex, which nests inside any
 * other.
 */
void srpt_report(const struct srpt_peer *peer, enum srpt_reason reason,
		 const char *fmt, ...)
{
	static char text[SRPT_REPORT_LEN];
	struct srpt_record *r;
	va_list args;

	mutex_lock(&records_mutex);
	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);

	r = find_record(peer, reason, text);
	/* The channels of a session that end together count as one. */
	if (!r->count || !reasons[reason].why ||
	    r->peer.session != peer->session)
		r->count++;
	r->peer = *peer;
	r->reason = reason;
	r->seen = get_jiffies_64();
	strscpy(r->text, text, sizeof(r->text));
	if (r->seen >= r->quiet_until && __ratelimit(&any_peer)) {
		r->quiet_until = r->seen + QUIET_TIME;
		log_record(r);
	}
	mutex_unlock(&records_mutex);
}

/**
 * srpt_report_close() - Report why a connection was closed
 * @peer: its peer
 * @reason: why it was closed
 * @detail: more about the cause, or NULL
 *
 * A logout is not reported, and neither is a refused login, which has had its
 * line already.
 *
 * Context: Process context. It may sleep.
 */
void srpt_report_close(const struct srpt_peer *peer, enum srpt_reason reason,
		       const char *detail)
{
	const char *why = reasons[reason].why, *cure = reasons[reason].cure;

	if (why && detail)
		srpt_report(peer, reason, "%s (%s); %s", why, detail, cure);
	else if (why)
		srpt_report(peer, reason, "%s; %s", why, cure);
}

/**
 * srpt_report_rearm() - Let every recent trouble be logged again at once
 *
 * An administrator who has just changed the configuration wants to see whether
 * that helped.
 *
 * Context: Process context. It may sleep.
 */
void srpt_report_rearm(void)
{
	int i;

	mutex_lock(&records_mutex);
	for (i = 0; i < SRPT_NR_REPORTS; i++)
		records[i].quiet_until = 0;
	mutex_unlock(&records_mutex);
}

/**
 * srpt_show_value() - Print a value, escaped so that it holds no separator
 * @m: a status file
 * @value: the text
 *
 * Context: Any.
 */
void srpt_show_value(struct seq_file *m, const char *value)
{
	seq_escape(m, value, " \t\n\\");
}

/**
 * srpt_show_field() - Print a space and an escaped key=value pair
 * @m: a status file
 * @key: the key
 * @value: the text
 *
 * Context: Any.
 */
void srpt_show_field(struct seq_file *m, const char *key, const char *value)
{
	seq_printf(m, " %s=", key);
	srpt_show_value(m, value);
}

/**
 * srpt_report_get() - Copy one of the recent troubles
 * @index: which one, below SRPT_NR_REPORTS
 * @copy: receives it
 *
 * Context: Process context. It may sleep.
 * Return: whether that record is in use.
 */
bool srpt_report_get(unsigned int index, struct srpt_record *copy)
{
	mutex_lock(&records_mutex);
	*copy = records[index];
	mutex_unlock(&records_mutex);
	return copy->reason;
}
