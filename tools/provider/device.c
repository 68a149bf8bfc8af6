// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The context, and what an adapter and its ports say of themselves. */
#include <stdio.h>
#include <sys/param.h>
#include <time.h>

#include "provider.h"

/*
 * The library adds the file for events. The older command, which would make that too,
 * fails with EBADF when Linux 7's own core gets it by ioctl().
 */
int softhca_get_context(struct ibv_context *context)
{
	return call(context, DEVICE, GET_CONTEXT,
		    OUT(GET_CONTEXT_NUM_COMP_VECTORS, context->num_comp_vectors));
}

/* For a descriptor on which somebody else has made the context. */
int softhca_join_context(struct ibv_context *context)
{
	return call(context, DEVICE, QUERY_CONTEXT,
		    OUT(QUERY_CONTEXT_NUM_COMP_VECTORS, context->num_comp_vectors));
}

static void decode_device(struct ibv_device_attr *attr,
			  const struct ib_uverbs_query_device_resp *out)
{
	*attr = (struct ibv_device_attr){
		.node_guid = out->node_guid,
		.sys_image_guid = out->sys_image_guid,
		.max_mr_size = out->max_mr_size,
		.page_size_cap = out->page_size_cap,
		.vendor_id = out->vendor_id,
		.vendor_part_id = out->vendor_part_id,
		.hw_ver = out->hw_ver,
		.device_cap_flags = out->device_cap_flags,
		.atomic_cap = out->atomic_cap,
		.phys_port_cnt = out->phys_port_cnt,
		.local_ca_ack_delay = out->local_ca_ack_delay,
		.max_pkeys = out->max_pkeys,
		.max_pd = out->max_pd,
		.max_ah = out->max_ah,
		.max_mr = out->max_mr,
		.max_mw = out->max_mw,
		.max_cq = out->max_cq,
		.max_cqe = out->max_cqe,
		.max_qp = out->max_qp,
		.max_qp_wr = out->max_qp_wr,
		.max_sge = out->max_sge,
		.max_sge_rd = out->max_sge_rd,
		.max_qp_rd_atom = out->max_qp_rd_atom,
		.max_qp_init_rd_atom = out->max_qp_init_rd_atom,
		.max_res_rd_atom = out->max_res_rd_atom,
		.max_srq = out->max_srq,
		.max_srq_wr = out->max_srq_wr,
		.max_srq_sge = out->max_srq_sge,
		.max_raw_ethy_qp = out->max_raw_ethy_qp,
		.max_mcast_grp = out->max_mcast_grp,
		.max_mcast_qp_attach = out->max_mcast_qp_attach,
		.max_total_mcast_qp_attach = out->max_total_mcast_qp_attach,
	};
	snprintf(attr->fw_ver, sizeof(attr->fw_ver), "%u.%u.%u", (uint16_t)(out->fw_ver >> 32),
		 (uint16_t)(out->fw_ver >> 16), (uint16_t)out->fw_ver);
}

int softhca_query_device_ex(struct ibv_context *context,
			    const struct ibv_query_device_ex_input *input,
			    struct ibv_device_attr_ex *attr, size_t attr_size)
{
	struct ib_uverbs_ex_query_device_resp out = {};
	struct ib_uverbs_ex_query_device in = {};
	struct softhca_query_device driver_in = {};
	struct ibv_device_attr_ex all = {};
	struct ibv_rss_caps *rss = &all.rss_caps;
	int err;

	if (input && input->comp_mask)
		return EINVAL;

	err = run(context, EXTENDED(QUERY_DEVICE), .in = BUFFER(in), .out = BUFFER(out),
		  .driver_in = BUFFER(driver_in));
	if (err)
		return err;

	decode_device(&all.orig_attr, &out.base);
	all.phys_port_cnt_ex = out.base.phys_port_cnt;
	all.device_cap_flags_ex = out.device_cap_flags_ex;
	all.odp_caps.general_caps = out.odp_caps.general_caps;
	all.odp_caps.per_transport_caps.rc_odp_caps = out.odp_caps.per_transport_caps.rc_odp_caps;
	all.odp_caps.per_transport_caps.uc_odp_caps = out.odp_caps.per_transport_caps.uc_odp_caps;
	all.odp_caps.per_transport_caps.ud_odp_caps = out.odp_caps.per_transport_caps.ud_odp_caps;
	all.xrc_odp_caps = out.xrc_odp_caps;
	all.completion_timestamp_mask = out.timestamp_mask;
	all.hca_core_clock = out.hca_core_clock;
	all.cq_mod_caps.max_cq_count = out.cq_moderation_caps.max_cq_moderation_count;
	all.cq_mod_caps.max_cq_period = out.cq_moderation_caps.max_cq_moderation_period;
	all.max_dm_size = out.max_dm_size;
	all.raw_packet_caps = out.raw_packet_caps;
	all.max_wq_type_rq = out.max_wq_type_rq;
	if (out.raw_packet_caps)
		all.tso_caps = (struct ibv_tso_caps){ SOFTHCA_MAX_TSO, 1 << IBV_QPT_RAW_PACKET };
	rss->supported_qpts = out.rss_caps.supported_qpts;
	rss->max_rwq_indirection_tables = out.rss_caps.max_rwq_indirection_tables;
	rss->max_rwq_indirection_table_size = out.rss_caps.max_rwq_indirection_table_size;
	if (rss->supported_qpts) {
		rss->rx_hash_function = IBV_RX_HASH_FUNC_TOEPLITZ;
		rss->rx_hash_fields_mask = SOFTHCA_HASH_ALL;
	}

	/* The caller's structure is that of the header that it was built with. */
	memset(attr, 0, attr_size);
	memcpy(attr, &all, MIN(attr_size, sizeof(all)));
	return 0;
}

int softhca_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr)
{
	struct ib_uverbs_query_port in = { .port_num = port };
	struct ib_uverbs_query_port_resp out = {};
	int err;

	err = run(context, PLAIN(QUERY_PORT), .in = BUFFER(in), .out = BUFFER(out));
	if (err)
		return err;

	*attr = (struct ibv_port_attr){
		.state = out.state,
		.phys_state = out.phys_state,
		.link_layer = out.link_layer,
		.flags = out.flags,
		.port_cap_flags = out.port_cap_flags,
		.max_mtu = out.max_mtu,
		.active_mtu = out.active_mtu,
		.active_width = out.active_width,
		.active_speed = out.active_speed,
		.max_msg_sz = out.max_msg_sz,
		.gid_tbl_len = out.gid_tbl_len,
		.pkey_tbl_len = out.pkey_tbl_len,
		.bad_pkey_cntr = out.bad_pkey_cntr,
		.qkey_viol_cntr = out.qkey_viol_cntr,
		.lid = out.lid,
		.lmc = out.lmc,
		.sm_lid = out.sm_lid,
		.sm_sl = out.sm_sl,
		.max_vl_num = out.max_vl_num,
		.subnet_timeout = out.subnet_timeout,
		.init_type_reply = out.init_type_reply,
	};
	return 0;
}

int softhca_query_rt_values(struct ibv_context *context, struct ibv_values_ex *values)
{
	struct timespec now;

	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return EINVAL;
	if (!values->comp_mask)
		return 0;

	/* Programs take tv_nsec alone for a count of ticks, which is how hardware gives it. */
	clock_gettime(CLOCK_REALTIME, &now);
	if (sizeof(now.tv_nsec) == sizeof(uint64_t))
		now = (struct timespec){ .tv_nsec = now.tv_sec * 1000000000ULL + now.tv_nsec };
	values->raw_clock = now;
	return 0;
}
