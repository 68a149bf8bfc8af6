// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The filters that rules need of an interface. Linux counts the users of each. */

#include <linux/if_vlan.h>
#include <linux/rtnetlink.h>

#include "rule.h"

static enum shca_filter filter_for(const struct shca_rule *rule, const struct net_device *ndev)
{
	const u8 *address = rule->value.outer.dst_mac;

	/* A frame that the interface keeps out is dropped already, but it is not counted. */
	if (rule->drops && !rule->tally)
		return SHCA_FILTER_NONE;
	if (!shca_rule_names_address(rule))
		return is_multicast_ether_addr(address) ? SHCA_FILTER_ALL_MULTICAST :
							  SHCA_FILTER_PROMISCUOUS;
	if (is_broadcast_ether_addr(address) || ether_addr_equal(address, ndev->dev_addr))
		return SHCA_FILTER_NONE;
	return is_multicast_ether_addr(address) ? SHCA_FILTER_MULTICAST : SHCA_FILTER_UNICAST;
}

static int change_address_filter(const struct shca_rule *rule, struct net_device *ndev, bool add)
{
	const u8 *address = rule->value.outer.dst_mac;

	ASSERT_RTNL();

	switch (rule->filter) {
	case SHCA_FILTER_UNICAST:
		return add ? dev_uc_add(ndev, address) : dev_uc_del(ndev, address);
	case SHCA_FILTER_MULTICAST:
		return add ? dev_mc_add(ndev, address) : dev_mc_del(ndev, address);
	case SHCA_FILTER_ALL_MULTICAST:
		return dev_set_allmulti(ndev, add ? 1 : -1);
	case SHCA_FILTER_PROMISCUOUS:
		return dev_set_promiscuity(ndev, add ? 1 : -1);
	default:
		return 0;
	}
}

static u16 vlan_id(const union shca_flow_key *key)
{
	return ntohs(key->outer.vlan_tag) & VLAN_VID_MASK;
}

int shca_filter_add(struct shca_rule *rule, struct net_device *ndev)
{
	int err;

	rule->filter = filter_for(rule, ndev);
	err = change_address_filter(rule, ndev, true);
	if (err)
		return err;

	rule->filters_vlan = ndev->features & NETIF_F_HW_VLAN_CTAG_FILTER &&
			     vlan_id(&rule->mask) == VLAN_VID_MASK && vlan_id(&rule->value);
	if (rule->filters_vlan)
		err = vlan_vid_add(ndev, htons(ETH_P_8021Q), vlan_id(&rule->value));
	if (err)
		change_address_filter(rule, ndev, false);
	return err;
}

void shca_filter_remove(const struct shca_rule *rule, struct net_device *ndev)
{
	if (rule->filters_vlan)
		vlan_vid_del(ndev, htons(ETH_P_8021Q), vlan_id(&rule->value));
	change_address_filter(rule, ndev, false);
}
