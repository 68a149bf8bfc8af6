// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* libibverbs has conversions like these, but does not install their header. */

#include <string.h>

#include "library.h"

#define SAME(field) .field = from->field

/* The two forms of a path differ only in the order and the width of their fields. */
#define PATH_FIELDS {								\
	SAME(slid), SAME(dlid), SAME(pkey), SAME(sl), SAME(flow_label),		\
	SAME(hop_limit), SAME(traffic_class), SAME(raw_traffic), SAME(reversible), \
	SAME(numb_path), SAME(preference), SAME(mtu), SAME(mtu_selector),	\
	SAME(rate), SAME(rate_selector), SAME(packet_life_time),		\
	SAME(packet_life_time_selector),					\
}

void path_to_kernel(struct ib_user_path_rec *to, const struct ibv_sa_path_rec *from)
{
	*to = (struct ib_user_path_rec)PATH_FIELDS;
	memcpy(to->sgid, &from->sgid, sizeof(to->sgid));
	memcpy(to->dgid, &from->dgid, sizeof(to->dgid));
}

void path_from_kernel(struct ibv_sa_path_rec *to, const struct ib_user_path_rec *from)
{
	*to = (struct ibv_sa_path_rec)PATH_FIELDS;
	memcpy(&to->sgid, from->sgid, sizeof(to->sgid));
	memcpy(&to->dgid, from->dgid, sizeof(to->dgid));
}

static struct ibv_ah_attr address_from_kernel(const struct ib_uverbs_ah_attr *from)
{
	struct ibv_ah_attr to = {
		SAME(port_num), SAME(dlid), SAME(src_path_bits), SAME(sl), SAME(static_rate),
		SAME(is_global), SAME(grh.sgid_index), SAME(grh.flow_label), SAME(grh.hop_limit),
		SAME(grh.traffic_class),
	};

	memcpy(&to.grh.dgid, from->grh.dgid, sizeof(to.grh.dgid));
	return to;
}

/* Only what the CM sets. */
void qp_attr_from_kernel(struct ibv_qp_attr *to, const struct ib_uverbs_qp_attr *from)
{
	*to = (struct ibv_qp_attr){
		SAME(qp_state), SAME(port_num), SAME(pkey_index), SAME(qp_access_flags),
		SAME(path_mtu), SAME(dest_qp_num), SAME(rq_psn), SAME(max_dest_rd_atomic),
		SAME(min_rnr_timer), SAME(alt_port_num), SAME(alt_pkey_index), SAME(alt_timeout),
		SAME(sq_psn), SAME(timeout), SAME(retry_cnt), SAME(rnr_retry), SAME(max_rd_atomic),
		SAME(path_mig_state),
		.ah_attr = address_from_kernel(&from->ah_attr),
		.alt_ah_attr = address_from_kernel(&from->alt_ah_attr),
	};
}
