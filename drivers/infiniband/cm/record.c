// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Paths, addresses and QP attributes in the form that both ib_ucm and rdma_ucm give them. */

#include "user.h"

void ibc_cm_export_path(struct ib_user_path_rec *record, struct sa_path_rec *path)
{
	*record = (struct ib_user_path_rec){
		.slid = cpu_to_be16(be32_to_cpu(sa_path_get_slid(path))),
		.dlid = cpu_to_be16(be32_to_cpu(sa_path_get_dlid(path))),
		.pkey = path->pkey,
		.sl = path->sl,
		.mtu = path->mtu,
		.rate = path->rate,
		.packet_life_time = path->packet_life_time,
		.flow_label = path->flow_label,
		.hop_limit = path->hop_limit,
		.traffic_class = path->traffic_class,
		.reversible = path->reversible,
		.mtu_selector = path->mtu_selector,
		.rate_selector = path->rate_selector,
		.packet_life_time_selector = path->packet_life_time_selector,
	};
	memcpy(record->sgid, &path->sgid, sizeof(record->sgid));
	memcpy(record->dgid, &path->dgid, sizeof(record->dgid));
}
EXPORT_SYMBOL_GPL(ibc_cm_export_path);

void ibc_cm_export_address(struct ib_uverbs_ah_attr *record, const struct rdma_ah_attr *attr)
{
	*record = (struct ib_uverbs_ah_attr){
		.port_num = attr->port_num,
		.dlid = rdma_ah_get_dlid(attr),
		.src_path_bits = rdma_ah_get_path_bits(attr),
		.sl = attr->sl,
		.static_rate = attr->static_rate,
		.is_global = !!(attr->ah_flags & IB_AH_GRH),
		.grh.sgid_index = attr->grh.sgid_index,
		.grh.flow_label = attr->grh.flow_label,
		.grh.hop_limit = attr->grh.hop_limit,
		.grh.traffic_class = attr->grh.traffic_class,
	};
	memcpy(record->grh.dgid, &attr->grh.dgid, sizeof(record->grh.dgid));
}
EXPORT_SYMBOL_GPL(ibc_cm_export_address);

/* Only what the connection managers set. */
void ibc_cm_export_qp_attr(struct ib_uverbs_qp_attr *record, const struct ib_qp_attr *attr,
			   int mask)
{
	*record = (struct ib_uverbs_qp_attr){
		.qp_attr_mask = mask,
		.qp_state = attr->qp_state,
		.port_num = attr->port_num,
		.pkey_index = attr->pkey_index,
		.qkey = attr->qkey,
		.qp_access_flags = attr->qp_access_flags,
		.path_mtu = attr->path_mtu,
		.dest_qp_num = attr->dest_qp_num,
		.rq_psn = attr->rq_psn,
		.max_dest_rd_atomic = attr->max_dest_rd_atomic,
		.min_rnr_timer = attr->min_rnr_timer,
		.alt_port_num = attr->alt_port_num,
		.alt_pkey_index = attr->alt_pkey_index,
		.alt_timeout = attr->alt_timeout,
		.sq_psn = attr->sq_psn,
		.timeout = attr->timeout,
		.retry_cnt = attr->retry_cnt,
		.rnr_retry = attr->rnr_retry,
		.max_rd_atomic = attr->max_rd_atomic,
		.path_mig_state = attr->path_mig_state,
	};
	ibc_cm_export_address(&record->ah_attr, &attr->ah_attr);
	ibc_cm_export_address(&record->alt_ah_attr, &attr->alt_ah_attr);
}
EXPORT_SYMBOL_GPL(ibc_cm_export_qp_attr);
