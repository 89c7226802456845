// SPDX-License-Identifier: GPL-2.0
/* The corrections to a disk's description, on seeded replies. */

#include "seeded.h"
#include "wire/reply.h"

#define ROUNDS 20000

static const u8 capacity[16] = { 0x9e, 0x10 };
static const u8 pages[][6] = { { 0x12, 1, 0xb0 },
			       { 0x12, 1, 0xb1 },
			       { 0x12, 1, 0xb2 } };

static struct srpt_traits any_disk(u8 *reply)
{
	for (int i = 0; i < SRPT_AMENDED_LEN; i++)
		reply[i] = PICK(0, 1, below(256));
	reply[13] &= 0x0f;
	return (struct srpt_traits){ PICK(512, 1024, 4096, 16384),
				     PICK(0, 0, 1024, 4096, 131072), below(2),
				     below(2), below(2) };
}

TEST(a_physical_block_is_small_and_holds_the_lowest_aligned_one)
{
	u8 reply[SRPT_AMENDED_LEN];

	for (int round = 0; round < ROUNDS; round++) {
		struct srpt_traits disk = any_disk(reply);

		CHECK(srpt_amend_reply(capacity, reply, &disk));
		CHECK(!reply[13] || disk.block << reply[13] <= 4096);
		CHECK((get_be(reply + 14, 2) & 0x3fff) < 1u << reply[13]);
	}
}

TEST(a_reply_that_is_cut_short_is_the_start_of_the_whole_one)
{
	for (int round = 0; round < ROUNDS; round++) {
		u8 whole[SRPT_AMENDED_LEN], cut[SRPT_AMENDED_LEN] = {};
		struct srpt_traits disk = any_disk(whole);
		const u8 *cdb = below(4) ? pages[below(3)] : capacity;
		size_t len = below(SRPT_AMENDED_LEN);

		memcpy(cut, whole, len);
		CHECK(srpt_amend_reply(cdb, whole, &disk));
		CHECK(srpt_amend_reply(cdb, cut, &disk));
		CHECK(!memcmp(cut, whole, len));
	}
}
