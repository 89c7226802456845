// SPDX-License-Identifier: GPL-2.0
/*
 * The network interface of a RoCE port. It carries nothing: it only holds
 * the addresses from which the RDMA core makes the port's GIDs.
 */
#include <linux/etherdevice.h>

#include "card.h"
#include "ethernet.h"

static netdev_tx_t softib_ethernet_xmit(struct sk_buff *skb,
					struct net_device *netdev)
{
	dev_kfree_skb_any(skb);
	return NETDEV_TX_OK;
}

static const struct net_device_ops softib_ethernet_ops = {
	.ndo_start_xmit = softib_ethernet_xmit,
};

int softib_ethernet_add(struct softib_port *port)
{
	struct net_device *netdev = alloc_etherdev(0);
	int ret;

	if (!netdev)
		return -ENOMEM;
	snprintf(netdev->name, IFNAMSIZ, "%se", port->card->name);
	netdev->netdev_ops = &softib_ethernet_ops;
	netdev->flags |= IFF_NOARP;
	eth_hw_addr_random(netdev);

	ret = register_netdev(netdev);
	if (ret) {
		free_netdev(netdev);
		return ret;
	}
	port->netdev = netdev;
	return 0;
}

void softib_ethernet_remove(struct softib_port *port)
{
	if (!port->netdev)
		return;
	unregister_netdev(port->netdev);
	free_netdev(port->netdev);
}
