// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ABI carries paths as the subnet administrator's PathRecord. */

#include <linux/bitfield.h>

#include "ucma.h"

#define FLOW_LABEL	GENMASK(27, 8)
#define HOP_LIMIT	GENMASK(7, 0)
#define REVERSIBLE	BIT(7)
#define SL		GENMASK(3, 0)
/* The two parts of the MTU, the rate and the life time. */
#define SELECTOR	GENMASK(7, 6)
#define VALUE		GENMASK(5, 0)

struct path_record {
	__be64 service_id;
	u8 dgid[16];
	u8 sgid[16];
	__be16 dlid;
	__be16 slid;
	__be32 flow_hops;
	u8 traffic_class;
	u8 reversible;
	__be16 pkey;
	__be16 qos_sl;
	u8 mtu;
	u8 rate;
	u8 life_time;
	u8 preference;
	u8 reserved[6];
} __packed;

static_assert(sizeof(struct path_record) == sizeof_field(struct ib_path_rec_data, path_rec));

static u8 selected(u8 selector, u8 value)
{
	return FIELD_PREP(SELECTOR, selector) | FIELD_PREP(VALUE, value);
}

void ucma_pack_path(struct ib_path_rec_data *data, struct sa_path_rec *path)
{
	struct path_record *record = (struct path_record *)data->path_rec;

	data->flags = UCMA_WHOLE_PATH;
	*record = (struct path_record){
		.service_id = path->service_id,
		.dlid = cpu_to_be16(be32_to_cpu(sa_path_get_dlid(path))),
		.slid = cpu_to_be16(be32_to_cpu(sa_path_get_slid(path))),
		.flow_hops = be32_encode_bits(be32_to_cpu(path->flow_label), FLOW_LABEL) |
			     be32_encode_bits(path->hop_limit, HOP_LIMIT),
		.traffic_class = path->traffic_class,
		.reversible = path->reversible ? REVERSIBLE : 0,
		.pkey = path->pkey,
		.qos_sl = be16_encode_bits(path->sl, SL),
		.mtu = selected(path->mtu_selector, path->mtu),
		.rate = selected(path->rate_selector, path->rate),
		.life_time = selected(path->packet_life_time_selector, path->packet_life_time),
		.preference = path->preference,
	};
	memcpy(record->dgid, &path->dgid, sizeof(record->dgid));
	memcpy(record->sgid, &path->sgid, sizeof(record->sgid));
}

void ucma_unpack_path(struct sa_path_rec *path, const struct ib_path_rec_data *data)
{
	const struct path_record *record = (const struct path_record *)data->path_rec;

	*path = (struct sa_path_rec){
		.rec_type = SA_PATH_REC_TYPE_IB,
		.service_id = record->service_id,
		.ib = { .dlid = record->dlid, .slid = record->slid },
		.flow_label = cpu_to_be32(be32_get_bits(record->flow_hops, FLOW_LABEL)),
		.hop_limit = be32_get_bits(record->flow_hops, HOP_LIMIT),
		.traffic_class = record->traffic_class,
		.reversible = FIELD_GET(REVERSIBLE, record->reversible),
		.pkey = record->pkey,
		.sl = be16_get_bits(record->qos_sl, SL),
		.mtu_selector = FIELD_GET(SELECTOR, record->mtu),
		.mtu = FIELD_GET(VALUE, record->mtu),
		.rate_selector = FIELD_GET(SELECTOR, record->rate),
		.rate = FIELD_GET(VALUE, record->rate),
		.packet_life_time_selector = FIELD_GET(SELECTOR, record->life_time),
		.packet_life_time = FIELD_GET(VALUE, record->life_time),
		.preference = record->preference,
	};
	memcpy(&path->dgid, record->dgid, sizeof(path->dgid));
	memcpy(&path->sgid, record->sgid, sizeof(path->sgid));
}
