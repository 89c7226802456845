/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The configuration's tree: targets, their portal groups (TPGs), and their
 * access-control entries (ACLs). srpt_mutex guards the lists and the fields
 * that change, unless noted.
 */
#ifndef SRPT_TARGET_H
#define SRPT_TARGET_H

#include <target/target_core_base.h>

#include "base/report.h"
#include "lio/quirks_session.h"
#include "lio/write_back.h"
#include "wire/names.h"

/* A target names a port, which may not exist yet. */
struct srpt_target {
	struct se_wwn se_wwn;
	struct list_head link;
	struct list_head tpgs;
	struct srpt_name name;
	char wwn[SRPT_NAME_TEXT_LEN]; /* the spelling that reservations hold */
	const char *dir; /* the spelling that the administrator chose */
	bool portless; /* the log has said that no port has this name */
};

/* These are read with READ_ONCE(), since LIO asks for some without a lock. */
struct srpt_attribs {
	u32 srp_max_rdma_size;
	u32 srp_max_rsp_size;
	u32 srp_sq_size;
	u32 use_srq;
	u32 generate_node_acls;
	u32 cache_dynamic_acls;
	u32 demo_mode_write_protect;
	u32 prod_mode_write_protect;
};

/* A role says what a TPG is to a pair of gateways. */
enum srpt_role {
	SRPT_ROLE_SINGLE,
	SRPT_ROLE_ACTIVE,
	SRPT_ROLE_STANDBY,
	SRPT_ROLE_PEER, /* it only lets ALUA report the other gateway's port */
};

struct srpt_tpg {
	struct se_portal_group se_tpg;
	struct srpt_target *target;
	struct list_head link;
	const char *dir;
	bool enabled;
	bool fenced;
	enum srpt_role role;
	struct srpt_attribs attribs;
	struct srpt_write_back write_back;
	atomic_t nexuses; /* its removal waits for this to reach 0 */
};

/* An admission says where a login belongs, or would if it weren't refused. */
struct srpt_admission {
	struct srpt_target *target;
	struct srpt_tpg *tpg;
	char acl[TRANSPORT_IQN_LEN];
	bool dynamic;
	bool blocked;
};

bool srpt_target_add(struct srpt_target *target);
void srpt_target_remove(struct srpt_target *target);
void srpt_tpg_add(struct srpt_tpg *tpg);
void srpt_tpg_remove(struct srpt_tpg *tpg);
void srpt_tpg_prune(struct srpt_tpg *tpg);
void srpt_note_portless_targets(void);
enum srpt_reason srpt_admit(const struct srpt_endpoints *ends, bool infiniband,
			    struct srpt_admission *admission);
u32 srpt_advertised_rdma_size(const u8 gid[SRPT_ID_LEN]);
struct se_node_acl *srpt_get_acl(const char *target_dir, const char *tpg_dir,
				 char *acl_dir);
int srpt_acl_set_name(struct srpt_acl *acl, const struct srpt_name *name);

/**
 * srpt_to_tpg() - Find our TPG from LIO's
 * @se_tpg: a TPG of this fabric
 *
 * Context: Any.
 * Return: the TPG that holds it.
 */
static inline struct srpt_tpg *srpt_to_tpg(struct se_portal_group *se_tpg)
{
	return container_of(se_tpg, struct srpt_tpg, se_tpg);
}

/* This visits the administrator's ACLs, under the TPG's acl_node_mutex. */
#define srpt_for_each_acl(acl, tpg) \
	for (acl = NULL; (acl = srpt_quirk_next_acl(&(tpg)->se_tpg, acl));)

#endif
