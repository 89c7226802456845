/* SPDX-License-Identifier: GPL-2.0 */
/* The parsed names of targets and ACLs, and what they are matched against. */
#ifndef SRPT_NAMES_H
#define SRPT_NAMES_H

#include <linux/types.h>

#define SRPT_ID_LEN 16
#define SRPT_GUID_LEN 8
/* The longest canonical name of a target has "0x", 32 digits and a NUL. */
#define SRPT_NAME_TEXT_LEN 35

enum srpt_name_kind {
	SRPT_NAME_ID, /* 128 bits: a GID or an SRP port ID */
	SRPT_NAME_GUID, /* 64 bits, in the last eight bytes of a name */
	SRPT_NAME_ADDRESS, /* an IPv6 or a mapped IPv4 address */
};

/* What the name of a target or an ACL means, however it was spelt. */
struct srpt_name {
	enum srpt_name_kind kind;
	u8 raw[SRPT_ID_LEN];
};

/* The two ends of a login, as far as names can refer to them. */
struct srpt_endpoints {
	u8 port_gid[SRPT_ID_LEN]; /* GID 0 of the target port */
	u8 initiator_id[SRPT_ID_LEN]; /* the port ID that the peer claims */
	u8 address[SRPT_ID_LEN]; /* the peer's GID or IP address */
	bool address_is_gid; /* the login came through the IB CM */
};

/* The ways in which an ACL can match a login, in rising precedence. */
enum srpt_match {
	SRPT_MATCH_NONE,
	SRPT_MATCH_ADDRESS,
	SRPT_MATCH_GID,
	SRPT_MATCH_PORT_ID,
};

bool srpt_parse_guid(const char *text, u64 *guid);
bool srpt_parse_target_name(const char *text, struct srpt_name *name);
bool srpt_parse_acl_name(const char *text, const struct srpt_name *target,
			 struct srpt_name *name);
void srpt_format_target_name(const struct srpt_name *name,
			     char text[SRPT_NAME_TEXT_LEN]);
bool srpt_names_equal(const struct srpt_name *a, const struct srpt_name *b);
bool srpt_is_ipv4(const u8 raw[SRPT_ID_LEN]);
const u8 *srpt_peer_guid(const struct srpt_endpoints *ends);
bool srpt_target_names_port(const struct srpt_name *target,
			    const u8 gid[SRPT_ID_LEN], bool infiniband);
enum srpt_match srpt_acl_match(const struct srpt_name *acl,
			       const struct srpt_name *target,
			       const struct srpt_endpoints *ends);

#endif
