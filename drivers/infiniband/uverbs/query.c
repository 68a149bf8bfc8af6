// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a process can learn of a device, its ports and their GIDs. */

#include <rdma/ib_cache.h>

#include "core/gid/view.h"
#include "command.h"
#include "compat/uverbs.h"

/* For members that have the same name on both sides. */
#define SAME(member) .member = from->member

static struct ib_uverbs_query_device_resp encode_limits(const struct ib_device *device,
							const struct ib_device_attr *from)
{
	return (struct ib_uverbs_query_device_resp){
		.node_guid = device->node_guid,
		.phys_port_cnt = min_t(u32, device->phys_port_cnt, U8_MAX),
		.device_cap_flags = lower_32_bits(from->device_cap_flags),
		.max_sge = min(from->max_send_sge, from->max_recv_sge),
		SAME(sys_image_guid), SAME(vendor_id), SAME(vendor_part_id),
		SAME(fw_ver), SAME(hw_ver),
		SAME(max_pd), SAME(max_ah), SAME(max_pkeys), SAME(max_cq), SAME(max_cqe),
		SAME(max_mr), SAME(max_mw), SAME(max_mr_size), SAME(page_size_cap),
		SAME(max_qp), SAME(max_qp_wr), SAME(max_sge_rd), SAME(local_ca_ack_delay),
		SAME(max_srq), SAME(max_srq_wr), SAME(max_srq_sge),
		SAME(atomic_cap), SAME(max_res_rd_atom),
		SAME(max_qp_rd_atom), SAME(max_qp_init_rd_atom),
		SAME(max_ee), SAME(max_rdd), SAME(max_ee_rd_atom), SAME(max_ee_init_rd_atom),
		SAME(max_raw_ipv6_qp), SAME(max_raw_ethy_qp),
		SAME(max_mcast_grp), SAME(max_mcast_qp_attach), SAME(max_total_mcast_qp_attach),
	};
}

/* Tag matching, which this module cannot create a queue for, stays zero. */
int uverbs_query_device(struct uverbs_call *call)
{
	struct ib_device_attr attr = {}, *from = &attr;
	struct ib_device *device = call->device;
	int err;

	if (call->request.query_device.comp_mask || call->request.query_device.reserved)
		return -EINVAL;
	err = device->ops.query_device(device, &attr, uverbs_udata(call));
	if (err)
		return err;

	call->response.query_device = (struct ib_uverbs_ex_query_device_resp){
		.base = encode_limits(device, &attr),
		.response_length = uverbs_response_length(call),
		.device_cap_flags_ex = attr.device_cap_flags,
		SAME(timestamp_mask), SAME(hca_core_clock), SAME(max_dm_size),
		.cq_moderation_caps = {
			.max_cq_moderation_count = attr.cq_caps.max_cq_moderation_count,
			.max_cq_moderation_period = attr.cq_caps.max_cq_moderation_period,
		},
		SAME(odp_caps.general_caps), SAME(odp_caps.per_transport_caps.rc_odp_caps),
		SAME(odp_caps.per_transport_caps.uc_odp_caps),
		SAME(odp_caps.per_transport_caps.ud_odp_caps),
		.xrc_odp_caps = attr.odp_caps.per_transport_caps.xrc_odp_caps,
		SAME(max_wq_type_rq), SAME(raw_packet_caps), SAME(rss_caps.supported_qpts),
		SAME(rss_caps.max_rwq_indirection_tables),
		SAME(rss_caps.max_rwq_indirection_table_size),
	};
	return 0;
}

int uverbs_query_port(struct uverbs_call *call)
{
	struct ib_uverbs_query_port_resp_ex *response = &call->response.query_port;
	u32 port = call->request.query_port.port_num;
	struct ib_port_attr attr = {}, *from = &attr;
	int err = ib_query_port(call->device, port, &attr);

	if (err)
		return err;
	/* Towards user space, this bit of the capability mask has a meaning of its own. */
	attr.port_cap_flags &= ~IB_UVERBS_PCF_IP_BASED_GIDS;
	if (attr.ip_gids)
		attr.port_cap_flags |= IB_UVERBS_PCF_IP_BASED_GIDS;

	response->legacy_resp = (struct ib_uverbs_query_port_resp){
		.link_layer = rdma_port_get_link_layer(call->device, port),
		.flags = rdma_is_grh_required(call->device, port) ? IB_UVERBS_QPF_GRH_REQUIRED : 0,
		.active_speed = min_t(u16, attr.active_speed, IB_SPEED_NDR),
		SAME(active_width), SAME(state), SAME(phys_state), SAME(port_cap_flags),
		SAME(max_mtu), SAME(active_mtu), SAME(max_msg_sz), SAME(max_vl_num),
		SAME(gid_tbl_len), SAME(pkey_tbl_len), SAME(bad_pkey_cntr), SAME(qkey_viol_cntr),
		SAME(lid), SAME(lmc), SAME(sm_lid), SAME(sm_sl),
		SAME(subnet_timeout), SAME(init_type_reply),
	};
	response->port_cap_flags2 = attr.port_cap_flags2;
	set_active_speed_ex(response, attr.active_speed);
	return 0;
}

int uverbs_query_gid_entry(struct uverbs_call *call)
{
	struct ib_uverbs_gid_entry *entry = &call->response.gid_entry;
	const struct ib_gid_attr *gid;
	struct net_device *ndev;

	gid = ibc_get_gid_in(call->device, call->request.query_gid.port,
			     call->request.query_gid.index, call->file->node_file.net);
	if (IS_ERR(gid))
		return PTR_ERR(gid);
	*entry = (struct ib_uverbs_gid_entry){
		.port_num = gid->port_num,
		.gid_index = gid->index,
		.gid_type = gid->gid_type,
	};
	memcpy(entry->gid, &gid->gid, sizeof(entry->gid));

	rcu_read_lock();
	ndev = rdma_read_gid_attr_ndev_rcu(gid);
	if (!IS_ERR(ndev))
		entry->netdev_ifindex = ndev->ifindex;
	rcu_read_unlock();
	rdma_put_gid_attr(gid);
	return 0;
}

int uverbs_query_gid_table(struct uverbs_call *call)
{
	size_t stride = call->request.query_gid.entry_size, room = call->buffers.outlen;
	struct ib_uverbs_gid_entry *entries;
	ssize_t count;
	int err = 0;

	if (stride < sizeof(*entries) || !room || room % stride)
		return -EINVAL;
	entries = kvmalloc_array(room / stride, sizeof(*entries), GFP_KERNEL);
	if (!entries)
		return -ENOMEM;

	count = ibc_query_gids_in(call->device, entries, room / stride, call->file->node_file.net);
	for (ssize_t i = 0; i < count && !err; i++)
		err = uverbs_copy_out(call->buffers.outbuf + i * stride, stride, &entries[i],
				      sizeof(*entries));
	kvfree(entries);
	call->response.gid_count = count;
	return count < 0 ? count : err;
}
