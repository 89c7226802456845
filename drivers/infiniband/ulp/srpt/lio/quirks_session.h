/* SPDX-License-Identifier: GPL-2.0 */
/* The ways around LIO's defects that lio/quirks_session.c describes. */
#ifndef SRPT_QUIRKS_SESSION_H
#define SRPT_QUIRKS_SESSION_H

#include <target/target_core_base.h>

#include "wire/names.h"

/* The TPG's acl_node_mutex guards the last two fields. */
struct srpt_acl {
	struct se_node_acl se_acl;
	struct srpt_name name;
	bool named;
};

void srpt_quirk_name_dynamic_acl(char name[TRANSPORT_IQN_LEN],
				 const u8 initiator_id[SRPT_ID_LEN]);
void srpt_quirk_name_acl(struct srpt_acl *acl, const struct srpt_name *name);
struct srpt_acl *srpt_quirk_next_acl(struct se_portal_group *se_tpg,
				     struct srpt_acl *acl);
bool srpt_quirk_may_invent_acl(void);
struct se_session *srpt_quirk_open_session(struct se_portal_group *se_tpg,
					   const char *acl, bool dynamic,
					   void *owner);
void *srpt_quirk_session_owner(const struct se_session *session);
void srpt_quirk_remove_session(struct se_session *session);

#endif
