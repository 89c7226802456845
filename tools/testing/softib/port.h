/* SPDX-License-Identifier: GPL-2.0 */
/* A port's state, and the routing of packets over its cable. */
#ifndef SOFTIB_PORT_H
#define SOFTIB_PORT_H

#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

/* One block of the P_Key table attribute. */
#define SOFTIB_PKEYS 32

struct softib_card;
struct softib_qp;

struct softib_port {
	struct softib_card *card;
	u8 num;
	/* An InfiniBand port has a peer; an Ethernet port has a netdev. */
	struct softib_port *peer;
	struct net_device *netdev;
	bool link;
	enum ib_port_state state;
	u32 cap_mask;
	/* What the subnet manager has set. */
	struct ib_port_info info;
	u16 pkeys[SOFTIB_PKEYS];
	/* QP0 and QP1. */
	struct softib_qp *special[2];
	struct list_head multicast;
	struct ib_mad_agent *blocker;
	bool ignore_dm_bit;
	bool refuse_dm_bit;
	u16 symbol_errors;
	u8 link_downed;
};

static inline u16 softib_port_lid(const struct softib_port *port)
{
	return be16_to_cpu(port->info.lid);
}

static inline u8 softib_port_lmc(const struct softib_port *port)
{
	return port->info.mkeyprot_resv_lmc & 7;
}

static inline bool softib_pkeys_match(u16 a, u16 b)
{
	/* The same partition, of which at least one is a full member. */
	return (a & 0x7fff) && !((a ^ b) & 0x7fff) && ((a | b) & 0x8000);
}

void softib_port_init(struct softib_port *port, struct softib_card *card,
		      u8 num);
void softib_port_cable(struct softib_port *a, struct softib_port *b);
__be64 softib_port_guid(const struct softib_port *port);
enum ib_port_phys_state softib_port_phys_state(const struct softib_port *port);

/* These need softib_lock. */
void softib_port_reset(struct softib_port *port);
void softib_port_event(struct softib_port *port, enum ib_event_type type);
void softib_port_set_state(struct softib_port *port, enum ib_port_state state);
void softib_port_train(struct softib_port *port);
struct softib_port *softib_port_route(struct softib_port *port, u16 dlid,
				      bool management);

extern const struct ib_device_ops softib_port_ops;

#endif
