// SPDX-License-Identifier: GPL-2.0
/* names.c against the C library's parsers, and the rules of matching. */

#include <arpa/inet.h>

#include <linux/ctype.h>

#include "wire/names.h"
#include "properties.h"

#define HEX_DIGITS "0123456789abcdef"

/* One name as it was given, and trimmed and in lower case. */
struct spellings {
	char *given;
	char *plain;
};

static struct spellings spell(struct input in)
{
	char *given = strndup((const char *)in.at, in.len), *start, *plain;
	size_t len;

	CHECK(given);
	for (start = given; isspace(*start);)
		start++;
	for (len = strlen(start); len && isspace(start[len - 1]);)
		len--;
	plain = filled(len + 1, 0);
	while (len--)
		plain[len] = tolower((u8)start[len]);
	return (struct spellings){ given, plain };
}

static void forget(struct spellings text)
{
	free(text.given);
	free(text.plain);
}

static const char *after(const char *text, const char *prefix)
{
	size_t len = strlen(prefix);

	return strncmp(text, prefix, len) ? text : text + len;
}

static bool model_hex(const char *text, u8 *raw, int len)
{
	text = after(after(text, "ib."), "0x");
	for (int i = 0; i < len; i++, text += 2) {
		if (i)
			text = after(text, ":");
		if (strspn(text, HEX_DIGITS) < 2)
			return false;
		raw[i] = strtoul((char[]){ text[0], text[1], 0 }, NULL, 16);
	}
	return !*text;
}

static bool model_id_or_guid(const char *text, struct srpt_name *name)
{
	*name = (struct srpt_name){ SRPT_NAME_GUID };
	if (model_hex(text, name->raw + SRPT_GUID_LEN, SRPT_GUID_LEN))
		return true;
	name->kind = SRPT_NAME_ID;
	return model_hex(text, name->raw, SRPT_ID_LEN);
}

static bool model_ipv6(const char *text, u8 *raw)
{
	return !strchr(text, '.') && inet_pton(AF_INET6, text, raw) == 1;
}

/* inet_pton() would refuse leading zeros. */
static bool model_ipv4(const char *text, u8 *raw)
{
	text = after(text, "::ffff:");
	CHECK(inet_pton(AF_INET6, "::ffff:0:0", raw) == 1);
	for (int i = 12; i < 16; i++) {
		size_t digits = strspn(text, "0123456789");
		unsigned long byte = strtoul(text, NULL, 10);

		if (!digits || digits > 3 || byte > 255 ||
		    text[digits] != (i < 15 ? '.' : '\0'))
			return false;
		raw[i] = byte;
		text += digits + 1;
	}
	return true;
}

int property_guid(struct input in)
{
	struct spellings text = spell(in);
	const char *number = after(text.plain, "0x");
	size_t digits = strspn(number, HEX_DIGITS);
	u8 raw[SRPT_GUID_LEN];
	u64 guid;
	bool accepted = srpt_parse_guid(text.given, &guid);

	if (model_hex(text.plain, raw, SRPT_GUID_LEN))
		CHECK(accepted && guid == get_be(raw, SRPT_GUID_LEN));
	else if (digits && digits <= 16 && !number[digits])
		CHECK(accepted && guid == strtoull(number, NULL, 16));
	else
		CHECK(!accepted);
	forget(text);
	return accepted;
}

static void check_round_trip(const struct srpt_name *name)
{
	char *text = filled(SRPT_NAME_TEXT_LEN, '?');
	struct srpt_name again;

	srpt_format_target_name(name, text);
	CHECK(strlen(text) == (name->kind == SRPT_NAME_GUID ? 19 : 34));
	CHECK(srpt_parse_target_name(text, &again));
	CHECK(srpt_names_equal(name, &again));
	free(text);
}

int property_target_name(struct input in)
{
	struct spellings text = spell(in);
	struct srpt_name name, want;
	bool accepted = srpt_parse_target_name(text.given, &name);

	CHECK(accepted == (model_id_or_guid(text.plain, &want) ||
			   model_ipv6(text.plain, want.raw)));
	forget(text);
	if (!accepted)
		return 0;
	CHECK(name.kind == want.kind);
	CHECK(!memcmp(name.raw, want.raw, SRPT_ID_LEN));
	check_round_trip(&name);
	return 1 + name.kind;
}

static bool model_acl(const char *text, enum srpt_name_kind target,
		      struct srpt_name *name)
{
	if (!model_id_or_guid(text, name)) {
		name->kind = SRPT_NAME_ADDRESS;
		return model_ipv4(text, name->raw) ||
		       model_ipv6(text, name->raw);
	}
	if (name->kind == SRPT_NAME_GUID)
		return true;
	if ((all_bytes(name->raw, 10, 0) &&
	     all_bytes(name->raw + 10, 2, 0xff)) ||
	    (target == SRPT_NAME_GUID && strchr(text, ':')))
		name->kind = SRPT_NAME_ADDRESS;
	return true;
}

/* An ACL admits the peer that it names, and nobody who merely resembles it. */
static void check_matching(const struct srpt_name *acl,
			   const struct srpt_name *target, u8 bit)
{
	struct srpt_endpoints ends = { .address_is_gid = true };

	memcpy(ends.initiator_id, acl->raw, SRPT_ID_LEN);
	memcpy(ends.address, acl->raw, SRPT_ID_LEN);
	CHECK(srpt_acl_match(acl, target, &ends));

	/* Over the IB CM, a claim counts only for a port ID. */
	ends.address[SRPT_GUID_LEN + bit / 8] ^= 1 << bit % 8;
	CHECK(!srpt_acl_match(acl, target, &ends) ==
	      (acl->kind != SRPT_NAME_ID));

	memcpy(ends.initiator_id, ends.address, SRPT_ID_LEN);
	CHECK(!srpt_acl_match(acl, target, &ends));
	ends.address_is_gid = false;
	CHECK(!srpt_acl_match(acl, target, &ends));
}

int property_acl_name(struct input in)
{
	u8 choice = draw(&in, 1);
	struct srpt_name target = { choice & 1 }, name, want;
	struct spellings text = spell(in);
	bool accepted = srpt_parse_acl_name(text.given, &target, &name);

	CHECK(accepted == model_acl(text.plain, target.kind, &want));
	forget(text);
	if (!accepted)
		return 0;
	CHECK(name.kind == want.kind);
	CHECK(!memcmp(name.raw, want.raw, SRPT_ID_LEN));
	check_matching(&name, &target, choice >> 2);
	return 1 + name.kind;
}
