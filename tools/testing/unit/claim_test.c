// SPDX-License-Identifier: GPL-2.0
/*
 * The claims against a plain list, oldest first. A claim is blocked exactly
 * while an older one overlaps it, and is woken once when that ends.
 */

#include "disk/claim.h"
#include "seeded.h"

#define STEPS 40000
#define MOST_CLAIMS 96

/* Each is allocated alone, so AddressSanitizer sees any use after its end. */
struct writer {
	struct srpt_claim claim;
	u64 first, last;
	bool vague;
	bool waits; /* it was told to wait, and has not been woken */
};

static struct srpt_claims claims;
static struct writer *writers[MOST_CLAIMS];
static u32 nr_writers, nr_woken;

static bool is_blocked(u32 index)
{
	for (u32 older = 0; older < index; older++)
		if (writers[older]->first <= writers[index]->last &&
		    writers[older]->last >= writers[index]->first)
			return true;
	return false;
}

static void wake_promoted(void)
{
	struct hlist_node *next;
	struct writer *writer;

	hlist_for_each_entry_safe(writer, next, &claims.promoted, claim.link) {
		hlist_del(&writer->claim.link);
		CHECK(writer->waits);
		writer->waits = false;
		nr_woken++;
	}
}

static void compare_with_list(void)
{
	wake_promoted();
	for (u32 i = 0; i < nr_writers; i++) {
		const struct writer *writer = writers[i];

		if (writer->vague) {
			CHECK(writer->claim.state == SRPT_CLAIM_VAGUE);
			continue;
		}
		CHECK(writer->waits == is_blocked(i));
		CHECK(writer->claim.state == (writer->waits ?
						      SRPT_CLAIM_WAITING :
						      SRPT_CLAIM_GRANTED));
	}
}

/* A range that would wrap around ends at the last block. */
static void note_blocks(struct writer *writer, struct srpt_blocks blocks)
{
	writer->first = blocks.first;
	writer->last = blocks.first + min(blocks.count - 1, ~blocks.first);
	writer->vague = false;
	writer->waits = writer->claim.state == SRPT_CLAIM_WAITING;
}

static void forget(u32 index)
{
	CHECK(writers[index]->claim.state == SRPT_CLAIM_NONE);
	free(writers[index]);
	memmove(writers + index, writers + index + 1,
		(--nr_writers - index) * sizeof(*writers));
}

static void make_claim(struct srpt_blocks blocks)
{
	struct writer *writer = filled(sizeof(*writer), 0);

	writers[nr_writers++] = writer;
	if (below(64)) {
		srpt_claim_make(&claims, &writer->claim, blocks);
		note_blocks(writer, blocks);
	} else {
		srpt_claim_make_vague(&claims, &writer->claim);
		writer->last = U64_MAX;
		writer->vague = true;
	}
}

static void narrow_claim(u32 index, struct srpt_blocks blocks)
{
	blocks.count = below(4) ? blocks.count : 0;
	srpt_claim_narrow(&claims, &writers[index]->claim, blocks);
	if (blocks.count)
		note_blocks(writers[index], blocks);
	else
		forget(index);
}

/* A claim may end while it waits, as that of an aborted command does. */
static void end_claim(u32 index)
{
	srpt_claim_end(&claims, &writers[index]->claim);
	forget(index);
}

static void take_step(u32 depth, struct srpt_blocks blocks)
{
	u32 index;

	if (nr_writers < depth && (!nr_writers || below(3))) {
		make_claim(blocks);
		return;
	}
	index = below(2) ? below(nr_writers) : below(below(nr_writers) + 1);
	if (writers[index]->vague && below(4))
		narrow_claim(index, blocks);
	else
		end_claim(index);
}

static void try_claims(struct srpt_blocks (*any_blocks)(void))
{
	u32 depth = 1;

	for (u32 step = 0; step < STEPS; step++) {
		if (step % 500 == 0)
			depth = PICK(2, 8, 32, MOST_CLAIMS);
		take_step(depth, any_blocks());
		compare_with_list();
	}
	while (nr_writers) {
		end_claim(0);
		compare_with_list();
	}
	CHECK(RB_EMPTY_ROOT(&claims.granted) && RB_EMPTY_ROOT(&claims.waiting));
	CHECK(nr_woken > STEPS / 100);
}

static struct srpt_blocks crowded_blocks(void)
{
	return (struct srpt_blocks){ below(24), 1 + below(4) };
}

TEST(claims_on_a_few_blocks)
{
	try_claims(crowded_blocks);
}

/* Blocks that lie a power of two apart would collide in any table of them. */
static struct srpt_blocks scattered_blocks(void)
{
	return (struct srpt_blocks){
		((u64)below(3) << PICK(17, 32)) + below(1500),
		below(64) ? PICK(1, 8, 1 + below(300)) : 1 + below(1 << 18),
	};
}

TEST(claims_of_all_sizes)
{
	try_claims(scattered_blocks);
}

static struct srpt_blocks extreme_blocks(void)
{
	return (struct srpt_blocks){
		PICK(0, 1ull << 63, U64_MAX - 299) + below(300),
		below(32) ? 1 + below(40) : PICK(1ull << 63, U64_MAX),
	};
}

TEST(claims_at_the_ends_of_the_disk)
{
	try_claims(extreme_blocks);
}
