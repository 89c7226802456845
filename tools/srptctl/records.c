// SPDX-License-Identifier: GPL-2.0
/* The module's status files: a record a line, made of key=value fields. */
#include <stdlib.h>
#include <string.h>

#include "fs.h"
#include "records.h"

static size_t count_parts(const char *text, char separator)
{
	size_t count = 1;

	while (*text)
		count += *text++ == separator;
	return count;
}

/* Undoes the kernel's \ooo escapes in place. */
static const char *unescape(char *value)
{
	const char *in = value;
	char *out = value;

	while (*in) {
		if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = strtoul(arena_copy(in + 1, 3), NULL, 8);
			in += 4;
		} else {
			*out++ = *in++;
		}
	}
	*out = '\0';
	return value;
}

static void parse_record(struct record *record, char *line)
{
	record->fields =
		arena_alloc(count_parts(line, ' '), sizeof(*record->fields));
	while (line) {
		char *value = strsep(&line, " ");
		const char *key = strsep(&value, "=");

		if (value)
			record->fields[record->count++] =
				(struct record_field){ key, unescape(value) };
	}
}

/* @text is NULL for a file that can't be read. */
struct record_list records_parse(const char *text)
{
	struct record_list list = { .readable = text };
	char *rest = arena_copy(text ?: "", strlen(text ?: ""));

	list.records =
		arena_alloc(count_parts(rest, '\n'), sizeof(*list.records));
	while (rest) {
		char *line = strsep(&rest, "\n");

		if (strchr(line, '='))
			parse_record(&list.records[list.count++], line);
	}
	return list;
}

struct record_list records_load(const char *name)
{
	return records_parse(fs_load(format(STATUS_DIR "/%s", name)));
}

/* Returns "" if there is no such field, or no record. */
const char *record_text(const struct record *record, const char *key)
{
	if (!record)
		return "";
	for_each(field, record->fields, record->count)
		if (!strcmp(field->key, key))
			return field->value;
	return "";
}

uint64_t record_number(const struct record *record, const char *key)
{
	return strtoull(record_text(record, key), NULL, 10);
}

bool record_is(const struct record *record, const char *key, const char *value)
{
	return !strcmp(record_text(record, key), value);
}
