// SPDX-License-Identifier: GPL-2.0
/* Targets, TPGs, LUNs and ACLs, from configfs. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "exports.h"
#include "fs.h"
#include "names.h"

#define LIO_COMPANY_ID 0x001405
#define NAA_SERIAL_DIGITS 25

static unsigned int lun_number(const char *path)
{
	return strtoul(base_name(path) + strlen("lun_"), NULL, 10);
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

static void load_luns(struct srp_export *exp)
{
	struct path_list dirs = fs_list(format("%s/lun", exp->path), "lun_*");

	exp->luns = arena_alloc(dirs.count, sizeof(*exp->luns));
	for_each(dir, dirs.paths, dirs.count) {
		const char *core = strstr(lun_link(*dir) ?: "", "core/");

		if (core)
			exp->luns[exp->nr_luns++] = (struct lun){
				.path = *dir,
				.number = lun_number(*dir),
				.backstore = core + strlen("core/"),
			};
	}
}

static const struct lun *linked_lun(const struct srp_export *exp,
				    const char *dir)
{
	const char *name = base_name(lun_link(dir) ?: "");

	for_each(lun, exp->luns, exp->nr_luns)
		if (!strcmp(base_name(lun->path), name))
			return lun;
	return NULL;
}

static void load_acl(struct acl *acl, const struct srp_export *exp,
		     const char *path)
{
	struct path_list dirs = fs_list(path, "lun_*");

	acl->path = path;
	acl->name = base_name(path);
	acl->luns = arena_alloc(dirs.count, sizeof(*acl->luns));
	for_each(dir, dirs.paths, dirs.count) {
		const struct lun *lun = linked_lun(exp, *dir);

		if (lun)
			acl->luns[acl->nr_luns++] = (struct mapped_lun){
				.number = lun_number(*dir),
				.lun = lun,
				.read_only = fs_number(*dir, "write_protect"),
			};
	}
}

static void load_tpg(struct srp_export *exp, const char *path)
{
	struct path_list acls = fs_subdirs(format("%s/acls", path), "*");

	exp->path = path;
	exp->tpg = base_name(path);
	if (strcmp(exp->tpg, "tpgt_1"))
		exp->label = format("%s/%s", exp->label, exp->tpg);
	exp->enabled = fs_number(path, "enable");
	exp->demo_mode = fs_number(path, "attrib/generate_node_acls");
	load_luns(exp);
	exp->acls = arena_alloc(acls.count, sizeof(*exp->acls));
	for_each(acl, acls.paths, acls.count)
		load_acl(&exp->acls[exp->nr_acls++], exp, *acl);
}

static void load_target(struct export_list *list, const char *path,
			const struct port_list *ports)
{
	struct path_list dirs = fs_subdirs(path, "*");
	struct srp_export target = { .target = base_name(path), .path = path };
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
		load_tpg(&all[list->count++], *dir);
	}
	if (list->count == first)
		all[list->count++] = target;
}

struct export_list exports_load(const struct port_list *ports)
{
	struct path_list dirs = fs_subdirs(FABRIC_DIR, "*");
	struct export_list list = { .exports = arena_alloc(0, 0) };

	for_each(dir, dirs.paths, dirs.count)
		if (strcmp(base_name(*dir), "discovery_auth"))
			load_target(&list, *dir, ports);
	return list;
}

bool export_is_empty(const struct srp_export *exp)
{
	return !exp->nr_luns && !exp->nr_acls;
}

/* The NAA name that initiators see, or NULL if the backstore has no serial. */
const char *lun_wwid(const struct lun *lun)
{
	const char *dir = format(LIO_DIR "/core/%s/wwn", lun->backstore);
	const char *serial = strstr(fs_text(dir, "vpd_unit_serial"), ": ");
	unsigned int company = fs_number(dir, "company_id") ?: LIO_COMPANY_ID;
	char *digits = format("%0*d", NAA_SERIAL_DIGITS, 0);

	if (!serial)
		return NULL;
	for (int len = 0; *serial && len < NAA_SERIAL_DIGITS; serial++)
		if (isxdigit((unsigned char)*serial))
			digits[len++] = tolower(*serial);
	return format("naa.6%06x%s", company, digits);
}
