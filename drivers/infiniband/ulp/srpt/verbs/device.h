/* SPDX-License-Identifier: GPL-2.0 */
/* RDMA devices (HCAs) and their ports, as far as connections need them. */
#ifndef SRPT_DEVICE_H
#define SRPT_DEVICE_H

#include "base/report.h"
#include "verbs/pool.h"
#include "verbs/recvq.h"

struct srpt_port {
	struct srpt_hca *hca;
	u32 num;
	/* These are from its last event, and are 0 until it has had one. */
	enum ib_port_state state;
	atomic64_t changed; /* in jiffies */
};

/**
 * struct srpt_hca - What the connections of one device share
 * @dev: the device
 * @pd: the protection domain of every queue and buffer
 * @link: its place in the registry, under srpt_mutex
 * @srq: the shared receive queue
 * @pool: the account of data buffers
 * @nexuses: how many use it. Its removal waits for this to reach 0.
 * @last_vector: the completion vector that was handed out last
 * @nr_ports: the size of @ports
 * @ports: its ports, in the order of their numbers
 */
struct srpt_hca {
	struct ib_device *dev;
	struct ib_pd *pd;
	struct list_head link;
	struct srpt_srq srq;
	struct srpt_pool pool;
	atomic_t nexuses;
	atomic_t last_vector;
	u32 nr_ports;
	struct srpt_port ports[];
};

struct srpt_hca *srpt_hca_create(struct ib_device *dev);
void srpt_hca_destroy(struct srpt_hca *hca);
u32 srpt_hca_next_vector(struct srpt_hca *hca);
bool srpt_port_note_state(struct srpt_port *port, enum ib_port_state state);
bool srpt_port_in_outage(const struct srpt_port *port);
enum srpt_reason srpt_port_blame(const struct srpt_port *port,
				 enum srpt_reason otherwise);
void srpt_query_gid(struct ib_device *dev, u32 port, u8 gid[SRPT_ID_LEN]);

/**
 * srpt_is_infiniband() - Tell InfiniBand from Ethernet, which one card may mix
 * @port: the port
 *
 * Context: Any.
 * Return: whether the port's link layer is InfiniBand.
 */
static inline bool srpt_is_infiniband(const struct srpt_port *port)
{
	return rdma_protocol_ib(port->hca->dev, port->num);
}

#define srpt_for_each_port(port, hca) \
	for (port = (hca)->ports; port < (hca)->ports + (hca)->nr_ports; port++)

#endif
