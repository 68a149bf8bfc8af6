// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Link speeds, which InfiniBand states as a number of lanes and the speed of one. */

#include <linux/ethtool.h>
#include <linux/rtnetlink.h>

#include "device.h"

/* FDR10 comes before QDR because it is what a 10 Gb/s Ethernet lane is reported as. */
static const struct ibc_lane_speed lane_speeds[] = {
	{ IB_SPEED_SDR, 2500, "SDR" },
	{ IB_SPEED_DDR, 5000, "DDR" },
	{ IB_SPEED_FDR10, 10000, "FDR10" },
	{ IB_SPEED_QDR, 10000, "QDR" },
	{ IB_SPEED_FDR, 14000, "FDR" },
	{ IB_SPEED_EDR, 25000, "EDR" },
	{ IB_SPEED_HDR, 50000, "HDR" },
	{ IB_SPEED_NDR, 100000, "NDR" },
	{ IB_SPEED_XDR, 200000, "XDR" },
};

const struct ibc_lane_speed *ibc_lane_speed(u16 code)
{
	for (size_t i = 0; i < ARRAY_SIZE(lane_speeds); i++)
		if (lane_speeds[i].code == code)
			return &lane_speeds[i];
	return lane_speeds;
}

/* For a net device that does not tell its lanes: the usual link that is at least as fast. */
static void round_up_to_link(u32 mbps, u16 *speed, u8 *width)
{
	static const struct {
		u32 mbps;
		u8 width;
		u16 speed;
	} links[] = {
		{ SPEED_1000, IB_WIDTH_1X, IB_SPEED_SDR },
		{ SPEED_10000, IB_WIDTH_1X, IB_SPEED_FDR10 },
		{ SPEED_20000, IB_WIDTH_4X, IB_SPEED_DDR },
		{ SPEED_25000, IB_WIDTH_1X, IB_SPEED_EDR },
		{ SPEED_40000, IB_WIDTH_4X, IB_SPEED_FDR10 },
		{ SPEED_50000, IB_WIDTH_2X, IB_SPEED_EDR },
		{ SPEED_100000, IB_WIDTH_4X, IB_SPEED_EDR },
		{ SPEED_200000, IB_WIDTH_4X, IB_SPEED_HDR },
		{ U32_MAX, IB_WIDTH_4X, IB_SPEED_NDR },
	};
	size_t i = 0;

	while (links[i].mbps < mbps)
		i++;
	*speed = links[i].speed;
	*width = links[i].width;
}

static bool match_lanes(u32 mbps, u32 lanes, u16 *speed, u8 *width)
{
	for (u8 code = IB_WIDTH_1X; code <= IB_WIDTH_2X; code <<= 1) {
		if (ib_width_enum_to_int(code) != lanes)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(lane_speeds); i++) {
			if (lane_speeds[i].mbps * lanes == mbps) {
				*speed = lane_speeds[i].code;
				*width = code;
				return true;
			}
		}
	}
	return false;
}

int ib_get_eth_speed(struct ib_device *dev, u32 port_num, u16 *speed, u8 *width)
{
	struct ethtool_link_ksettings link = {};
	struct net_device *ndev;
	bool present;

	if (rdma_port_get_link_layer(dev, port_num) != IB_LINK_LAYER_ETHERNET)
		return -EINVAL;
	ndev = ib_device_get_netdev(dev, port_num);
	if (!ndev)
		return -ENODEV;

	rtnl_lock();
	present = ndev->reg_state == NETREG_REGISTERED;
	if (!present || __ethtool_get_link_ksettings(ndev, &link) ||
	    link.base.speed == (u32)SPEED_UNKNOWN)
		link.base.speed = SPEED_1000;
	rtnl_unlock();
	dev_put(ndev);
	if (!present)
		return -ENODEV;

	if (!match_lanes(link.base.speed, link.lanes, speed, width))
		round_up_to_link(link.base.speed, speed, width);
	return 0;
}
EXPORT_SYMBOL(ib_get_eth_speed);
