// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An adapter as the core sees it: what it can do, its contexts and PDs. */

#include <linux/idr.h>
#include <linux/nsproxy.h>
#include <rdma/uverbs_ioctl.h>

#include "compat/softhca.h"
#include "ah.h"
#include "counters.h"
#include "fabric/link.h"
#include "mapping.h"
#include "memory/memory.h"
#include "multicast.h"
#include "netdev.h"
#include "qp.h"
#include "raw/raw.h"
#include "srq.h"

/* No vendor's OUI: the one that software adapters report. */
#define NO_VENDOR	0xffffff
/* What a CM adds to its timeouts for us: 4.096 us << 15 is 134 ms. */
#define ACK_DELAY	15

#define CAPABILITIES	(IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID |		\
			 IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_CURR_QP_STATE_MOD |	\
			 IB_DEVICE_SRQ_RESIZE | IB_DEVICE_XRC | IB_DEVICE_MEM_WINDOW |	\
			 IB_DEVICE_MEM_WINDOW_TYPE_2B | IB_DEVICE_MEM_MGT_EXTENSIONS |	\
			 IB_DEVICE_ATOMIC_WRITE | IB_DEVICE_FLUSH_GLOBAL)
#define FABRIC_CAPABILITIES (IB_DEVICE_AUTO_PATH_MIG | IB_DEVICE_CHANGE_PHY_PORT |		\
			 IB_DEVICE_BAD_PKEY_CNTR | IB_DEVICE_BAD_QKEY_CNTR)

/* Only a reliable peer sends again what found no page. */
#define RELIABLE_ODP	(IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_RECV | IB_ODP_SUPPORT_WRITE |	\
			 IB_ODP_SUPPORT_READ | IB_ODP_SUPPORT_ATOMIC | IB_ODP_SUPPORT_SRQ_RECV)

static DEFINE_IDA(parent_numbers);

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
	struct shca_device *dev = to_shca(ibdev);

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
		.max_pkeys = ibdev->port_data[1].immutable.pkey_tbl_len,
		.local_ca_ack_delay = ACK_DELAY,
	};
	if (dev->node) {
		attr->sys_image_guid = shca_fabric_system_guid(dev);
		attr->device_cap_flags |= FABRIC_CAPABILITIES;
	} else {
		shca_raw_query_device(attr);
	}
	/* The core keeps a copy of its own, by which it allows verbs. */
	if (attr != &ibdev->attrs && udata && !udata->inlen &&
	    str_has_prefix(dev_name(&ibdev->dev), "rxe"))
		hide_from_stock_provider(attr);
	return 0;
}

int shca_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *change)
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

static const struct ib_device_ops shca_device_ops = {
	.owner = THIS_MODULE,
	.driver_id = (enum rdma_driver_id)SOFTHCA_DRIVER_ID,
	.uverbs_abi_ver = SOFTHCA_ABI_VERSION,

	.alloc_pd = shca_alloc_pd,
	.alloc_ucontext = shca_alloc_ucontext,
	.dealloc_pd = shca_dealloc_pd,
	.dealloc_ucontext = shca_release_ucontext,
	.device_group = &shca_sysfs_group,
	.disassociate_ucontext = shca_release_ucontext,
	.modify_device = shca_modify_device,
	.query_device = shca_query_device,
	.query_ucontext = shca_query_ucontext,

	INIT_RDMA_OBJ_SIZE(ib_pd, shca_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, shca_ucontext, ibcontext),
};

static const struct ib_device_ops *const all_ops[] = {
	&shca_device_ops, &shca_ah_ops, &shca_counter_ops, &shca_cq_ops, &shca_dm_ops,
	&shca_fast_ops, &shca_fault_ops, &shca_mapping_ops, &shca_multicast_ops, &shca_post_ops,
	&shca_qp_ops, &shca_qp_attr_ops, &shca_region_ops, &shca_srq_ops, &shca_window_ops,
};

/*
 * An interface's own parent will not do: udev would rename the adapter after it, and a
 * hardware provider could claim it.
 */
static int make_parent(struct shca_device *dev)
{
	char name[sizeof("softhca.") + 10];

	dev->number = ida_alloc(&parent_numbers, GFP_KERNEL);
	if (dev->number < 0)
		return dev->number;

	snprintf(name, sizeof(name), "softhca.%d", dev->number);
	dev->parent = root_device_register(name);
	if (IS_ERR(dev->parent))
		ida_free(&parent_numbers, dev->number);
	return PTR_ERR_OR_ZERO(dev->parent);
}

struct shca_device *shca_device_alloc(const struct ib_device_ops *port_ops)
{
	struct shca_device *dev = ib_alloc_device(shca_device, ibdev);
	struct ib_device *ibdev;
	int err = -ENOMEM;

	if (!dev)
		return ERR_PTR(err);

	ibdev = &dev->ibdev;
	xa_init_flags(&dev->qps, XA_FLAGS_ALLOC);
	xa_init_flags(&dev->xrc_srqs, XA_FLAGS_ALLOC);
	xa_init_flags(&dev->address_handles, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ);
	dev->counters = alloc_percpu(struct shca_counters);
	if (!dev->counters || shca_key_table_init(dev))
		goto free_device;
	if (shca_groups_init(dev))
		goto destroy_keys;
	err = make_parent(dev);
	if (err)
		goto destroy_groups;

	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->num_comp_vectors = num_possible_cpus();
	ibdev->dev.parent = dev->parent;
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				  BIT_ULL(IB_USER_VERBS_CMD_POST_RECV) |
				  BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	/* What is set first stays. From here on ib_dealloc_device() calls dealloc_driver(). */
	ib_set_device_ops(ibdev, port_ops);
	for (int i = 0; i < ARRAY_SIZE(all_ops); i++)
		ib_set_device_ops(ibdev, all_ops[i]);
	return dev;

destroy_groups:
	shca_groups_destroy(dev);
destroy_keys:
	shca_key_table_destroy(dev);
free_device:
	free_percpu(dev->counters);
	ib_dealloc_device(ibdev);
	return ERR_PTR(err);
}

/* The core has destroyed every object, or else the adapter was never registered. */
void shca_device_release(struct shca_device *dev)
{
	root_device_unregister(dev->parent);
	ida_free(&parent_numbers, dev->number);
	shca_groups_destroy(dev);
	shca_key_table_destroy(dev);
	free_percpu(dev->counters);
}
