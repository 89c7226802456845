/* SPDX-License-Identifier: GPL-2.0 */
/* The ways around the defects of LIO, which lio/quirks.c describes. */
#ifndef SRPT_QUIRKS_H
#define SRPT_QUIRKS_H

#include "lio/task.h"
#include "verbs/buffer.h"
#include "verbs/recvq.h"
#include "wire/names.h"
#include "wire/wire.h"

struct srpt_device_id {
	const struct se_device *dev; /* has no reference; only compare it */
	bool emulated; /* LIO interprets its CDBs, instead of passing them on */
};

/* The TPG's acl_node_mutex guards the last two fields. */
struct srpt_acl {
	struct se_node_acl se_acl;
	struct srpt_name name;
	bool named;
};

struct srpt_device_id srpt_quirk_find_device(struct se_session *session,
					     u64 lun);
u32 srpt_quirk_buffer_len(const struct srpt_request *req);
sense_reason_t srpt_quirk_prepare(struct srpt_task *task,
				  const struct srpt_request *req,
				  struct srpt_iu *iu,
				  struct srpt_buffer *buffer);
void srpt_quirk_forget_sense(struct srpt_task *task);
bool srpt_quirk_take_abort(struct srpt_task *task);
void srpt_quirk_take_result(struct srpt_task *task, struct srpt_result *result);
bool srpt_quirk_may_execute(struct srpt_task *task, work_func_t resume);
bool srpt_quirk_tmf_may_go(struct srpt_task *task, struct se_session *session,
			   const struct srpt_request *req, work_func_t resume);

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
