/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UNIT_UNIT_H
#define UNIT_UNIT_H

#include "check.h"

struct test {
	const char *name;
	void (*run)(void);
	struct test *next;
};

void add_test(struct test *test);

/* Defines a test, which adds itself to the run. */
#define TEST(name)                                                \
	static void name(void);                                   \
	__attribute__((constructor)) static void add_##name(void) \
	{                                                         \
		static struct test test = { #name, name };        \
		add_test(&test);                                  \
	}                                                         \
	static void name(void)

/* The same in every run, unless SEED is set in the environment. */
u64 test_seed(void);

#endif
