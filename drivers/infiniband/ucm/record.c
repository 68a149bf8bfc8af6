// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Paths, between the kernel's form and the ABI's. */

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
	ibc_cm_export_path(record, path);
	if (path->rec_type == SA_PATH_REC_TYPE_ROCE_V1)
		record->preference = IB_UCM_PREFERENCE_ROCE_V1;
}
