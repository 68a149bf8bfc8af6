// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* PathRecord and MCMemberRecord: their layouts, and what their fields mean. */

#include <linux/bitfield.h>

#include "sa.h"

/* Both records have a word that ends in these. */
#define FLOW_LABEL	GENMASK(27, 8)
#define HOP_LIMIT	GENMASK(7, 0)
/* The two parts of the MTU, the rate and the life time. */
#define SELECTOR	GENMASK(7, 6)
#define VALUE		GENMASK(5, 0)

struct wire_path {
	__be64 service_id;
	u8 dgid[16];
	u8 sgid[16];
	__be16 dlid;
	__be16 slid;
	__be32 raw_flow_hops;
#define PATH_RAW	BIT(31)
	u8 traffic_class;
	u8 reversible_count;
#define PATH_REVERSIBLE	BIT(7)
#define PATH_COUNT	GENMASK(6, 0)
	__be16 pkey;
	__be16 qos_sl;
#define PATH_QOS_CLASS	GENMASK(15, 4)
#define PATH_SL		GENMASK(3, 0)
	u8 mtu;
	u8 rate;
	u8 life_time;
	u8 preference;
	u8 reserved[6];
} __packed;

struct wire_member {
	u8 mgid[16];
	u8 port_gid[16];
	__be32 qkey;
	__be16 mlid;
	u8 mtu;
	u8 traffic_class;
	__be16 pkey;
	u8 rate;
	u8 life_time;
	__be32 sl_flow_hops;
#define MEMBER_SL	GENMASK(31, 28)
	u8 scope_state;
#define MEMBER_SCOPE	GENMASK(7, 4)
#define MEMBER_STATE	GENMASK(3, 0)
	u8 proxy;
#define MEMBER_PROXY	BIT(7)
	u8 reserved[2];
} __packed;

static_assert(sizeof(struct wire_path) == sizeof_field(struct ib_sa_query, record));
static_assert(sizeof(struct wire_member) == 52);

static u8 selected(u8 selector, u8 value)
{
	return FIELD_PREP(SELECTOR, selector) | FIELD_PREP(VALUE, value);
}

static __be32 flow_and_hops(__be32 flow_label, u8 hop_limit)
{
	return be32_encode_bits(be32_to_cpu(flow_label), FLOW_LABEL) |
	       be32_encode_bits(hop_limit, HOP_LIMIT);
}

void ib_sa_pack_path(struct sa_path_rec *rec, void *attribute)
{
	struct wire_path *wire = attribute;

	*wire = (struct wire_path){
		.service_id = rec->service_id,
		.dlid = cpu_to_be16(be32_to_cpu(sa_path_get_dlid(rec))),
		.slid = cpu_to_be16(be32_to_cpu(sa_path_get_slid(rec))),
		.raw_flow_hops = be32_encode_bits(sa_path_get_raw_traffic(rec), PATH_RAW) |
				 flow_and_hops(rec->flow_label, rec->hop_limit),
		.traffic_class = rec->traffic_class,
		.reversible_count = (rec->reversible ? PATH_REVERSIBLE : 0) |
				    FIELD_PREP(PATH_COUNT, rec->numb_path),
		.pkey = rec->pkey,
		.qos_sl = be16_encode_bits(be16_to_cpu(rec->qos_class), PATH_QOS_CLASS) |
			  be16_encode_bits(rec->sl, PATH_SL),
		.mtu = selected(rec->mtu_selector, rec->mtu),
		.rate = selected(rec->rate_selector, rec->rate),
		.life_time = selected(rec->packet_life_time_selector, rec->packet_life_time),
		.preference = rec->preference,
	};
	memcpy(wire->dgid, &rec->dgid, sizeof(wire->dgid));
	memcpy(wire->sgid, &rec->sgid, sizeof(wire->sgid));
}
EXPORT_SYMBOL(ib_sa_pack_path);

/* The type and the flags are not on the wire, and stay. */
void ib_sa_unpack_path(void *attribute, struct sa_path_rec *rec)
{
	const struct wire_path *wire = attribute;

	rec->service_id = wire->service_id;
	memcpy(&rec->dgid, wire->dgid, sizeof(rec->dgid));
	memcpy(&rec->sgid, wire->sgid, sizeof(rec->sgid));
	rec->ib.dlid = wire->dlid;
	rec->ib.slid = wire->slid;
	rec->ib.raw_traffic = be32_get_bits(wire->raw_flow_hops, PATH_RAW);
	rec->flow_label = cpu_to_be32(be32_get_bits(wire->raw_flow_hops, FLOW_LABEL));
	rec->hop_limit = be32_get_bits(wire->raw_flow_hops, HOP_LIMIT);
	rec->traffic_class = wire->traffic_class;
	rec->reversible = FIELD_GET(PATH_REVERSIBLE, wire->reversible_count);
	rec->numb_path = FIELD_GET(PATH_COUNT, wire->reversible_count);
	rec->pkey = wire->pkey;
	rec->qos_class = cpu_to_be16(be16_get_bits(wire->qos_sl, PATH_QOS_CLASS));
	rec->sl = be16_get_bits(wire->qos_sl, PATH_SL);
	rec->mtu_selector = FIELD_GET(SELECTOR, wire->mtu);
	rec->mtu = FIELD_GET(VALUE, wire->mtu);
	rec->rate_selector = FIELD_GET(SELECTOR, wire->rate);
	rec->rate = FIELD_GET(VALUE, wire->rate);
	rec->packet_life_time_selector = FIELD_GET(SELECTOR, wire->life_time);
	rec->packet_life_time = FIELD_GET(VALUE, wire->life_time);
	rec->preference = wire->preference;
}
EXPORT_SYMBOL(ib_sa_unpack_path);

void sa_pack_member(const struct ib_sa_mcmember_rec *rec, void *attribute)
{
	struct wire_member *wire = attribute;

	*wire = (struct wire_member){
		.qkey = rec->qkey,
		.mlid = rec->mlid,
		.mtu = selected(rec->mtu_selector, rec->mtu),
		.traffic_class = rec->traffic_class,
		.pkey = rec->pkey,
		.rate = selected(rec->rate_selector, rec->rate),
		.life_time = selected(rec->packet_life_time_selector, rec->packet_life_time),
		.sl_flow_hops = be32_encode_bits(rec->sl, MEMBER_SL) |
				flow_and_hops(rec->flow_label, rec->hop_limit),
		.scope_state = FIELD_PREP(MEMBER_SCOPE, rec->scope) |
			       FIELD_PREP(MEMBER_STATE, rec->join_state),
		.proxy = FIELD_PREP(MEMBER_PROXY, rec->proxy_join),
	};
	memcpy(wire->mgid, &rec->mgid, sizeof(wire->mgid));
	memcpy(wire->port_gid, &rec->port_gid, sizeof(wire->port_gid));
}

void sa_unpack_member(const void *attribute, struct ib_sa_mcmember_rec *rec)
{
	const struct wire_member *wire = attribute;

	*rec = (struct ib_sa_mcmember_rec){
		.qkey = wire->qkey,
		.mlid = wire->mlid,
		.mtu_selector = FIELD_GET(SELECTOR, wire->mtu),
		.mtu = FIELD_GET(VALUE, wire->mtu),
		.traffic_class = wire->traffic_class,
		.pkey = wire->pkey,
		.rate_selector = FIELD_GET(SELECTOR, wire->rate),
		.rate = FIELD_GET(VALUE, wire->rate),
		.packet_life_time_selector = FIELD_GET(SELECTOR, wire->life_time),
		.packet_life_time = FIELD_GET(VALUE, wire->life_time),
		.sl = be32_get_bits(wire->sl_flow_hops, MEMBER_SL),
		.flow_label = cpu_to_be32(be32_get_bits(wire->sl_flow_hops, FLOW_LABEL)),
		.hop_limit = be32_get_bits(wire->sl_flow_hops, HOP_LIMIT),
		.scope = FIELD_GET(MEMBER_SCOPE, wire->scope_state),
		.join_state = FIELD_GET(MEMBER_STATE, wire->scope_state),
		.proxy_join = FIELD_GET(MEMBER_PROXY, wire->proxy),
	};
	memcpy(&rec->mgid, wire->mgid, sizeof(rec->mgid));
	memcpy(&rec->port_gid, wire->port_gid, sizeof(rec->port_gid));
}

/* A rate's code stands for so many lanes of one signalling rate, in kb/s. */
__attribute_const__ int ib_rate_to_mbps(enum ib_rate rate)
{
	enum { SDR = 2500000, FDR = 14062500, EDR = 25781250, HDR = 53125000, NDR = 106250000 };
	static const u32 kbps[] = {
		[2] = SDR, 4 * SDR, 12 * SDR, 2 * SDR, 8 * SDR, 16 * SDR, 24 * SDR, 32 * SDR,
		48 * SDR,
		[11] = FDR, 4 * FDR, 8 * FDR, 12 * FDR,
		[15] = EDR, 4 * EDR, 8 * EDR, 12 * EDR,
		[19] = 2 * FDR, HDR, 8 * HDR, 12 * HDR, 8 * NDR,
		[25] = 16 * NDR,
	};

	return rate < ARRAY_SIZE(kbps) && kbps[rate] ? (int)(kbps[rate] / 1000) : -1;
}
EXPORT_SYMBOL(ib_rate_to_mbps);

/* A value without its selector binds nobody. */
static bool within(ib_sa_comp_mask components, ib_sa_comp_mask pair, u8 selector, int actual,
		   int bound)
{
	if ((components & pair) != pair || selector == IB_SA_BEST)
		return true;
	if (selector == IB_SA_EQ)
		return actual == bound;
	return selector == IB_SA_GT ? actual > bound : actual < bound;
}

/* Whether the SA would let someone with this wish into the group. */
bool sa_group_suits(const struct ib_sa_mcmember_rec *group, const struct ib_sa_mcmember_rec *wish,
		    ib_sa_comp_mask components)
{
#define SAME(name, field) (!(components & IB_SA_MCMEMBER_REC_##name) ||			\
			   !memcmp(&group->field, &wish->field, sizeof(wish->field)))
#define PAIR(name) (IB_SA_MCMEMBER_REC_##name | IB_SA_MCMEMBER_REC_##name##_SELECTOR)

	return SAME(PORT_GID, port_gid) && SAME(QKEY, qkey) && SAME(MLID, mlid) &&
	       SAME(TRAFFIC_CLASS, traffic_class) && SAME(PKEY, pkey) && SAME(SL, sl) &&
	       SAME(FLOW_LABEL, flow_label) && SAME(HOP_LIMIT, hop_limit) && SAME(SCOPE, scope) &&
	       within(components, PAIR(MTU), wish->mtu_selector, group->mtu, wish->mtu) &&
	       /* The codes of the rates are not in order. */
	       within(components, PAIR(RATE), wish->rate_selector, ib_rate_to_mbps(group->rate),
		      ib_rate_to_mbps(wish->rate)) &&
	       within(components, PAIR(PACKET_LIFE_TIME), wish->packet_life_time_selector,
		      group->packet_life_time, wish->packet_life_time);
}
