// SPDX-License-Identifier: GPL-2.0
/* Compares the running configuration with the saved one, in both directions. */
#include <string.h>

#include "compare.h"
#include "fs.h"
#include "names.h"

static const struct srp_export *find_target(const struct export_list *list,
					    const char *target)
{
	for_each(exp, list->exports, list->count)
		if (names_equal(exp->target, target))
			return exp;
	return NULL;
}

static const struct srp_export *find_tpg(const struct export_list *list,
					 const struct srp_export *like)
{
	for_each(exp, list->exports, list->count)
		if (exp->tpg && !strcmp(exp->tpg, like->tpg) &&
		    names_equal(exp->target, like->target))
			return exp;
	return NULL;
}

static bool same_disk(const struct lun *a, const struct lun *b)
{
	return !strcmp(a->store->id, b->store->id);
}

static bool differ(const char *a, const char *b)
{
	return *a && *b && strcmp(a, b);
}

/* An attribute that the file lacks gets the module's default at the next boot. */
static const char *default_of(const char *attribute)
{
	static struct record_field fields[] = {
		{ "srp_max_rdma_size", "65536" },
		{ "srp_max_rsp_size", "256" },
		{ "srp_sq_size", "4096" },
		{ "demo_mode_write_protect", "1" },
		{ "write_back", "none" },
	};
	const struct record defaults = { ARRAY_SIZE(fields), fields };
	const char *value = record_text(&defaults, attribute);

	return *value ? value : "0";
}

static const char *changed_attribute(const struct record *running,
				     const struct record *saved)
{
	for_each(field, running->fields, running->count) {
		const char *value = record_text(saved, field->key);

		if (differ(*value ? value : default_of(field->key),
			   field->value))
			return field->key;
	}
	return NULL;
}

/* The functions below name a part of their first argument that the other lacks. */
static const char *extra_lun(const struct srp_export *exp,
			     const struct srp_export *other)
{
	for_each(lun, exp->luns, exp->nr_luns) {
		const struct lun *twin = export_find_lun(other, lun->number);

		if (!twin || !same_disk(lun, twin))
			return format("LUN %u (%s) of %s", lun->number,
				      lun->store->id, exp->label);
	}
	return NULL;
}

static const char *extra_mapping(const struct acl *acl, const struct acl *other,
				 bool exact)
{
	if (!other)
		return format("ACL %s", name_shown(acl->name));
	if (exact && acl->takes_tag && strcmp(acl->tag, other->tag))
		return format("the tag of ACL %s", name_shown(acl->name));
	if (exact && changed_attribute(&acl->attributes, &other->attributes))
		return format("an attribute of ACL %s", name_shown(acl->name));
	for_each(mapped, acl->luns, acl->nr_luns) {
		const struct mapped_lun *twin =
			acl_find_lun(other, mapped->number);

		if (!twin || !same_disk(mapped->lun, twin->lun) ||
		    (exact && mapped->read_only != twin->read_only))
			return format("LUN %u of ACL %s", mapped->number,
				      name_shown(acl->name));
	}
	return NULL;
}

static const char *extra_acl(const struct srp_export *exp,
			     const struct srp_export *other, bool exact)
{
	for_each(acl, exp->acls, exp->nr_acls) {
		const char *extra = extra_mapping(
			acl, export_find_acl(other, acl->name), exact);

		if (extra)
			return format("%s of %s", extra, exp->label);
	}
	return NULL;
}

/* Hosts know a disk by its serial number, so a new one makes it another disk. */
static const char *extra_backstore(const struct backstore *store,
				   const struct backstore_list *others)
{
	const struct backstore *twin = backstore_find(others, store->id);

	if (!twin)
		return store->id;
	if (differ(store->serial, twin->serial))
		return format("%s with the serial number %s", store->id,
			      store->serial);
	if (differ(store->device, twin->device))
		return format("%s on %s", store->id, store->device);
	return NULL;
}

/* In configfs, each fabric has its own way to spell a name. */
static bool other_target_runs(const char *name)
{
	if (!strncmp(name, "iscsi/", strlen("iscsi/")))
		return fs_exists(LIO_DIR "/%s", name);
	return fs_subdirs(format(LIO_DIR "/%s", dir_name(name)), "*[.:]*").count;
}

/* Names something that saving would drop from the file, or returns NULL. */
const char *first_not_running(const struct system *sys)
{
	const struct saved *saved = &sys->saved;
	const char *extra = NULL;

	for_each(store, saved->backstores.stores, saved->backstores.count)
		extra = extra ?: extra_backstore(store, &sys->backstores);
	for_each(exp, saved->exports.exports, saved->exports.count) {
		const struct srp_export *twin =
			exp->tpg ? find_tpg(&sys->exports, exp) :
				   find_target(&sys->exports, exp->target);

		if (!extra && !twin)
			extra = exp->label;
		extra = extra ?: extra_lun(exp, twin);
		extra = extra ?: extra_acl(exp, twin, false);
	}
	for_each(name, saved->other_targets, saved->nr_other_targets)
		if (!extra && !other_target_runs(*name))
			extra = format("/%s", *name);
	return extra;
}

static const char *unsaved_change(const struct system *sys,
				  const struct srp_export *exp)
{
	const struct srp_export *twin = find_tpg(&sys->saved.exports, exp);
	const char *attribute;

	if (!twin)
		return "is missing";
	if (twin->enabled != exp->enabled)
		return exp->enabled ? "is disabled" : "is enabled";
	if (extra_lun(exp, twin))
		return "has other LUNs";
	if (extra_acl(exp, twin, true))
		return "has other ACLs";
	attribute = changed_attribute(&exp->attributes, &twin->attributes);
	return attribute ? format("has another %s", attribute) : NULL;
}

/* Says how the file lags behind the running exports, or returns NULL. */
const char *first_not_saved(const struct system *sys)
{
	for_each(exp, sys->exports.exports, sys->exports.count) {
		const char *how = exp->tpg ? unsaved_change(sys, exp) : NULL;

		if (how)
			return format("%s %s", exp->label, how);
	}
	return NULL;
}

/* While this holds, a new disk or mapping could take a saved one's place. */
bool saved_may_hold_more(const struct system *sys)
{
	return sys->saved.unreadable || sys->saved.fault ||
	       first_not_running(sys);
}
