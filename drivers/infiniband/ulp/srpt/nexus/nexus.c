// SPDX-License-Identifier: GPL-2.0
/*
 * Decides which channels share a session, which must wait for others, and which
 * end when the configuration changes.
 *
 * A closed channel may still have a write in a backend, which its initiator
 * retries on its next channel. The new channel's commands are therefore held
 * until the closed one has listed such writes as orphans. From then on,
 * task/blocker.c holds only the commands that could race with them.
 */

#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <target/target_core_fabric.h>

#include "lio/quirks_session.h"
#include "nexus/host.h"
#include "nexus/log.h"
#include "nexus/nexus.h"
#include "nexus/registry.h"
#include "task/cmdq.h"
#include "task/count.h"
#include "task/taskset.h"

static bool same_ports(const struct srpt_nexus *nexus,
		       const struct srpt_port *port,
		       const struct srpt_peer *peer)
{
	return nexus->port == port &&
	       !memcmp(nexus->peer.ends.initiator_id, peer->ends.initiator_id,
		       SRPT_ID_LEN);
}

static bool same_address(const struct srpt_nexus *nexus,
			 const struct srpt_peer *peer)
{
	return !memcmp(nexus->peer.ends.address, peer->ends.address,
		       SRPT_ID_LEN);
}

static bool same_acl(const struct srpt_nexus *nexus,
		     const struct srpt_admission *admission)
{
	return nexus->tpg == admission->tpg &&
	       !strcmp(srpt_nexus_acl(nexus)->initiatorname, admission->acl);
}

/*
 * Returns whether @nexus belongs to the initiator that is logging in. A port ID
 * is only a claim, with which a peer under another ACL must not end a session.
 */
bool srpt_nexus_is_of(const struct srpt_nexus *nexus,
		      const struct srpt_port *port,
		      const struct srpt_peer *peer,
		      const struct srpt_admission *admission)
{
	return same_ports(nexus, port, peer) &&
	       (same_acl(nexus, admission) || same_address(nexus, peer));
}

static bool same_initiator(const struct srpt_nexus *a,
			   const struct srpt_nexus *b)
{
	return same_ports(a, b->port, &b->peer) &&
	       (srpt_nexus_acl(a) == srpt_nexus_acl(b) ||
		same_address(a, &b->peer));
}

static void close_nexus(struct srpt_nexus *nexus, enum srpt_reason reason)
{
	struct srpt_channel *ch;

	lockdep_assert_held(&srpt_mutex);
	nexus->closing = true;
	srpt_for_each_channel(ch, nexus)
		srpt_conn_close(&ch->conn, reason, NULL);
}

/**
 * srpt_close_nexuses_of_hca() - Begin the teardown of every nexus on an HCA
 * @hca: the HCA
 * @reason: what happened to it
 *
 * Context: Under srpt_mutex. It waits for nothing.
 */
void srpt_close_nexuses_of_hca(struct srpt_hca *hca, enum srpt_reason reason)
{
	struct srpt_nexus *nexus;

	srpt_for_each_nexus(nexus)
		if (nexus->port->hca == hca)
			close_nexus(nexus, reason);
}

/**
 * srpt_close_nexuses_of_tpg() - Begin the teardown of every nexus of a TPG
 * @tpg: the TPG
 * @reason: what has stopped it
 *
 * Context: Under srpt_mutex. It waits for nothing.
 */
void srpt_close_nexuses_of_tpg(struct srpt_tpg *tpg, enum srpt_reason reason)
{
	struct srpt_nexus *nexus;

	srpt_for_each_nexus(nexus)
		if (nexus->tpg == tpg)
			close_nexus(nexus, reason);
}

/**
 * srpt_close_nexuses_of_acl() - Begin the teardown of every nexus of an ACL
 * @acl: the ACL, which has been blocked
 *
 * Context: Under srpt_mutex. It waits for nothing.
 */
void srpt_close_nexuses_of_acl(const struct se_node_acl *acl)
{
	struct srpt_nexus *nexus;

	srpt_for_each_nexus(nexus)
		if (srpt_nexus_acl(nexus) == acl)
			close_nexus(nexus, SRPT_ACL_BLOCKED);
}

/**
 * srpt_close_nexus_of_session() - Begin the teardown of a nexus whose ACL
 *	changed
 * @session: its session, which may be gone already
 *
 * Context: Under srpt_mutex. It waits for nothing.
 */
void srpt_close_nexus_of_session(struct se_session *session)
{
	struct srpt_endpoints *ends = srpt_quirk_session_owner(session);

	if (!ends)
		return;
	close_nexus(container_of(ends, struct srpt_nexus, peer.ends),
		    SRPT_ACL_CHANGED);
	/* The ACL that is going may have had its host's strictest limit. */
	srpt_host_review(srpt_host_of(session->se_node_acl));
}

static bool still_dynamic(const struct srpt_nexus *nexus)
{
	struct srpt_admission now;

	srpt_admit(&nexus->peer.ends, srpt_is_infiniband(nexus->port), &now);
	return now.dynamic && READ_ONCE(nexus->tpg->attribs.generate_node_acls);
}

/**
 * srpt_review_dynamic_nexuses() - End the sessions that demo mode no longer
 *	covers
 *
 * An ACL may now name their initiator, or demo mode may be off. They log in
 * again, and get what the configuration then gives them.
 *
 * Context: Under srpt_mutex, after a change to the configuration.
 */
void srpt_review_dynamic_nexuses(void)
{
	struct srpt_nexus *nexus;

	srpt_for_each_nexus(nexus)
		if (srpt_nexus_acl(nexus)->dynamic_node_acl &&
		    !still_dynamic(nexus))
			close_nexus(nexus, SRPT_ACL_CHANGED);
}

static int open_session(struct srpt_nexus *nexus,
			const struct srpt_admission *admission)
{
	struct se_session *session;

	session = srpt_quirk_open_session(&nexus->tpg->se_tpg, admission->acl,
					  admission->dynamic,
					  &nexus->peer.ends);
	if (IS_ERR(session))
		return PTR_ERR(session);
	nexus->path = srpt_path_get(session->se_node_acl, &nexus->peer);
	if (!nexus->path) {
		srpt_quirk_remove_session(session);
		srpt_tpg_prune(nexus->tpg);
		return -ENOMEM;
	}
	WRITE_ONCE(srpt_to_acl(session->se_node_acl)->standby,
		   nexus->tpg->role == SRPT_ROLE_STANDBY);
	WRITE_ONCE(srpt_to_acl(session->se_node_acl)->gateway,
		   nexus->tpg->role != SRPT_ROLE_SINGLE);
	srpt_taskset_init(&nexus->set, session, &nexus->path->stats,
			  &nexus->path->limit);
	return 0;
}

static struct srpt_nexus *create(const struct srpt_channel *ch,
				 const struct srpt_admission *admission)
{
	struct srpt_nexus *nexus = kzalloc(sizeof(*nexus), GFP_KERNEL);
	int ret;

	if (!nexus)
		return ERR_PTR(-ENOMEM);
	nexus->tpg = admission->tpg;
	nexus->port = ch->conn.port;
	nexus->peer = ch->conn.peer;
	nexus->id = ch->conn.id;
	kref_init(&nexus->ref);
	INIT_LIST_HEAD(&nexus->channels);
	srpt_log_init(nexus);

	ret = open_session(nexus, admission);
	if (ret) {
		kfree(nexus);
		return ERR_PTR(ret);
	}
	atomic_inc(&nexus->tpg->nexuses);
	atomic_inc(&nexus->port->hca->nexuses);
	list_add_tail(&nexus->link, &srpt_nexuses);
	return nexus;
}

static struct srpt_nexus *find(const struct srpt_channel *ch,
			       const struct srpt_admission *admission)
{
	struct srpt_nexus *nexus;

	srpt_for_each_nexus(nexus)
		if (!nexus->closing &&
		    same_ports(nexus, ch->conn.port, &ch->conn.peer) &&
		    same_acl(nexus, admission))
			return nexus;
	return NULL;
}

/* Returns whether there was anything to close. */
static bool close_predecessors(struct srpt_nexus *nexus)
{
	struct srpt_nexus *old;
	bool found = false;

	srpt_for_each_nexus(old) {
		if (old == nexus || old->closing || !same_initiator(old, nexus))
			continue;
		close_nexus(old, SRPT_REPLACED);
		found = true;
	}
	return found;
}

static void hold_behind_closing(struct srpt_channel *ch)
{
	struct srpt_channel *old;
	struct srpt_nexus *nexus;

	srpt_for_each_nexus(nexus) {
		if (!same_initiator(nexus, ch->member.nexus))
			continue;
		srpt_for_each_channel(old, nexus) {
			if (!srpt_conn_closing(&old->conn) ||
			    old->member.settled)
				continue;
			old->member.superseded_by = old->member.superseded_by ?:
							    ch->conn.id;
			srpt_cmdq_hold(&ch->cmdq);
		}
	}
}

/* The last channel of @nexus has closed, or with no @reason one has joined. */
static void set_lost(struct srpt_nexus *nexus, enum srpt_reason reason)
{
	if (nexus->live == !reason)
		return;
	nexus->live = !reason;
	srpt_path_count_live(nexus->path, nexus->live ? 1 : -1);
	srpt_log_lost(nexus, reason);
}

/*
 * Makes @ch a member of its initiator's nexus, or of a new one, and gives it a
 * reference. Returns the login response's multi-channel result, or an error.
 */
int srpt_nexus_join(struct srpt_channel *ch,
		    const struct srpt_admission *admission, bool multichannel)
{
	struct srpt_nexus *nexus = multichannel ? find(ch, admission) : NULL;
	int result = nexus ? SRP_LOGIN_RSP_MULTICHAN_MAINTAINED :
			     SRP_LOGIN_RSP_MULTICHAN_NO_CHAN;

	lockdep_assert_held(&srpt_mutex);
	if (nexus)
		kref_get(&nexus->ref);
	else
		nexus = create(ch, admission);
	if (IS_ERR(nexus))
		return PTR_ERR(nexus);
	if (!multichannel && close_predecessors(nexus))
		result = SRP_LOGIN_RSP_MULTICHAN_TERMINATED;

	ch->member.nexus = nexus;
	ch->conn.peer.session = nexus->id;
	set_lost(nexus, SRPT_NO_REASON);
	hold_behind_closing(ch);
	list_add_tail(&ch->member.link, &nexus->channels);
	srpt_taskset_add(&nexus->set, &ch->cmdq);
	return result;
}

/* Returns the ID from which on the channels of @nexus must still be held. */
static u64 first_held(const struct srpt_nexus *nexus)
{
	struct srpt_channel *old;
	struct srpt_nexus *other;
	u64 first = U64_MAX;

	srpt_for_each_nexus(other) {
		if (!same_initiator(other, nexus))
			continue;
		srpt_for_each_channel(old, other)
			if (old->member.superseded_by && !old->member.settled)
				first = min(first, old->member.superseded_by);
	}
	return first;
}

static void unhold_successors(const struct srpt_nexus *left)
{
	struct srpt_nexus *nexus;
	struct srpt_channel *ch;
	u64 first;

	srpt_for_each_nexus(nexus) {
		if (nexus->closing || !same_initiator(nexus, left))
			continue;
		first = first_held(nexus);
		srpt_for_each_channel(ch, nexus)
			if (ch->conn.id < first)
				srpt_cmdq_unhold(&ch->cmdq);
	}
}

static bool all_settled(const struct srpt_nexus *nexus)
{
	struct srpt_channel *ch;

	srpt_for_each_channel(ch, nexus)
		if (!ch->member.settled)
			return false;
	return true;
}

/*
 * Stops holding logins for a QUIESCED channel, whose worker has listed its
 * orphans. If the nexus is lost with it, their first commands will hear of that.
 */
void srpt_nexus_settle(struct srpt_channel *ch)
{
	mutex_lock(&srpt_mutex);
	ch->member.settled = true;
	srpt_path_reserve_extras(ch->member.nexus->path);
	if (all_settled(ch->member.nexus)) {
		srpt_quirk_lose_nexus(ch->member.nexus->set.session);
		set_lost(ch->member.nexus, ch->conn.reason);
	}
	if (ch->member.superseded_by)
		unhold_successors(ch->member.nexus);
	mutex_unlock(&srpt_mutex);
}

/*
 * Takes a DRAINED channel out of its nexus. After this nobody can find the
 * channel, but it keeps its reference.
 */
void srpt_nexus_leave(struct srpt_channel *ch)
{
	struct srpt_nexus *nexus = ch->member.nexus;

	srpt_cmdq_leave(&ch->cmdq);
	mutex_lock(&srpt_mutex);
	list_del(&ch->member.link);
	srpt_count_table(&ch->cmdq, &nexus->past);
	if (list_empty(&nexus->channels))
		nexus->closing = true;
	mutex_unlock(&srpt_mutex);
}

static void count_out(atomic_t *count)
{
	if (atomic_dec_and_test(count))
		wake_up_var(count);
}

static void release(struct kref *ref)
{
	struct srpt_nexus *nexus = container_of(ref, typeof(*nexus), ref);

	srpt_log_close(nexus);
	target_stop_session(nexus->set.session);
	target_wait_for_sess_cmds(nexus->set.session);
	/* The status files show the nexus for as long as LIO has its session. */
	mutex_lock(&srpt_mutex);
	list_del(&nexus->link);
	srpt_quirk_remove_session(nexus->set.session);
	srpt_path_put(nexus->path);
	srpt_tpg_prune(nexus->tpg);
	mutex_unlock(&srpt_mutex);
	count_out(&nexus->tpg->nexuses);
	count_out(&nexus->port->hca->nexuses);
	kfree(nexus);
}

/*
 * Drops a channel's reference. The last one removes the session in LIO, and
 * takes srpt_mutex, which the caller must therefore not hold.
 */
void srpt_nexus_put(struct srpt_nexus *nexus)
{
	kref_put(&nexus->ref, release);
}

/**
 * srpt_wait_for_nexuses() - Wait until a TPG's or an HCA's nexuses are gone
 * @count: its count of nexuses, all of which have been closed
 *
 * Context: Process context, without srpt_mutex. It waits for the backends.
 */
void srpt_wait_for_nexuses(atomic_t *count)
{
	/* Short waits quiet the hung-task check; the channel reports a stall. */
	while (!wait_var_event_timeout(count, !atomic_read_acquire(count),
				       30 * HZ))
		;
}
