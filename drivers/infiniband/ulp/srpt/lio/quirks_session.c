// SPDX-License-Identifier: GPL-2.0
/*
 * The workarounds for how LIO makes and frees ACLs and sessions. lio/quirks.c
 * gives the rules for a workaround.
 */

#include <linux/xarray.h>
#include <target/target_core_fabric.h>

#include "lio/quirks_session.h"

/**
 * srpt_quirk_name_dynamic_acl() - Name the ACL that demo mode makes for a peer
 * @name: receives the name
 * @initiator_id: the peer's port ID
 *
 * Defect: making an ACL with the name of a dynamic one converts that one, with
 * every LUN still mapped. So the name has a slash, which no directory's can.
 * Listed as dynamic-acl-converted.
 * Test: admin/acl_races.sh, "an ACL named after a cached demo-mode initiator".
 *
 * Context: Any.
 */
void srpt_quirk_name_dynamic_acl(char name[TRANSPORT_IQN_LEN],
				 const u8 initiator_id[SRPT_ID_LEN])
{
	/* The length is even since LIO hex-decodes names for TransportIDs. */
	snprintf(name, TRANSPORT_IQN_LEN, "0x%16phN/dynamic", initiator_id);
}

/**
 * srpt_is_dynamic_name() - Recognise the name of an ACL that demo mode made
 * @name: the name
 *
 * Context: Any.
 * Return: whether it is one.
 */
bool srpt_is_dynamic_name(const char *name)
{
	return !strcmp(strchrnul(name, '/'), "/dynamic");
}

/**
 * srpt_quirk_name_acl() - Give a new ACL its name, and let logins see it
 * @acl: the ACL
 * @name: what its directory name means
 * @target: the name of its target
 *
 * Defect: LIO lists an ACL before the fabric has read its name, and never tells
 * the fabric of a dynamic one. Their zeroed names would admit the port ID 0.
 * Listed as acl-unnamed.
 * Test: admin/acl_races.sh, "a cached demo-mode ACL admits no port ID of zeros".
 *
 * Context: Under the TPG's acl_node_mutex.
 */
void srpt_quirk_name_acl(struct srpt_acl *acl, const struct srpt_name *name,
			 const struct srpt_name *target)
{
	lockdep_assert_held(srpt_lio_acls_mutex(acl->se_acl.se_tpg));
	acl->name = *name;
	acl->target = target;
}

/**
 * srpt_quirk_next_acl() - Step through the ACLs that have a name
 * @se_tpg: the TPG
 * @acl: the previous one, or NULL to begin
 *
 * Context: Under the TPG's acl_node_mutex.
 * Return: the next one, or NULL.
 */
struct srpt_acl *srpt_quirk_next_acl(struct se_portal_group *se_tpg,
				     struct srpt_acl *acl)
{
	struct se_node_acl *each = acl ? &acl->se_acl : NULL;

	while ((each = srpt_lio_next_acl(se_tpg, each)))
		if (srpt_to_acl(each)->target)
			return srpt_to_acl(each);
	return NULL;
}

/**
 * srpt_quirk_best_acl() - Find the named ACL that matches a login best
 * @se_tpg: the TPG
 * @ends: the two ends of the login
 * @best: receives the way in which it matches
 *
 * Context: Under the TPG's acl_node_mutex.
 * Return: the ACL, or NULL.
 */
struct srpt_acl *srpt_quirk_best_acl(struct se_portal_group *se_tpg,
				     const struct srpt_endpoints *ends,
				     enum srpt_match *best)
{
	struct srpt_acl *acl = NULL, *found = NULL;
	enum srpt_match match;

	*best = SRPT_MATCH_NONE;
	while ((acl = srpt_quirk_next_acl(se_tpg, acl))) {
		match = srpt_acl_match(&acl->name, acl->target, ends);
		if (match > *best) {
			*best = match;
			found = acl;
		}
	}
	return found;
}

/**
 * srpt_quirk_may_have_acl() - Check the limit on a TPG's dynamic ACLs
 * @se_tpg: the TPG
 * @name: the name of a dynamic ACL
 *
 * Context: Process context. It takes the TPG's acl_node_mutex.
 * Return: whether that ACL exists, or may be made.
 */
bool srpt_quirk_may_have_acl(struct se_portal_group *se_tpg, const char *name)
{
	int left;

	mutex_lock(srpt_lio_acls_mutex(se_tpg));
	left = srpt_dynamic_acls_left(se_tpg);
	mutex_unlock(srpt_lio_acls_mutex(se_tpg));
	return left > 0 || target_tpg_has_node_acl(se_tpg, name);
}

/*
 * Defect: LIO holds no lock from looking for a dynamic ACL to listing a new one,
 * nor from finding one to listing its session. So these happen one at a time.
 * Listed as dynamic-acl-race.
 * Test: admin/acl_races.sh, "a demo-mode logout does not take the ACL".
 */
static DEFINE_MUTEX(sessions_mutex);

/*
 * Defect: in demo mode, LIO makes up an ACL with every LUN for any name that it
 * doesn't find, even one whose ACL was deleted a moment ago. It asks the fabric
 * first, but passes only the TPG, so the seeker says here whether it wants one.
 * Listed as demo-any-name.
 * Test: admin/acl_races.sh, "an ACL deleted before LIO looks for it".
 */
static struct task_struct *seeker;
static bool seeks_dynamic_acl;

static void begin_seeking(bool dynamic)
{
	mutex_lock(&sessions_mutex);
	WRITE_ONCE(seeker, current);
	seeks_dynamic_acl = dynamic;
}

static void end_seeking(void)
{
	WRITE_ONCE(seeker, NULL);
	mutex_unlock(&sessions_mutex);
}

/**
 * srpt_quirk_serves_dynamic_acls() - Answer LIO's question about demo mode
 * @demo_mode: whether the TPG has it on
 *
 * LIO also asks before it maps a new LUN in the dynamic ACLs that exist. Those
 * that outlast demo mode must have every LUN when it is turned on again.
 *
 * Context: The tpg_check_demo_mode operation.
 * Return: whether LIO may make a dynamic ACL, or add to one.
 */
bool srpt_quirk_serves_dynamic_acls(bool demo_mode)
{
	return READ_ONCE(seeker) != current || (demo_mode && seeks_dynamic_acl);
}

/* Gets a reference to a dynamic ACL, which is made if demo mode is on, or NULL. */
struct se_node_acl *srpt_get_dynamic_acl(struct se_portal_group *se_tpg,
					 char *name)
{
	struct se_node_acl *acl;

	begin_seeking(true);
	acl = core_tpg_check_initiator_node_acl(se_tpg, name);
	end_seeking();
	return acl;
}

/*
 * Defect: a dynamic ACL keeps the write protection that it was made with. One
 * that outlasts its sessions is brought up to date at each login.
 * Listed as dynamic-acl-protection.
 * Test: reservations/persistent.sh, "a kept ACL follows the settings".
 */
static void update_write_protection(struct se_node_acl *acl)
{
	struct se_portal_group *se_tpg = acl->se_tpg;

	srpt_lio_protect_disks(
		acl,
		se_tpg->se_tpg_tfo->tpg_check_demo_mode_write_protect(se_tpg));
}

/*
 * Defect: LIO asks the fabric to close a session with no lock or reference held,
 * so a logout may have freed it already. Its owner is found by address instead,
 * though a new session may have that address by then.
 * Listed as close-session-race.
 * Test: admin/acl_races.sh, "a session that ends as its ACL is deleted".
 */
static DEFINE_XARRAY(owners);

/**
 * srpt_quirk_session_owner() - Find whose session LIO wants closed
 * @session: the session, which may have been freed
 *
 * Context: Any. The caller keeps sessions from being removed meanwhile.
 * Return: what srpt_quirk_open_session() was given, or NULL if it has gone.
 */
struct srpt_endpoints *
srpt_quirk_session_owner(const struct se_session *session)
{
	void *owner = xa_load(&owners, (unsigned long)session);

	/* LIO unlists a session to close it, so a listed one is a newcomer. */
	return owner && !srpt_lio_session_is_listed(session) ? owner : NULL;
}

/*
 * Defect: deleting an ACL unlists it, and closes the sessions that it has by
 * then. A login that had found it already would go on with a dead ACL.
 * Listed as acl-delete-race.
 * Test: admin/acl_races.sh, "an ACL deleted after LIO has found it".
 */
static struct se_session *keep_or_remove(struct se_session *session,
					 void *owner)
{
	int ret = -EACCES;

	if (srpt_lio_acl_is_listed(session->se_node_acl))
		ret = xa_insert(&owners, (unsigned long)session, owner,
				GFP_KERNEL);
	if (!ret)
		return session;
	target_remove_session(session);
	return ERR_PTR(ret);
}

/**
 * srpt_quirk_open_session() - Open a session, safely from changes to its ACL
 * @se_tpg: the TPG that admits it
 * @acl: the name of the ACL
 * @dynamic: whether demo mode may make that ACL
 * @owner: the two ends of its first login, which last as long as the session
 *
 * Context: Process context. It may sleep.
 * Return: the session, -EACCES if the ACL has gone, or another error pointer.
 */
struct se_session *srpt_quirk_open_session(struct se_portal_group *se_tpg,
					   const char *acl, bool dynamic,
					   struct srpt_endpoints *owner)
{
	struct se_session *session;

	begin_seeking(dynamic);
	session = target_setup_session(se_tpg, 0, 0, TARGET_PROT_NORMAL, acl,
				       owner, NULL);
	if (!IS_ERR(session))
		session = keep_or_remove(session, owner);
	end_seeking();
	if (IS_ERR(session))
		return session;
	srpt_acl_note_login(session->se_node_acl, owner->initiator_id);
	if (dynamic)
		update_write_protection(session->se_node_acl);
	return session;
}

/**
 * srpt_quirk_remove_session() - Free a session, safely from other logins
 * @session: a session that is stopped and has no commands
 *
 * Context: Process context. It may sleep.
 */
void srpt_quirk_remove_session(struct se_session *session)
{
	/* A RESERVE(6) may have been on its way as the nexus was lost. */
	srpt_quirk_lose_nexus(session);
	mutex_lock(&sessions_mutex);
	xa_erase(&owners, (unsigned long)session);
	target_remove_session(session);
	mutex_unlock(&sessions_mutex);
}
