// SPDX-License-Identifier: GPL-2.0
/* Helpers that the examples, the properties and the fuzzers share. */

#include "check.h"

void check(bool holds, const char *text, const char *file, int line)
{
	if (holds)
		return;
	fprintf(stderr, "# %s:%d: failed: %s\n", file, line, text);
	abort();
}

u64 get_be(const u8 *at, size_t len)
{
	u64 value = 0;

	while (len--)
		value = value << 8 | *at++;
	return value;
}

void put_be(u8 *at, size_t len, u64 value)
{
	for (; len--; value >>= 8)
		at[len] = value;
}

bool all_bytes(const u8 *at, size_t len, u8 value)
{
	return !len || (at[0] == value && !memcmp(at, at + 1, len - 1));
}

void *filled(size_t len, u8 value)
{
	void *bytes = malloc(len);

	CHECK(bytes);
	return memset(bytes, value, len);
}

void *duplicate(const void *bytes, size_t len)
{
	return memcpy(filled(len, 0), bytes, len);
}

/* An input that has run out reads as zeros. */
void draw_bytes(struct input *in, u8 *bytes, size_t len)
{
	size_t have = min_t(size_t, len, in->len);

	memset(bytes, 0, len);
	memcpy(bytes, in->at, have);
	in->at += have;
	in->len -= have;
}

u64 draw(struct input *in, size_t len)
{
	u8 bytes[sizeof(u64)];

	draw_bytes(in, bytes, len);
	return get_be(bytes, len);
}
