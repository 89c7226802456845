// SPDX-License-Identifier: GPL-2.0
/* The names of targets and ACLs: their spellings, and whom they match. */

#include <linux/ctype.h>
#include <linux/kernel.h>
#include <linux/string.h>

#ifdef __KERNEL__
#include "compat.h"
#endif
#include "names.h"

static const u8 ipv4_prefix[12] = { [10] = 0xff, [11] = 0xff };
static const u8 link_local_prefix[SRPT_GUID_LEN] = { 0xfe, 0x80 };

/* The part of a name that is still to be read. */
struct span {
	const char *at;
	const char *end;
};

static bool skip(struct span *s, const char *word)
{
	size_t len = strlen(word);

	if ((size_t)(s->end - s->at) < len || strncasecmp(s->at, word, len))
		return false;
	s->at += len;
	return true;
}

static struct span trimmed(const char *text)
{
	struct span s = { text, text + strlen(text) };

	while (s.at < s.end && isspace((u8)s.at[0]))
		s.at++;
	while (s.at < s.end && isspace((u8)s.end[-1]))
		s.end--;
	return s;
}

/* Returns how many digits were read, which is at most @max. */
static int read_number(struct span *s, int base, int max, u64 *value)
{
	int count;

	*value = 0;
	for (count = 0; count < max && s->at < s->end; count++) {
		int digit = hex_to_bin(*s->at);

		if (digit < 0 || digit >= base)
			break;
		*value = *value * base + digit;
		s->at++;
	}
	return count;
}

/* Exactly @len bytes. A colon may stand between any two. */
static bool parse_hex(struct span s, u8 *raw, int len)
{
	u64 byte;
	int i;

	skip(&s, "ib.");
	skip(&s, "0x");
	for (i = 0; i < len; i++) {
		if (i)
			skip(&s, ":");
		if (read_number(&s, 16, 2, &byte) != 2)
			return false;
		raw[i] = byte;
	}
	return s.at == s.end;
}

static bool parse_ipv4(struct span s, u8 *raw)
{
	u64 byte;
	int i;

	skip(&s, "::ffff:");
	memcpy(raw, ipv4_prefix, sizeof(ipv4_prefix));
	for (i = 0; i < 4; i++) {
		if (i && !skip(&s, "."))
			return false;
		if (!read_number(&s, 10, 3, &byte) || byte > 255)
			return false;
		raw[sizeof(ipv4_prefix) + i] = byte;
	}
	return s.at == s.end;
}

static bool parse_ipv6(struct span s, u8 *raw)
{
	int gap = -1, len = 0;
	u64 group;

	while (s.at < s.end) {
		if (gap < 0 && skip(&s, "::")) {
			gap = len;
			continue;
		}
		if (len && len != gap && !skip(&s, ":"))
			return false;
		if (len == SRPT_ID_LEN || !read_number(&s, 16, 4, &group))
			return false;
		raw[len++] = group >> 8;
		raw[len++] = group & 0xff;
	}
	if (gap < 0 || len == SRPT_ID_LEN)
		return gap < 0 && len == SRPT_ID_LEN;
	memmove(raw + gap + SRPT_ID_LEN - len, raw + gap, len - gap);
	memset(raw + gap, 0, SRPT_ID_LEN - len);
	return true;
}

static bool parse_id_or_guid(struct span s, struct srpt_name *name)
{
	name->kind = SRPT_NAME_ID;
	if (parse_hex(s, name->raw, SRPT_ID_LEN))
		return true;
	name->kind = SRPT_NAME_GUID;
	memset(name->raw, 0, SRPT_GUID_LEN);
	return parse_hex(s, name->raw + SRPT_GUID_LEN, SRPT_GUID_LEN);
}

/* A GUID in any spelling of a name, or a shorter hexadecimal number. */
bool srpt_parse_guid(const char *text, u64 *guid)
{
	struct span s = trimmed(text);
	u8 raw[SRPT_GUID_LEN];
	int i;

	if (!parse_hex(s, raw, SRPT_GUID_LEN)) {
		skip(&s, "0x");
		return read_number(&s, 16, 16, guid) && s.at == s.end;
	}
	for (*guid = 0, i = 0; i < SRPT_GUID_LEN; i++)
		*guid = *guid << 8 | raw[i];
	return true;
}

bool srpt_parse_target_name(const char *text, struct srpt_name *name)
{
	struct span s = trimmed(text);

	if (parse_id_or_guid(s, name))
		return true;
	/* Subnet managers print GIDs as they would IPv6 addresses. */
	name->kind = SRPT_NAME_ID;
	return parse_ipv6(s, name->raw);
}

bool srpt_parse_acl_name(const char *text, const struct srpt_name *target,
			 struct srpt_name *name)
{
	struct span s = trimmed(text);

	if (!parse_id_or_guid(s, name)) {
		name->kind = SRPT_NAME_ADDRESS;
		return parse_ipv4(s, name->raw) || parse_ipv6(s, name->raw);
	}
	/*
	 * A full IPv6 address looks like an ID with colons. Under a GUID
	 * target it is the address, which no peer may claim as its port ID.
	 */
	if (name->kind == SRPT_NAME_ID &&
	    (srpt_is_ipv4(name->raw) ||
	     (target->kind == SRPT_NAME_GUID && strchr(text, ':'))))
		name->kind = SRPT_NAME_ADDRESS;
	return true;
}

/* Saved reservations hold this spelling, so it can never change. */
void srpt_format_target_name(const struct srpt_name *name,
			     char text[SRPT_NAME_TEXT_LEN])
{
	bool guid = name->kind == SRPT_NAME_GUID;
	int i;

	if (!guid) {
		*text++ = '0';
		*text++ = 'x';
	}
	for (i = guid ? SRPT_GUID_LEN : 0; i < SRPT_ID_LEN; i++) {
		if (guid && i > SRPT_GUID_LEN && i % 2 == 0)
			*text++ = ':';
		text = hex_byte_pack(text, name->raw[i]);
	}
	*text = '\0';
}

bool srpt_names_equal(const struct srpt_name *a, const struct srpt_name *b)
{
	return a->kind == b->kind && !memcmp(a->raw, b->raw, SRPT_ID_LEN);
}

bool srpt_is_ipv4(const u8 raw[SRPT_ID_LEN])
{
	return !memcmp(raw, ipv4_prefix, sizeof(ipv4_prefix));
}

/* The RDMA CM tells no GUID, so there the peer's own word has to do. */
const u8 *srpt_peer_guid(const struct srpt_endpoints *ends)
{
	return (ends->address_is_gid ? ends->address : ends->initiator_id) +
	       SRPT_GUID_LEN;
}

/* A subnet manager may change the prefix; the port remains the same. */
bool srpt_target_names_port(const struct srpt_name *target,
			    const u8 gid[SRPT_ID_LEN], bool infiniband)
{
	bool guid_only = infiniband || target->kind == SRPT_NAME_GUID;
	int from = guid_only ? SRPT_GUID_LEN : 0;

	return !memcmp(target->raw + from, gid + from, SRPT_ID_LEN - from);
}

/* With any other high half, an ID is one port ID and must not widen. */
static bool is_gid(const u8 *raw, const struct srpt_endpoints *ends)
{
	static const u8 no_prefix[SRPT_GUID_LEN];

	if (!memcmp(raw, no_prefix, SRPT_GUID_LEN))
		return false;
	return !memcmp(raw, link_local_prefix, SRPT_GUID_LEN) ||
	       !memcmp(raw, ends->port_gid, SRPT_GUID_LEN);
}

enum srpt_match srpt_acl_match(const struct srpt_name *acl,
			       const struct srpt_name *target,
			       const struct srpt_endpoints *ends)
{
	bool same_guid = !memcmp(acl->raw + SRPT_GUID_LEN, srpt_peer_guid(ends),
				 SRPT_GUID_LEN);

	switch (acl->kind) {
	case SRPT_NAME_ID:
		if (!memcmp(acl->raw, ends->initiator_id, SRPT_ID_LEN))
			return SRPT_MATCH_PORT_ID;
		if (same_guid && is_gid(acl->raw, ends))
			return SRPT_MATCH_GID;
		break;
	case SRPT_NAME_GUID:
		/* Under a GUID target it has only ever meant the path's. */
		if (same_guid &&
		    (ends->address_is_gid || target->kind != SRPT_NAME_GUID))
			return SRPT_MATCH_GID;
		break;
	case SRPT_NAME_ADDRESS:
		if (!memcmp(acl->raw, ends->address, SRPT_ID_LEN))
			return SRPT_MATCH_ADDRESS;
		break;
	}
	return SRPT_MATCH_NONE;
}
