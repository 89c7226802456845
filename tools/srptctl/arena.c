// SPDX-License-Identifier: GPL-2.0
/*
 * srptctl takes a snapshot, prints it and forgets it, so memory is freed all
 * at once instead of object by object.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arena.h"

struct arena_block {
	struct arena_block *older;
	max_align_t data[];
};

static struct arena_block *newest;

void *must(void *allocation)
{
	if (!allocation)
		errx(EXIT_TROUBLE, "out of memory");
	return allocation;
}

/* Returns zeroed memory, never NULL. */
void *arena_alloc(size_t count, size_t size)
{
	struct arena_block *block;

	block = must(calloc(1, sizeof(*block) + count * size));
	block->older = newest;
	newest = block;
	return block->data;
}

char *arena_copy(const char *text, size_t len)
{
	return memcpy(arena_alloc(len + 1, 1), text, len);
}

char *vformat(const char *fmt, va_list args)
{
	char *text, *copy;
	int len;

	len = vasprintf(&text, fmt, args);
	copy = arena_copy(must(len < 0 ? NULL : text), len);
	free(text);
	return copy;
}

char *format(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	text = vformat(fmt, args);
	va_end(args);
	return text;
}

struct arena_block *arena_mark(void)
{
	return newest;
}

/* Frees all that was allocated since arena_mark() returned @mark. */
void arena_release_to(struct arena_block *mark)
{
	while (newest != mark) {
		struct arena_block *block = newest;

		newest = block->older;
		free(block);
	}
}

void arena_release(void)
{
	arena_release_to(NULL);
}
