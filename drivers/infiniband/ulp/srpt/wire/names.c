// SPDX-License-Identifier: GPL-2.0
/*
 * The names of targets and ACLs in configfs: how they may be spelt, and which
 * ports and initiators they match. Nothing here has any state.
 *
 * A name is a 128-bit ID (a GID or an SRP port ID), a 64-bit GUID or an IP
 * address. Saved configurations hold names as they were typed, so a spelling
 * that is accepted must keep its meaning for good.
 */

#include "probes.h"

#include <linux/ctype.h>
#ifdef HAVE_HEX_HEADER
#include <linux/hex.h>
#endif
#include <linux/inet.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <net/ipv6.h>

#include "wire/names.h"

#define IPV4_MAX_DIGITS 3
#define IPV6_MAX_DIGITS 4

static const u8 link_local_prefix[SRPT_GUID_LEN] = { 0xfe, 0x80 };

/* The part of a name that is still to be read. */
struct span {
	const char *at;
	const char *end;
};

static size_t span_len(struct span s)
{
	return s.end - s.at;
}

/* Steps over @word, in either case, if the span starts with it. */
static void skip(struct span *s, const char *word)
{
	size_t len = strlen(word);

	if (span_len(*s) >= len && !strncasecmp(s->at, word, len))
		s->at += len;
}

/* strim() would write to @text, which belongs to the caller. */
static struct span trimmed(const char *text)
{
	struct span s = { skip_spaces(text), text + strlen(text) };

	while (s.at < s.end && isspace(s.end[-1]))
		s.end--;
	return s;
}

/* Reads exactly @len bytes in hexadecimal, with or without colons between. */
static bool parse_hex(struct span s, u8 *raw, int len)
{
	int i;

	skip(&s, "ib.");
	skip(&s, "0x");
	for (i = 0; i < len; i++) {
		if (i)
			skip(&s, ":");
		if (span_len(s) < 2 || hex2bin(raw + i, s.at, 1))
			return false;
		s.at += 2;
	}
	return s.at == s.end;
}

/*
 * Reads a hexadecimal number of up to 16 digits. kstrtou64() would also take a
 * plus sign and any number of leading zeros, but no trailing blanks.
 */
static bool parse_short_guid(struct span s, u8 raw[SRPT_GUID_LEN])
{
	char digits[2 * SRPT_GUID_LEN];

	skip(&s, "0x");
	if (!span_len(s) || span_len(s) > sizeof(digits))
		return false;
	memset(digits, '0', sizeof(digits));
	memcpy(digits + sizeof(digits) - span_len(s), s.at, span_len(s));
	return !hex2bin(raw, digits, SRPT_GUID_LEN);
}

/*
 * in4_pton() and in6_pton() limit the value of each number in an address, but
 * not its leading zeros. In a name, a digit too many is taken for a mistake.
 */
static bool numbers_fit(struct span s, int max_digits)
{
	int digits = 0;

	for (; s.at < s.end; s.at++) {
		digits = isxdigit(*s.at) ? digits + 1 : 0;
		if (digits > max_digits)
			return false;
	}
	return true;
}

static bool parse_ipv4(struct span s, u8 raw[SRPT_ID_LEN])
{
	struct in6_addr mapped;
	const char *end;
	__be32 address;

	skip(&s, "::ffff:");
	if (!numbers_fit(s, IPV4_MAX_DIGITS) ||
	    !in4_pton(s.at, span_len(s), (u8 *)&address, -1, &end) ||
	    end != s.end)
		return false;
	ipv6_addr_set_v4mapped(address, &mapped);
	memcpy(raw, &mapped, SRPT_ID_LEN);
	return true;
}

/*
 * in6_pton() lets any address end in dotted decimal. In a name, dots always
 * mean an IPv4 address, which is for parse_ipv4() to read.
 */
static bool parse_ipv6(struct span s, u8 raw[SRPT_ID_LEN])
{
	const char *end;

	return !memchr(s.at, '.', span_len(s)) &&
	       numbers_fit(s, IPV6_MAX_DIGITS) &&
	       in6_pton(s.at, span_len(s), raw, -1, &end) && end == s.end;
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

/**
 * srpt_parse_guid() - Read a GUID
 * @text: 16 hexadecimal digits as in a name, or a shorter hexadecimal number
 * @guid: receives the GUID, and is left alone on failure
 *
 * Context: Any context.
 * Return: true if @text is a GUID.
 */
bool srpt_parse_guid(const char *text, u64 *guid)
{
	struct span s = trimmed(text);
	__be64 raw;

	if (!parse_hex(s, (u8 *)&raw, SRPT_GUID_LEN) &&
	    !parse_short_guid(s, (u8 *)&raw))
		return false;
	*guid = be64_to_cpu(raw);
	return true;
}

/**
 * srpt_parse_target_name() - Read the name of a target's directory
 * @text: the name, in either case; white space around it is ignored
 * @name: receives a GID or a GUID; undefined on failure
 *
 * A GID has 32 hexadecimal digits and a GUID 16. They may follow "ib.", "0x" or
 * both, and a colon may stand between any two bytes. A GID may also be spelt as
 * an IPv6 address.
 *
 * Context: Any context.
 * Return: true if @text can name a target.
 */
bool srpt_parse_target_name(const char *text, struct srpt_name *name)
{
	struct span s = trimmed(text);

	if (parse_id_or_guid(s, name))
		return true;
	/* Subnet managers print GIDs as they would IPv6 addresses. */
	name->kind = SRPT_NAME_ID;
	return parse_ipv6(s, name->raw);
}

/**
 * srpt_parse_acl_name() - Read the name of an ACL's directory
 * @text: the name, in either case; white space around it is ignored
 * @target: the name of the target that has the ACL
 * @name: receives an ID, a GUID or an address; undefined on failure
 *
 * IDs and GUIDs are spelt in hexadecimal as for srpt_parse_target_name(). An
 * ACL may also be named after an IPv4 or an IPv6 address.
 *
 * Context: Any context.
 * Return: true if @text can name an ACL.
 */
bool srpt_parse_acl_name(const char *text, const struct srpt_name *target,
			 struct srpt_name *name)
{
	struct span s = trimmed(text);

	if (!parse_id_or_guid(s, name)) {
		name->kind = SRPT_NAME_ADDRESS;
		return parse_ipv4(s, name->raw) || parse_ipv6(s, name->raw);
	}
	/*
	 * An address can be spelt like an ID: a mapped IPv4 address as 32
	 * digits, and an IPv6 address as 32 digits with colons. The first is
	 * always taken for an address, and the second under a GUID target, so
	 * that no peer gets in by claiming the address as its port ID.
	 */
	if (name->kind == SRPT_NAME_ID &&
	    (srpt_is_ipv4(name->raw) ||
	     (target->kind == SRPT_NAME_GUID && strchr(text, ':'))))
		name->kind = SRPT_NAME_ADDRESS;
	return true;
}

/**
 * srpt_format_target_name() - Spell a target's name in its canonical form
 * @name: a name from srpt_parse_target_name()
 * @text: receives "0x" and 32 digits for a GID, or four groups of four digits
 *   for a GUID, and a NUL
 *
 * Saved persistent reservations hold this spelling, so it can never change.
 *
 * Context: Any context.
 */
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

/**
 * srpt_names_equal() - Compare two names by their meaning
 * @a: one name
 * @b: the other name
 *
 * Context: Any context.
 * Return: true if the names have the same kind and the same value.
 */
bool srpt_names_equal(const struct srpt_name *a, const struct srpt_name *b)
{
	return a->kind == b->kind && !memcmp(a->raw, b->raw, SRPT_ID_LEN);
}

/**
 * srpt_is_ipv4() - Recognise an IPv4 address that is mapped into IPv6
 * @raw: an address or an ID, at any alignment
 *
 * Context: Any context.
 * Return: true if @raw lies in ::ffff:0:0/96.
 */
bool srpt_is_ipv4(const u8 raw[SRPT_ID_LEN])
{
	struct in6_addr aligned;

	memcpy(&aligned, raw, sizeof(aligned));
	return ipv6_addr_v4mapped(&aligned);
}

/**
 * srpt_peer_guid() - Find the GUID of an initiator's port
 * @ends: the two ends of the login
 *
 * The IB CM gives the GUID in the connection's path. The RDMA CM gives none, so
 * there the GUID comes from the port ID that the initiator claims.
 *
 * Context: Any context.
 * Return: a pointer to SRPT_GUID_LEN bytes inside @ends.
 */
const u8 *srpt_peer_guid(const struct srpt_endpoints *ends)
{
	return (ends->address_is_gid ? ends->address : ends->initiator_id) +
	       SRPT_GUID_LEN;
}

/**
 * srpt_target_names_port() - Match a target's name against a local port
 * @target: the target's name
 * @gid: GID 0 of the port
 * @infiniband: whether the port's link layer is InfiniBand
 *
 * On InfiniBand only the GUIDs are compared, because a subnet manager may
 * change the prefix of a port's GID.
 *
 * Context: Any context.
 * Return: true if the target is named after the port.
 */
bool srpt_target_names_port(const struct srpt_name *target,
			    const u8 gid[SRPT_ID_LEN], bool infiniband)
{
	bool guid_only = infiniband || target->kind == SRPT_NAME_GUID;
	int from = guid_only ? SRPT_GUID_LEN : 0;

	return !memcmp(target->raw + from, gid + from, SRPT_ID_LEN - from);
}

/*
 * Tells whether an ID is a GID, which has the link-local prefix or that of the
 * target port's subnet. Any other ID is one port ID, and must not admit the
 * other port IDs that end in the same GUID.
 */
static bool is_gid(const u8 *raw, const struct srpt_endpoints *ends)
{
	static const u8 no_prefix[SRPT_GUID_LEN];

	if (!memcmp(raw, no_prefix, SRPT_GUID_LEN))
		return false;
	return !memcmp(raw, link_local_prefix, SRPT_GUID_LEN) ||
	       !memcmp(raw, ends->port_gid, SRPT_GUID_LEN);
}

/**
 * srpt_acl_match() - Match an ACL's name against an initiator
 * @acl: the ACL's name
 * @target: the name of the target that has the ACL
 * @ends: the two ends of the login
 *
 * Context: Any context.
 * Return: the way in which the ACL matches, or SRPT_MATCH_NONE. Among several
 * ACLs, the one with the highest value applies.
 */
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
		/*
		 * Under a GUID target, a GUID ACL admits only the GUID in the
		 * IB CM's path, never one that a peer merely claims.
		 */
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
