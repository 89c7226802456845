// SPDX-License-Identifier: GPL-2.0
/* The documented spellings of names, and whom each kind of ACL admits. */

#include "wire/names.h"
#include "unit.h"

#define TARGET_GID "0xfe800000000000000002c90300a1b2c1"
#define TARGET_GUID "0002:c903:00a1:b2c1"
#define PEER_GUID "0002c90300d4e5f1"
#define PEER_GID "fe80000000000000" PEER_GUID
#define PEER_ID "0000000000000000" PEER_GUID
#define EXTENDED_ID "c1b2a10003c90200" PEER_GUID

static struct srpt_name target(const char *text)
{
	struct srpt_name name;

	CHECK(srpt_parse_target_name(text, &name));
	return name;
}

static struct srpt_name acl(const char *under, const char *text)
{
	struct srpt_name parent = target(under), name;

	CHECK(srpt_parse_acl_name(text, &parent, &name));
	return name;
}

static bool is_spelt(const char *text, const char *canonical)
{
	struct srpt_name name = target(text);
	char got[SRPT_NAME_TEXT_LEN];

	srpt_format_target_name(&name, got);
	return !strcmp(got, canonical);
}

static bool same_acl(const char *under, const char *one, const char *other)
{
	struct srpt_name a = acl(under, one), b = acl(under, other);

	return srpt_names_equal(&a, &b);
}

/* A login to a port in the subnet fec0::, by way of either CM. */
static struct srpt_endpoints login(const char *id, const char *from, bool ib_cm)
{
	struct srpt_endpoints ends = { .address_is_gid = ib_cm };

	memcpy(ends.port_gid, target("fec0::2:c903:a1:b2c1").raw, SRPT_ID_LEN);
	memcpy(ends.initiator_id, target(id).raw, SRPT_ID_LEN);
	memcpy(ends.address, acl(TARGET_GID, from).raw, SRPT_ID_LEN);
	return ends;
}

static enum srpt_match match(const char *under, const char *text,
			     struct srpt_endpoints ends)
{
	struct srpt_name parent = target(under), name = acl(under, text);

	return srpt_acl_match(&name, &parent, &ends);
}

TEST(a_target_has_one_canonical_spelling)
{
	CHECK(is_spelt(TARGET_GID, TARGET_GID));
	CHECK(is_spelt("ib.FE800000000000000002C90300A1B2C1", TARGET_GID));
	CHECK(is_spelt("fe80:0000:0000:0000:0002:c903:00a1:b2c1", TARGET_GID));
	CHECK(is_spelt("fe80::2:c903:a1:b2c1", TARGET_GID));
	CHECK(is_spelt(TARGET_GUID, TARGET_GUID));
	CHECK(is_spelt("0x0002C90300A1B2C1", TARGET_GUID));
}

TEST(spellings_of_an_acl_are_equal)
{
	CHECK(same_acl(TARGET_GID, "0x" PEER_ID, PEER_ID));
	CHECK(same_acl(TARGET_GID, "192.0.2.7",
		       "0x00000000000000000000ffffc0000207"));
	CHECK(same_acl(TARGET_GUID, "2001:db8::7",
		       "2001:0db8:0000:0000:0000:0000:0000:0007"));
	CHECK(!same_acl(TARGET_GID, PEER_ID, PEER_GUID));
	CHECK(!same_acl(TARGET_GID, PEER_ID, EXTENDED_ID));
}

TEST(names_that_could_never_match_are_refused)
{
	static const char *const names[] = {
		"",	     "0x",    "iqn.2003-01.org.example",
		PEER_ID "0", "1.2.3", "1.2.3.256",
		"1::2::3",   "fe80:", "1.2.3.4.5",
	};
	struct srpt_name parent = target(TARGET_GID), name;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		CHECK(!srpt_parse_target_name(names[i], &name));
		CHECK(!srpt_parse_acl_name(names[i], &parent, &name));
	}
	CHECK(!srpt_parse_target_name("192.0.2.7", &name));
}

static bool is_address(const char *text, const char *digits)
{
	struct srpt_name name = acl(TARGET_GID, text);

	return name.kind == SRPT_NAME_ADDRESS &&
	       !memcmp(name.raw, target(digits).raw, SRPT_ID_LEN);
}

TEST(unusual_spellings_of_an_address)
{
	static const char ipv4[] = "00000000000000000000ffff0a000809";

	CHECK(is_address("010.000.08.9", ipv4));
	CHECK(is_address("::FFFF:10.0.8.9", ipv4));
	CHECK(is_address(" \t10.0.8.9\n ", ipv4));
	CHECK(is_address("0.0.0.0", "00000000000000000000ffff00000000"));
	CHECK(is_address("::", "00000000000000000000000000000000"));
	CHECK(is_address("1::", "00010000000000000000000000000000"));
	CHECK(is_address("1:2:3:4:5:6:7::",
			 "00010002000300040005000600070000"));
	CHECK(is_address("::2:3:4:5:6:7:8",
			 "00000002000300040005000600070008"));
	CHECK(is_address("1:2:3::5:6:7:8", "00010002000300000005000600070008"));
}

/* This name is also a well-formed IPv6 address, 0:2:c9:3:0:a1:b2:c1. */
TEST(eight_bytes_with_colons_are_a_guid)
{
	CHECK(is_spelt("00:02:c9:03:00:a1:b2:c1", TARGET_GUID));
	CHECK(acl(TARGET_GID, "00:02:c9:03:00:a1:b2:c1").kind ==
	      SRPT_NAME_GUID);
}

static bool is_refused(const char *text)
{
	struct srpt_name parent = target(TARGET_GID), name;

	return !srpt_parse_target_name(text, &name) &&
	       !srpt_parse_acl_name(text, &parent, &name);
}

/* in4_pton() or in6_pton() accepts each name in the next three tests. */
TEST(an_address_has_no_surplus_zeros)
{
	CHECK(is_refused("0192.0.2.7"));
	CHECK(is_refused("fe80::00001"));
}

TEST(nothing_follows_an_address)
{
	CHECK(is_refused("192.0.2.7:80"));
	CHECK(is_refused("192.0.2.7/24"));
	CHECK(is_refused("fe80::1%ib0"));
	CHECK(is_refused("fe80::1 2"));
}

TEST(dots_are_only_for_ipv4_acls)
{
	struct srpt_name name;

	CHECK(is_refused("::192.0.2.7"));
	CHECK(is_refused("64:ff9b::192.0.2.7"));
	CHECK(is_refused("0:0:0:0:0:ffff:192.0.2.7"));
	CHECK(!srpt_parse_target_name("::ffff:192.0.2.7", &name));
}

TEST(service_guid_with_or_without_0x)
{
	u64 guid;

	CHECK(srpt_parse_guid("0x" PEER_GUID "\n", &guid));
	CHECK(guid == 0x0002c90300d4e5f1);
	CHECK(srpt_parse_guid("10", &guid) && guid == 16);
	CHECK(srpt_parse_guid("0XaBc ", &guid) && guid == 0xabc);
	CHECK(!srpt_parse_guid("1" PEER_GUID, &guid));
	CHECK(!srpt_parse_guid("0" PEER_GUID, &guid));
	CHECK(!srpt_parse_guid("+10", &guid));
	CHECK(!srpt_parse_guid("0x", &guid));
	CHECK(guid == 0xabc);
}

TEST(only_infiniband_ignores_the_subnet_prefix)
{
	struct srpt_name by_gid = target(TARGET_GID);
	struct srpt_name by_guid = target(TARGET_GUID);
	struct srpt_name moved = target("fec0::2:c903:a1:b2c1");

	CHECK(srpt_target_names_port(&by_gid, by_gid.raw, false));
	CHECK(srpt_target_names_port(&by_gid, moved.raw, true));
	CHECK(!srpt_target_names_port(&by_gid, moved.raw, false));
	CHECK(srpt_target_names_port(&by_guid, moved.raw, false));
	moved.raw[15]++;
	CHECK(!srpt_target_names_port(&by_gid, moved.raw, true));
}

TEST(a_gid_admits_any_extension)
{
	struct srpt_endpoints ends = login(EXTENDED_ID, PEER_GID, true);

	CHECK(match(TARGET_GID, PEER_GID, ends) == SRPT_MATCH_GID);
	CHECK(match(TARGET_GID, "fec0000000000000" PEER_GUID, ends) ==
	      SRPT_MATCH_GID);
	CHECK(match(TARGET_GID, EXTENDED_ID, ends) == SRPT_MATCH_PORT_ID);
	CHECK(SRPT_MATCH_PORT_ID - SRPT_MATCH_GID > 0);
	CHECK(SRPT_MATCH_GID - SRPT_MATCH_ADDRESS > 0);
}

TEST(a_port_id_never_widens)
{
	struct srpt_endpoints ends = login(EXTENDED_ID, PEER_GID, true);

	CHECK(!match(TARGET_GID, PEER_ID, ends));
	CHECK(!match(TARGET_GID, "fec1000000000000" PEER_GUID, ends));
	memset(ends.port_gid, 0, SRPT_GUID_LEN);
	CHECK(!match(TARGET_GID, PEER_ID, ends));
}

TEST(the_ib_cm_believes_the_path_and_not_the_claim)
{
	struct srpt_endpoints liar = login(PEER_ID, "fe80::1", true);

	CHECK(!match(TARGET_GID, PEER_GID, liar));
	CHECK(!match(TARGET_GUID, PEER_GUID, liar));
	CHECK(match(TARGET_GUID, PEER_GUID, login("::1", PEER_GID, true)));
}

TEST(the_rdma_cm_has_only_the_claim)
{
	struct srpt_endpoints ends = login(EXTENDED_ID, "192.0.2.7", false);

	CHECK(match(TARGET_GID, PEER_GID, ends) == SRPT_MATCH_GID);
	CHECK(!match(TARGET_GUID, PEER_GUID, ends));
}

TEST(an_address_matches_the_peer_and_never_a_claim)
{
	struct srpt_endpoints v4 = login("::ffff:c000:208", "192.0.2.7", false);
	struct srpt_endpoints v6 = login("2001:db8::8", "2001:db8::7", false);

	CHECK(match(TARGET_GUID, "192.0.2.7", v4) == SRPT_MATCH_ADDRESS);
	CHECK(!match(TARGET_GID, "0x00000000000000000000ffffc0000208", v4));
	CHECK(match(TARGET_GUID, "2001:db8::7", v6) == SRPT_MATCH_ADDRESS);
	CHECK(!match(TARGET_GUID, "2001:0db8:0000:0000:0000:0000:0000:0008",
		     v6));
}
