/* SPDX-License-Identifier: GPL-2.0 */
/* Send queues, as queue pairs set them up. */
#ifndef SOFTIB_SEND_H
#define SOFTIB_SEND_H

#include "qp.h"

int softib_send_queue_init(struct softib_queue *queue,
			   const struct ib_qp_cap *cap);
void softib_send_stop(void);

extern const struct ib_device_ops softib_send_ops;

#endif
