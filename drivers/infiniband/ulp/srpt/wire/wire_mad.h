/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a port tells the initiators that look for targets with device-management
 * datagrams (MADs).
 */
#ifndef SRPT_WIRE_MAD_H
#define SRPT_WIRE_MAD_H

#include <linux/types.h>

#define SRPT_MAD_LEN 256
#define SRPT_DM_CLASS_VERSION 1

/* The one I/O controller that a port may advertise. */
struct srpt_controller {
	bool present;
	u64 guid;
	u64 service_id;
	u32 vendor_id;
	u32 device_id;
	u16 device_version;
	u16 queue_depth;
	u32 send_size;
	u32 rdma_size;
};

bool srpt_build_dm_reply(const void *request, size_t len,
			 const struct srpt_controller *ioc, void *reply);

#endif
