/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPTCTL_PORTINFO_H
#define SRPTCTL_PORTINFO_H

#include "smp.h"

#define UMAD_VERSION_FILE "/sys/class/infiniband_mad/abi_version"

/* What one end of an InfiniBand cable can do. */
struct link_end {
	bool known;
	const char *guid;
	bool has_manager; /* a subnet manager runs on this port */
	unsigned int lanes; /* bit n: a width of n lanes is supported */
	unsigned int speeds; /* bit n: link_speeds[n] is supported */
};

struct link_speed {
	const char *name;
	unsigned int lane_mbit; /* after encoding */
};

struct link_end portinfo_query(const struct port *port, enum link_side side);
const struct link_speed *link_speed_best(unsigned int speeds);
const struct link_speed *link_speed_by_name(const char *name);
unsigned int link_lanes_best(unsigned int lanes);

#endif
