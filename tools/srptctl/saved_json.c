// SPDX-License-Identifier: GPL-2.0
/*
 * Parses the saved configuration. rtslib reads it with Python's json, which
 * refuses some text that json-c takes, even when json-c is strict.
 */
#include <ctype.h>
#include <string.h>

#include "arena.h"
#include "output.h"
#include "saved_json.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_DEPTH 512

struct parse {
	struct json_object *value;
	const char *error; /* NULL if there was none */
	size_t end;
};

static struct parse parse(const char *text, int flags)
{
	struct json_tokener *tokener = must(json_tokener_new_ex(MAX_DEPTH));
	struct parse result = {};

	json_tokener_set_flags(tokener, flags);
	result.value = json_tokener_parse_ex(tokener, text, -1);
	result.end = json_tokener_get_parse_end(tokener);
	if (json_tokener_get_error(tokener))
		result.error = json_tokener_error_desc(
			json_tokener_get_error(tokener));
	json_tokener_free(tokener);
	return result;
}

/* Finds what is wrong with text that strict json-c has taken. */
static struct parse check_like_python(const char *text)
{
	bool in_string = false;

	for (size_t i = 0; text[i]; i++) {
		unsigned char c = text[i];

		if (in_string && c < ' ')
			return (struct parse){ .error = "control character",
					       .end = i };
		if (!in_string &&
		    (strchr("'\f\v", c) ||
		     (c == '.' && !isdigit((unsigned char)text[i + 1]))))
			return (struct parse){ .error = "unexpected character",
					       .end = i };
		if (c == '"')
			in_string = !in_string;
		else if (c == '\\')
			i++;
	}
	return (struct parse){};
}

static const char *syntax_fault(const char *text)
{
	struct parse result =
		parse(text, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
	size_t line = 1;

	json_object_put(result.value);
	if (!result.error)
		result = check_like_python(text);
	if (!result.error)
		return NULL;
	for (size_t i = 0; i < result.end && text[i]; i++)
		line += text[i] == '\n';
	return format("is not valid JSON (line %zu: %s)", line, result.error);
}

static const char *edit_command(const struct saved *saved, const char *script)
{
	return format("cp -p --backup=numbered %s %s.damaged && sed -i %s %s",
		      saved->file, saved->file, shell_word(script),
		      saved->file);
}

/* Returns the text without the stray bytes that editors and crashes leave. */
static const char *strip_strays(struct saved *saved, const char *bytes,
				size_t len)
{
	char *text = arena_alloc(len + 1, 1);
	size_t kept = 0;

	for_each(byte, bytes, len)
		if (*byte)
			text[kept++] = *byte;
	if (kept < len) {
		saved->fault = "is not valid JSON (it holds NUL bytes)";
		saved->repair = edit_command(saved, "s/\\x00//g");
	}
	if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		return text;
	saved->fault = "is not valid JSON (it starts with a byte-order mark)";
	saved->repair = edit_command(saved, "1s/^\\xef\\xbb\\xbf//");
	return text + strlen(BYTE_ORDER_MARK);
}

/* Returns as much as can be made out, or NULL, and notes any fault in @saved. */
struct json_object *saved_parse(struct saved *saved, const char *bytes,
				size_t len)
{
	const char *text = strip_strays(saved, bytes, len);
	const char *fault = syntax_fault(text);

	/* Dropping the strays would mend nothing, and may hide lost text. */
	if (fault) {
		saved->fault = fault;
		saved->repair = NULL;
	}
	saved->is_json = !saved->fault;
	return parse(text, 0).value;
}
