// SPDX-License-Identifier: GPL-2.0
/*
 * Seeded inputs for the properties. Random bytes would never get past the first
 * check, so each input is made well formed and then damaged a little.
 */

#include "seeded.h"

#define ROUNDS 100000

static u64 state;

__attribute__((constructor)) static void seed(void)
{
	state = test_seed();
}

/* SplitMix64 */
u64 random_bits(void)
{
	u64 bits = state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

u32 below(u32 limit)
{
	return random_bits() % limit;
}

u64 pick(const u64 *values, size_t size)
{
	return values[below(size / sizeof(*values))];
}

static size_t damage(u8 *bytes, size_t len)
{
	while (len && below(2)) {
		u8 *byte = bytes + below(len);

		*byte = PICK(0, 0xff, ':', '.', *byte + 1, *byte - 1,
			     *byte ^ 1 << below(8), random_bits());
	}
	return below(4) ? len : PICK(below(len + 1), len - !!len, len + 1);
}

void try_inputs(int (*property)(struct input), size_t (*make)(u8 *),
		u32 expected)
{
	u64 words[MAX_INPUT / sizeof(u64)];
	u8 *bytes = (u8 *)words;
	u32 seen = 0;

	for (int round = 0; round < ROUNDS; round++) {
		size_t len;

		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = random_bits();
		len = damage(bytes, make(bytes));
		seen |= 1u << property((struct input){ bytes, len });
	}
	CHECK(seen == expected);
}
