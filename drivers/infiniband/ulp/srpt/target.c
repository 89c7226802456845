// SPDX-License-Identifier: GPL-2.0
/*
 * The configuration's tree, and whom it admits. It knows ports by name only, so
 * a target can exist before its device and outlive it.
 */

#include "main.h"
#include "target.h"

/*
 * No directory can have a slash in its name. Otherwise LIO would turn a dynamic
 * ACL into the explicit one of the same name, with every LUN still mapped. The
 * length is even because LIO hex-decodes the name's start for a TransportID.
 */
#define DYNAMIC_SUFFIX "/dynamic"

/* From the worst outcome of a login to the best. */
enum rank {
	RANK_NO_TPG,
	RANK_DISABLED,
	RANK_NO_ACL,
	RANK_ACL_BUT_DISABLED,
	RANK_DEMO_MODE,
	RANK_ACL, /* plus the srpt_match */
};

LIST_HEAD(srpt_targets);

/* Returns the match of the TPG's best ACL, and copies its name to @best_name. */
static enum srpt_match match_acls(struct srpt_tpg *tpg,
				  const struct srpt_endpoints *ends,
				  char *best_name)
{
	enum srpt_match match, best = SRPT_MATCH_NONE;
	struct srpt_acl *acl;

	mutex_lock(&tpg->se_tpg.acl_node_mutex);
	srpt_for_each_acl(acl, tpg) {
		if (!acl->named)
			continue;
		match = srpt_acl_match(&acl->name, &tpg->target->name, ends);
		if (match <= best)
			continue;
		best = match;
		strscpy(best_name, acl->se_acl.initiatorname,
			TRANSPORT_IQN_LEN);
	}
	mutex_unlock(&tpg->se_tpg.acl_node_mutex);
	return best;
}

static int rank_tpg(struct srpt_tpg *tpg, const struct srpt_endpoints *ends,
		    struct srpt_admission *admission)
{
	enum srpt_match match = match_acls(tpg, ends, admission->acl);

	admission->target = tpg->target;
	admission->tpg = tpg;
	admission->dynamic = false;
	if (!tpg->enabled)
		return match ? RANK_ACL_BUT_DISABLED : RANK_DISABLED;
	if (match)
		return RANK_ACL + match;
	if (!READ_ONCE(tpg->attribs.generate_node_acls))
		return RANK_NO_ACL;
	admission->dynamic = true;
	snprintf(admission->acl, sizeof(admission->acl),
		 "0x%16phN" DYNAMIC_SUFFIX, ends->initiator_id);
	return RANK_DEMO_MODE;
}

/* Among equals, the TPG that was made first wins. */
enum srpt_reason srpt_admit(const struct srpt_endpoints *ends, bool infiniband,
			    struct srpt_admission *admission)
{
	struct srpt_admission candidate;
	int rank, best = RANK_NO_TPG;
	struct srpt_target *target;
	struct srpt_tpg *tpg;

	lockdep_assert_held(&srpt_mutex);
	memset(admission, 0, sizeof(*admission));
	list_for_each_entry(target, &srpt_targets, link) {
		if (!srpt_target_names_port(&target->name, ends->port_gid,
					    infiniband))
			continue;
		if (!admission->target)
			admission->target = target;
		list_for_each_entry(tpg, &target->tpgs, link) {
			rank = rank_tpg(tpg, ends, &candidate);
			if (rank <= best)
				continue;
			best = rank;
			*admission = candidate;
		}
	}
	if (best >= RANK_DEMO_MODE)
		return SRPT_NO_REASON;
	if (best == RANK_NO_ACL)
		return SRPT_NO_ACL;
	return best == RANK_NO_TPG ? SRPT_NOT_CONFIGURED : SRPT_DISABLED;
}

/* For an InfiniBand port. Returns 0 if no enabled TPG is on it. */
u32 srpt_advertised_rdma_size(const u8 gid[SRPT_ID_LEN])
{
	struct srpt_target *target;
	struct srpt_tpg *tpg;
	u32 size = 0;

	lockdep_assert_held(&srpt_mutex);
	list_for_each_entry(target, &srpt_targets, link) {
		if (!srpt_target_names_port(&target->name, gid, true))
			continue;
		list_for_each_entry(tpg, &target->tpgs, link) {
			u32 own = READ_ONCE(tpg->attribs.srp_max_rdma_size);

			if (tpg->enabled)
				size = max(size, own);
		}
	}
	return size;
}

/* LIO unlists an ACL first, and then closes the sessions that it has by then. */
bool srpt_tpg_lists(struct srpt_tpg *tpg, const struct se_node_acl *se_acl)
{
	bool listed;

	mutex_lock(&tpg->se_tpg.acl_node_mutex);
	listed = !list_empty(&se_acl->acl_list);
	mutex_unlock(&tpg->se_tpg.acl_node_mutex);
	return listed;
}

/* From here on the ACL admits logins. */
int srpt_acl_set_name(struct srpt_acl *acl, const struct srpt_name *name)
{
	struct srpt_tpg *tpg = srpt_to_tpg(acl->se_acl.se_tpg);
	struct srpt_acl *other;
	int ret = 0;

	mutex_lock(&tpg->se_tpg.acl_node_mutex);
	srpt_for_each_acl(other, tpg) {
		if (!other->named || !srpt_names_equal(&other->name, name))
			continue;
		pr_err("that ACL exists already, spelt %*pE\n",
		       (int)strlen(other->se_acl.initiatorname),
		       other->se_acl.initiatorname);
		ret = -EEXIST;
	}
	acl->name = *name;
	acl->named = !ret;
	mutex_unlock(&tpg->se_tpg.acl_node_mutex);
	return ret;
}
