// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps each host's name and counters across its reconnects.
 *
 * LIO doesn't tell a fabric that an ACL has gone, so a path holds only its ACL's
 * name. One whose ACL has gone is hidden, and is freed when the next ACL is made.
 */

#include <linux/slab.h>
#include <target/target_core_fabric.h>

#include "nexus/host.h"
#include "nexus/path.h"
#include "nexus/registry.h"
#include "task/limit.h"

/* A peer can make up any number of port IDs, each of which is a path. */
#define MAX_IDLE_DYNAMIC_PATHS 64
#define LOGGED_LOGINS_A_MINUTE 16
/* By default, Linux tries to reconnect for this long. */
#define RESERVED_FOR (600 * HZ)

static bool is_of_acl(const struct srpt_path *path,
		      const struct se_node_acl *acl)
{
	return &path->tpg->se_tpg == acl->se_tpg &&
	       !strcmp(path->acl, acl->initiatorname);
}

static struct srpt_path *find(const struct se_node_acl *acl)
{
	struct srpt_path *path;

	lockdep_assert_held(&srpt_mutex);
	srpt_for_each_path(path)
		if (is_of_acl(path, acl))
			return path;
	return NULL;
}

static struct srpt_path *create(const struct se_node_acl *acl)
{
	struct srpt_path *path = kzalloc(sizeof(*path), GFP_KERNEL);
	static u64 last_id;

	if (!path)
		return NULL;
	path->id = ++last_id;
	path->tpg = srpt_to_tpg(acl->se_tpg);
	strscpy(path->acl, acl->initiatorname, sizeof(path->acl));
	path->dynamic = acl->dynamic_node_acl;
	ratelimit_state_init(&path->log_limit, 60 * HZ, LOGGED_LOGINS_A_MINUTE);
	path->stats.tpg = acl->se_tpg;
	INIT_LIST_HEAD(&path->stats.luns);
	list_add_tail(&path->link, &srpt_paths);
	return path;
}

static void destroy(struct srpt_path *path)
{
	struct srpt_lun_stats *stats, *next;

	list_del(&path->link);
	srpt_limit_attach(&path->limit, NULL);
	srpt_stats_lock();
	list_for_each_entry_safe(stats, next, &path->stats.luns, path_link)
		srpt_stats_free_if_idle(stats);
	srpt_stats_unlock();
	kfree(path);
}

static void update_name(struct srpt_path *path)
{
	srpt_stats_lock();
	strscpy(path->stats.host,
		*path->tag ? path->tag : path->node.description,
		sizeof(path->stats.host));
	srpt_stats_unlock();
}

static void set_tag(struct srpt_path *path, const char *tag)
{
	strscpy(path->tag, tag, sizeof(path->tag));
	update_name(path);
}

/* Finds or makes the path for a new nexus. Returns NULL for lack of memory. */
struct srpt_path *srpt_path_get(const struct se_node_acl *acl,
				const struct srpt_peer *peer)
{
	struct srpt_path *path = find(acl) ?: create(acl);

	if (!path)
		return NULL;
	if (memcmp(path->peer.ends.address, peer->ends.address, SRPT_ID_LEN))
		path->node = (struct srpt_node){};
	path->peer = *peer;
	path->nr_nexuses++;
	path->logins++;
	set_tag(path, acl->acl_tag);
	srpt_host_review(srpt_host_of(acl));
	return path;
}

static void limit_idle_dynamic_paths(void)
{
	struct srpt_path *path, *oldest = NULL;
	unsigned int count = 0;

	srpt_for_each_path(path) {
		if (!path->dynamic || path->nr_nexuses)
			continue;
		if (!count++ || path->changed < oldest->changed)
			oldest = path;
	}
	if (count > MAX_IDLE_DYNAMIC_PATHS)
		destroy(oldest);
}

void srpt_path_put(struct srpt_path *path)
{
	lockdep_assert_held(&srpt_mutex);
	if (!--path->nr_nexuses && path->dynamic)
		limit_idle_dynamic_paths();
}

void srpt_path_count_live(struct srpt_path *path, int change)
{
	bool was_live = path->nr_live;

	lockdep_assert_held(&srpt_mutex);
	path->nr_live += change;
	if (!was_live || !path->nr_live)
		path->changed = get_jiffies_64();
}

void srpt_path_add_extra(struct srpt_path *path)
{
	lockdep_assert_held(&srpt_mutex);
	path->extras++;
	path->reserved = max(path->reserved, path->extras);
}

/* The path has lost a channel. */
void srpt_path_reserve_extras(struct srpt_path *path)
{
	lockdep_assert_held(&srpt_mutex);
	path->reserved_until = get_jiffies_64() + RESERVED_FOR;
}

void srpt_path_set_node(struct srpt_path *path, const struct srpt_node *node)
{
	lockdep_assert_held(&srpt_mutex);
	path->node = *node;
	update_name(path);
}

/**
 * srpt_path_is_obsolete() - Find out whether a path has lost its ACL and its use
 * @path: the path
 *
 * Context: Under srpt_mutex. It may take the TPG's acl_node_mutex.
 * Return: whether it has. Demo mode's ACLs come and go, so theirs never have.
 */
bool srpt_path_is_obsolete(const struct srpt_path *path)
{
	return !path->nr_nexuses && !path->dynamic &&
	       !target_tpg_has_node_acl(&path->tpg->se_tpg, path->acl);
}

/**
 * srpt_paths_set_tag() - Name the host of an ACL
 * @acl: the ACL, whose acl_tag srpt_mutex guards
 * @tag: the name, or ""
 *
 * Context: Process context. It takes srpt_mutex.
 */
void srpt_paths_set_tag(struct se_node_acl *acl, const char *tag)
{
	char former[TRANSPORT_IQN_LEN];
	struct srpt_path *path;

	mutex_lock(&srpt_mutex);
	strscpy(former, srpt_host_of(acl), sizeof(former));
	strscpy(acl->acl_tag, tag, sizeof(acl->acl_tag));
	path = find(acl);
	if (path)
		set_tag(path, tag);
	srpt_host_review(former);
	srpt_host_review(srpt_host_of(acl));
	mutex_unlock(&srpt_mutex);
}

/**
 * srpt_paths_note_acl() - Forget the paths of ACLs that have gone
 * @acl: a new ACL, which must not inherit from a former one of its name
 *
 * Context: Under srpt_mutex. It takes the TPG's acl_node_mutex.
 */
void srpt_paths_note_acl(const struct se_node_acl *acl)
{
	struct srpt_path *path, *next;

	list_for_each_entry_safe(path, next, &srpt_paths, link) {
		if (&path->tpg->se_tpg != acl->se_tpg)
			continue;
		if (is_of_acl(path, acl) && path->nr_nexuses)
			set_tag(path, "");
		else if (is_of_acl(path, acl) || srpt_path_is_obsolete(path))
			destroy(path);
	}
}

/**
 * srpt_paths_drop() - Free the paths of a TPG
 * @tpg: the TPG, which has no nexus left
 *
 * Context: Process context. It takes srpt_mutex.
 */
void srpt_paths_drop(const struct srpt_tpg *tpg)
{
	struct srpt_path *path, *next;

	mutex_lock(&srpt_mutex);
	list_for_each_entry_safe(path, next, &srpt_paths, link)
		if (path->tpg == tpg)
			destroy(path);
	mutex_unlock(&srpt_mutex);
}
