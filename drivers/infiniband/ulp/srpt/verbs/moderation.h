/* SPDX-License-Identifier: GPL-2.0 */
/* Adaptive moderation of a completion queue's interrupts. */
#ifndef SRPT_MODERATION_H
#define SRPT_MODERATION_H

#include <linux/dim.h>
#include <rdma/ib_verbs.h>

/* Returns NULL if the device, or its administrator, wants no moderation. */
struct dim *srpt_moderation_start(struct ib_cq *cq);
void srpt_moderation_stop(struct dim *dim);

#endif
