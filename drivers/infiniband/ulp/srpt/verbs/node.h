/* SPDX-License-Identifier: GPL-2.0 */
/* What an InfiniBand subnet's administrator (SA) knows of a peer's card. */
#ifndef SRPT_NODE_H
#define SRPT_NODE_H

#include "base/report.h"
#include "verbs/device.h"

struct srpt_node {
	u64 guid; /* all ports of the card share it */
	char description[SRPT_HOST_NAME_LEN];
};

bool srpt_query_node(const struct srpt_port *port,
		     const u8 port_guid[SRPT_GUID_LEN], struct srpt_node *node);

#endif
