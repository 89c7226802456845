/* SPDX-License-Identifier: GPL-2.0 */
/* The rings that the card shares with user space. */
#ifndef SOFTIB_USER_H
#define SOFTIB_USER_H

#include "qp.h"

struct softib_ring;

struct softib_ring *softib_user_create_cq(struct ib_udata *udata, u32 entries);
int softib_user_create_qp(struct softib_qp *qp, struct ib_udata *udata);
int softib_user_create_ah(struct ib_udata *udata, u32 number);
void softib_ring_destroy(struct softib_ring *ring);
u32 softib_ring_capacity(const struct softib_ring *ring);

/* These need softib_lock. */
bool softib_user_complete(struct softib_ring *ring, const struct ib_wc *wc);
bool softib_user_take_recv(struct softib_qp *qp, struct ib_recv_wr *wr);
bool softib_user_take_send(struct softib_qp *qp, struct ib_ud_wr *wr);

extern const struct ib_device_ops softib_user_ops;

#endif
