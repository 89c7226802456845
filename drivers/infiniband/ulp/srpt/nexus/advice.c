// SPDX-License-Identifier: GPL-2.0
/* Reports a login that the configuration refuses, with a command to paste. */

#include <linux/ctype.h>

#include "nexus/advice.h"
#include "nexus/registry.h"

#define FABRIC_DIR "/sys/kernel/config/target/srpt"

/* srpt_mutex guards this buffer, which is too large for the stack. */
static char path[SRPT_REPORT_LEN];

/* Appends a directory, quoted for the shell. Returns the new length. */
static size_t add_dir(size_t len, const char *dir)
{
	len += scnprintf(path + len, sizeof(path) - len, "/");
	for (; *dir; dir++) {
		char *at = path + len;
		size_t room = sizeof(path) - len;
		u8 c = *dir;

		if (!isascii(c) || !isprint(c))
			len += scnprintf(at, room, "$'\\%03o'", c);
		else if (isalnum(c) || strchr("_.:+-", c))
			len += scnprintf(at, room, "%c", c);
		else
			len += scnprintf(at, room, "\\%c", c);
	}
	return len;
}

static const char *path_of(const struct srpt_admission *admission)
{
	size_t len = add_dir(strscpy(path, FABRIC_DIR, sizeof(path)),
			     admission->target->dir);

	add_dir(len, admission->tpg ? admission->tpg->dir : "tpgt_1");
	return path;
}

static bool targetcli_spelling(const char *dir)
{
	const size_t digits = 2 * SRPT_ID_LEN;

	return str_has_prefix(dir, "0x") && strlen(dir + 2) == digits &&
	       strspn(dir + 2, "0123456789abcdef") == digits;
}

static bool targetcli_reads_acls(struct srpt_tpg *tpg)
{
	struct srpt_acl *acl;
	bool readable = true;

	mutex_lock(srpt_lio_acls_mutex(&tpg->se_tpg));
	srpt_for_each_acl(acl, tpg)
		if (!targetcli_spelling(acl->se_acl.initiatorname))
			readable = false;
	mutex_unlock(srpt_lio_acls_mutex(&tpg->se_tpg));
	return readable;
}

/* targetcli won't start if any target or ACL is not spelt in its own way. */
static bool targetcli_works(void)
{
	struct srpt_target *target;
	struct srpt_tpg *tpg;

	srpt_for_each_target(target) {
		if (!targetcli_spelling(target->dir))
			return false;
		list_for_each_entry(tpg, &target->tpgs, link)
			if (!targetcli_reads_acls(tpg))
				return false;
	}
	return true;
}

static void advise_target(const struct srpt_peer *peer,
			  const struct srpt_admission *admission)
{
	const u8 *gid = peer->ends.port_gid;

#define WHY "the port is not configured; to export through it, run: "
	if (admission->target)
		srpt_report(peer, SRPT_NOT_CONFIGURED, WHY "mkdir %s",
			    path_of(admission));
	else if (targetcli_works())
		srpt_report(peer, SRPT_NOT_CONFIGURED,
			    WHY "targetcli /srpt create ib.%16phN", gid);
	else
		srpt_report(peer, SRPT_NOT_CONFIGURED,
			    WHY "mkdir -p " FABRIC_DIR "/0x%16phN/tpgt_1", gid);
#undef WHY
}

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

/* Unless it is told not to, targetcli gives a new ACL every LUN. */
static void advise_acl(const struct srpt_peer *peer,
		       const struct srpt_admission *admission)
{
	u8 id[SRPT_ID_LEN];

	srpt_advised_acl(peer, id);
	if (!strcmp(admission->tpg->dir, "tpgt_1") && targetcli_works())
		srpt_report(
			peer, SRPT_NO_ACL,
			"no ACL names it; to make one, in which to map its LUNs, run: targetcli /srpt/ib.%s/acls create ib.%16phN add_mapped_luns=false",
			admission->target->dir + 2, id);
	else
		srpt_report(
			peer, SRPT_NO_ACL,
			"no ACL names it; to make one, in which to map its LUNs, run: mkdir %s/acls/0x%16phN",
			path_of(admission), id);
}

/* @reason and @admission are what srpt_admit() gave. */
void srpt_advise(const struct srpt_peer *peer, enum srpt_reason reason,
		 const struct srpt_admission *admission)
{
	lockdep_assert_held(&srpt_mutex);
	if (reason == SRPT_NOT_CONFIGURED)
		advise_target(peer, admission);
	else if (reason == SRPT_NO_ACL)
		advise_acl(peer, admission);
	else if (reason == SRPT_BLOCKED)
		srpt_report(
			peer, reason,
			"its ACL is blocked; srptctl unblock admits it again");
	else if (reason == SRPT_FENCED)
		srpt_report(
			peer, reason,
			"its TPG is fenced, as while a gateway changes its role; if that lasts, see srptctl doctor");
	else
		srpt_report(
			peer, reason,
			"its TPG is disabled; to enable it, run: echo 1 > %s/enable",
			path_of(admission));
}
