/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a connection asks of its connection manager (CM). listen/ supplies these
 * operations for the InfiniBand CM and for the RDMA CM.
 */
#ifndef SRPT_CM_H
#define SRPT_CM_H

#include <rdma/ib_verbs.h>
#include <scsi/srp.h>

/* With this count, the peer retries for ever while no receive is posted. */
#define SRPT_RNR_RETRY_FOREVER 7

/**
 * struct srpt_cm_ops - Operations on a CM's ID, none of them on the data path
 * @init_qp_attr: fills in the attributes for the queue pair's next state
 * @accept: sends the login response
 * @reject: refuses the login
 * @notify: tells the CM that traffic has arrived, but no ready-to-use (RTU)
 * @destroy: disconnects, and waits for the event handler. It waits for the peer
 *	only if the peer's own disconnect has crossed @notify.
 */
struct srpt_cm_ops {
	int (*init_qp_attr)(void *id, struct ib_qp_attr *attr, int *mask);
	int (*accept)(void *id, struct ib_qp *qp, u8 read_depth,
		      const struct srp_login_rsp *rsp);
	void (*reject)(void *id, const struct srp_login_rej *rej);
	void (*notify)(void *id);
	void (*destroy)(void *id);
};

#endif
