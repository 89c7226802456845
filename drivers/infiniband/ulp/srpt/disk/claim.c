// SPDX-License-Identifier: GPL-2.0
/*
 * Grants a claim on blocks once no older claim overlaps it.
 *
 * A claim that waits follows a single older claim, and looks again when that ends.
 * So a long line for the same blocks costs each member one look, not one for each
 * member ahead of it.
 */

#include <linux/overflow.h>
#include <linux/rbtree_augmented.h>

#include "disk/claim.h"

static struct srpt_claim *to_claim(const struct rb_node *node)
{
	return rb_entry_safe(node, struct srpt_claim, node);
}

static void set_blocks(struct srpt_claim *claim, struct srpt_blocks blocks)
{
	claim->first = blocks.first;
	if (check_add_overflow(blocks.first, blocks.count - 1, &claim->last))
		claim->last = U64_MAX;
}

static void include(struct srpt_claim_summary *sum, const struct rb_node *node)
{
	if (!node)
		return;
	sum->last = max(sum->last, to_claim(node)->subtree.last);
	sum->oldest = min(sum->oldest, to_claim(node)->subtree.oldest);
}

static bool summarize(struct srpt_claim *claim, bool stop_if_same)
{
	struct srpt_claim_summary sum = { claim->last, claim->number };

	include(&sum, claim->node.rb_left);
	include(&sum, claim->node.rb_right);
	if (stop_if_same && !memcmp(&sum, &claim->subtree, sizeof(sum)))
		return true;
	claim->subtree = sum;
	return false;
}

RB_DECLARE_CALLBACKS(static, summary_ops, struct srpt_claim, node, subtree,
		     summarize);

static void add_waiting(struct srpt_claims *claims, struct srpt_claim *claim)
{
	struct rb_node **place = &claims->waiting.rb_node, *parent = NULL;

	claim->subtree.last = claim->last;
	claim->subtree.oldest = claim->number;
	while (*place) {
		parent = *place;
		include(&to_claim(parent)->subtree, &claim->node);
		place = claim->first < to_claim(parent)->first ?
				&parent->rb_left :
				&parent->rb_right;
	}
	rb_link_node(&claim->node, parent, place);
	rb_insert_augmented(&claim->node, &claims->waiting, &summary_ops);
}

static void remove_waiting(struct srpt_claims *claims, struct srpt_claim *claim)
{
	rb_erase_augmented(&claim->node, &claims->waiting, &summary_ops);
}

/*
 * Finds the rightmost waiting claim that is older than @claim and overlaps it.
 * Among claims on the same blocks, that is the one just ahead of it. The
 * recursion is no deeper than the balanced tree.
 */
static struct srpt_claim *find_older(const struct rb_node *node,
				     const struct srpt_claim *claim)
{
	struct srpt_claim *other, *found;

	for (; node; node = node->rb_left) {
		other = to_claim(node);
		if (other->subtree.oldest >= claim->number ||
		    other->subtree.last < claim->first)
			break;
		if (other->first > claim->last)
			continue;
		found = find_older(node->rb_right, claim);
		if (found)
			return found;
		if (other->number < claim->number &&
		    other->last >= claim->first)
			return other;
	}
	return NULL;
}

static inline int compare(struct rb_node *a, const struct rb_node *b)
{
	const struct srpt_claim *new = rb_entry(a, typeof(*new), node);
	const struct srpt_claim *old = rb_entry(b, typeof(*old), node);

	return new->last < old->first ? -1 : new->first > old->last;
}

/* Takes a claim that has no place, and returns whether it is granted. */
static bool grant_or_follow(struct srpt_claims *claims,
			    struct srpt_claim *claim)
{
	struct srpt_claim *older = NULL;

	if (unlikely(!RB_EMPTY_ROOT(&claims->waiting)))
		older = find_older(claims->waiting.rb_node, claim);
	if (likely(!older))
		older = to_claim(
			rb_find_add(&claim->node, &claims->granted, compare));
	if (unlikely(older)) {
		add_waiting(claims, claim);
		hlist_add_head(&claim->link, &older->followers);
	}
	WRITE_ONCE(claim->state,
		   older ? SRPT_CLAIM_WAITING : SRPT_CLAIM_GRANTED);
	return !older;
}

static void review_followers(struct srpt_claims *claims,
			     struct srpt_claim *claim)
{
	struct srpt_claim *follower;
	struct hlist_node *next;
	HLIST_HEAD(followers);

	hlist_move_list(&claim->followers, &followers);
	hlist_for_each_entry_safe(follower, next, &followers, link) {
		hlist_del(&follower->link);
		remove_waiting(claims, follower);
		if (grant_or_follow(claims, follower))
			hlist_add_head(&follower->link, &claims->promoted);
	}
}

/* Claims at least one block. The claim is then GRANTED or WAITING. */
void srpt_claim_make(struct srpt_claims *claims, struct srpt_claim *claim,
		     struct srpt_blocks blocks)
{
	set_blocks(claim, blocks);
	claim->number = ++claims->count;
	grant_or_follow(claims, claim);
}

/* Takes a place in line for a write whose blocks are not known yet. */
void srpt_claim_make_vague(struct srpt_claims *claims, struct srpt_claim *claim)
{
	claim->first = 0;
	claim->last = U64_MAX;
	claim->number = ++claims->count;
	add_waiting(claims, claim);
	WRITE_ONCE(claim->state, SRPT_CLAIM_VAGUE);
}

/* Gives a VAGUE claim its blocks, or ends it if there are none. */
void srpt_claim_narrow(struct srpt_claims *claims, struct srpt_claim *claim,
		       struct srpt_blocks blocks)
{
	remove_waiting(claims, claim);
	if (blocks.count) {
		set_blocks(claim, blocks);
		grant_or_follow(claims, claim);
	} else {
		WRITE_ONCE(claim->state, SRPT_CLAIM_NONE);
	}
	review_followers(claims, claim);
}

/* Ends a claim in any state but NONE. */
void srpt_claim_end(struct srpt_claims *claims, struct srpt_claim *claim)
{
	if (likely(claim->state == SRPT_CLAIM_GRANTED))
		rb_erase(&claim->node, &claims->granted);
	else
		remove_waiting(claims, claim);
	if (claim->state == SRPT_CLAIM_WAITING)
		hlist_del(&claim->link);
	WRITE_ONCE(claim->state, SRPT_CLAIM_NONE);
	if (unlikely(!hlist_empty(&claim->followers)))
		review_followers(claims, claim);
}
