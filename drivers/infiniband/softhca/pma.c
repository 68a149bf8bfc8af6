// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include "pma.h"

#define CLASS_VERSION	1
/* 4.096 us << 18 is about a second. */
#define RESPONSE_TIME	18
#define SELECT2_XMIT_WAIT BIT(0)

#define XMIT_PACKETS	(BIT(SHCA_XMIT_UNICAST) | BIT(SHCA_XMIT_MULTICAST))
#define RCV_PACKETS	(BIT(SHCA_RCV_UNICAST) | BIT(SHCA_RCV_MULTICAST))

/* Counters stop at their largest value. */
#define STOP_AT(limit, value) min_t(u64, limit, value)

static u64 sent(const u64 *sum)
{
	return sum[SHCA_XMIT_UNICAST] + sum[SHCA_XMIT_MULTICAST];
}

static u64 received(const u64 *sum)
{
	return sum[SHCA_RCV_UNICAST] + sum[SHCA_RCV_MULTICAST];
}

static void put_counters(struct ib_pma_portcounters *out, const u64 *sum)
{
	out->symbol_error_counter = cpu_to_be16(STOP_AT(U16_MAX, sum[SOFTHCA_SYMBOL_ERRORS]));
	out->link_error_recovery_counter = STOP_AT(U8_MAX, sum[SOFTHCA_LINK_RECOVERIES]);
	out->link_downed_counter = STOP_AT(U8_MAX, sum[SOFTHCA_LINK_DOWNED]);
	out->port_rcv_errors = cpu_to_be16(STOP_AT(U16_MAX, sum[SOFTHCA_RCV_ERRORS]));
	out->port_rcv_remphys_errors = cpu_to_be16(STOP_AT(U16_MAX, sum[SOFTHCA_RCV_REMOTE_ERRORS]));
	out->port_rcv_switch_relay_errors =
		cpu_to_be16(STOP_AT(U16_MAX, sum[SOFTHCA_RCV_RELAY_ERRORS]));
	out->port_xmit_discards = cpu_to_be16(STOP_AT(U16_MAX, sum[SOFTHCA_XMIT_DISCARDS]));
	out->port_xmit_constraint_errors = STOP_AT(U8_MAX, sum[SOFTHCA_XMIT_CONSTRAINT_ERRORS]);
	out->port_rcv_constraint_errors = STOP_AT(U8_MAX, sum[SOFTHCA_RCV_CONSTRAINT_ERRORS]);
	out->link_overrun_errors = STOP_AT(0xf, sum[SOFTHCA_LINK_INTEGRITY_ERRORS]) << 4 |
				   STOP_AT(0xf, sum[SOFTHCA_BUFFER_OVERRUNS]);
	out->vl15_dropped = cpu_to_be16(STOP_AT(U16_MAX, sum[SOFTHCA_VL15_DROPPED]));
	out->port_xmit_data = cpu_to_be32(STOP_AT(U32_MAX, sum[SHCA_XMIT_WORDS]));
	out->port_rcv_data = cpu_to_be32(STOP_AT(U32_MAX, sum[SHCA_RCV_WORDS]));
	out->port_xmit_packets = cpu_to_be32(STOP_AT(U32_MAX, sent(sum)));
	out->port_rcv_packets = cpu_to_be32(STOP_AT(U32_MAX, received(sum)));
	out->port_xmit_wait = cpu_to_be32(STOP_AT(U32_MAX, sum[SOFTHCA_XMIT_WAIT]));
}

static void put_wide_counters(struct ib_pma_portcounters_ext *out, const u64 *sum)
{
	out->port_xmit_data = cpu_to_be64(sum[SHCA_XMIT_WORDS]);
	out->port_rcv_data = cpu_to_be64(sum[SHCA_RCV_WORDS]);
	out->port_xmit_packets = cpu_to_be64(sent(sum));
	out->port_rcv_packets = cpu_to_be64(received(sum));
	out->port_unicast_xmit_packets = cpu_to_be64(sum[SHCA_XMIT_UNICAST]);
	out->port_unicast_rcv_packets = cpu_to_be64(sum[SHCA_RCV_UNICAST]);
	out->port_multicast_xmit_packets = cpu_to_be64(sum[SHCA_XMIT_MULTICAST]);
	out->port_multicast_rcv_packets = cpu_to_be64(sum[SHCA_RCV_MULTICAST]);
}

/* The selection of PortCounters is a bit for each error, then the first four of these. */
static u32 selected_counters(const struct ib_pma_portcounters *request, bool wide)
{
	static const u32 traffic[] = {
		BIT(SHCA_XMIT_WORDS), BIT(SHCA_RCV_WORDS), XMIT_PACKETS, RCV_PACKETS,
		BIT(SHCA_XMIT_UNICAST), BIT(SHCA_RCV_UNICAST),
		BIT(SHCA_XMIT_MULTICAST), BIT(SHCA_RCV_MULTICAST),
	};
	u32 selection = be16_to_cpu(request->counter_select), counters = 0;

	if (!wide) {
		counters = selection & GENMASK(SOFTHCA_VL15_DROPPED, 0);
		selection >>= SOFTHCA_VL15_DROPPED + 1;
		if (request->reserved1 & SELECT2_XMIT_WAIT)
			counters |= BIT(SOFTHCA_XMIT_WAIT);
	}
	for (int i = 0; i < ARRAY_SIZE(traffic); i++)
		if (selection & BIT(i))
			counters |= traffic[i];
	return counters;
}

static void put_class_info(struct ib_class_port_info *out)
{
	out->base_version = IB_MGMT_BASE_VERSION;
	out->class_version = CLASS_VERSION;
	out->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH | IB_PMA_CLASS_CAP_ALLPORTSELECT |
			       IB_PMA_CLASS_CAP_XMIT_WAIT;
	ib_set_cpi_resp_time(out, RESPONSE_TIME);
}

/* Returns the status of the answer. */
static u16 serve(struct ib_pma_mad *mad, shca_counter_reader *read, void *context)
{
	/* Both kinds of counters begin with the same selection, which the answer repeats. */
	const struct ib_pma_portcounters request = *(struct ib_pma_portcounters *)mad->data;
	bool wide = mad->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS_EXT;
	bool set = mad->mad_hdr.method == IB_MGMT_METHOD_SET;
	u64 sum[SHCA_PORT_COUNTERS] = {};

	memset(mad->data, 0, sizeof(mad->data));
	if (mad->mad_hdr.class_version != CLASS_VERSION)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;
	if (mad->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO && !set) {
		put_class_info((void *)mad->data);
		return 0;
	}
	if (mad->mad_hdr.attr_id != IB_PMA_PORT_COUNTERS && !wide)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	if (!read(context, request.port_select, set ? selected_counters(&request, wide) : 0, sum))
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;

	memcpy(mad->data, &request, offsetofend(typeof(request), counter_select));
	if (wide)
		put_wide_counters((void *)mad->data, sum);
	else
		put_counters((void *)mad->data, sum);
	return 0;
}

void shca_pma_answer(struct ib_pma_mad *mad, shca_counter_reader *read, void *context)
{
	mad->mad_hdr.status = cpu_to_be16(serve(mad, read, context));
	mad->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
}
