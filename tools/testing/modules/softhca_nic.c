// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The interface nic0, with what no virtual interface of Linux has: rx-fcs, a VLAN filter
 * and a queue that fills. It receives what it sends, so the sender supplies the FCS.
 */
#include <linux/etherdevice.h>
#include <linux/module.h>

static struct net_device *nic;

static ushort vlan;
module_param(vlan, ushort, 0444);
MODULE_PARM_DESC(vlan, "The VLAN that was last added to the filter, while it is there");

static atomic_t room = ATOMIC_INIT(INT_MAX);

static int set_room(const char *text, const struct kernel_param *parameter)
{
	int frames, err = kstrtoint(text, 0, &frames);

	if (err || !nic)
		return -EINVAL;
	atomic_set(&room, frames);
	netif_wake_queue(nic);
	return 0;
}

module_param_call(room, set_room, NULL, NULL, 0200);
MODULE_PARM_DESC(room, "How many more frames the queue takes");

static netdev_tx_t nic_transmit(struct sk_buff *skb, struct net_device *dev)
{
	int left = atomic_dec_return(&room);

	if (left <= 0)
		netif_stop_queue(dev);
	if (left < 0)
		return NETDEV_TX_BUSY;

	skb_orphan(skb);
	dev_forward_skb(dev, skb);
	return NETDEV_TX_OK;
}

static int nic_add_vlan(struct net_device *dev, __be16 protocol, u16 id)
{
	vlan = id;
	return 0;
}

static int nic_remove_vlan(struct net_device *dev, __be16 protocol, u16 id)
{
	if (vlan == id)
		vlan = 0;
	return 0;
}

static const struct net_device_ops nic_ops = {
	.ndo_start_xmit = nic_transmit,
	.ndo_vlan_rx_add_vid = nic_add_vlan,
	.ndo_vlan_rx_kill_vid = nic_remove_vlan,
};

static int __init nic_init(void)
{
	int err;

	nic = alloc_netdev(0, "nic%d", NET_NAME_ENUM, ether_setup);
	if (!nic)
		return -ENOMEM;

	nic->netdev_ops = &nic_ops;
	nic->features = NETIF_F_RXFCS | NETIF_F_HW_VLAN_CTAG_FILTER;
	nic->priv_flags |= IFF_NO_QUEUE;
	nic->flags |= IFF_NOARP;
	eth_hw_addr_random(nic);
	err = register_netdev(nic);
	if (err)
		free_netdev(nic);
	return err;
}
module_init(nic_init);

static void __exit nic_exit(void)
{
	unregister_netdev(nic);
	free_netdev(nic);
}
module_exit(nic_exit);

MODULE_DESCRIPTION("An interface that is like hardware, for tests");
MODULE_LICENSE("Dual BSD/GPL");
