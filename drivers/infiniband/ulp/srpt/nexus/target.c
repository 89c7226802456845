// SPDX-License-Identifier: GPL-2.0
/*
 * The configuration's tree, and whom it admits. It knows ports by name only, so
 * a target can exist before its device and outlive it.
 */

#include <target/target_core_fabric.h>

#include "lio/quirks_session.h"
#include "nexus/registry.h"
#include "nexus/target.h"

/* These run from the worst outcome of a login to the best. */
enum rank {
	RANK_NO_TPG,
	RANK_DISABLED,
	RANK_NO_ACL,
	RANK_ACL_BUT_DISABLED,
	RANK_DEMO_MODE,
	RANK_ACL, /* plus the srpt_match */
};

/**
 * srpt_target_add() - List a new target, unless another has the same name
 * @target: the target
 *
 * Context: Process context. It takes srpt_mutex.
 * Return: false, after a line in the log, if the name is taken.
 */
bool srpt_target_add(struct srpt_target *target)
{
	struct srpt_target *other;
	bool unique = true;

	mutex_lock(&srpt_mutex);
	srpt_for_each_target(other) {
		if (!srpt_names_equal(&other->name, &target->name))
			continue;
		pr_err("that target exists already, spelt %*pE\n",
		       (int)strlen(other->dir), other->dir);
		unique = false;
	}
	if (unique)
		list_add_tail(&target->link, &srpt_targets);
	mutex_unlock(&srpt_mutex);
	return unique;
}

/**
 * srpt_target_remove() - Unlist a target that has no TPG left
 * @target: the target
 *
 * Context: Process context. It takes srpt_mutex.
 */
void srpt_target_remove(struct srpt_target *target)
{
	mutex_lock(&srpt_mutex);
	list_del(&target->link);
	mutex_unlock(&srpt_mutex);
}

/**
 * srpt_tpg_add() - List a new TPG under its target
 * @tpg: the TPG
 *
 * Context: Process context. It takes srpt_mutex.
 */
void srpt_tpg_add(struct srpt_tpg *tpg)
{
	mutex_lock(&srpt_mutex);
	list_add_tail(&tpg->link, &tpg->target->tpgs);
	mutex_unlock(&srpt_mutex);
}

/**
 * srpt_tpg_remove() - Unlist a disabled TPG
 * @tpg: the TPG, whose nexuses the caller goes on to wait for
 *
 * Context: Process context. It takes srpt_mutex.
 */
void srpt_tpg_remove(struct srpt_tpg *tpg)
{
	mutex_lock(&srpt_mutex);
	list_del(&tpg->link);
	mutex_unlock(&srpt_mutex);
}

/* Frees the dynamic ACLs that nobody needs, unless the TPG is to cache them. */
void srpt_tpg_prune(struct srpt_tpg *tpg)
{
	if (!READ_ONCE(tpg->attribs.cache_dynamic_acls))
		srpt_quirk_prune_acls(&tpg->se_tpg);
}

/**
 * srpt_note_portless_targets() - Log each target that has lost or gained its
 *	port
 *
 * Context: Under srpt_mutex, after a change to the targets or the ports.
 */
void srpt_note_portless_targets(void)
{
	struct srpt_target *target;

	srpt_for_each_target(target) {
		bool portless = !srpt_has_port_named(&target->name);

		if (target->portless == portless)
			continue;
		target->portless = portless;
		if (portless)
			pr_warn_ratelimited(
				"target %s has no port; it serves once a port of that name appears, and srptctl status lists the ports\n",
				target->wwn);
		else
			pr_info_ratelimited("target %s has its port\n",
					    target->wwn);
	}
}

/* Returns the match of the TPG's best ACL, and puts that in @admission. */
static enum srpt_match match_acls(struct srpt_tpg *tpg,
				  const struct srpt_endpoints *ends,
				  struct srpt_admission *admission)
{
	enum srpt_match best;
	struct srpt_acl *acl;

	mutex_lock(srpt_lio_acls_mutex(&tpg->se_tpg));
	acl = srpt_quirk_best_acl(&tpg->se_tpg, ends, &best);
	if (acl)
		strscpy(admission->acl, acl->se_acl.initiatorname,
			sizeof(admission->acl));
	admission->blocked = acl && acl->blocked;
	mutex_unlock(srpt_lio_acls_mutex(&tpg->se_tpg));
	return best;
}

static bool is_fenced(const struct srpt_tpg *tpg)
{
	return tpg->fenced || tpg->role == SRPT_ROLE_PEER;
}

static bool serves(const struct srpt_tpg *tpg)
{
	return tpg->enabled && !is_fenced(tpg);
}

static int rank_tpg(struct srpt_tpg *tpg, const struct srpt_endpoints *ends,
		    struct srpt_admission *admission)
{
	enum srpt_match match = match_acls(tpg, ends, admission);

	admission->target = tpg->target;
	admission->tpg = tpg;
	admission->dynamic = false;
	if (!serves(tpg) && !admission->blocked)
		return match ? RANK_ACL_BUT_DISABLED : RANK_DISABLED;
	if (match)
		return RANK_ACL + match;
	if (!READ_ONCE(tpg->attribs.generate_node_acls))
		return RANK_NO_ACL;
	admission->dynamic = true;
	srpt_quirk_name_dynamic_acl(admission->acl, ends->initiator_id);
	return RANK_DEMO_MODE;
}

/**
 * srpt_admit() - Find the best TPG and ACL for a login
 * @ends: the two ends of the login
 * @infiniband: whether the target's port is InfiniBand
 * @admission: receives where the login belongs
 *
 * Among equals, the TPG that was made first wins.
 *
 * Context: Under srpt_mutex. It takes each TPG's acl_node_mutex.
 * Return: why the login is refused, or SRPT_NO_REASON.
 */
enum srpt_reason srpt_admit(const struct srpt_endpoints *ends, bool infiniband,
			    struct srpt_admission *admission)
{
	struct srpt_admission candidate;
	int rank, best = RANK_NO_TPG;
	struct srpt_target *target;
	struct srpt_tpg *tpg;

	lockdep_assert_held(&srpt_mutex);
	memset(admission, 0, sizeof(*admission));
	srpt_for_each_target(target) {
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
		return admission->blocked ? SRPT_BLOCKED : SRPT_NO_REASON;
	if (best == RANK_NO_ACL)
		return SRPT_NO_ACL;
	if (best == RANK_NO_TPG)
		return SRPT_NOT_CONFIGURED;
	return is_fenced(admission->tpg) ? SRPT_FENCED : SRPT_DISABLED;
}

/**
 * srpt_advertised_rdma_size() - Find what an InfiniBand port should advertise
 * @gid: the port's GID
 *
 * Context: Under srpt_mutex.
 * Return: the largest srp_max_rdma_size of its enabled TPGs, or 0 for none.
 */
u32 srpt_advertised_rdma_size(const u8 gid[SRPT_ID_LEN])
{
	struct srpt_target *target;
	struct srpt_tpg *tpg;
	u32 size = 0;

	lockdep_assert_held(&srpt_mutex);
	srpt_for_each_target(target) {
		if (!srpt_target_names_port(&target->name, gid, true))
			continue;
		list_for_each_entry(tpg, &target->tpgs, link) {
			u32 own = READ_ONCE(tpg->attribs.srp_max_rdma_size);

			if (serves(tpg))
				size = max(size, own);
		}
	}
	return size;
}

/**
 * srpt_get_acl() - Find an ACL by its place in configfs
 * @target_dir: the directory of its target
 * @tpg_dir: that of its TPG
 * @acl_dir: its own
 *
 * Context: Process context. It takes srpt_mutex.
 * Return: a reference for target_put_nacl(), which keeps the TPG too, or NULL.
 */
struct se_node_acl *srpt_get_acl(const char *target_dir, const char *tpg_dir,
				 char *acl_dir)
{
	struct se_node_acl *acl = NULL;
	struct srpt_target *target;
	struct srpt_tpg *tpg;

	/* A dynamic ACL would not keep its TPG. */
	if (srpt_is_dynamic_name(acl_dir))
		return NULL;
	mutex_lock(&srpt_mutex);
	srpt_for_each_target(target)
		list_for_each_entry(tpg, &target->tpgs, link)
			if (!strcmp(target->dir, target_dir) &&
			    !strcmp(tpg->dir, tpg_dir))
				acl = core_tpg_get_initiator_node_acl(
					&tpg->se_tpg, acl_dir);
	mutex_unlock(&srpt_mutex);
	return acl;
}

/**
 * srpt_acl_set_name() - Let a new ACL admit logins
 * @acl: the ACL, which LIO has listed
 * @name: what its directory name means
 *
 * Context: Process context. It takes the TPG's acl_node_mutex.
 * Return: 0, or -EEXIST if the TPG has that ACL in another spelling.
 */
int srpt_acl_set_name(struct srpt_acl *acl, const struct srpt_name *name)
{
	struct srpt_tpg *tpg = srpt_to_tpg(acl->se_acl.se_tpg);
	struct srpt_acl *other;
	int ret = 0;

	mutex_lock(srpt_lio_acls_mutex(&tpg->se_tpg));
	srpt_for_each_acl(other, tpg) {
		if (!srpt_names_equal(&other->name, name))
			continue;
		pr_err("that ACL exists already, spelt %*pE\n",
		       (int)strlen(other->se_acl.initiatorname),
		       other->se_acl.initiatorname);
		ret = -EEXIST;
	}
	if (!ret)
		srpt_quirk_name_acl(acl, name, &tpg->target->name);
	mutex_unlock(srpt_lio_acls_mutex(&tpg->se_tpg));
	return ret;
}
