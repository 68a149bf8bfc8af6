// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An adapter as the core sees it: what it can do, its port, its contexts and PDs. */

#include <linux/nsproxy.h>
#include <rdma/ib_mad.h>
#include <rdma/uverbs_ioctl.h>

#include "compat/softhca.h"
#include "ah.h"
#include "counters.h"
#include "mapping.h"
#include "memory/memory.h"
#include "multicast.h"
#include "netdev.h"
#include "qp.h"
#include "raw/raw.h"
#include "srq.h"

#define GID_TABLE_SIZE	1024
/* No vendor's OUI: the one that software adapters report. */
#define NO_VENDOR	0xffffff
/* What a CM adds to its timeouts for us: 4.096 us << 15 is 134 ms. */
#define ACK_DELAY	15

#define CAPABILITIES	(IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID |		\
			 IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_CURR_QP_STATE_MOD |	\
			 IB_DEVICE_SRQ_RESIZE | IB_DEVICE_XRC | IB_DEVICE_MEM_WINDOW |	\
			 IB_DEVICE_MEM_WINDOW_TYPE_2B | IB_DEVICE_MEM_MGT_EXTENSIONS |	\
			 IB_DEVICE_ATOMIC_WRITE | IB_DEVICE_FLUSH_GLOBAL)

/* Only a reliable peer sends again what found no page. */
#define RELIABLE_ODP	(IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_RECV | IB_ODP_SUPPORT_WRITE |	\
			 IB_ODP_SUPPORT_READ | IB_ODP_SUPPORT_ATOMIC | IB_ODP_SUPPORT_SRQ_RECV)

struct shca_ucontext {
	struct ib_ucontext ibcontext;
	u64 net;
};

void shca_report_events(unsigned long *pending, struct ib_event *event,
			void (*handler)(struct ib_event *, void *), void *context)
{
	unsigned long events = xchg(pending, 0);
	unsigned int type;

	for_each_set_bit(type, &events, BITS_PER_LONG) {
		event->event = type;
		if (handler)
			handler(event, context);
	}
}

/* The stock rxe provider passes on every capability, but has no verbs for these. */
static void hide_from_stock_provider(struct ib_device_attr *attr)
{
	attr->device_cap_flags &= ~(IB_DEVICE_XRC | IB_DEVICE_RAW_SCATTER_FCS |
				    IB_DEVICE_MANAGED_FLOW_STEERING);
	attr->odp_caps.per_transport_caps.xrc_odp_caps = 0;
	attr->max_dm_size = 0;
	attr->timestamp_mask = 0;
	attr->hca_core_clock = 0;
	attr->cq_caps = (struct ib_cq_caps){};
	attr->raw_packet_caps &= ~(IB_RAW_PACKET_CAP_SCATTER_FCS |
				   IB_RAW_PACKET_CAP_CVLAN_STRIPPING);
	attr->max_wq_type_rq = 0;
	attr->rss_caps = (struct ib_rss_caps){};
}

static int shca_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			     struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = NO_VENDOR,
		.device_cap_flags = CAPABILITIES,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG | IBK_ON_DEMAND_PAGING |
				    IBK_BLOCK_MULTICAST_LOOPBACK,
		.max_mr_size = U64_MAX,
		.page_size_cap = GENMASK(31, ilog2(SHCA_MIN_PAGE_SIZE)),
		.max_fast_reg_page_list_len = SHCA_MAX_FAST_PAGES,
		.max_dm_size = SHCA_MAX_DEVICE_MEMORY,
		.max_pd = SHCA_MAX_OBJECTS,
		.max_mr = SHCA_MAX_OBJECTS,
		.max_mw = SHCA_MAX_OBJECTS,
		.max_ah = SHCA_MAX_OBJECTS,
		.max_cq = SHCA_MAX_OBJECTS,
		.max_qp = SHCA_MAX_OBJECTS,
		.max_srq = SHCA_MAX_OBJECTS,
		.max_cqe = SHCA_MAX_CQE,
		.max_qp_wr = SHCA_MAX_WR,
		.max_srq_wr = SHCA_MAX_WR,
		.max_srq_sge = SHCA_MAX_SGE,
		.max_send_sge = SHCA_MAX_SGE,
		.max_recv_sge = SHCA_MAX_SGE,
		.max_sge_rd = SHCA_MAX_SGE,
		.max_qp_rd_atom = SHCA_MAX_READS,
		.max_qp_init_rd_atom = SHCA_MAX_READS,
		.max_res_rd_atom = SHCA_MAX_READS * SHCA_MAX_OBJECTS,
		/* They are the processor's own, but UCX uses none that claim to be global. */
		.atomic_cap = IB_ATOMIC_HCA,
		.max_mcast_grp = SHCA_MAX_GROUPS,
		.max_mcast_qp_attach = SHCA_MAX_GROUP_QPS,
		.max_total_mcast_qp_attach = SHCA_MAX_GROUPS * SHCA_MAX_GROUP_QPS,
		.odp_caps = {
			.general_caps = IB_ODP_SUPPORT | IB_ODP_SUPPORT_IMPLICIT,
			.per_transport_caps = {
				.rc_odp_caps = RELIABLE_ODP,
				.xrc_odp_caps = RELIABLE_ODP,
				.uc_odp_caps = IB_ODP_SUPPORT_SEND,
				.ud_odp_caps = IB_ODP_SUPPORT_SEND,
			},
		},
		.timestamp_mask = U64_MAX,
		/* In kHz: the clock counts nanoseconds. */
		.hca_core_clock = NSEC_PER_MSEC,
		.cq_caps = { .max_cq_moderation_count = U16_MAX, .max_cq_moderation_period = U16_MAX },
		.max_pkeys = 1,
		.local_ca_ack_delay = ACK_DELAY,
	};
	shca_raw_query_device(attr);
	/* The core keeps a copy of its own, by which it allows verbs. */
	if (attr != &ibdev->attrs && udata && !udata->inlen &&
	    str_has_prefix(dev_name(&ibdev->dev), "rxe"))
		hide_from_stock_provider(attr);
	return 0;
}

static int shca_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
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

static int shca_get_port_immutable(struct ib_device *ibdev, u32 port,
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

static enum rdma_link_layer shca_get_link_layer(struct ib_device *ibdev, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

static int shca_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return index ? -EINVAL : 0;
}

static int shca_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *change)
{
	if (mask & ~IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	if (mask)
		memcpy(ibdev->node_desc, change->node_desc, sizeof(ibdev->node_desc));
	return 0;
}

static int shca_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	container_of(context, struct shca_ucontext, ibcontext)->net =
		current->nsproxy->net_ns->net_cookie;
	return 0;
}

/* Having this lets another process import the context. */
static int shca_query_ucontext(struct ib_ucontext *context, struct uverbs_attr_bundle *attrs)
{
	return 0;
}

/* A context owns nothing here. Having disassociate_ucontext lets removal cut it loose. */
static void shca_release_ucontext(struct ib_ucontext *context)
{
}

static int shca_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	to_shca_pd(pd)->user = udata;
	if (udata)
		to_shca_pd(pd)->net =
			rdma_udata_to_drv_context(udata, struct shca_ucontext, ibcontext)->net;
	return shca_object_charge(to_shca(pd->device), SHCA_PD);
}

static int shca_dealloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	shca_object_uncharge(to_shca(pd->device), SHCA_PD);
	return 0;
}

/* The core has destroyed every object, or else the adapter was never registered. */
static void shca_dealloc_driver(struct ib_device *ibdev)
{
	struct shca_device *dev = to_shca(ibdev);

	shca_netdev_unbind(dev);
	shca_groups_destroy(dev);
	shca_key_table_destroy(dev);
	free_percpu(dev->counters);
}

static const struct ib_device_ops shca_device_ops = {
	.owner = THIS_MODULE,
	.driver_id = (enum rdma_driver_id)SOFTHCA_DRIVER_ID,
	.uverbs_abi_ver = SOFTHCA_ABI_VERSION,

	.alloc_pd = shca_alloc_pd,
	.alloc_ucontext = shca_alloc_ucontext,
	.dealloc_driver = shca_dealloc_driver,
	.dealloc_pd = shca_dealloc_pd,
	.dealloc_ucontext = shca_release_ucontext,
	.device_group = &shca_sysfs_group,
	.disassociate_ucontext = shca_release_ucontext,
	.get_link_layer = shca_get_link_layer,
	.get_port_immutable = shca_get_port_immutable,
	.modify_device = shca_modify_device,
	.query_device = shca_query_device,
	.query_pkey = shca_query_pkey,
	.query_port = shca_query_port,
	.query_ucontext = shca_query_ucontext,

	INIT_RDMA_OBJ_SIZE(ib_pd, shca_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, shca_ucontext, ibcontext),
};

static const struct ib_device_ops *const all_ops[] = {
	&shca_device_ops, &shca_ah_ops, &shca_counter_ops, &shca_cq_ops, &shca_dm_ops,
	&shca_fast_ops, &shca_fault_ops, &shca_flow_ops, &shca_mapping_ops, &shca_multicast_ops,
	&shca_post_ops, &shca_qp_ops, &shca_qp_attr_ops, &shca_region_ops, &shca_srq_ops,
	&shca_window_ops, &shca_wq_ops,
};

static struct shca_device *alloc_device(void)
{
	struct shca_device *dev = ib_alloc_device(shca_device, ibdev);
	int i;

	if (!dev)
		return NULL;

	xa_init_flags(&dev->qps, XA_FLAGS_ALLOC);
	xa_init_flags(&dev->xrc_srqs, XA_FLAGS_ALLOC);
	xa_init_flags(&dev->address_handles, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ);
	dev->counters = alloc_percpu(struct shca_counters);
	if (!dev->counters || shca_key_table_init(dev))
		goto free_device;
	if (shca_groups_init(dev))
		goto destroy_keys;

	/* From here on ib_dealloc_device() calls shca_dealloc_driver(). */
	for (i = 0; i < ARRAY_SIZE(all_ops); i++)
		ib_set_device_ops(&dev->ibdev, all_ops[i]);
	return dev;

destroy_keys:
	shca_key_table_destroy(dev);
free_device:
	free_percpu(dev->counters);
	ib_dealloc_device(&dev->ibdev);
	return NULL;
}

static void describe(struct shca_device *dev)
{
	struct ib_device *ibdev = &dev->ibdev;

	strscpy(ibdev->node_desc, "softhca", sizeof(ibdev->node_desc));
	dev->speed = IB_SPEED_SDR;
	dev->width = IB_WIDTH_1X;
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = num_possible_cpus();
	ibdev->dev.parent = dev->parent;
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				  BIT_ULL(IB_USER_VERBS_CMD_POST_RECV) |
				  BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
}

int shca_device_add(const char *name, struct net_device *ndev)
{
	struct shca_device *dev = alloc_device();
	struct ib_device *ibdev;
	int err;

	if (!dev)
		return -ENOMEM;

	/* Once registered, anyone may remove it. */
	ibdev = &dev->ibdev;
	get_device(&ibdev->dev);

	err = shca_netdev_bind(dev, ndev);
	if (!err) {
		describe(dev);
		err = ib_device_set_netdev(ibdev, ndev, SHCA_PORT) ?:
		      ib_register_device(ibdev, name, NULL);
	}
	if (err)
		ib_dealloc_device(ibdev);
	else
		shca_netdev_confirm(dev);

	put_device(&ibdev->dev);
	return err;
}
