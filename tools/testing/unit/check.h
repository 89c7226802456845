/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UNIT_CHECK_H
#define UNIT_CHECK_H

#include <stdio.h>
#include <stdlib.h>

#include <linux/kernel.h>
#include <linux/string.h>

/* Aborts, which the test runner and libFuzzer both take for a failure. */
#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)

void check(bool holds, const char *text, const char *file, int line);

/* Tests address the wire by offset, so as not to share the driver's structs. */
u64 get_be(const u8 *at, size_t len);
void put_be(u8 *at, size_t len, u64 value);
bool all_bytes(const u8 *at, size_t len, u8 value);

/* Allocations of the exact size let the sanitizers see a one-byte overrun. */
void *filled(size_t len, u8 value);
void *duplicate(const void *bytes, size_t len);

/* Arbitrary bytes, from which a property first draws its parameters. */
struct input {
	const u8 *at;
	size_t len;
};

u64 draw(struct input *in, size_t len);
void draw_bytes(struct input *in, u8 *bytes, size_t len);

#endif
