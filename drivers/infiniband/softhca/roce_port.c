// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An adapter on an Ethernet interface, as the core sees it. */

#include "compat/ops.h"
#include "counters.h"
#include "netdev.h"
#include "pma.h"
#include "raw/raw.h"

#define GID_TABLE_SIZE	1024
/* What every packet has beside its payload, whatever its headers: a BTH and an ICRC. */
#define PACKET_OVERHEAD	16

static int roce_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	struct shca_device *dev = to_shca(ibdev);
	bool active = READ_ONCE(dev->active);

	*attr = (struct ib_port_attr){
		.state = active ? IB_PORT_ACTIVE : IB_PORT_DOWN,
		.phys_state = IB_PORT_PHYS_STATE_LINK_UP,
		.max_mtu = IB_MTU_4096,
		.active_mtu = READ_ONCE(dev->mtu),
		.gid_tbl_len = GID_TABLE_SIZE,
		.pkey_tbl_len = 1,
		.ip_gids = true,
		.port_cap_flags = IB_PORT_CM_SUP,
		.max_msg_sz = SHCA_MAX_MESSAGE,
		.max_vl_num = 1,
		.bad_pkey_cntr = min_t(u64, shca_counter_sum(dev, SHCA_DROP_PKEY), U16_MAX),
		.qkey_viol_cntr = min_t(u64, shca_counter_sum(dev, SHCA_DROP_QKEY), U16_MAX),
	};
	if (!active)
		attr->phys_state = netif_running(dev->ndev) ? IB_PORT_PHYS_STATE_POLLING :
							      IB_PORT_PHYS_STATE_DISABLED;

	/* Asking takes RTNL, and the stock core logs each answer of "unknown". */
	if (!atomic_xchg(&dev->rate_known, true))
		ib_get_eth_speed(ibdev, port, &dev->speed, &dev->width);
	attr->active_speed = READ_ONCE(dev->speed);
	attr->active_width = READ_ONCE(dev->width);
	return 0;
}

static int roce_get_port_immutable(struct ib_device *ibdev, u32 port,
				   struct ib_port_immutable *immutable)
{
	*immutable = (struct ib_port_immutable){
		.pkey_tbl_len = 1,
		.gid_tbl_len = GID_TABLE_SIZE,
		.core_cap_flags = RDMA_CORE_PORT_IBA_ROCE | RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP |
				  RDMA_CORE_PORT_RAW_PACKET,
		.max_mad_size = IB_MGMT_MAD_SIZE,
	};
	return 0;
}

static enum rdma_link_layer roce_get_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

static int roce_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return index ? -EINVAL : 0;
}

static u64 words(u64 payload, u64 packets)
{
	return DIV_ROUND_UP_ULL(payload + packets * PACKET_OVERHEAD, 4);
}

static bool read_counters(void *dev, u8 number, u32 clear, u64 *sum)
{
	u64 own[SHCA_COUNTERS];

	for (int counter = 0; counter < SHCA_COUNTERS; counter++)
		own[counter] = shca_counter_sum(dev, counter);

	sum[SOFTHCA_LINK_DOWNED] = own[SHCA_LINK_DOWNED];
	sum[SOFTHCA_RCV_ERRORS] = own[SHCA_DROP_MALFORMED] + own[SHCA_DROP_ICRC];
	sum[SOFTHCA_XMIT_DISCARDS] = own[SHCA_TX_DROPPED];
	sum[SOFTHCA_RCV_CONSTRAINT_ERRORS] = own[SHCA_DROP_PKEY];
	sum[SHCA_XMIT_WORDS] = words(own[SHCA_TX_BYTES], own[SHCA_TX_PACKETS]);
	sum[SHCA_RCV_WORDS] = words(own[SHCA_RX_BYTES], own[SHCA_RX_PACKETS]);
	/* The sums are of different moments. */
	sum[SHCA_XMIT_MULTICAST] = min(own[SHCA_TX_MULTICAST], own[SHCA_TX_PACKETS]);
	sum[SHCA_RCV_MULTICAST] = min(own[SHCA_RX_MULTICAST], own[SHCA_RX_PACKETS]);
	sum[SHCA_XMIT_UNICAST] = own[SHCA_TX_PACKETS] - sum[SHCA_XMIT_MULTICAST];
	sum[SHCA_RCV_UNICAST] = own[SHCA_RX_PACKETS] - sum[SHCA_RCV_MULTICAST];
	return number == SHCA_PORT;
}

/* A core makes counters/ of this. */
static int roce_process_mad(struct ib_device *ibdev, int flags, u32 port, const struct ib_wc *wc,
			    const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
			    size_t *size, u16 *pkey_index)
{
	/* Only the core asks without a completion. On Ethernet no manager has a right to. */
	if (wc || in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT ||
	    in->mad_hdr.method != IB_MGMT_METHOD_GET)
		return IB_MAD_RESULT_SUCCESS;

	*out = *in;
	shca_pma_answer((struct ib_pma_mad *)out, read_counters, to_shca(ibdev));
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static void roce_dealloc_driver(struct ib_device *ibdev)
{
	shca_netdev_unbind(to_shca(ibdev));
	shca_device_release(to_shca(ibdev));
}

static const struct ib_device_ops roce_ops = {
	.dealloc_driver = roce_dealloc_driver,
	.get_link_layer = roce_get_link_layer,
	.get_port_immutable = roce_get_port_immutable,
	.process_mad = roce_process_mad,
	.query_pkey = roce_query_pkey,
	.query_port = roce_query_port,
	ANNOUNCES_ITS_OWN_PORTS
};

int shca_roce_adapter_add(const char *name, struct net_device *ndev)
{
	struct shca_device *dev = shca_device_alloc(&roce_ops);
	struct ib_device *ibdev;
	int err;

	if (IS_ERR(dev))
		return PTR_ERR(dev);

	ibdev = &dev->ibdev;
	ib_set_device_ops(ibdev, &shca_flow_ops);
	ib_set_device_ops(ibdev, &shca_wq_ops);
	strscpy(ibdev->node_desc, "softhca", sizeof(ibdev->node_desc));
	ibdev->phys_port_cnt = 1;
	dev->speed = IB_SPEED_SDR;
	dev->width = IB_WIDTH_1X;

	/* Once registered, anyone may remove it. */
	get_device(&ibdev->dev);
	err = shca_netdev_bind(dev, ndev) ?: ib_device_set_netdev(ibdev, ndev, SHCA_PORT) ?:
	      ib_register_device(ibdev, name, NULL);
	if (err)
		ib_dealloc_device(ibdev);
	else
		shca_netdev_confirm(dev);

	put_device(&ibdev->dev);
	return err;
}
