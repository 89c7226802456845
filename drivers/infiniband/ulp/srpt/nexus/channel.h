/* SPDX-License-Identifier: GPL-2.0 */
/* The making and freeing of a channel, for the login. */
#ifndef SRPT_CHANNEL_H
#define SRPT_CHANNEL_H

#include "nexus/nexus.h"

struct srpt_channel *srpt_channel_alloc(struct srpt_port *port,
					const struct srpt_peer *peer,
					const struct srpt_cm_ops *cm,
					void *cm_id);
int srpt_channel_open(struct srpt_channel *ch, u32 sq_size,
		      enum srpt_receives receives, u8 read_depth);
void srpt_channel_free(struct srpt_channel *ch);

#endif
