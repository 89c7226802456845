/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The listeners of both connection managers (CMs), through which logins arrive.
 */
#ifndef SRPT_LISTENERS_H
#define SRPT_LISTENERS_H

#include <rdma/ib_cm.h>

u64 srpt_cm_ib_service_id(void);
struct ib_cm_id *srpt_cm_ib_listen(struct ib_device *dev);
int srpt_cm_rdma_listen(u16 port);

#endif
