/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_MAIN_H
#define SRPT_MAIN_H

#include <linux/mutex.h>
#include <linux/types.h>
#include <linux/workqueue.h>

/* The module's parameters. */
struct srpt_params {
	u64 service_guid; /* 0 until given, or taken from the first device */
	unsigned int max_req_size;
	unsigned int srq_size;
	unsigned int max_io_size;
	u16 rdma_cm_port;
	/* These can change at any time. */
	unsigned int max_channels;
	unsigned int max_initiator_channels;
	unsigned int max_half_open;
	unsigned int login_timeout;
	unsigned int max_buffer_mb;
	unsigned int max_pool_mb;
};

extern struct srpt_params srpt_params;

/*
 * Guards who belongs where: the lists of HCAs, targets, TPGs, nexuses and
 * channels. It is never held while waiting for I/O or destroying a CM ID.
 */
extern struct mutex srpt_mutex;

/* Per CPU, for the data path. */
extern struct workqueue_struct *srpt_io_wq;
/* Unbound, for teardown and for events. */
extern struct workqueue_struct *srpt_control_wq;

#endif
