// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the saved configuration into the structures that describe the running
 * one. Each default and conversion is the one in rtslib's restore(). The file
 * may have been edited, so no value's type is taken on trust.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "fs.h"
#include "names.h"
#include "saved_json.h"

#define RTSLIB_MAX_TPG_LUN 65535
#define RTSLIB_FROM_PIP "/usr/local/lib/python3*/*-packages/rtslib_fb-*-info"
#define COMMON_KEYS \
	" name plugin index exists attributes buffered_mode alua_tpgs "

/* rtslib passes a backstore's keys to its class, which refuses any other. */
static const struct plugin {
	const char *name;
	const char *required;
	const char *keys;
} plugins[] = {
	{ "block", "dev", " dev wwn readonly write_back exclusive " },
	{ "fileio", "dev", " dev wwn size write_back aio " },
	{ "pscsi", "dev", " dev " },
	{ "ramdisk", "size", " size wwn nullio " },
	{ "user", "config", " config wwn size hw_max_sectors control " },
};

struct array {
	size_t count;
	struct json_object **items;
};

static __printf(2, 3) void fault(struct saved *saved, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	saved->fault = saved->fault ?: vformat(fmt, args);
	va_end(args);
}

static struct json_object *member(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static bool has(struct json_object *object, const char *key)
{
	return json_object_object_get_ex(object, key, NULL);
}

static const char *text(struct json_object *object, const char *key)
{
	return format("%s", json_object_get_string(member(object, key)) ?: "");
}

/* Returns what Python's int() makes of a member, or -1 if that fails. */
static long number(struct json_object *object, const char *key)
{
	struct json_object *value = member(object, key);
	const char *digits = json_object_get_string(value);
	char *end;
	long result;

	if (json_object_is_type(value, json_type_string)) {
		result = strtol(digits, &end, 10);
		return end == digits || end[strspn(end, " ")] ? -1 : result;
	}
	if (!value || json_object_is_type(value, json_type_array) ||
	    json_object_is_type(value, json_type_object))
		return -1;
	return json_object_get_int64(value);
}

/* Returns the objects of a list, which may be absent. */
static struct array list_of(struct saved *saved, struct json_object *object,
			    const char *key)
{
	struct json_object *list = member(object, key);
	bool is_list = json_object_is_type(list, json_type_array);
	size_t length = is_list ? json_object_array_length(list) : 0;
	struct array array = { .items = arena_alloc(length, sizeof(list)) };

	for (size_t i = 0; i < length; i++) {
		struct json_object *item = json_object_array_get_idx(list, i);

		if (json_object_is_type(item, json_type_object))
			array.items[array.count++] = item;
	}
	if (has(object, key) && (!is_list || array.count < length))
		fault(saved, "has \"%s\" that is not a list of objects", key);
	return array;
}

/* Returns the directory that rtslib makes for a WWN, or NULL if it makes none. */
static const char *directory_for(const char *wwn)
{
	char *clean = arena_alloc(strlen(wwn) + 1, 1), *end = clean;

	for (wwn = trimmed(wwn); *wwn; wwn++)
		if (*wwn != '-' && *wwn != ':')
			*end++ = tolower((unsigned char)*wwn);
	if (!strncmp(clean, "0x", 2))
		clean += 2;
	if (!strncmp(clean, "ib.", 3))
		clean += 3;
	clean = format("0x%s", clean);
	return name_in_targetcli(clean) ? clean : NULL;
}

/* Returns a key that @object lacks or that rtslib can't take, or NULL. */
static const char *bad_key(struct json_object *object,
			   const struct plugin *plugin)
{
	json_object_object_foreach(object, key, value)
	{
		const char *word = format(" %s ", key);

		(void)value;
		if (!strstr(COMMON_KEYS, word) && !strstr(plugin->keys, word))
			return format("an unknown \"%s\"", key);
	}
	if (!member(object, plugin->required))
		return format("no \"%s\"", plugin->required);
	/* rtslib would make up a serial number, and hosts would see a new disk. */
	if (strstr(plugin->keys, " wwn ") && !*text(object, "wwn"))
		return "no \"wwn\"";
	return NULL;
}

static void read_backstore(struct saved *saved, struct json_object *object)
{
	const char *name = text(object, "name"), *id;
	const struct plugin *known = NULL;
	long size = number(object, "size");

	id = backstore_id(format("%s_0/%s", text(object, "plugin"), name));
	for_each(plugin, plugins, ARRAY_SIZE(plugins))
		if (!strcmp(id,
			    format("/backstores/%s/%s", plugin->name, name)))
			known = plugin;
	if (!known || !*name) {
		fault(saved, "has a backstore \"%s\" with the plugin \"%s\"",
		      name, text(object, "plugin"));
		return;
	}
	if (bad_key(object, known))
		fault(saved, "has %s for %s", bad_key(object, known), id);
	saved->backstores.stores[saved->backstores.count++] =
		(struct backstore){ .id = id,
				    .device = text(object, "dev"),
				    .serial = text(object, "wwn"),
				    .bytes = size > 0 ? size : 0 };
}

static void read_luns(struct saved *saved, struct srp_export *exp,
		      struct array luns)
{
	exp->luns = arena_alloc(luns.count, sizeof(*exp->luns));
	for_each(item, luns.items, luns.count) {
		const char *id = text(*item, "storage_object");
		const struct backstore *store =
			backstore_find(&saved->backstores, id);
		long index = number(*item, "index");

		if (index < 0 || index > RTSLIB_MAX_TPG_LUN)
			fault(saved, "gives %s a LUN numbered \"%s\"",
			      exp->label, text(*item, "index"));
		else if (!store)
			fault(saved, "lacks \"%s\", which is LUN %ld of %s", id,
			      index, exp->label);
		else
			exp->luns[exp->nr_luns++] =
				(struct lun){ .number = index, .store = store };
	}
	if (!export_sort_luns(exp))
		fault(saved, "gives two LUNs of %s one number", exp->label);
}

static void read_mappings(struct saved *saved, const struct srp_export *exp,
			  struct acl *acl, struct array mappings)
{
	acl->luns = arena_alloc(mappings.count, sizeof(*acl->luns));
	for_each(item, mappings.items, mappings.count) {
		const struct lun *lun =
			export_find_lun(exp, number(*item, "tpg_lun"));
		long index = number(*item, "index");

		/* rtslib compares this one number without converting it. */
		if (json_object_is_type(member(*item, "tpg_lun"),
					json_type_string))
			lun = NULL;
		if (!lun || index < 0 || index > RTSLIB_MAX_MAPPED_LUN) {
			fault(saved, "maps LUN \"%s\" of ACL %s wrongly",
			      text(*item, "index"), name_shown(acl->name));
			continue;
		}
		acl->luns[acl->nr_luns++] = (struct mapped_lun){
			.number = index,
			.lun = lun,
			.read_only = number(*item, "write_protect") > 0,
		};
	}
	if (!acl_sort_luns(acl))
		fault(saved, "gives two LUNs of ACL %s one number",
		      name_shown(acl->name));
}

static struct record read_attributes(struct json_object *object)
{
	struct record record = {};

	if (!json_object_is_type(object, json_type_object))
		return record;
	record.fields = arena_alloc(json_object_object_length(object),
				    sizeof(*record.fields));
	json_object_object_foreach(object, key, value)
		record.fields[record.count++] = (struct record_field){
		format("%s", key),
		format("%s", json_object_get_string(value) ?: ""),
	};
	return record;
}

static void read_acls(struct saved *saved, struct srp_export *exp,
		      struct array acls)
{
	exp->acls = arena_alloc(acls.count, sizeof(*exp->acls));
	for_each(item, acls.items, acls.count) {
		struct acl *acl = &exp->acls[exp->nr_acls];

		acl->name = directory_for(text(*item, "node_wwn"));
		if (!acl->name) {
			fault(saved, "names an ACL \"%s\"",
			      text(*item, "node_wwn"));
			continue;
		}
		acl->tag = trimmed(text(*item, "tag"));
		acl->attributes = read_attributes(member(*item, "attributes"));
		read_mappings(saved, exp, acl,
			      list_of(saved, *item, "mapped_luns"));
		exp->nr_acls++;
	}
	export_sort_acls(exp);
}

static void read_tpg(struct saved *saved, struct srp_export *exp,
		     struct json_object *tpg)
{
	long tag = member(tpg, "tag") ? number(tpg, "tag") : 1;
	long enable = has(tpg, "enable") ? number(tpg, "enable") : 1;

	if (tag < 0 || enable < 0)
		fault(saved, "has a bad \"%s\" for %s",
		      tag < 0 ? "tag" : "enable", exp->label);
	if (has(tpg, "attributes") &&
	    !json_object_is_type(member(tpg, "attributes"), json_type_object))
		fault(saved, "has bad \"attributes\" for %s", exp->label);
	exp->tpg = format("tpgt_%ld", tag);
	exp->enabled = enable > 0;
	exp->attributes = read_attributes(member(tpg, "attributes"));
	read_luns(saved, exp, list_of(saved, tpg, "luns"));
	read_acls(saved, exp, list_of(saved, tpg, "node_acls"));
}

static void read_target(struct saved *saved, struct json_object *object)
{
	const char *fabric = text(object, "fabric"), *wwn = text(object, "wwn");
	struct srp_export exp = { .target = directory_for(wwn) };
	struct array tpgs = list_of(saved, object, "tpgs");

	/* No other fabric has names of 32 digits. */
	if (!exp.target && !strcasestr(fabric, "srp")) {
		saved->other_targets[saved->nr_other_targets++] =
			format("%s/%s", fabric, wwn);
		return;
	}
	if (!exp.target) {
		fault(saved, "names a target \"%s\"", wwn);
		return;
	}
	exp.label = name_shown(exp.target);
	if (strcmp(fabric, "srpt"))
		fault(saved,
		      "calls the fabric of %s \"%s\" instead of \"srpt\"",
		      exp.label, fabric);
	if (tpgs.count > 1)
		fault(saved, "gives %s more than one TPG", exp.label);
	if (tpgs.count)
		read_tpg(saved, &exp, tpgs.items[0]);
	saved->exports.exports[saved->exports.count++] = exp;
}

static void read_config(struct saved *saved, struct json_object *config)
{
	struct array stores = list_of(saved, config, "storage_objects");
	struct array targets = list_of(saved, config, "targets");

	saved->backstores.stores =
		arena_alloc(stores.count, sizeof(struct backstore));
	for_each(store, stores.items, stores.count)
		read_backstore(saved, *store);
	backstores_sort(&saved->backstores);

	saved->exports.exports =
		arena_alloc(targets.count, sizeof(struct srp_export));
	saved->other_targets = arena_alloc(targets.count, sizeof(char *));
	for_each(target, targets.items, targets.count)
		read_target(saved, *target);
}

/*
 * Follows the rule of srptconf/places.py: Debian's place comes first, unless pip
 * has installed upstream's rtslib. targetcli closes the directory to users.
 */
static const char *saved_path(const char *name)
{
	const char *debian = format("/etc/rtslib-fb-target/%s", name);
	const char *upstream = format("/etc/target/%s", name);

	if (fs_is_absent(upstream))
		return fs_is_absent(debian) ? NULL : debian;
	if (fs_is_absent(debian) || fs_glob(RTSLIB_FROM_PIP).count)
		return upstream;
	return debian;
}

struct saved saved_load(void)
{
	struct saved saved = { .file = saved_path("saveconfig.json") };
	struct json_object *config = NULL;
	size_t len;
	const char *bytes = saved.file ? fs_bytes(saved.file, &len) : NULL;

	saved.unreadable = saved.file && !bytes;
	if (bytes)
		config = saved_parse(&saved, bytes, len);
	if (bytes && !json_object_is_type(config, json_type_object))
		fault(&saved, "holds no JSON object");
	read_config(&saved, config);
	json_object_put(config);
	return saved;
}
