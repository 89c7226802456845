/* SPDX-License-Identifier: GPL-2.0 */
/* Asking the subnet management agent at either end of a cable. */
#ifndef SRPTCTL_SMP_H
#define SRPTCTL_SMP_H

#include <infiniband/mad.h>

#include "ports.h"

enum link_side { LOCAL_END, FAR_END };

/* Two attributes as they are on the wire, for mad_get_field() to decode. */
struct smp_reply {
	uint8_t node_info[IB_SMP_DATA_SIZE];
	uint8_t port_info[IB_SMP_DATA_SIZE];
};

bool smp_ask_agent(const struct port *port, enum link_side side,
		   struct smp_reply *reply);

#endif
