/* SPDX-License-Identifier: GPL-2.0 */
/* What lets initiators discover one InfiniBand port. */
#ifndef SRPT_DISCOVERY_H
#define SRPT_DISCOVERY_H

#include <rdma/ib_mad.h>

enum srpt_discovery_state {
	SRPT_DISCOVERY_NONE, /* not an InfiniBand port */
	SRPT_DISCOVERY_OK,
	SRPT_DISCOVERY_NO_AGENT,
	SRPT_DISCOVERY_NO_CAPABILITY,
};

/*
 * The caller serialises the functions below, which call firmware. The agent's
 * handlers and the status files read the fields with no lock.
 */
struct srpt_discovery {
	struct ib_device *dev;
	u32 port;
	struct ib_mad_agent *agent;
	enum srpt_discovery_state state;
	u32 rdma_size; /* 0 while the port has nothing to advertise */
	bool advertised; /* the card has confirmed that initiators can find it */
	atomic_t replies; /* how many are being sent */
};

void srpt_discovery_start(struct srpt_discovery *dm, struct ib_device *dev,
			  u32 port);
void srpt_discovery_update(struct srpt_discovery *dm, u32 rdma_size);
void srpt_discovery_stop(struct srpt_discovery *dm);

#endif
