/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A nexus is one initiator's session with one target port. Its channels are the
 * connections that share that session.
 */
#ifndef SRPT_NEXUS_H
#define SRPT_NEXUS_H

#include <linux/kref.h>

#include "nexus/path.h"
#include "nexus/target.h"
#include "task/types.h"

/**
 * struct srpt_log - What the log has been told of a nexus
 * @work: looks up the host's name, and logs the login
 * @asked: @work has done the first, which only it needs to know
 * @accepted: a login has been answered. srpt_mutex guards this and the rest.
 * @lost: why the last channel closed, while there is no other
 * @open: the login has had its turn in the log, and the logout hasn't
 * @muted: the rate limit has hidden the login, and so hides the logout
 */
struct srpt_log {
	struct work_struct work;
	bool asked;
	bool accepted;
	enum srpt_reason lost;
	bool open;
	bool muted;
};

/**
 * struct srpt_nexus - An I_T nexus, which keeps its TPG and its HCA from going
 * @set: its session in LIO, and the task management across its channels
 * @tpg: the TPG that admitted it
 * @path: what outlasts it
 * @port: the port that it came through
 * @peer: who logged in first
 * @id: that of its first connection
 * @ref: one reference for each channel, until the channel is freed
 * @link: its place in the registry. srpt_mutex guards this and the rest.
 * @channels: its members
 * @closing: no channel may join. It is set before the last reference goes.
 * @live: a channel has not settled, so the nexus counts among its path's live
 * @past: the totals of the channels that have left
 * @log: its lines in the log
 */
struct srpt_nexus {
	struct srpt_taskset set;
	struct srpt_tpg *tpg;
	struct srpt_path *path;
	struct srpt_port *port;
	struct srpt_peer peer;
	u64 id;
	struct kref ref;

	struct list_head link;
	struct list_head channels;
	bool closing;
	bool live;
	struct srpt_stats past;
	struct srpt_log log;
};

/**
 * struct srpt_member - A channel's membership of a nexus, under srpt_mutex
 * @nexus: the nexus, which is fixed once the channel has joined
 * @link: its place among the channels of @nexus
 * @superseded_by: the ID of the first later login that is held for this one
 * @settled: it is closed, and no login need be held for it any more
 */
struct srpt_member {
	struct srpt_nexus *nexus;
	struct list_head link;
	u64 superseded_by;
	bool settled;
};

/**
 * struct srpt_channel - What one login makes; its teardown work frees it
 * @conn: the connection, which verbs/ owns
 * @cmdq: the command table, which the connection's worker owns
 * @member: the membership, which nexus/nexus.c owns
 */
struct srpt_channel {
	struct srpt_conn conn;
	struct srpt_cmdq cmdq;
	struct srpt_member member;
};

#define srpt_for_each_channel(ch, nexus) \
	list_for_each_entry(ch, &(nexus)->channels, member.link)

bool srpt_nexus_is_of(const struct srpt_nexus *nexus,
		      const struct srpt_port *port,
		      const struct srpt_peer *peer,
		      const struct srpt_admission *admission);
int srpt_nexus_join(struct srpt_channel *ch,
		    const struct srpt_admission *admission, bool multichannel);
void srpt_nexus_settle(struct srpt_channel *ch);
void srpt_nexus_leave(struct srpt_channel *ch);
void srpt_nexus_put(struct srpt_nexus *nexus);

void srpt_close_nexuses_of_hca(struct srpt_hca *hca, enum srpt_reason reason);
void srpt_close_nexuses_of_tpg(struct srpt_tpg *tpg, enum srpt_reason reason);
void srpt_close_nexuses_of_acl(const struct se_node_acl *acl);
void srpt_close_nexus_of_session(struct se_session *session);
void srpt_review_dynamic_nexuses(void);
void srpt_wait_for_nexuses(atomic_t *count);

/**
 * srpt_nexus_acl() - Find the ACL that admitted a nexus
 * @nexus: the nexus
 *
 * Context: Under srpt_mutex, or with a reference to @nexus.
 * Return: the ACL, which lasts as long as the nexus.
 */
static inline struct se_node_acl *srpt_nexus_acl(const struct srpt_nexus *nexus)
{
	return nexus->set.session->se_node_acl;
}

#endif
