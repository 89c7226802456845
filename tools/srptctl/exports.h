/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_EXPORTS_H
#define SRPTCTL_EXPORTS_H

#include "ports.h"

#define LIO_DIR "/sys/kernel/config/target"
#define FABRIC_DIR LIO_DIR "/srpt"

struct lun {
	const char *path;
	unsigned int number;
	const char *backstore; /* "iblock_0/disk", under LIO's core/ */
};

struct mapped_lun {
	unsigned int number;
	const struct lun *lun;
	bool read_only;
};

struct acl {
	const char *path;
	const char *name;
	size_t nr_luns;
	struct mapped_lun *luns;
};

/* One target portal group (TPG), or a target that has none. */
struct srp_export {
	const char *target;
	const char *tpg; /* NULL for a target without one */
	const char *path;
	const char *label;
	const struct port *port; /* NULL if no port has the target's name */
	bool enabled;
	bool demo_mode;
	size_t nr_luns;
	struct lun *luns;
	size_t nr_acls;
	struct acl *acls;
};

struct export_list {
	size_t count;
	struct srp_export *exports;
};

struct export_list exports_load(const struct port_list *ports);
bool export_is_empty(const struct srp_export *exp);
const char *lun_wwid(const struct lun *lun);

#endif
