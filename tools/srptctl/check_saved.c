// SPDX-License-Identifier: GPL-2.0
/* What survives a reboot: rtslib's saved configuration, and reservations. */
#include <string.h>

#include "checks.h"
#include "cures.h"
#include "fs.h"
#include "names.h"
#include "output.h"

#define RESTORE_UNITS "{rtslib-fb-targetctl,target}.service"

/* The saved file may have been edited, so no value's type is taken on trust. */
static size_t length(struct json_object *object, const char *key)
{
	struct json_object *array = json_object_object_get(object, key);

	if (!json_object_is_type(array, json_type_array))
		return 0;
	return json_object_array_length(array);
}

static struct json_object *element(struct json_object *object, const char *key,
				   size_t index)
{
	return json_object_array_get_idx(json_object_object_get(object, key),
					 index);
}

static const char *text(struct json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key)) ?:
									     "";
}

static bool flag(struct json_object *object, const char *key)
{
	return json_object_get_boolean(json_object_object_get(object, key));
}

/* Returns the element of @object's @array whose @key is @value, or NULL. */
static struct json_object *find(struct json_object *object, const char *array,
				const char *key, const char *value)
{
	for (size_t i = 0; i < length(object, array); i++)
		if (!strcmp(text(element(object, array, i), key), value))
			return element(object, array, i);
	return NULL;
}

/* As find(), for a name in any spelling. */
static struct json_object *find_name(struct json_object *object,
				     const char *array, const char *key,
				     const char *name)
{
	for (size_t i = 0; i < length(object, array); i++)
		if (names_equal(text(element(object, array, i), key), name))
			return element(object, array, i);
	return NULL;
}

static bool same_luns(const struct srp_export *exp, struct json_object *tpg)
{
	for_each(lun, exp->luns, exp->nr_luns) {
		struct json_object *saved =
			find(tpg, "luns", "index", format("%u", lun->number));

		if (strcmp(base_name(text(saved, "storage_object")),
			   base_name(lun->backstore)))
			return false;
	}
	return length(tpg, "luns") == exp->nr_luns;
}

static bool same_acl(const struct acl *acl, struct json_object *saved_acl)
{
	for_each(mapped, acl->luns, acl->nr_luns) {
		struct json_object *saved = find(saved_acl, "mapped_luns",
						 "index",
						 format("%u", mapped->number));

		if (strcmp(text(saved, "tpg_lun"),
			   format("%u", mapped->lun->number)) ||
		    flag(saved, "write_protect") != mapped->read_only)
			return false;
	}
	return saved_acl && length(saved_acl, "mapped_luns") == acl->nr_luns;
}

/* A file saved under the in-tree driver lacks ours; their defaults are fine. */
static const char *changed_attribute(const struct srp_export *exp,
				     struct json_object *tpg)
{
	struct json_object *saved = json_object_object_get(tpg, "attributes");
	const char *dir = format("%s/attrib", exp->path);
	struct path_list files = fs_list(dir, "*");

	for_each(path, files.paths, files.count) {
		const char *name = base_name(*path);
		const char *value = text(saved, name);

		if (!*value)
			value = strcmp(name, "demo_mode_write_protect") ? "0" :
									  "1";
		if (strcmp(value, fs_text(dir, name)))
			return name;
	}
	return NULL;
}

/* Says how @export differs from its saved form, or returns NULL. */
static const char *difference(const struct srp_export *exp,
			      struct json_object *config)
{
	struct json_object *target =
		find_name(config, "targets", "wwn", exp->target);
	struct json_object *tpg = find(target, "tpgs", "tag", "1");
	const char *attribute;

	if (!exp->tpg)
		return NULL;
	if (!tpg || strcmp(exp->tpg, "tpgt_1"))
		return "is missing";
	if (flag(tpg, "enable") != exp->enabled)
		return exp->enabled ? "is disabled" : "is enabled";
	if (!same_luns(exp, tpg))
		return "has other LUNs";
	for_each(acl, exp->acls, exp->nr_acls)
		if (!same_acl(acl, find_name(tpg, "node_acls", "node_wwn",
					     acl->name)))
			return "has other ACLs";
	if (length(tpg, "node_acls") != exp->nr_acls)
		return "has other ACLs";
	attribute = changed_attribute(exp, tpg);
	return attribute ? format("has another %s", attribute) : NULL;
}

/* Returns the name of a saved SRP target that doesn't exist, or NULL. */
static const char *unrestored_target(const struct system *sys,
				     struct json_object *config)
{
	for (size_t i = 0; i < length(config, "targets"); i++) {
		struct json_object *target = element(config, "targets", i);
		const char *name = text(target, "wwn");
		bool live = false;

		for_each(exp, sys->exports.exports, sys->exports.count)
			live |= names_equal(exp->target, name);
		if (!live && !strcmp(text(target, "fabric"), "srpt"))
			return name;
	}
	return NULL;
}

static void cure_unsaved(const struct system *sys)
{
	bool all_enabled = true;

	if (targetcli_obstacle(sys)) {
		because("rtslib can't save these names; make the export from a boot script instead.");
		return;
	}
	/* Merely starting targetcli enables every TPG. */
	for_each(exp, sys->exports.exports, sys->exports.count)
		all_enabled &= exp->enabled;
	cure(all_enabled ? "targetcli saveconfig" : "targetctl save");
}

static void check_restore_unit(void)
{
	struct path_list units =
		fs_glob("/{usr/,}lib/systemd/system/" RESTORE_UNITS);

	if (!fs_exists("/run/systemd/system") || !units.count ||
	    fs_glob("/etc/systemd/system/*.wants/" RESTORE_UNITS).count)
		return;
	finding(LEVEL_WARNING, "saved",
		"the configuration is not restored at boot");
	because("The service that restores it is disabled.");
	cure("systemctl enable %s", base_name(units.paths[0]));
}

static void compare_config(const struct system *sys, const char *file,
			   struct json_object *config)
{
	const char *missing = unrestored_target(sys, config);

	if (missing) {
		finding(sys->exports.count ? LEVEL_WARNING : LEVEL_ERROR,
			"saved", "%s is saved, but not running", missing);
		because("%s has it. Restore it, or save again if it was deleted on purpose.",
			file);
		cure_on(ON_TARGET,
			"replaces the running configuration of every fabric",
			"targetctl restore %s", file);
		return;
	}
	for_each(exp, sys->exports.exports, sys->exports.count) {
		const char *how = difference(exp, config);

		if (!how)
			continue;
		finding(LEVEL_WARNING, "saved",
			"the configuration is not saved");
		because("In %s, %s %s. A reboot loses the change.", file,
			exp->label, how);
		cure_unsaved(sys);
		return;
	}
	if (sys->exports.count) {
		finding(LEVEL_OK, "saved", "the configuration is saved in %s",
			file);
		check_restore_unit();
	}
}

/* Debian's place, then upstream's. targetcli closes the directory to users. */
static const char *saved_file(void)
{
	static const char *const files[] = {
		"/etc/rtslib-fb-target/saveconfig.json",
		"/etc/target/saveconfig.json",
	};

	for_each(file, files, ARRAY_SIZE(files))
		if (fs_exists("%s", *file) || fs_is_hidden(*file))
			return *file;
	return NULL;
}

/* Strictly, as rtslib does: it restores nothing from a file with a stray comma. */
static struct json_object *parse(const char *content)
{
	struct json_tokener *tokener = must(json_tokener_new());
	struct json_object *config;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	config = json_tokener_parse_ex(tokener, content, -1);
	json_tokener_free(tokener);
	return config;
}

static void report_damaged_file(const struct system *sys, const char *file)
{
	finding(LEVEL_WARNING, "saved", "the configuration is not saved");
	because("%s is not valid JSON, so it can't be restored.", file);
	cure_on(ON_TARGET, "shows the line", "python3 -m json.tool %s", file);
	/* Saving nothing would replace a file that can still be repaired. */
	if (sys->exports.count)
		cure_unsaved(sys);
}

void check_saved(const struct system *sys)
{
	const char *file = saved_file();
	const char *content = file ? fs_load(file) : NULL;
	struct json_object *config = parse(content ?: "");

	if (json_object_is_type(config, json_type_object)) {
		compare_config(sys, file, config);
	} else if (file && !content) {
		finding(LEVEL_ADVICE, "saved", "%s can't be read", file);
		because("It needs root's privileges.");
		cure("sudo srptctl doctor");
	} else if (file) {
		report_damaged_file(sys, file);
	} else if (sys->exports.count) {
		finding(LEVEL_WARNING, "saved",
			"the configuration is not saved");
		because("A reboot loses every export.");
		cure_unsaved(sys);
	}
	json_object_put(config);
}

void check_reservations(const struct system *sys)
{
	const char *root = fs_text(LIO_DIR, "dbroot");
	const char *pr = format("%s/pr", root);
	const char *alua = format("%s/alua", root);

	if (!sys->exports.count || !*root || fs_is_hidden(pr))
		return;
	if (fs_exists("%s", pr) && fs_exists("%s", alua)) {
		finding(LEVEL_OK, "reservations",
			"reservations and ALUA state can be saved in %s", root);
		return;
	}
	finding(LEVEL_ADVICE, "reservations",
		"reservations and ALUA state can't be saved");
	because("LIO writes them to pr/ and alua/ under %s, but doesn't make these. A cluster's persistent (APTPL) registrations fail without them.",
		root);
	cure("mkdir -p %s %s", shell_word(pr), shell_word(alua));
}
