/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_AGENT_H
#define SOFTIB_AGENT_H

#include "port.h"

void softib_agent_report_capabilities(struct softib_port *port);

extern const struct ib_device_ops softib_agent_ops;

#endif
