// SPDX-License-Identifier: GPL-2.0
/* Targets, TPGs, LUNs and ACLs, from configfs. */
#include <stdlib.h>
#include <string.h>

#include "exports.h"
#include "fs.h"
#include "names.h"

static unsigned int lun_number(const char *path)
{
	return strtoul(strrchr(path, '_') + 1, NULL, 10);
}

/* A LUN's directory means nothing until it holds a link, of any name. */
static const char *lun_link(const char *dir)
{
	struct path_list entries = fs_list(dir, "*");

	for_each(path, entries.paths, entries.count) {
		const char *target = fs_link(*path);

		if (target)
			return target;
	}
	return NULL;
}

static void load_luns(struct srp_export *exp,
		      const struct backstore_list *stores)
{
	struct path_list dirs = fs_list(format("%s/lun", exp->path), "lun_*");

	exp->luns = arena_alloc(dirs.count, sizeof(*exp->luns));
	for_each(dir, dirs.paths, dirs.count) {
		const char *core = strstr(lun_link(*dir) ?: "", "core/");
		struct lun lun = { .path = *dir, .number = lun_number(*dir) };

		if (!core)
			continue;
		lun.backstore = core + strlen("core/");
		lun.store =
			backstore_find(stores, backstore_id(lun.backstore)) ?:
				backstore_unknown(lun.backstore);
		exp->luns[exp->nr_luns++] = lun;
	}
	export_sort_luns(exp);
}

/* There may be many thousands of these, so none keeps its paths in memory. */
static void load_mapping(struct acl *acl, const struct srp_export *exp,
			 const char *dir)
{
	struct arena_block *mark = arena_mark();
	const char *link = lun_link(dir);
	const struct lun *lun = link ? export_find_lun(exp, lun_number(link)) :
				       NULL;

	if (lun)
		acl->luns[acl->nr_luns++] = (struct mapped_lun){
			.number = lun_number(dir),
			.lun = lun,
			.read_only = fs_number(dir, "write_protect"),
		};
	arena_release_to(mark);
}

static struct record load_attributes(const char *dir)
{
	struct path_list files = fs_list(dir, "*");
	struct record record = {};

	record.fields = arena_alloc(files.count, sizeof(*record.fields));
	for_each(path, files.paths, files.count)
		record.fields[record.count++] =
			(struct record_field){ base_name(*path),
					       fs_load(*path) ?: "" };
	return record;
}

static void load_acl(struct acl *acl, const struct srp_export *exp,
		     const char *path)
{
	struct path_list dirs = fs_list(path, "lun_*");

	acl->path = path;
	acl->name = base_name(path);
	acl->tag = fs_text(path, "tag");
	acl->takes_tag = fs_exists("%s/tag", path);
	acl->attributes = load_attributes(format("%s/attrib", path));
	acl->luns = arena_alloc(dirs.count, sizeof(*acl->luns));
	for_each(dir, dirs.paths, dirs.count)
		load_mapping(acl, exp, *dir);
	acl_sort_luns(acl);
}

static void load_tpg(struct srp_export *exp, const char *path,
		     const struct backstore_list *stores)
{
	struct path_list acls = fs_subdirs(format("%s/acls", path), "*");

	exp->path = path;
	exp->tpg = base_name(path);
	if (strcmp(exp->tpg, "tpgt_1"))
		exp->label = format("%s/%s", exp->label, exp->tpg);
	exp->enabled = fs_number(path, "enable");
	exp->fenced = fs_number(path, "fence");
	exp->role = fs_load(format("%s/role", path)) ?: "single";
	exp->attributes = load_attributes(format("%s/attrib", path));
	exp->demo_mode = record_number(&exp->attributes, "generate_node_acls");
	load_luns(exp, stores);
	exp->acls = arena_alloc(acls.count, sizeof(*exp->acls));
	for_each(acl, acls.paths, acls.count)
		load_acl(&exp->acls[exp->nr_acls++], exp, *acl);
	export_sort_acls(exp);
}

static void load_target(struct export_list *list, const char *path,
			const struct port_list *ports,
			const struct backstore_list *stores)
{
	struct path_list dirs = fs_subdirs(path, "*");
	struct srp_export target = { .target = base_name(path),
				     .path = path,
				     .role = "single" };
	struct srp_export *all;
	size_t first = list->count;

	target.label = name_shown(target.target);
	for_each(port, ports->ports, ports->count)
		if (!target.port && port_has_name(port, target.target))
			target.port = port;

	all = arena_alloc(first + dirs.count + 1, sizeof(*all));
	list->exports = memcpy(all, list->exports, first * sizeof(*all));
	for_each(dir, dirs.paths, dirs.count) {
		if (!fs_exists("%s/lun", *dir))
			continue;
		all[list->count] = target;
		load_tpg(&all[list->count++], *dir, stores);
	}
	if (list->count == first)
		all[list->count++] = target;
}

/* Such a target exports nothing, and only names a port of the other gateway. */
static bool stands_for_peer(const char *target)
{
	return !strcmp(fs_text(target, "tpgt_1/role"), "peer");
}

struct export_list exports_load(const struct port_list *ports,
				const struct backstore_list *stores)
{
	struct path_list dirs = fs_subdirs(FABRIC_DIR, "*");
	struct export_list list = { .exports = arena_alloc(0, 0) };

	for_each(dir, dirs.paths, dirs.count)
		if (strcmp(base_name(*dir), "discovery_auth") &&
		    !stands_for_peer(*dir))
			load_target(&list, *dir, ports, stores);
	return list;
}

bool acl_is_blocked(const struct acl *acl)
{
	return record_number(&acl->attributes, "blocked");
}

bool export_is_empty(const struct srp_export *exp)
{
	return !exp->nr_luns && !exp->nr_acls;
}
