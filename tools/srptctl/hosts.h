/* SPDX-License-Identifier: GPL-2.0 */
/* The hosts that use the target, each with its paths and what it does on them. */
#ifndef SRPTCTL_HOSTS_H
#define SRPTCTL_HOSTS_H

#include "accounts.h"
#include "exports.h"

/* One port of a host and one of the target, whichever ACLs join them. */
struct route {
	const char *target;
	const char *label; /* "fe80:... to mlx4_0 port 1" */
	const struct record *path; /* NULL if only a tagged ACL tells of it */
	bool up;
};

struct host {
	const char *name; /* printable, and no other host's */
	size_t nr_paths;
	const struct record **paths;
	size_t nr_routes;
	struct route *routes;
	size_t nr_up;
	size_t nr_luns;
	struct account *luns; /* hosts_add_up() makes these from all paths */
};

struct host_list {
	bool readable;
	size_t count;
	struct host *hosts; /* sorted by name */
	size_t nr_paths;
	struct path_owner *owners; /* sorted by the path's ID */
	struct account_list accounts; /* one for each path and LUN */
	size_t nr_luns;
	struct account *luns; /* those of all hosts, one host after another */
};

struct host_list hosts_load(const struct port_list *ports,
			    const struct export_list *exports);
struct host_list hosts_load_names(void);
void hosts_add_up(struct host_list *list, struct account_list accounts);
const struct host *session_host(const struct host_list *list,
				const struct record *session);
const char *session_host_name(const struct host_list *list,
			      const struct record *session);

#endif
