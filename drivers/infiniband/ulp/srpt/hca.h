/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SRPT_HCA_H
#define SRPT_HCA_H

#include <rdma/ib_cm.h>

#include "discovery.h"
#include "pool.h"
#include "recvq.h"

struct srpt_port {
	struct srpt_hca *hca;
	u32 num;
	struct srpt_discovery discovery;
};

/* An RDMA device. It outlasts its nexuses. */
struct srpt_hca {
	struct ib_device *dev;
	struct ib_pd *pd;
	struct list_head link; /* under srpt_mutex */
	struct ib_cm_id *listener; /* likewise; NULL without the IB CM */
	struct srpt_srq srq;
	struct srpt_pool pool;
	atomic_t nexuses;
	atomic_t last_vector;
	struct ib_event_handler events;
	struct work_struct changed;
	struct work_struct failed;
	u32 nr_ports;
	struct srpt_port ports[];
};

extern struct list_head srpt_hcas;

int srpt_hca_init(void);
void srpt_hca_exit(void);
u32 srpt_hca_next_vector(struct srpt_hca *hca);
void srpt_query_gid(struct ib_device *dev, u32 port, u8 gid[SRPT_ID_LEN]);

/* Under srpt_mutex */
struct srpt_port *srpt_find_port(struct ib_device *dev, u32 num);
void srpt_match_ports(void);

static inline bool srpt_is_infiniband(const struct srpt_port *port)
{
	return rdma_protocol_ib(port->hca->dev, port->num);
}

#define srpt_for_each_port(port, hca) \
	for (port = (hca)->ports; port < (hca)->ports + (hca)->nr_ports; port++)

#endif
