/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_LOGIN_H
#define SRPT_LOGIN_H

#include "channel.h"

/* A connection request, from either CM. */
struct srpt_connect {
	const struct srpt_cm_ops *cm;
	void *cm_id;
	struct ib_device *dev;
	u32 port;
	const void *data;
	size_t len;
	u8 address[SRPT_ID_LEN];
	u8 read_depth; /* the RDMA reads that the peer can answer at once */
	bool ib_cm;
};

struct srpt_channel *srpt_login(const struct srpt_connect *connect);

#endif
