// SPDX-License-Identifier: GPL-2.0
/* Ports, the cables between them, and the verbs that describe them. */
#include <linux/netdevice.h>
#include <linux/sizes.h>
#include <rdma/ib_mad.h>

#include "card.h"

#define SOFTIB_ROCE_GIDS 16

void softib_port_init(struct softib_port *port, struct softib_card *card,
		      u8 num)
{
	port->card = card;
	port->num = num;
	port->link = true;
	port->state = IB_PORT_DOWN;
	INIT_LIST_HEAD(&port->multicast);
}

void softib_port_cable(struct softib_port *a, struct softib_port *b)
{
	if (a->netdev)
		return;
	a->peer = b;
	b->peer = a;
}

__be64 softib_port_guid(const struct softib_port *port)
{
	return cpu_to_be64(port->card->guid + port->num);
}

enum ib_port_phys_state softib_port_phys_state(const struct softib_port *port)
{
	return port->state == IB_PORT_DOWN ? IB_PORT_PHYS_STATE_POLLING :
					     IB_PORT_PHYS_STATE_LINK_UP;
}

/* Forget all of a port's configuration, as at power-on. */
void softib_port_reset(struct softib_port *port)
{
	port->info = (struct ib_port_info){
		.gid_prefix = cpu_to_be64(0xfe80000000000000ULL),
		.neighbormtu_mastersmsl = IB_MTU_4096 << 4,
		.operationalvl_pei_peo_fpi_fpo = 1 << 4,
	};
	memset(port->pkeys, 0, sizeof(port->pkeys));
	port->pkeys[0] = IB_DEFAULT_PKEY_FULL;
	port->cap_mask = port->netdev ?
				 0 :
				 IB_PORT_TRAP_SUP | IB_PORT_SYS_IMAGE_GUID_SUP |
					 IB_PORT_CAP_MASK_NOTICE_SUP |
					 IB_PORT_CLIENT_REG_SUP;
}

void softib_port_event(struct softib_port *port, enum ib_event_type type)
{
	struct ib_event event = {
		.device = port->card->ibdev,
		.element.port_num = port->num,
		.event = type,
	};

	if (event.device)
		ib_dispatch_event(&event);
}

void softib_port_set_state(struct softib_port *port, enum ib_port_state state)
{
	enum ib_port_state old = port->state;

	if (state == old)
		return;
	port->state = state;
	if (state == IB_PORT_DOWN && port->link_downed < U8_MAX)
		port->link_downed++;
	if (state == IB_PORT_ACTIVE)
		softib_port_event(port, IB_EVENT_PORT_ACTIVE);
	else if (old == IB_PORT_ACTIVE)
		softib_port_event(port, IB_EVENT_PORT_ERR);
}

static bool softib_port_has_signal(const struct softib_port *port)
{
	return port->link && port->card->powered && !port->card->fatal;
}

/* Bring both ends of a cable into line with the signal on it. */
void softib_port_train(struct softib_port *port)
{
	struct softib_port *peer = port->peer;
	bool up = softib_port_has_signal(port);

	if (!peer) {
		softib_port_set_state(port, up ? IB_PORT_ACTIVE : IB_PORT_DOWN);
		return;
	}
	up = up && softib_port_has_signal(peer);
	if (up == (port->state != IB_PORT_DOWN))
		return;
	softib_port_set_state(port, up ? IB_PORT_INIT : IB_PORT_DOWN);
	softib_port_set_state(peer, port->state);
}

static bool softib_port_owns(const struct softib_port *port, u16 lid)
{
	return lid && !((lid ^ softib_port_lid(port)) >> softib_port_lmc(port));
}

/**
 * softib_port_route() - Find where a packet arrives.
 * @port: The port that sends it.
 * @dlid: Its destination; ignored on Ethernet, which is looped back.
 * @management: Whether it travels on VL15, which works before Active.
 *
 * Return: The receiving port, or NULL if the packet is lost.
 */
struct softib_port *softib_port_route(struct softib_port *port, u16 dlid,
				      bool management)
{
	struct softib_port *peer = port->peer;

	if (port->state < (management ? IB_PORT_INIT : IB_PORT_ACTIVE))
		return NULL;
	if (!peer || softib_port_owns(port, dlid))
		return port;
	if (!management && peer->state < IB_PORT_ARMED)
		return NULL;
	if (dlid >= be16_to_cpu(IB_MULTICAST_LID_BASE) ||
	    softib_port_owns(peer, dlid))
		return peer;
	return NULL;
}

static int softib_query_port(struct ib_device *ibdev, u32 num,
			     struct ib_port_attr *attr)
{
	struct softib_port *port = to_port(ibdev, num);
	const struct ib_port_info *info = &port->info;
	unsigned long flags;

	attr->max_mtu = IB_MTU_4096;
	attr->gid_tbl_len = port->netdev ? SOFTIB_ROCE_GIDS : 1;
	attr->pkey_tbl_len = port->netdev ? 1 : SOFTIB_PKEYS;
	attr->ip_gids = !!port->netdev;
	attr->max_msg_sz = SZ_1G;
	attr->max_vl_num = 1;
	attr->active_width = IB_WIDTH_4X;
	attr->active_speed = IB_SPEED_QDR;

	spin_lock_irqsave(&softib_lock, flags);
	attr->state = port->state;
	attr->phys_state = softib_port_phys_state(port);
	attr->port_cap_flags = port->cap_mask;
	attr->lid = softib_port_lid(port);
	attr->lmc = softib_port_lmc(port);
	attr->sm_lid = be16_to_cpu(info->sm_lid);
	attr->sm_sl = info->neighbormtu_mastersmsl & 0xf;
	attr->active_mtu = info->neighbormtu_mastersmsl >> 4;
	attr->subnet_timeout = info->clientrereg_resv_subnetto & 0x1f;
	spin_unlock_irqrestore(&softib_lock, flags);
	return 0;
}

static int softib_get_port_immutable(struct ib_device *ibdev, u32 num,
				     struct ib_port_immutable *immutable)
{
	struct ib_port_attr attr = {};

	softib_query_port(ibdev, num, &attr);
	immutable->gid_tbl_len = attr.gid_tbl_len;
	immutable->pkey_tbl_len = attr.pkey_tbl_len;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	immutable->core_cap_flags = attr.ip_gids ? RDMA_CORE_PORT_IBA_ROCE :
						   RDMA_CORE_PORT_IBA_IB;
	return 0;
}

static enum rdma_link_layer softib_get_link_layer(struct ib_device *ibdev,
						  u32 num)
{
	return to_port(ibdev, num)->netdev ? IB_LINK_LAYER_ETHERNET :
					     IB_LINK_LAYER_INFINIBAND;
}

/*
 * The card answers this verb instead of calling ib_device_set_netdev(). With
 * that call, rdma_rxe would find the device by its netdev and, as the two share
 * a driver ID, take it for one of its own.
 */
static struct net_device *softib_get_netdev(struct ib_device *ibdev, u32 num)
{
	struct net_device *netdev = to_port(ibdev, num)->netdev;

	dev_hold(netdev);
	return netdev;
}

static int softib_query_gid(struct ib_device *ibdev, u32 num, int index,
			    union ib_gid *gid)
{
	struct softib_port *port = to_port(ibdev, num);

	gid->global.subnet_prefix = READ_ONCE(port->info.gid_prefix);
	gid->global.interface_id = softib_port_guid(port);
	return 0;
}

static int softib_query_pkey(struct ib_device *ibdev, u32 num, u16 index,
			     u16 *pkey)
{
	if (index >= SOFTIB_PKEYS)
		return -EINVAL;
	*pkey = READ_ONCE(to_port(ibdev, num)->pkeys[index]);
	return 0;
}

const struct ib_device_ops softib_port_ops = {
	.get_link_layer = softib_get_link_layer,
	.get_netdev = softib_get_netdev,
	.get_port_immutable = softib_get_port_immutable,
	.query_gid = softib_query_gid,
	.query_pkey = softib_query_pkey,
	.query_port = softib_query_port,
};
