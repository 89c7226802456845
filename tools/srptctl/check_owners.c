// SPDX-License-Identifier: GPL-2.0
/* One port of an initiator that the ACLs of two hosts admit. */
#include <string.h>

#include "checks.h"
#include "names.h"
#include "output.h"

#define LINK_LOCAL "fe80000000000000"
#define IPV4_PREFIX "00000000000000000000ffff"

/* An ACL, with what is compared of its name */
struct claim {
	const struct srp_export *exp;
	const struct acl *acl;
	const char *guid; /* "" for an IPv4 address */
	bool whole_port;
};

struct claims {
	size_t count;
	struct claim *all;
	const char *reported; /* a line for each pair of names */
};

static bool has_prefix(const char *digits, const char *prefix)
{
	return !strncmp(digits, prefix, GUID_DIGITS);
}

static struct claim claim_of(const struct srp_export *exp,
			     const struct acl *acl)
{
	const char *digits = name_digits(acl->name);
	struct claim claim = { exp, acl, "", false };

	if (!strncmp(digits, IPV4_PREFIX, strlen(IPV4_PREFIX)))
		return claim;
	claim.guid = name_guid(digits);
	claim.whole_port = strlen(digits) == GUID_DIGITS ||
			   has_prefix(digits, LINK_LOCAL) ||
			   (exp->port && has_prefix(digits, exp->port->gid));
	return claim;
}

static bool same_disks(const struct acl *a, const struct acl *b)
{
	if (a->nr_luns != b->nr_luns)
		return false;
	for (size_t i = 0; i < a->nr_luns; i++)
		if (a->luns[i].number != b->luns[i].number ||
		    a->luns[i].lun != b->luns[i].lun)
			return false;
	return true;
}

/* An ACL with no name is another host's only if it changes what the port gets. */
static bool are_two_hosts(const struct claim *a, const struct claim *b)
{
	if (!strcmp(a->acl->tag, b->acl->tag))
		return false;
	return (*a->acl->tag && *b->acl->tag) ||
	       (a->exp == b->exp && !same_disks(a->acl, b->acl));
}

static const char *owner_of(const struct acl *acl)
{
	return *acl->tag ? acl->tag : "a host with no name";
}

static void cure_by_removing(const struct acl *acl, const struct acl *kept)
{
	const char *name = name_in_targetcli(acl->name);

	if (!name)
		return because("Delete %s if it is the wrong one.", acl->path);
	cure_on(ON_TARGET,
		format("if the port is that of %s; shut that machine down first",
		       owner_of(kept)),
		"srptctl host remove %s", name);
}

static void check_pair(struct claims *claims, const struct claim *wide,
		       const struct claim *narrow)
{
	const char *a = name_shown(wide->acl->name);
	const char *b = name_shown(narrow->acl->name);

	if (!are_two_hosts(wide, narrow) ||
	    strstr(claims->reported, format("\n%s %s\n", a, b)) ||
	    strstr(claims->reported, format("\n%s %s\n", b, a)))
		return;
	claims->reported = format("%s%s %s\n", claims->reported, a, b);
	finding(LEVEL_ERROR, "hosts", "one port belongs to both %s and %s",
		owner_of(wide->acl), owner_of(narrow->acl));
	if (!strcmp(a, b))
		return because(
			"The ACL %s has one name on %s and the other on %s, so that machine gets the disks of both. Delete the wrong one in targetcli.",
			a, wide->exp->label, narrow->exp->label);
	because("The ACL %s admits it, and so does %s, which wins on a target that has both. So that machine can write to the other host's disks.",
		a, b);
	cure_by_removing(narrow->acl, wide->acl);
	cure_by_removing(wide->acl, narrow->acl);
}

/* Only a login shows which port has an address. */
static void check_address(const struct system *sys, struct claims *claims,
			  const struct claim *wide)
{
	for_each(session, sys->sessions.records, sys->sessions.count) {
		struct claim narrow = { .exp = wide->exp };

		narrow.acl =
			export_find_acl(wide->exp, record_text(session, "acl"));
		if (narrow.acl && session_in_export(session, wide->exp) &&
		    names_equal(wide->acl->name,
				record_text(session, "address")))
			check_pair(claims, wide, &narrow);
	}
}

void check_owners(const struct system *sys)
{
	struct claims claims = { .reported = "\n" };
	size_t most = 0;

	for_each(exp, sys->exports.exports, sys->exports.count)
		most += exp->nr_acls;
	claims.all = arena_alloc(most, sizeof(*claims.all));
	for_each(exp, sys->exports.exports, sys->exports.count)
		for_each(acl, exp->acls, exp->nr_acls)
			claims.all[claims.count++] = claim_of(exp, acl);
	for_each(wide, claims.all, claims.count) {
		if (!*wide->guid)
			check_address(sys, &claims, wide);
		for_each(narrow, claims.all, claims.count)
			if (wide->whole_port &&
			    !strcmp(wide->guid, narrow->guid))
				check_pair(&claims, wide, narrow);
	}
}
