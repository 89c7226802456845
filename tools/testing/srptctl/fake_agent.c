// SPDX-License-Identifier: GPL-2.0
/*
 * Subnet management agents for a constructed tree. The tests' srptctl is linked
 * with --wrap=smp_ask_agent, so that a port's files "local_smp" and "far_smp"
 * answer for the two ends of its cable. Each holds a reply in hex digits.
 */
#include <stdio.h>
#include <string.h>

#include "../../srptctl/fs.h"
#include "../../srptctl/smp.h"

typeof(smp_ask_agent) __real_smp_ask_agent, __wrap_smp_ask_agent;

bool __wrap_smp_ask_agent(const struct port *port, enum link_side side,
			  struct smp_reply *reply)
{
	const char *hex =
		fs_text(port->path, side == FAR_END ? "far_smp" : "local_smp");
	uint8_t *bytes = (uint8_t *)reply;

	if (strlen(hex) != 2 * sizeof(*reply))
		return __real_smp_ask_agent(port, side, reply);
	for (size_t i = 0; i < sizeof(*reply); i++)
		if (sscanf(hex + 2 * i, "%2hhx", &bytes[i]) != 1)
			return false;
	return true;
}
