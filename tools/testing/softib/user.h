/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTIB_USER_H
#define SOFTIB_USER_H

#include "qp.h"

struct softib_ring;

struct softib_ring *softib_user_create_cq(struct ib_udata *udata, u32 entries);
int softib_user_create_qp(struct softib_qp *qp, struct ib_udata *udata);
int softib_user_create_ah(struct ib_udata *udata, u32 number);
void softib_ring_destroy(struct softib_ring *ring);

/* These need softib_lock. */
bool softib_user_complete(struct softib_ring *ring, const struct ib_wc *wc);
void softib_user_fetch_recv(struct softib_qp *qp);
int softib_user_doorbell(struct softib_qp *qp);

extern const struct ib_device_ops softib_user_ops;

#endif
