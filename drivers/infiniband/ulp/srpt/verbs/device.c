// SPDX-License-Identifier: GPL-2.0
/* Sets up what the connections of one RDMA device (HCA) share. */

#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "verbs/device.h"

/* After a switch has restarted, its other ports come up a little later. */
#define LINK_SETTLING (15 * HZ)

/**
 * srpt_query_gid() - Read a port's first GID, which can change at any time
 * @dev: the device
 * @port: the port's number
 * @gid: receives the GID, or zeros if the port has none now
 *
 * Context: Any. It reads the RDMA core's cache, and calls no firmware.
 */
void srpt_query_gid(struct ib_device *dev, u32 port, u8 gid[SRPT_ID_LEN])
{
	union ib_gid found = {};

	rdma_query_gid(dev, port, 0, &found);
	memcpy(gid, found.raw, SRPT_ID_LEN);
}

/**
 * srpt_port_note_state() - Remember what an event has said of a port's link
 * @port: the port
 * @state: IB_PORT_ACTIVE or IB_PORT_DOWN
 *
 * Context: Any.
 * Return: whether that is news. A card can report one change several times.
 */
bool srpt_port_note_state(struct srpt_port *port, enum ib_port_state state)
{
	if (READ_ONCE(port->state) == state)
		return false;
	atomic64_set(&port->changed, get_jiffies_64());
	/* This pairs with srpt_port_in_outage(). */
	smp_store_release(&port->state, state);
	return true;
}

/*
 * Returns whether a probe would fail through no fault of its peer. A link that
 * stays down counts no longer, since it may be a direct cable to a dead host.
 */
bool srpt_port_in_outage(const struct srpt_port *port)
{
	/* This pairs with srpt_port_note_state(). */
	enum ib_port_state state = smp_load_acquire(&port->state);
	u64 age = get_jiffies_64() - atomic64_read(&port->changed);

	if (state == IB_PORT_DOWN)
		return age < (u64)READ_ONCE(srpt_params.link_timeout) * HZ;
	return state == IB_PORT_ACTIVE && age < LINK_SETTLING;
}

/* Returns the reason for which sends through @port got no answer. */
enum srpt_reason srpt_port_blame(const struct srpt_port *port,
				 enum srpt_reason otherwise)
{
	return READ_ONCE(port->state) == IB_PORT_DOWN ? SRPT_LINK_DOWN :
							otherwise;
}

/* Completion queues take the vectors in turn, which spreads them over CPUs. */
u32 srpt_hca_next_vector(struct srpt_hca *hca)
{
	return (u32)atomic_inc_return(&hca->last_vector) %
	       max(hca->dev->num_comp_vectors, 1);
}

/**
 * srpt_hca_create() - Prepare a device for connections
 * @dev: the device
 *
 * Context: Process context. It calls firmware.
 * Return: the HCA, or an error pointer.
 */
struct srpt_hca *srpt_hca_create(struct ib_device *dev)
{
	u32 i, count = rdma_end_port(dev) - rdma_start_port(dev) + 1;
	struct srpt_hca *hca;
	bool all_infiniband = true;
	struct ib_pd *pd;

	hca = kzalloc_node(struct_size(hca, ports, count), GFP_KERNEL,
			   ibdev_to_node(dev));
	if (!hca)
		return ERR_PTR(-ENOMEM);
	pd = ib_alloc_pd(dev, 0);
	if (IS_ERR(pd)) {
		kfree(hca);
		return ERR_CAST(pd);
	}
	hca->dev = dev;
	hca->pd = pd;
	hca->nr_ports = count;
	for (i = 0; i < count; i++) {
		hca->ports[i].hca = hca;
		hca->ports[i].num = rdma_start_port(dev) + i;
		all_infiniband &= srpt_is_infiniband(&hca->ports[i]);
	}
	srpt_srq_init(&hca->srq, all_infiniband);
	srpt_pool_init(&hca->pool, dev);
	return hca;
}

/**
 * srpt_hca_destroy() - Free an HCA whose connections are all gone
 * @hca: the HCA
 *
 * Context: Process context. It calls firmware.
 */
void srpt_hca_destroy(struct srpt_hca *hca)
{
	srpt_pool_destroy(&hca->pool);
	ib_dealloc_pd(hca->pd);
	kfree(hca);
}
