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
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: quirk_sessions.sh, "an ACL named after a cached demo-mode initiator".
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
 * srpt_quirk_name_acl() - Give a new ACL its name, and let logins see it
 * @acl: the ACL
 * @name: what its directory name means
 *
 * Defect: LIO lists an ACL before the fabric has read its name, and never tells
 * the fabric of a dynamic one. Their zeroed names would admit the port ID 0.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: quirk_sessions.sh, "a cached demo-mode ACL admits no port ID of zeros".
 *
 * Context: Under the TPG's acl_node_mutex.
 */
void srpt_quirk_name_acl(struct srpt_acl *acl, const struct srpt_name *name)
{
	lockdep_assert_held(&acl->se_acl.se_tpg->acl_node_mutex);
	acl->name = *name;
	acl->named = true;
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
	struct list_head *acls = &se_tpg->acl_node_list;

	lockdep_assert_held(&se_tpg->acl_node_mutex);
	acl = list_prepare_entry(acl, acls, se_acl.acl_list);
	list_for_each_entry_continue(acl, acls, se_acl.acl_list)
		if (acl->named)
			return acl;
	return NULL;
}

/*
 * Defect: the end of a dynamic ACL's last session frees the ACL, even under a
 * login that has just found it. So sessions open and end one at a time.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: quirk_sessions.sh, "a demo-mode logout does not take the ACL".
 */
static DEFINE_MUTEX(sessions_mutex);

/*
 * Defect: in demo mode, LIO makes up an ACL with every LUN for any name that it
 * doesn't find, even one whose ACL was deleted a moment ago. It asks the fabric
 * first, but passes only the TPG, so the login says here that it wants none.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: quirk_sessions.sh, "an ACL deleted before LIO looks for it".
 */
static struct task_struct *explicit_login;

/**
 * srpt_quirk_may_invent_acl() - Find out whether the caller wants a dynamic ACL
 *
 * Context: The tpg_check_demo_mode operation.
 * Return: false within a login that an explicit ACL has admitted.
 */
bool srpt_quirk_may_invent_acl(void)
{
	return READ_ONCE(explicit_login) != current;
}

/*
 * Defect: deleting an ACL unlists it, and closes the sessions that it has by
 * then. A login that had found it already would go on with a dead ACL.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: quirk_sessions.sh, "an ACL deleted after LIO has found it".
 */
static bool acl_is_listed(struct se_session *session)
{
	struct se_portal_group *se_tpg = session->se_tpg;
	bool listed;

	mutex_lock(&se_tpg->acl_node_mutex);
	listed = !list_empty(&session->se_node_acl->acl_list);
	mutex_unlock(&se_tpg->acl_node_mutex);
	return listed;
}

/*
 * Defect: LIO asks the fabric to close a session with no lock or reference held,
 * so a logout may have freed it already. Its owner is found by address instead,
 * though a new session may have that address by then.
 * Kernels: 6.1, 6.12 and 7.3.
 * Test: quirk_sessions.sh, "a session that ends as its ACL is deleted".
 */
static DEFINE_XARRAY(owners);

/**
 * srpt_quirk_session_owner() - Find whose session LIO wants closed
 * @session: the session, which may have been freed
 *
 * Context: Any. The caller keeps sessions from being removed meanwhile.
 * Return: what srpt_quirk_open_session() was given, or NULL if it has gone.
 */
void *srpt_quirk_session_owner(const struct se_session *session)
{
	void *owner = xa_load(&owners, (unsigned long)session);

	/* LIO unlists a session to close it, so a listed one is a newcomer. */
	return owner && list_empty(&session->sess_acl_list) ? owner : NULL;
}

static struct se_session *keep_or_remove(struct se_session *session,
					 void *owner)
{
	int ret = -EACCES;

	if (acl_is_listed(session))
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
 * @owner: the fabric's pointer for the session
 *
 * Context: Process context. It may sleep.
 * Return: the session, -EACCES if the ACL has gone, or another error pointer.
 */
struct se_session *srpt_quirk_open_session(struct se_portal_group *se_tpg,
					   const char *acl, bool dynamic,
					   void *owner)
{
	struct se_session *session;

	mutex_lock(&sessions_mutex);
	WRITE_ONCE(explicit_login, dynamic ? NULL : current);
	session = target_setup_session(se_tpg, 0, 0, TARGET_PROT_NORMAL, acl,
				       owner, NULL);
	WRITE_ONCE(explicit_login, NULL);
	if (!IS_ERR(session))
		session = keep_or_remove(session, owner);
	mutex_unlock(&sessions_mutex);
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
	mutex_lock(&sessions_mutex);
	xa_erase(&owners, (unsigned long)session);
	target_remove_session(session);
	mutex_unlock(&sessions_mutex);
}
