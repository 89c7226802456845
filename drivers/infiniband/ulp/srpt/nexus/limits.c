// SPDX-License-Identifier: GPL-2.0
/*
 * Decides whether the limits allow one more channel.
 *
 * A session needs only its first channel, and Linux's first login settles for as
 * many more as it gets. So these extra ones may fill only three quarters of a
 * limit. But Linux reconnects with all of its channels or not at all, so a host
 * that has lost them has them reserved for a while.
 */

#include "base/params.h"
#include "lio/quirks_session.h"
#include "nexus/limits.h"
#include "nexus/registry.h"

#define RAISE "; raise it in /sys/module/ib_srpt/parameters/"

struct tally {
	unsigned int staying; /* the channels that this login leaves open */
	unsigned int extras; /* those past a session's first, and reserved ones */
	unsigned int all;
};

struct census {
	struct tally everyone;
	struct tally own; /* of the applicant's address */
	unsigned int half_open;
	bool joins; /* the applicant's channel would be an extra one */
};

static void add_tally(struct tally *sum, const struct tally *part)
{
	sum->staying += part->staying;
	sum->extras += part->extras;
	sum->all += part->all;
}

static bool is_applicants(const struct srpt_applicant *applicant,
			  const struct srpt_peer *peer)
{
	return !memcmp(peer->ends.address, applicant->peer->ends.address,
		       SRPT_ID_LEN);
}

static void count_nexus(const struct srpt_applicant *applicant,
			const struct srpt_nexus *nexus, struct census *census)
{
	bool same = srpt_nexus_is_of(nexus, applicant->port, applicant->peer,
				     applicant->admission);
	bool replaced = same && !applicant->multichannel;
	unsigned int before = census->everyone.staying;
	struct srpt_channel *ch;

	srpt_for_each_channel(ch, nexus) {
		bool stays = !replaced && !srpt_conn_closing(&ch->conn);
		struct tally one = {
			.staying = stays,
			.extras = stays && census->everyone.staying > before,
			.all = 1,
		};

		add_tally(&census->everyone, &one);
		nexus->path->extras += one.extras;
		census->joins |= same && stays;
		if (!stays && !ch->member.settled)
			srpt_path_reserve_extras(nexus->path);
		if (!is_applicants(applicant, &ch->conn.peer))
			continue;
		add_tally(&census->own, &one);
		census->half_open += stays && srpt_conn_state(&ch->conn) <
						      SRPT_CONN_LIVE;
	}
}

static unsigned int reserved_extras(const struct srpt_admission *admission,
				    struct srpt_path *path)
{
	if (path->extras > path->reserved ||
	    time_after64(get_jiffies_64(), path->reserved_until))
		path->reserved = path->extras;
	if (path->tpg == admission->tpg && !strcmp(path->acl, admission->acl))
		return 0;
	if (path->reserved > path->extras && srpt_path_is_obsolete(path))
		return 0;
	return path->reserved - path->extras;
}

static struct census take_census(const struct srpt_applicant *applicant)
{
	struct census census = {};
	struct srpt_nexus *nexus;
	struct srpt_path *path;

	srpt_for_each_path(path)
		path->extras = 0;
	srpt_for_each_nexus(nexus)
		count_nexus(applicant, nexus, &census);
	srpt_for_each_path(path) {
		unsigned int kept = reserved_extras(applicant->admission, path);

		census.everyone.extras += kept;
		if (is_applicants(applicant, &path->peer))
			census.own.extras += kept;
	}
	return census;
}

static enum srpt_reason check_limit(const struct srpt_peer *peer,
				    const struct tally *tally, bool joins,
				    unsigned int limit, const char *whose,
				    const char *parameter)
{
	/* As many channels again may be closing, so a relogin gets in. */
	if (tally->staying >= limit || tally->all >= 2 * limit) {
		srpt_report(peer, SRPT_CHANNEL_LIMIT,
			    "%s has reached the limit of %u channels" RAISE
			    "%s",
			    whose, limit, parameter);
		return SRPT_CHANNEL_LIMIT;
	}
	if (joins && tally->extras >= limit - limit / 4) {
		srpt_report(
			peer, SRPT_EXTRA_CHANNEL,
			"it gets no further channel, since %s is near the limit of %u" RAISE
			"%s",
			whose, limit, parameter);
		return SRPT_EXTRA_CHANNEL;
	}
	return SRPT_NO_REASON;
}

static enum srpt_reason check_half_open(const struct srpt_peer *peer,
					unsigned int count)
{
	unsigned int limit = READ_ONCE(srpt_params.max_half_open);

	if (count < limit)
		return SRPT_NO_REASON;
	srpt_report(
		peer, SRPT_HALF_OPEN_LIMIT,
		"its port has reached the limit of %u unfinished logins" RAISE
		"max_half_open",
		limit);
	return SRPT_HALF_OPEN_LIMIT;
}

static enum srpt_reason
check_cached_acls(const struct srpt_peer *peer,
		  const struct srpt_admission *admission)
{
	struct srpt_tpg *tpg = admission->tpg;

	if (!admission->dynamic ||
	    srpt_quirk_may_have_acl(&tpg->se_tpg, admission->acl))
		return SRPT_NO_REASON;
	srpt_tpg_prune(tpg);
	if (srpt_quirk_may_have_acl(&tpg->se_tpg, admission->acl))
		return SRPT_NO_REASON;
	srpt_report(peer, SRPT_CHANNEL_LIMIT,
		    "its TPG has reached the limit on cached ACLs" RAISE
		    "max_channels");
	return SRPT_CHANNEL_LIMIT;
}

/* This runs under srpt_mutex. It reports any reason that it returns. */
enum srpt_reason srpt_check_limits(const struct srpt_applicant *applicant)
{
	const struct srpt_peer *peer = applicant->peer;
	struct census census = take_census(applicant);
	enum srpt_reason reason;

	reason = check_limit(peer, &census.own, census.joins,
			     READ_ONCE(srpt_params.max_initiator_channels),
			     "its port", "max_initiator_channels");
	reason = reason ?:
			  check_limit(peer, &census.everyone, census.joins,
				      READ_ONCE(srpt_params.max_channels),
				      "the target", "max_channels");
	reason = reason ?: check_half_open(peer, census.half_open);
	return reason ?: check_cached_acls(peer, applicant->admission);
}
