/* SPDX-License-Identifier: GPL-2.0 */
/* The verbs of the card's management agents. */
#ifndef SOFTIB_AGENT_H
#define SOFTIB_AGENT_H

#include <rdma/ib_verbs.h>

extern const struct ib_device_ops softib_agent_ops;

#endif
