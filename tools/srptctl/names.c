// SPDX-License-Identifier: GPL-2.0
/* The spellings of GUIDs, GIDs and port IDs. */
#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "arena.h"
#include "names.h"

#define BLANKS " \t\r\n"

/* An IPv4 address is mapped into IPv6, as the module does. NULL if neither. */
static const char *address_digits(const char *name)
{
	const char *digits = "";
	struct in6_addr address;

	if (strchr(name, '.') && !strchr(name, ':'))
		name = format("::ffff:%s", name);
	if (inet_pton(AF_INET6, name, &address) != 1)
		return NULL;
	for_each(byte, &address.s6_addr[0], sizeof(address))
		digits = format("%s%02x", digits, *byte);
	return digits;
}

static const char *hex_digits(const char *name)
{
	char *digits = arena_alloc(strlen(name) + 1, 1);
	size_t len = 0;

	if (!strncasecmp(name, "ib.", 3))
		name += 3;
	if (!strncasecmp(name, "0x", 2))
		name += 2;
	for (; *name; name++) {
		unsigned char c = *name;

		if (isxdigit(c))
			digits[len++] = tolower(c);
		else if (c != ':')
			return "";
	}
	return len == GUID_DIGITS || len == GID_DIGITS ? digits : "";
}

/* Returns what LIO wrote between two of its own words, or "". */
const char *between(const char *text, const char *before, const char *after)
{
	const char *start = strstr(text, before), *end;

	if (!start)
		return "";
	start += strlen(before);
	end = after ? strstr(start, after) : NULL;
	return end ? arena_copy(start, end - start) : start;
}

const char *trimmed(const char *text)
{
	size_t len;

	text += strspn(text, BLANKS);
	len = strlen(text);
	while (len && strchr(BLANKS, text[len - 1]))
		len--;
	return arena_copy(text, len);
}

/* Returns a name's 16 or 32 lower-case hex digits, or "" for any other name. */
const char *name_digits(const char *name)
{
	name = trimmed(name);
	return address_digits(name) ?: hex_digits(name);
}

/* Returns a GUID, or the low half of a GID or port ID, or "". */
const char *name_guid(const char *name)
{
	const char *digits = name_digits(name);

	return strlen(digits) == GID_DIGITS ? digits + GUID_DIGITS : digits;
}

/* Returns targetcli's name for a configfs name, or NULL if it has none. */
const char *name_in_targetcli(const char *name)
{
	const char *digits = name_digits(name);

	if (strlen(digits) != GID_DIGITS ||
	    strcmp(name, format("0x%s", digits)))
		return NULL;
	return format("ib.%s", digits);
}

const char *name_shown(const char *name)
{
	return name_in_targetcli(name) ?: name;
}

bool names_equal(const char *a, const char *b)
{
	return *name_digits(a) && !strcmp(name_digits(a), name_digits(b));
}

bool name_is_zero(const char *digits)
{
	return !digits[strspn(digits, "0")];
}
