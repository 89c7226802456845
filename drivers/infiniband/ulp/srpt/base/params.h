/* SPDX-License-Identifier: GPL-2.0 */
/* The module's parameters, which every layer but wire/ may read. */
#ifndef SRPT_PARAMS_H
#define SRPT_PARAMS_H

#include <linux/compiler.h>
#include <linux/types.h>

/* These bound max_io_size, and so the size of a data buffer. */
#define SRPT_MAX_BUFFER_SHIFT 28
#define SRPT_MAX_BUFFER_LEN (1U << SRPT_MAX_BUFFER_SHIFT)

struct srpt_params {
	/* If no GUID was given, the first device supplies it. */
	u64 service_guid;
	unsigned int max_req_size;
	unsigned int srq_size;
	unsigned int max_io_size;
	/* The rest can change at any time, so readers use READ_ONCE(). */
	u16 rdma_cm_port;
	unsigned int max_channels;
	unsigned int max_initiator_channels;
	unsigned int max_half_open;
	unsigned int login_timeout;
	unsigned int link_timeout;
	unsigned int max_buffer_mb;
	unsigned int max_pool_mb;
	unsigned int slow_disk_us;
};

extern struct srpt_params srpt_params;

void srpt_params_init(void);

/**
 * srpt_buffer_limit() - Read max_buffer_mb, which can change at any time
 *
 * Context: Any.
 * Return: the limit in bytes.
 */
static inline u64 srpt_buffer_limit(void)
{
	return (u64)READ_ONCE(srpt_params.max_buffer_mb) << 20;
}

#endif
