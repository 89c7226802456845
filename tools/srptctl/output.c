// SPDX-License-Identifier: GPL-2.0
/* Turning strings of unknown origin into terminal text, shell words and JSON. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "arena.h"
#include "output.h"

#define JSON_SCHEMA 1
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

bool output_is_terminal(void)
{
	const char *term = getenv("TERM");

	return isatty(STDOUT_FILENO) && term && strcmp(term, "dumb");
}

bool output_has_colour(void)
{
	const char *no_colour = getenv("NO_COLOR");

	return output_is_terminal() && !(no_colour && *no_colour);
}

/* Writes each byte that isn't printable ASCII as \xNN. */
const char *printable(const char *text)
{
	char *safe = arena_alloc(strlen(text) + 1, strlen("\\xNN"));
	char *end = safe;

	for (; *text; text++) {
		unsigned char c = *text;

		if (c >= ' ' && c <= '~')
			*end++ = c;
		else
			end += sprintf(end, "\\x%02x", c);
	}
	return safe;
}

const char *paint(enum colour colour, const char *text)
{
	text = printable(text);
	if (!output_has_colour())
		return text;
	return format("\033[%dm%s\033[0m", colour, text);
}

/*
 * Quotes @text if a shell would otherwise give it a meaning. The result is
 * printable, so that the command still works when it has been printed.
 */
const char *shell_word(const char *text)
{
	bool escapes = strchr(text, '\'') || strcmp(text, printable(text));
	char *quoted, *end;

	if (*text &&
	    !text[strspn(text, LOWER_CASE UPPER_CASE "0123456789_-+=.,:/")])
		return text;
	if (!escapes)
		return format("'%s'", text);
	quoted = arena_alloc(strlen(text) + 1, 2);
	for (end = quoted; *text; text++) {
		if (*text == '\'' || *text == '\\')
			*end++ = '\\';
		*end++ = *text;
	}
	return format("$'%s'", printable(quoted));
}

const char *plural(uint64_t count, const char *noun)
{
	return format("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

/* Gives a time in two or three digits, with its unit. */
const char *duration(double us)
{
	const char *unit = "s";
	double value = us / 1e6;

	if (us < 999.5)
		return format("%.0fus", us);
	if (us < 999500) {
		unit = "ms";
		value = us / 1e3;
	}
	return format("%.*f%s", value < 9.95, value, unit);
}

static size_t line_length(const char *text, int indent)
{
	size_t len = strlen(text);
	struct winsize size;
	const char *space;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || size.ws_col <= indent ||
	    len + indent < size.ws_col)
		return len;
	space = memrchr(text, ' ', size.ws_col - indent);
	return space ? (size_t)(space - text) : strcspn(text, " ");
}

/* Wraps on a terminal only, so that a pipe gets lines that can be searched. */
void print_paragraph(int indent, const char *text)
{
	for (text = printable(text); *text; text += strspn(text, " ")) {
		int len = line_length(text, indent);

		printf("%*s%.*s\n", indent, "", len, text);
		text += len;
	}
}

static struct json_object *add(struct json_object *object, const char *key,
			       struct json_object *value)
{
	json_object_object_add(object, key, must(value));
	return value;
}

struct json_object *json_new_document(void)
{
	struct json_object *document = must(json_object_new_object());

	json_add_number(document, "schema", JSON_SCHEMA);
	return document;
}

/* Adds null if @text is NULL. */
void json_add_text(struct json_object *object, const char *key,
		   const char *text)
{
	if (text)
		add(object, key, json_object_new_string(printable(text)));
	else
		json_object_object_add(object, key, NULL);
}

void json_add_number(struct json_object *object, const char *key,
		     uint64_t number)
{
	add(object, key, json_object_new_uint64(number));
}

void json_add_real(struct json_object *object, const char *key, double number)
{
	add(object, key,
	    json_object_new_double_s(number, format("%.3f", number)));
}

void json_add_flag(struct json_object *object, const char *key, bool flag)
{
	add(object, key, json_object_new_boolean(flag));
}

struct json_object *json_add_array(struct json_object *object, const char *key)
{
	return add(object, key, json_object_new_array());
}

struct json_object *json_add_object(struct json_object *object, const char *key)
{
	return add(object, key, json_object_new_object());
}

struct json_object *json_append_object(struct json_object *array)
{
	struct json_object *object = must(json_object_new_object());

	json_object_array_add(array, object);
	return object;
}

/* Prints @document and frees it. */
void json_print(struct json_object *document, bool one_line)
{
	int flags = JSON_C_TO_STRING_NOSLASHESCAPE;

	if (!one_line)
		flags |= JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
	puts(json_object_to_json_string_ext(document, flags));
	json_object_put(document);
}
