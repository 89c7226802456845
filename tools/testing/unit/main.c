// SPDX-License-Identifier: GPL-2.0
/* Runs each test in a process of its own, and reports in KTAP. */

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unit.h"

static struct test *tests, **last_test = &tests;
static int test_count;

void add_test(struct test *test)
{
	*last_test = test;
	last_test = &test->next;
	test_count++;
}

u64 test_seed(void)
{
	const char *seed = getenv("SEED");

	return seed ? strtoull(seed, NULL, 0) : 1;
}

static bool passes(const struct test *test)
{
	pid_t child;
	int status;

	fflush(stdout);
	child = fork();
	CHECK(child >= 0);
	if (!child) {
		test->run();
		exit(EXIT_SUCCESS);
	}
	CHECK(waitpid(child, &status, 0) == child);
	return !status;
}

int main(void)
{
	int number = 0, failures = 0;

	printf("KTAP version 1\n1..%d\n# SEED=%" PRIu64 "\n", test_count,
	       test_seed());
	for (const struct test *test = tests; test; test = test->next) {
		bool ok = passes(test);

		printf("%sok %d %s\n", ok ? "" : "not ", ++number, test->name);
		failures += !ok;
	}
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
