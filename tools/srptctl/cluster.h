/* SPDX-License-Identifier: GPL-2.0 */
/* A pair of gateways: what describes it, and what each has told Pacemaker. */
#ifndef SRPTCTL_CLUSTER_H
#define SRPTCTL_CLUSTER_H

#include "exports.h"

#define CLUSTER_FILE "/etc/srpt-ng/cluster.json"
/* Pacemaker's tools wait long for a daemon that is stuck. */
#define PACEMAKER_TOOL "timeout 10 "

struct words {
	size_t count;
	const char **words;
};

struct gateway {
	const char *name;
	bool local;
	/* active, standby, changing, single, stopped, or for the peer unknown */
	const char *role;
	struct words ports;
	/* The rest is what its agent last published, if it has. */
	bool published;
	bool linked;
	unsigned long generation;
	const char *digest;
	struct words disks; /* each is "name/serial/bytes/block size" */
};

struct cluster {
	bool exists;
	bool uses_drbd;
	size_t nr_gateways; /* 2, or 0 if the description is unusable */
	struct gateway gateways[2];
	struct words disks;
};

struct cluster cluster_load(const struct export_list *exports);
const struct gateway *cluster_gateway(const struct cluster *cluster,
				      bool local);
bool words_have(const struct words *list, const char *word);

#endif
