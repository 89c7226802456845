/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The RDMA devices that are in service, and what each port offers to
 * initiators.
 */
#ifndef SRPT_CLIENT_H
#define SRPT_CLIENT_H

#include "listen/discovery.h"
#include "verbs/device.h"

struct srpt_port_status {
	enum srpt_discovery_state discovery;
	bool advertised;
	bool ib_cm; /* it takes logins through the InfiniBand CM */
};

int srpt_client_init(void);
void srpt_client_exit(void);
void srpt_match_ports(void);
struct srpt_port_status srpt_port_status(const struct srpt_port *port);

#endif
