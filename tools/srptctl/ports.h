/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_PORTS_H
#define SRPTCTL_PORTS_H

#include "records.h"

#define RDMA_CLASS_DIR "/sys/class/infiniband"

/* The values are PortInfo's, which sysfs repeats. */
enum port_state {
	PORT_DOWN = 1,
	PORT_INIT,
	PORT_ARMED,
	PORT_ACTIVE,
	PORT_ACTIVE_DEFER,
};

enum port_phys_state {
	PHYS_DISABLED = 3,
	PHYS_TRAINING = 4,
};

struct port {
	const char *path;
	const char *device;
	unsigned int number;
	const char *label; /* "mlx4_0 port 1" */
	const char *link; /* infiniband, roce or iwarp */
	bool infiniband;
	enum port_state state;
	enum port_phys_state phys_state;
	unsigned int lid;
	const char *rate;
	const char *gid; /* 32 hex digits */
	const char *guid; /* 16 hex digits */
	const char *netdev; /* NULL if none */
	const char *address; /* NULL if none that a peer can connect to */
	const struct record *status; /* NULL unless srpt-ng reports on it */
};

struct port_list {
	size_t count;
	struct port *ports;
};

/* These are under the directory of a port, which has only some of them. */
#define NR_PORT_ERROR_FILES 13
extern const char *const port_error_files[NR_PORT_ERROR_FILES];

struct port_list ports_load(void);
bool port_is_active(const struct port *port);
const char *port_state_name(const struct port *port);
bool port_in_record(const struct port *port, const struct record *record);
bool port_has_name(const struct port *port, const char *target_name);

#endif
