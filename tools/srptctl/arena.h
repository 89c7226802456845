/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_ARENA_H
#define SRPTCTL_ARENA_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define __printf(a, b) __attribute__((__format__(printf, a, b)))
#define ARRAY_SIZE(a) (sizeof(a) / sizeof(*(a)))

/* Exit code for bad usage, and for srptctl's own failures. */
#define EXIT_TROUBLE 2

/* Visits @count elements of @array through @pos, which it declares. */
#define for_each(pos, array, count) \
	for (typeof(*(array)) *pos = (array); pos != (array) + (count); pos++)

/* Compares two numbers as qsort() wants it. */
static inline int order_of(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

void *arena_alloc(size_t count, size_t size);
char *arena_copy(const char *text, size_t len);
__printf(1, 0) char *vformat(const char *fmt, va_list args);
__printf(1, 2) char *format(const char *fmt, ...);
struct arena_block *arena_mark(void);
void arena_release_to(struct arena_block *mark);
void arena_release(void);
void *must(void *allocation);

#endif
