// SPDX-License-Identifier: GPL-2.0
/* Each disk across the ports: its ALUA states and its LUN numbers. */
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "checks.h"
#include "fs.h"
#include "names.h"
#include "output.h"

#define ALUA_GROUP "TG Port Alias: "
#define ALUA_STATE "TG Port Primary Access State: "

static const char *alua_field(const struct lun *lun, const char *label)
{
	return between(fs_text(lun->path, "alua_tg_pt_gp"), label, "\n");
}

static bool refuses_io(const struct lun *lun)
{
	const char *state = alua_field(lun, ALUA_STATE);

	return !strcmp(state, "Standby") || !strcmp(state, "Unavailable") ||
	       !strcmp(state, "Offline");
}

static void report_no_active_path(const struct lun *lun)
{
	const char *group = format("%s/alua/%s", lun->store->path,
				   alua_field(lun, ALUA_GROUP));

	finding(LEVEL_ERROR, "paths", "no path to %s is active",
		lun->store->id);
	because("ALUA has every path in standby or unavailable, so hosts can't read or write it. The group %s is in %s.",
		base_name(group), alua_field(lun, ALUA_STATE));
	/* LIO lets the target change a state only in an implicit group. */
	if (strstr(fs_text(group, "alua_access_type"), "Implicit"))
		cure_on(ON_TARGET, "unless another server has the active paths",
			"echo 0 > %s",
			shell_word(format("%s/alua_access_state", group)));
}

static void check_alua(const struct system *sys, const struct backstore *store)
{
	const struct lun *idle = NULL;

	for_each(exp, sys->exports.exports, sys->exports.count) {
		const struct lun *lun = export_lun_of(exp, store);

		if (!lun || !exp->enabled || !exp->port ||
		    !strcmp(exp->role, "standby"))
			continue;
		if (!refuses_io(lun))
			return;
		idle = idle ?: lun;
	}
	if (idle)
		report_no_active_path(idle);
}

/* Standby in a group that srptctl did not make is the administrator's own design. */
static void check_drained(const struct srp_export *exp)
{
	for_each(lun, exp->luns, exp->nr_luns)
		if (!refuses_io(lun) ||
		    fnmatch("srp[0-9]*", alua_field(lun, ALUA_GROUP), 0))
			return;
	finding(LEVEL_ADVICE, "paths", "%s is drained", exp->port->label);
	because("Its paths are in standby, so no host can fail over to it.");
	cure_on(ON_TARGET, "once the work on it is done", "srptctl undrain %s",
		shell_word(
			format("%s/%u", exp->port->device, exp->port->number)));
}

/* Returns the lowest number under which any host sees each of the LUNs. */
static unsigned int *numbers_seen(const struct srp_export *exp)
{
	unsigned int *numbers = arena_alloc(exp->nr_luns, sizeof(*numbers));

	for (size_t i = 0; i < exp->nr_luns; i++)
		numbers[i] = UINT_MAX;
	for_each(acl, exp->acls, exp->nr_acls)
		for_each(mapped, acl->luns, acl->nr_luns)
			if (mapped->number < numbers[mapped->lun - exp->luns])
				numbers[mapped->lun - exp->luns] =
					mapped->number;
	for (size_t i = 0; i < exp->nr_luns; i++)
		if (numbers[i] == UINT_MAX)
			numbers[i] = exp->luns[i].number;
	return numbers;
}

static bool share_a_disk(const struct srp_export *a, const struct srp_export *b)
{
	for_each(lun, a->luns, a->nr_luns)
		if (export_lun_of(b, lun->store))
			return true;
	return false;
}

/* Without a common ACL, the ports may lead to different hosts. */
static enum level level_for(const struct srp_export *a,
			    const struct srp_export *b)
{
	for_each(acl, a->acls, a->nr_acls)
		if (export_find_acl(b, acl->name))
			return LEVEL_WARNING;
	return LEVEL_ADVICE;
}

static void report_one_port(const struct lun *lun, const struct srp_export *on,
			    const struct srp_export *off)
{
	finding(level_for(on, off), "paths", "%s is on %s only", lun->store->id,
		on->label);
	because("Other disks are also on %s. A host that uses both ports loses this one with a single cable. To give it a second path, make the LUN there with add_mapped_luns=false, and map it to that host alone.",
		off->label);
}

static void report_two_numbers(const struct lun *lun,
			       const struct srp_export *exp,
			       unsigned int number,
			       const struct srp_export *other,
			       unsigned int other_number)
{
	finding(level_for(exp, other), "paths",
		"%s is LUN %u on %s, but LUN %u on %s", lun->store->id, number,
		exp->label, other_number, other->label);
	because("ESXi needs one number on all of its paths to a disk. If a host uses both ports, stop its use of one path, and map the disk again there.");
}

/* Two ports that have no disk in common serve different ends. */
static void compare_ports(const struct srp_export *exp,
			  const struct srp_export *other)
{
	const unsigned int *ours, *theirs;

	if (!share_a_disk(exp, other))
		return;
	ours = numbers_seen(exp);
	theirs = numbers_seen(other);
	for_each(lun, exp->luns, exp->nr_luns) {
		const struct lun *twin = export_lun_of(other, lun->store);
		unsigned int number = ours[lun - exp->luns];

		if (!twin)
			report_one_port(lun, exp, other);
		else if (exp < other && number != theirs[twin - other->luns])
			report_two_numbers(lun, exp, number, other,
					   theirs[twin - other->luns]);
	}
}

void check_paths(const struct system *sys)
{
	for_each(store, sys->backstores.stores, sys->backstores.count)
		check_alua(sys, store);
	for_each(exp, sys->exports.exports, sys->exports.count)
		if (exp->port && exp->nr_luns)
			check_drained(exp);
	for_each(exp, sys->exports.exports, sys->exports.count)
		for_each(other, sys->exports.exports, sys->exports.count)
			if (exp->port && other->port &&
			    exp->port != other->port)
				compare_ports(exp, other);
}
