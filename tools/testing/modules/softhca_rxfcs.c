// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The interface rxfcs0, which has rx-fcs on, as no virtual interface of Linux
 * does. It receives what it is given to send, so the sender supplies the FCS.
 */
#include <linux/etherdevice.h>
#include <linux/module.h>

static struct net_device *rxfcs;

static netdev_tx_t rxfcs_transmit(struct sk_buff *skb, struct net_device *dev)
{
	skb_orphan(skb);
	dev_forward_skb(dev, skb);
	return NETDEV_TX_OK;
}

static const struct net_device_ops rxfcs_ops = {
	.ndo_start_xmit = rxfcs_transmit,
};

static int __init rxfcs_init(void)
{
	int err;

	rxfcs = alloc_netdev(0, "rxfcs%d", NET_NAME_ENUM, ether_setup);
	if (!rxfcs)
		return -ENOMEM;

	rxfcs->netdev_ops = &rxfcs_ops;
	rxfcs->features = NETIF_F_RXFCS;
	rxfcs->priv_flags |= IFF_NO_QUEUE;
	rxfcs->flags |= IFF_NOARP;
	eth_hw_addr_random(rxfcs);
	err = register_netdev(rxfcs);
	if (err)
		free_netdev(rxfcs);
	return err;
}
module_init(rxfcs_init);

static void __exit rxfcs_exit(void)
{
	unregister_netdev(rxfcs);
	free_netdev(rxfcs);
}
module_exit(rxfcs_exit);

MODULE_DESCRIPTION("An interface with rx-fcs, for tests");
MODULE_LICENSE("Dual BSD/GPL");
