// SPDX-License-Identifier: GPL-2.0
/*
 * Nexuses: which channels share a session, and which must wait for others.
 *
 * A closed channel may still have a write in a backend. Its initiator retries
 * that write on the next channel, which is therefore parked until the closed
 * one has left.
 */

#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <target/target_core_fabric.h>

#include "hca.h"
#include "main.h"
#include "nexus.h"
#include "tmf.h"

LIST_HEAD(srpt_nexuses);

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
 * Whether @nexus belongs to the initiator that is logging in. The port ID is
 * only a claim, with which a peer under another ACL must not end a session.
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

void srpt_nexus_close(struct srpt_nexus *nexus, enum srpt_reason reason)
{
	struct srpt_channel *ch;

	lockdep_assert_held(&srpt_mutex);
	nexus->closing = true;
	list_for_each_entry(ch, &nexus->channels, link)
		srpt_channel_close(ch, reason, NULL);
}

static bool still_dynamic(const struct srpt_nexus *nexus)
{
	struct srpt_admission now;

	srpt_admit(&nexus->peer.ends, srpt_is_infiniband(nexus->port), &now);
	return now.dynamic && READ_ONCE(nexus->tpg->attribs.generate_node_acls);
}

/*
 * Ends the demo-mode sessions that an ACL now names or that demo mode no longer
 * covers. They log in again, and get what the configuration then gives them.
 */
void srpt_nexus_review_dynamic(void)
{
	struct srpt_nexus *nexus;

	list_for_each_entry(nexus, &srpt_nexuses, link)
		if (srpt_nexus_acl(nexus)->dynamic_node_acl &&
		    !still_dynamic(nexus))
			srpt_nexus_close(nexus, SRPT_ACL_CHANGED);
}

static struct se_session *open_session(const struct srpt_admission *admission,
				       struct srpt_nexus *nexus)
{
	struct srpt_tpg *tpg = admission->tpg;
	struct se_session *session;

	/* If the ACL has just been deleted, LIO must not make one up instead. */
	WRITE_ONCE(tpg->explicit_login, admission->dynamic ? NULL : current);
	session = target_setup_session(&tpg->se_tpg, 0, 0, TARGET_PROT_NORMAL,
				       admission->acl, nexus, NULL);
	WRITE_ONCE(tpg->explicit_login, NULL);
	/* A deletion may also have looked for sessions just too soon. */
	if (IS_ERR(session) || srpt_tpg_lists(tpg, session->se_node_acl))
		return session;
	target_remove_session(session);
	return ERR_PTR(-EACCES);
}

static struct srpt_nexus *create(const struct srpt_channel *ch,
				 const struct srpt_admission *admission)
{
	struct srpt_nexus *nexus = kzalloc(sizeof(*nexus), GFP_KERNEL);
	struct se_session *session;

	if (!nexus)
		return ERR_PTR(-ENOMEM);
	nexus->tpg = admission->tpg;
	nexus->port = ch->port;
	nexus->peer = ch->peer;
	nexus->id = ch->id;
	spin_lock_init(&nexus->lock);
	INIT_LIST_HEAD(&nexus->channels);
	INIT_LIST_HEAD(&nexus->tmfs);

	session = open_session(admission, nexus);
	if (IS_ERR(session)) {
		kfree(nexus);
		return ERR_CAST(session);
	}
	nexus->session = session;
	atomic_inc(&nexus->tpg->nexuses);
	atomic_inc(&nexus->port->hca->nexuses);
	list_add_tail(&nexus->link, &srpt_nexuses);
	return nexus;
}

static struct srpt_nexus *find(const struct srpt_channel *ch,
			       const struct srpt_admission *admission)
{
	struct srpt_nexus *nexus;

	list_for_each_entry(nexus, &srpt_nexuses, link)
		if (!nexus->closing && same_ports(nexus, ch->port, &ch->peer) &&
		    same_acl(nexus, admission))
			return nexus;
	return NULL;
}

/* Returns whether there was anything to close. */
static bool close_predecessors(struct srpt_nexus *nexus)
{
	struct srpt_nexus *old;
	bool found = false;

	list_for_each_entry(old, &srpt_nexuses, link) {
		if (old == nexus || old->closing || !same_initiator(old, nexus))
			continue;
		srpt_nexus_close(old, SRPT_REPLACED);
		found = true;
	}
	return found;
}

static void park_behind_closing(struct srpt_channel *ch)
{
	struct srpt_channel *old;
	struct srpt_nexus *nexus;

	list_for_each_entry(nexus, &srpt_nexuses, link) {
		if (!same_initiator(nexus, ch->nexus))
			continue;
		list_for_each_entry(old, &nexus->channels, link) {
			if (!srpt_channel_closing(old))
				continue;
			old->superseded_by = old->superseded_by ?: ch->id;
			ch->parked = true;
		}
	}
}

/* Returns the login response's multi-channel result, or an error. */
int srpt_nexus_join(struct srpt_channel *ch,
		    const struct srpt_admission *admission, bool multichannel)
{
	struct srpt_nexus *nexus = multichannel ? find(ch, admission) : NULL;
	int result = nexus ? SRP_LOGIN_RSP_MULTICHAN_MAINTAINED :
			     SRP_LOGIN_RSP_MULTICHAN_NO_CHAN;

	lockdep_assert_held(&srpt_mutex);
	nexus = nexus ?: create(ch, admission);
	if (IS_ERR(nexus))
		return PTR_ERR(nexus);
	if (!multichannel && close_predecessors(nexus))
		result = SRP_LOGIN_RSP_MULTICHAN_TERMINATED;

	ch->nexus = nexus;
	nexus->users++;
	park_behind_closing(ch);
	spin_lock(&nexus->lock);
	ch->tmfs_seen = nexus->tmf_count;
	list_add_tail(&ch->link, &nexus->channels);
	spin_unlock(&nexus->lock);
	return result;
}

/* The ID from which on the channels of @nexus have something to wait for. */
static u64 first_parked(const struct srpt_nexus *nexus)
{
	struct srpt_channel *old;
	struct srpt_nexus *other;
	u64 first = U64_MAX;

	list_for_each_entry(other, &srpt_nexuses, link) {
		if (!same_initiator(other, nexus))
			continue;
		list_for_each_entry(old, &other->channels, link)
			if (old->superseded_by)
				first = min(first, old->superseded_by);
	}
	return first;
}

static void unpark_successors(const struct srpt_nexus *left)
{
	struct srpt_nexus *nexus;
	struct srpt_channel *ch;
	u64 first;

	list_for_each_entry(nexus, &srpt_nexuses, link) {
		if (nexus->closing || !same_initiator(nexus, left))
			continue;
		first = first_parked(nexus);
		list_for_each_entry(ch, &nexus->channels, link) {
			if (!ch->parked || ch->id >= first)
				continue;
			WRITE_ONCE(ch->parked, false);
			srpt_channel_kick(ch);
		}
	}
}

/* The channel is dead and has no commands. After this nobody can find it. */
void srpt_nexus_leave(struct srpt_channel *ch)
{
	struct srpt_nexus *nexus = ch->nexus;

	mutex_lock(&srpt_mutex);
	spin_lock(&nexus->lock);
	list_del(&ch->link);
	srpt_tmf_channel_gone(ch);
	spin_unlock(&nexus->lock);
	srpt_channel_add_counters(ch, nexus->counters);
	if (list_empty(&nexus->channels))
		nexus->closing = true;
	if (ch->superseded_by)
		unpark_successors(nexus);
	mutex_unlock(&srpt_mutex);
}

static void count_out(atomic_t *count)
{
	if (atomic_dec_and_test(count))
		wake_up_var(count);
}

void srpt_nexus_put(struct srpt_nexus *nexus)
{
	bool last;

	mutex_lock(&srpt_mutex);
	last = !--nexus->users;
	mutex_unlock(&srpt_mutex);
	if (!last)
		return;

	target_stop_session(nexus->session);
	target_wait_for_sess_cmds(nexus->session);
	/* LIO would free a dynamic ACL under a login that has just found it. */
	mutex_lock(&srpt_mutex);
	list_del(&nexus->link);
	target_remove_session(nexus->session);
	mutex_unlock(&srpt_mutex);
	count_out(&nexus->tpg->nexuses);
	count_out(&nexus->port->hca->nexuses);
	kfree(nexus);
}

/* Waits until a TPG's or an HCA's nexuses, all of them closed, are gone. */
void srpt_nexus_wait(atomic_t *count)
{
	/* In steps, since a stuck backend is reported by the channel. */
	while (!wait_var_event_timeout(count, !atomic_read_acquire(count),
				       30 * HZ))
		;
}
