/* SPDX-License-Identifier: GPL-2.0 */
/* The network interface of a RoCE port. */
#ifndef SOFTIB_ETHERNET_H
#define SOFTIB_ETHERNET_H

struct softib_port;

int softib_ethernet_add(struct softib_port *port);
void softib_ethernet_remove(struct softib_port *port);

#endif
