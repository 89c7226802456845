/* SPDX-License-Identifier: GPL-2.0 */
/* A path is what is remembered of one ACL's host from one session to the next. */
#ifndef SRPT_PATH_H
#define SRPT_PATH_H

#include <linux/ratelimit.h>

#include "nexus/target.h"
#include "task/types.h"
#include "verbs/node.h"

/**
 * struct srpt_path - One host's way in through one TPG. srpt_mutex guards it.
 * @link: its place in the registry, which is in the order of @id
 * @id: a number that is not reused
 * @tpg: the TPG
 * @acl: the name of the ACL
 * @dynamic: demo mode made that ACL
 * @tag: the administrator's name for the ACL's host, or ""
 * @peer: who logged in last
 * @node: that peer's card, or zeros if it is unknown
 * @nr_nexuses: how many use the path, which outlasts them all
 * @nr_live: how many of those have not lost every channel
 * @logins: how many sessions it has had
 * @changed: when @nr_live last left or reached 0, in jiffies
 * @extras: its open channels but each session's first, as nexus/limits.c last counted
 * @reserved: the most @extras that it lately had
 * @reserved_until: until then, in jiffies, no other host gets those channels
 * @log_limit: keeps a host that flaps from using up the log's rate of logins
 * @limit: what its host is held to, or NULL; workers read it under RCU
 * @stats: what the host has done on each LUN
 */
struct srpt_path {
	struct list_head link;
	u64 id;
	struct srpt_tpg *tpg;
	char acl[TRANSPORT_IQN_LEN];
	bool dynamic;
	char tag[MAX_ACL_TAG_SIZE];
	struct srpt_peer peer;
	struct srpt_node node;
	unsigned int nr_nexuses;
	unsigned int nr_live;
	u64 logins;
	u64 changed;
	unsigned int extras;
	unsigned int reserved;
	u64 reserved_until;
	struct ratelimit_state log_limit;
	struct srpt_limit __rcu *limit;
	struct srpt_path_stats stats;
};

struct srpt_path *srpt_path_get(const struct se_node_acl *acl,
				const struct srpt_peer *peer);
void srpt_path_put(struct srpt_path *path);
void srpt_path_count_live(struct srpt_path *path, int change);
void srpt_path_add_extra(struct srpt_path *path);
void srpt_path_reserve_extras(struct srpt_path *path);
void srpt_path_set_node(struct srpt_path *path, const struct srpt_node *node);
bool srpt_path_is_obsolete(const struct srpt_path *path);
void srpt_paths_set_tag(struct se_node_acl *acl, const char *tag);
void srpt_paths_note_acl(const struct se_node_acl *acl);
void srpt_paths_drop(const struct srpt_tpg *tpg);

#endif
