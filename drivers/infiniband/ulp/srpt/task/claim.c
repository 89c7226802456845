// SPDX-License-Identifier: GPL-2.0
/*
 * Grants a claim on blocks once no older claim overlaps it.
 *
 * Nearly every claim is granted at once. A small one then takes the cell for its
 * stripe of blocks, which costs a third as much as a place in the tree that holds
 * the rest. One that waits follows a single older claim, and looks again when that
 * ends. So a long line for the same blocks costs each member one look, not one for
 * each member ahead of it.
 */

#include <linux/atomic.h>
#include <linux/overflow.h>
#include <linux/rbtree_augmented.h>

#include "task/claim.h"

#define STRIPE_BLOCKS 128

/* This orders the ends of claims on any disk against srpt_claims_begin_era(). */
static atomic_long_t era;
/* This is the last era in which a set of claims went, and took its past along. */
static atomic_long_t forgetful_era;

static struct srpt_claim *to_claim(const struct rb_node *node)
{
	return rb_entry_safe(node, struct srpt_claim, node);
}

static u64 last_of(struct srpt_blocks blocks)
{
	u64 last;

	return check_add_overflow(blocks.first, blocks.count - 1, &last) ?
		       U64_MAX :
		       last;
}

static void set_blocks(struct srpt_claim *claim, struct srpt_blocks blocks)
{
	claim->first = blocks.first;
	claim->last = last_of(blocks);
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

static __always_inline int compare(const void *key, const struct rb_node *node)
{
	const struct srpt_claim *old = rb_entry(node, typeof(*old), node);
	const struct srpt_claim *new = key;

	return new->last < old->first ? -1 : new->first > old->last;
}

static __always_inline int compare_nodes(struct rb_node *a,
					 const struct rb_node *b)
{
	return compare(rb_entry(a, struct srpt_claim, node), b);
}

static struct srpt_claim **cell_of(struct srpt_claims *claims, u64 block)
{
	return &claims->cells[block / STRIPE_BLOCKS % SRPT_CLAIM_CELLS];
}

static noinline struct srpt_claim *grant_in_tree(struct srpt_claims *claims,
						 struct srpt_claim *claim)
{
	u64 more = claim->last / STRIPE_BLOCKS - claim->first / STRIPE_BLOCKS;
	struct srpt_claim *other;
	unsigned int i;

	for (i = 0; i <= more && i < SRPT_CLAIM_CELLS; i++) {
		other = *cell_of(claims, claim->first + i * STRIPE_BLOCKS);
		if (other && !compare(claim, &other->node))
			return other;
	}
	return to_claim(
		rb_find_add(&claim->node, &claims->granted, compare_nodes));
}

/* Returns NULL if @claim is now among the granted, or else one that it overlaps. */
static __always_inline struct srpt_claim *grant(struct srpt_claims *claims,
						struct srpt_claim *claim)
{
	struct srpt_claim **cell = cell_of(claims, claim->first);
	struct rb_node *other;

	if (unlikely(*cell || (claim->first ^ claim->last) >= STRIPE_BLOCKS))
		return grant_in_tree(claims, claim);
	other = rb_find(claim, &claims->granted, compare);
	if (likely(!other))
		*cell = claim;
	return to_claim(other);
}

static noinline void follow(struct srpt_claims *claims,
			    struct srpt_claim *claim, struct srpt_claim *older)
{
	add_waiting(claims, claim);
	hlist_add_head(&claim->link, &older->followers);
	WRITE_ONCE(claim->state, SRPT_CLAIM_WAITING);
}

/* Takes a claim that has no place, and returns whether it is granted. */
static __always_inline bool grant_or_follow(struct srpt_claims *claims,
					    struct srpt_claim *claim)
{
	struct srpt_claim *older = NULL;

	if (unlikely(!RB_EMPTY_ROOT(&claims->waiting)))
		older = find_older(claims->waiting.rb_node, claim);
	if (likely(!older))
		older = grant(claims, claim);
	if (unlikely(older))
		follow(claims, claim, older);
	else
		WRITE_ONCE(claim->state, SRPT_CLAIM_GRANTED);
	return !older;
}

static noinline void review_followers(struct srpt_claims *claims,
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

static __always_inline void give_up_blocks(struct srpt_claims *claims,
					   struct srpt_claim *claim)
{
	struct srpt_claim **cell = cell_of(claims, claim->first);

	claims->past[claims->nr_past++ % SRPT_PAST_CLAIMS] =
		(struct srpt_past_claim){ claim->first, claim->last,
					  atomic_long_read(&era) };
	WRITE_ONCE(claim->state, SRPT_CLAIM_NONE);
	if (likely(*cell == claim))
		*cell = NULL;
	else
		rb_erase(&claim->node, &claims->granted);
}

static noinline void stop_waiting(struct srpt_claims *claims,
				  struct srpt_claim *claim)
{
	if (claim->state == SRPT_CLAIM_WAITING)
		hlist_del(&claim->link);
	remove_waiting(claims, claim);
	WRITE_ONCE(claim->state, SRPT_CLAIM_NONE);
}

/* Ends a claim in any state but NONE. */
void srpt_claim_end(struct srpt_claims *claims, struct srpt_claim *claim)
{
	if (likely(claim->state == SRPT_CLAIM_GRANTED))
		give_up_blocks(claims, claim);
	else
		stop_waiting(claims, claim);
	if (unlikely(!hlist_empty(&claim->followers)))
		review_followers(claims, claim);
}

/* Marks the present, for a write that doesn't know yet which disk it claims. */
long srpt_claims_begin_era(void)
{
	return atomic_long_inc_return(&era);
}

/* The caller is about to free @claims, and serialises its calls of this. */
void srpt_claims_forget(const struct srpt_claims *claims)
{
	if (claims->nr_past)
		atomic_long_set(&forgetful_era, atomic_long_read(&era));
}

/*
 * Returns whether a claim on any of @blocks may have ended since an era began. It
 * may if too many have ended to tell, or if a disk has gone meanwhile.
 */
bool srpt_claims_ended_since(const struct srpt_claims *claims, long since,
			     struct srpt_blocks blocks)
{
	u64 known = min_t(u64, claims->nr_past, SRPT_PAST_CLAIMS), i;
	const struct srpt_past_claim *past;

	if (atomic_long_read(&forgetful_era) - since >= 0)
		return true;
	for (i = 1; i <= known; i++) {
		past = &claims->past[(claims->nr_past - i) % SRPT_PAST_CLAIMS];
		if (past->era - since < 0)
			return false;
		if (past->first <= last_of(blocks) &&
		    past->last >= blocks.first)
			return true;
	}
	return claims->nr_past > known;
}
