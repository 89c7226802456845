/* SPDX-License-Identifier: GPL-2.0 */
/* The way in for a connection manager (CM): a request to connect. */
#ifndef SRPT_LOGIN_H
#define SRPT_LOGIN_H

#include "verbs/conn.h"

/* A connection request, from either CM. */
struct srpt_connect {
	const struct srpt_cm_ops *cm;
	void *cm_id;
	struct ib_device *dev;
	u32 port;
	const void *data; /* the SRP login request */
	size_t len;
	u8 address[SRPT_ID_LEN]; /* the peer's GID or IP address */
	u8 read_depth; /* the RDMA reads that the peer can answer at once */
	bool ib_cm; /* it came through the InfiniBand CM */
};

struct srpt_conn *srpt_login(const struct srpt_connect *connect);

#endif
