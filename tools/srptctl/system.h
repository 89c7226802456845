/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_SYSTEM_H
#define SRPTCTL_SYSTEM_H

#include "cluster.h"
#include "hosts.h"
#include "saved.h"

#define MODULE_DIR "/sys/module/ib_srpt"
#define LISTENER_FILE FABRIC_DIR "/discovery_auth/rdma_cm_port"

enum driver {
	DRIVER_NONE,
	DRIVER_STUB, /* has the name, but is no SRP target */
	DRIVER_STOCK,
	DRIVER_OURS,
};

struct system {
	enum driver driver;
	const char *version; /* NULL if the module has none */
	const char *service_guid; /* 16 hex digits, or NULL */
	unsigned int listener; /* RDMA CM port, 0 if off */
	unsigned int max_iu_len; /* 0 if unknown */
	struct port_list ports;
	struct backstore_list backstores;
	struct export_list exports;
	struct record_list sessions;
	struct record_list refusals;
	struct host_list hosts;
	struct cluster cluster;
	struct saved saved; /* only doctor loads it */
};

void system_load(struct system *sys);
const char *system_driver_name(const struct system *sys);
const char *system_why_no_status(void);
bool system_exports_port(const struct system *sys, const struct port *port);
bool session_in_export(const struct record *session,
		       const struct srp_export *exp);

#endif
