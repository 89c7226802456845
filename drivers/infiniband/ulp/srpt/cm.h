/* SPDX-License-Identifier: GPL-2.0 */
/* Both connection managers (CMs), behind the same operations. */
#ifndef SRPT_CM_H
#define SRPT_CM_H

#include <rdma/ib_cm.h>
#include <scsi/srp.h>

/* The peer retries for ever while we have no receive posted. */
#define SRPT_RNR_RETRY_FOREVER 7

struct srpt_cm_ops {
	int (*init_qp_attr)(void *id, struct ib_qp_attr *attr, int *mask);
	int (*accept)(void *id, struct ib_qp *qp, u8 read_depth,
		      const struct srp_login_rsp *rsp);
	void (*reject)(void *id, const struct srp_login_rej *rej);
	/* Traffic has arrived, but no RTU. */
	void (*notify)(void *id);
	/* Disconnects, and waits for the event handler but not for the peer. */
	void (*destroy)(void *id);
};

u64 srpt_cm_ib_service_id(void);
struct ib_cm_id *srpt_cm_ib_listen(struct ib_device *dev);
int srpt_cm_rdma_listen(u16 port);

#endif
