/* SPDX-License-Identifier: GPL-2.0 */
/* The ways around LIO's defects that lio/quirks_session.c describes. */
#ifndef SRPT_QUIRKS_SESSION_H
#define SRPT_QUIRKS_SESSION_H

#include "lio/private.h"

/**
 * struct srpt_acl - An ACL, which the administrator or demo mode has made
 * @se_acl: LIO's part
 * @name: what its directory name means. The TPG's acl_node_mutex guards this and
 *	@target, which are set once, before any LUN can be mapped.
 * @target: the name of its target, or NULL while the ACL has no @name
 * @port_id: whom it stands for in reservations, under a lock of lio/private.c
 * @standby: its TPG was a standby gateway's at the last login, and so for all of
 *	its sessions
 * @gateway: its TPG was a gateway's of any role, likewise
 * @limit_iops: its attribute of that name. srpt_mutex guards this and the rest.
 * @limit_mbps: likewise
 * @limit_depth: likewise
 * @blocked: likewise
 */
struct srpt_acl {
	struct se_node_acl se_acl;
	struct srpt_name name;
	const struct srpt_name *target;
	struct srpt_port_id port_id;
	bool standby;
	bool gateway;
	u32 limit_iops;
	u32 limit_mbps;
	u32 limit_depth;
	u32 blocked;
};

/**
 * srpt_to_acl() - Find our ACL from LIO's
 * @se_acl: an ACL of this fabric
 *
 * Context: Any.
 * Return: the ACL that holds it.
 */
static inline struct srpt_acl *srpt_to_acl(struct se_node_acl *se_acl)
{
	return container_of(se_acl, struct srpt_acl, se_acl);
}

void srpt_quirk_name_dynamic_acl(char name[TRANSPORT_IQN_LEN],
				 const u8 initiator_id[SRPT_ID_LEN]);
bool srpt_is_dynamic_name(const char *name);
void srpt_quirk_name_acl(struct srpt_acl *acl, const struct srpt_name *name,
			 const struct srpt_name *target);
struct srpt_acl *srpt_quirk_next_acl(struct se_portal_group *se_tpg,
				     struct srpt_acl *acl);
struct srpt_acl *srpt_quirk_best_acl(struct se_portal_group *se_tpg,
				     const struct srpt_endpoints *ends,
				     enum srpt_match *best);
bool srpt_quirk_may_have_acl(struct se_portal_group *se_tpg, const char *name);
bool srpt_quirk_serves_dynamic_acls(bool demo_mode);
struct se_node_acl *srpt_get_dynamic_acl(struct se_portal_group *se_tpg,
					 char *name);
struct se_session *srpt_quirk_open_session(struct se_portal_group *se_tpg,
					   const char *acl, bool dynamic,
					   struct srpt_endpoints *owner);
struct srpt_endpoints *
srpt_quirk_session_owner(const struct se_session *session);
void srpt_quirk_remove_session(struct se_session *session);

#endif
