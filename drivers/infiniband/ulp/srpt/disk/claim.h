/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Exclusive claims on ranges of blocks, granted in the order in which they were
 * made. The caller serialises all calls for one set of claims.
 */
#ifndef SRPT_CLAIM_H
#define SRPT_CLAIM_H

#include <linux/list.h>
#include <linux/rbtree.h>

#include "wire/cdb.h"

enum srpt_claim_state {
	SRPT_CLAIM_NONE,
	SRPT_CLAIM_GRANTED,
	SRPT_CLAIM_WAITING,
	SRPT_CLAIM_VAGUE, /* it waits, for every block, until it is narrowed */
};

/* What the waiting claims at and below one node of their tree have in all. */
struct srpt_claim_summary {
	u64 last;
	u64 oldest;
};

/**
 * struct srpt_claim - One write's claim. A zeroed one is ready for use.
 * @state: where it is; its owner may read this without the lock
 * @node: its place in a tree
 * @first: its first block
 * @last: its last block
 * @number: its number among the claims of its set
 * @followers: later claims that get another look when this one ends
 * @link: its place among the followers of another while it is WAITING, and then
 *	among the promoted
 * @subtree: the summary of its node, while it waits
 */
struct srpt_claim {
	enum srpt_claim_state state;
	struct rb_node node;
	u64 first;
	u64 last;
	u64 number;
	struct hlist_head followers;
	struct hlist_node link;
	struct srpt_claim_summary subtree;
};

/**
 * struct srpt_claims - The claims on one disk. No two granted ones overlap.
 * @granted: the granted claims, by first block
 * @waiting: the claims that are not granted, by first block
 * @promoted: waiting claims that have been granted, until the caller takes them
 * @count: how many claims there have been
 */
struct srpt_claims {
	struct rb_root granted;
	struct rb_root waiting;
	struct hlist_head promoted;
	u64 count;
};

void srpt_claim_make(struct srpt_claims *claims, struct srpt_claim *claim,
		     struct srpt_blocks blocks);
void srpt_claim_make_vague(struct srpt_claims *claims,
			   struct srpt_claim *claim);
void srpt_claim_narrow(struct srpt_claims *claims, struct srpt_claim *claim,
		       struct srpt_blocks blocks);
void srpt_claim_end(struct srpt_claims *claims, struct srpt_claim *claim);

#endif
