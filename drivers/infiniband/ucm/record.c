// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Paths and QP attributes, between the kernel's form and the ABI's. */

#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "ucm.h"

#define MAX_FLOW_LABEL	GENMASK(19, 0)
#define MAX_SL		15
#define MAX_SELECTOR	3
#define MAX_LIFE_TIME	31
/* 800 Gb/s, which older kernels have no name for. */
#define MAX_RATE	23

static bool is_valid(const struct ib_user_path_rec *record)
{
	return record->mtu >= IB_MTU_256 && record->mtu <= IB_MTU_4096 &&
	       (record->rate == IB_RATE_PORT_CURRENT ||
		(record->rate >= IB_RATE_2_5_GBPS && record->rate <= MAX_RATE)) &&
	       be32_to_cpu(record->flow_label) <= MAX_FLOW_LABEL && record->sl <= MAX_SL &&
	       record->packet_life_time <= MAX_LIFE_TIME && record->mtu_selector <= MAX_SELECTOR &&
	       record->rate_selector <= MAX_SELECTOR &&
	       record->packet_life_time_selector <= MAX_SELECTOR;
}

static bool has_unicast_destination(struct sa_path_rec *path)
{
	const struct in6_addr *gid = (const struct in6_addr *)&path->dgid;
	__be32 ipv4 = gid->s6_addr32[3];

	if (!sa_path_is_roce(path))
		return path->ib.dlid &&
		       be16_to_cpu(path->ib.dlid) < be16_to_cpu(IB_MULTICAST_LID_BASE);
	if (ipv6_addr_v4mapped(gid))
		return !ipv4_is_zeronet(ipv4) && !ipv4_is_multicast(ipv4) && !ipv4_is_lbcast(ipv4);
	return !ipv6_addr_any(gid) && !ipv6_addr_is_multicast(gid);
}

/* The record names no port and no kind of link: its source GID must tell them. */
static const struct ib_gid_attr *find_source(struct ucm_id *id, struct sa_path_rec *path)
{
	static const enum sa_path_rec_type types[] = {
		SA_PATH_REC_TYPE_ROCE_V2, SA_PATH_REC_TYPE_ROCE_V1, SA_PATH_REC_TYPE_IB
	};
	const struct ib_gid_attr *sgid = ERR_PTR(-EINVAL);

	for (int i = path->preference == IB_UCM_PREFERENCE_ROCE_V1;
	     IS_ERR(sgid) && i < ARRAY_SIZE(types); i++) {
		path->rec_type = types[i];
		sgid = ibc_cm_find_gid(id->cm_id->device, &path->sgid, types[i],
				       id->file->user.net);
	}
	return sgid;
}

/* Returns a reference to the entry of the source GID. */
const struct ib_gid_attr *ucm_import_path(struct ucm_id *id, struct sa_path_rec *path,
					  const struct ib_user_path_rec *record)
{
	const struct ib_gid_attr *sgid;

	lockdep_assert_held(&id->lock);
	if (!is_valid(record))
		return ERR_PTR(-EINVAL);

	*path = (struct sa_path_rec){
		.pkey = record->pkey,
		.sl = record->sl,
		.mtu = record->mtu,
		.rate = record->rate,
		.packet_life_time = record->packet_life_time,
		.flow_label = record->flow_label,
		.hop_limit = record->hop_limit,
		.traffic_class = record->traffic_class,
		.preference = record->preference,
	};
	memcpy(&path->sgid, record->sgid, sizeof(path->sgid));
	memcpy(&path->dgid, record->dgid, sizeof(path->dgid));
	sgid = find_source(id, path);
	if (IS_ERR(sgid))
		return sgid;

	sa_path_set_slid(path, be16_to_cpu(record->slid));
	sa_path_set_dlid(path, be16_to_cpu(record->dlid));
	if (has_unicast_destination(path))
		return sgid;
	rdma_put_gid_attr(sgid);
	return ERR_PTR(-EINVAL);
}

void ucm_export_path(struct ib_user_path_rec *record, struct sa_path_rec *path)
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
	if (path->rec_type == SA_PATH_REC_TYPE_ROCE_V1)
		record->preference = IB_UCM_PREFERENCE_ROCE_V1;
}

static void export_address(struct ib_uverbs_ah_attr *record, const struct rdma_ah_attr *attr)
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

/* Only what the CM sets. */
void ucm_export_qp_attr(struct ib_uverbs_qp_attr *record, const struct ib_qp_attr *attr, int mask)
{
	*record = (struct ib_uverbs_qp_attr){
		.qp_attr_mask = mask,
		.qp_state = attr->qp_state,
		.port_num = attr->port_num,
		.pkey_index = attr->pkey_index,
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
	export_address(&record->ah_attr, &attr->ah_attr);
	export_address(&record->alt_ah_attr, &attr->alt_ah_attr);
}
