/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_EXPORTS_H
#define SRPTCTL_EXPORTS_H

#include "backstores.h"
#include "ports.h"

#define FABRIC_DIR LIO_DIR "/srpt"
#define RTSLIB_MAX_MAPPED_LUN 255

struct lun {
	const char *path;
	unsigned int number;
	const char *backstore; /* "iblock_0/disk", under LIO's core/ */
	const struct backstore *store;
};

struct mapped_lun {
	unsigned int number;
	const struct lun *lun;
	bool read_only;
};

struct acl {
	const char *path;
	const char *name;
	const char *tag; /* "" if it has none */
	bool takes_tag; /* it is running, under a driver that has tags */
	struct record attributes;
	size_t nr_luns;
	struct mapped_lun *luns;
};

/*
 * One target portal group (TPG), or a target that has none. LUNs are sorted by
 * number, and ACLs by name. A saved one has no paths and no port.
 */
struct srp_export {
	const char *target;
	const char *tpg; /* NULL for a target without one */
	const char *path;
	const char *label;
	const struct port *port; /* NULL if no port has the target's name */
	const char *role; /* in a pair of gateways, or "single" */
	bool enabled;
	bool fenced;
	bool demo_mode;
	struct record attributes;
	size_t nr_luns;
	struct lun *luns;
	size_t nr_acls;
	struct acl *acls;
};

struct export_list {
	size_t count;
	struct srp_export *exports;
};

struct export_list exports_load(const struct port_list *ports,
				const struct backstore_list *stores);

/* These two return false if a number is used twice. */
bool export_sort_luns(struct srp_export *exp);
bool acl_sort_luns(struct acl *acl);
void export_sort_acls(struct srp_export *exp);

const struct lun *export_find_lun(const struct srp_export *exp, long number);
const struct lun *export_lun_of(const struct srp_export *exp,
				const struct backstore *store);
bool exports_have_disk(const struct export_list *list,
		       const struct backstore *store);
const struct acl *export_find_acl(const struct srp_export *exp,
				  const char *name);
const struct mapped_lun *acl_find_lun(const struct acl *acl,
				      unsigned int number);
bool acl_is_blocked(const struct acl *acl);
bool export_is_empty(const struct srp_export *exp);

#endif
