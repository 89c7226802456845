// SPDX-License-Identifier: GPL-2.0
/* Reports a login that the configuration refuses, and what to do about it. */

#include "nexus/advice.h"

/**
 * srpt_advised_acl() - Choose the name of an ACL that would admit a peer
 * @peer: the peer
 * @id: receives the name
 *
 * It is the GID, since the port ID varies with the way in which a host logs in.
 *
 * Context: Any.
 */
void srpt_advised_acl(const struct srpt_peer *peer, u8 id[SRPT_ID_LEN])
{
	static const u8 link_local[SRPT_GUID_LEN] = { 0xfe, 0x80 };

	memcpy(id, link_local, SRPT_GUID_LEN);
	memcpy(id + SRPT_GUID_LEN, srpt_peer_guid(&peer->ends), SRPT_GUID_LEN);
}

/* srptctl changes no target that was named by hand, but its doctor knows a cure. */
static bool is_named_by_hand(const struct srpt_admission *admission)
{
	const struct srpt_target *target = admission->target;

	return target &&
	       (!admission->tpg || target->name.kind != SRPT_NAME_ID ||
		strcmp(target->dir, target->wwn) ||
		strcmp(admission->tpg->dir, "tpgt_1"));
}

static const char *explain(enum srpt_reason reason)
{
	switch (reason) {
	case SRPT_NOT_CONFIGURED:
		return "the port is not configured";
	case SRPT_NO_ACL:
		return "no ACL names it";
	case SRPT_BLOCKED:
		return "its ACL is blocked; srptctl unblock admits it again";
	case SRPT_FENCED:
		return "its TPG is fenced, as while a gateway changes its role; if that lasts, see srptctl doctor";
	default:
		return "its TPG is disabled; srptctl doctor shows how to enable it";
	}
}

/*
 * @reason and @admission are what srpt_admit() gave. The command has only digits of
 * the peer's, so no shell can find anything else in it.
 */
void srpt_advise(const struct srpt_peer *peer, enum srpt_reason reason,
		 const struct srpt_admission *admission)
{
	u8 id[SRPT_ID_LEN];

	srpt_advised_acl(peer, id);
	if (reason != SRPT_NOT_CONFIGURED && reason != SRPT_NO_ACL)
		srpt_report(peer, reason, "%s", explain(reason));
	else if (is_named_by_hand(admission))
		srpt_report(peer, reason, "%s; see srptctl doctor",
			    explain(reason));
	else
		srpt_report(
			peer, reason,
			"%s; if it is yours, to admit it with no disk, run: srptctl host add host-%8phN ib.%16phN",
			explain(reason), id + SRPT_GUID_LEN, id);
}
