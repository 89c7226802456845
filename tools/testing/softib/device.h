/* SPDX-License-Identifier: GPL-2.0 */
/* Plugging in, pulling out and killing a card's RDMA device. */
#ifndef SOFTIB_DEVICE_H
#define SOFTIB_DEVICE_H

#include "card.h"

int softib_device_plug(struct softib_card *card);
void softib_device_unplug(struct softib_card *card);
void softib_device_fail(struct softib_card *card);
int softib_device_block_agent(struct softib_port *port, bool block);

#endif
