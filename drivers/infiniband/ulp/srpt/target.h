/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_TARGET_H
#define SRPT_TARGET_H

#include <target/target_core_base.h>

#include "names.h"
#include "report.h"

/* Lists, and fields that change, are under srpt_mutex unless noted. */
struct srpt_target {
	struct se_wwn se_wwn;
	struct list_head link;
	struct list_head tpgs;
	struct srpt_name name;
	char wwn[SRPT_NAME_TEXT_LEN];
	const char *dir;
	bool portless;
};

/* LIO reads some without the mutex. */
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

struct srpt_tpg {
	struct se_portal_group se_tpg;
	struct srpt_target *target;
	struct list_head link;
	const char *dir;
	bool enabled;
	struct srpt_attribs attribs;
	atomic_t nexuses;
	struct task_struct *explicit_login; /* it wants no dynamic ACL */
};

/* LIO lists an ACL before we have read its name, and lists dynamic ones too. */
struct srpt_acl {
	struct se_node_acl se_acl;
	struct srpt_name name;
	bool named; /* under the TPG's acl_node_mutex */
};

/* Where a login belongs, or would if it weren't refused. */
struct srpt_admission {
	struct srpt_target *target;
	struct srpt_tpg *tpg;
	char acl[TRANSPORT_IQN_LEN];
	bool dynamic;
};

extern struct list_head srpt_targets;

enum srpt_reason srpt_admit(const struct srpt_endpoints *ends, bool infiniband,
			    struct srpt_admission *admission);
u32 srpt_advertised_rdma_size(const u8 gid[SRPT_ID_LEN]);
bool srpt_tpg_lists(struct srpt_tpg *tpg, const struct se_node_acl *se_acl);
int srpt_acl_set_name(struct srpt_acl *acl, const struct srpt_name *name);

static inline struct srpt_tpg *srpt_to_tpg(struct se_portal_group *se_tpg)
{
	return container_of(se_tpg, struct srpt_tpg, se_tpg);
}

static inline struct srpt_acl *srpt_to_acl(struct se_node_acl *se_acl)
{
	return container_of(se_acl, struct srpt_acl, se_acl);
}

#define srpt_for_each_acl(acl, tpg) \
	list_for_each_entry(acl, &(tpg)->se_tpg.acl_node_list, se_acl.acl_list)

#endif
