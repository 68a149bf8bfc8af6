// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The port's counters as performance management attributes, of which a core makes counters/. */

#include <rdma/ib_pma.h>

#include "counters.h"

/* What every packet has beside its payload, whatever the link: a BTH and an ICRC. */
#define PACKET_OVERHEAD 16

/* Data is counted in words of four bytes. */
static u64 words(u64 payload, u64 packets)
{
	return DIV_ROUND_UP_ULL(payload + packets * PACKET_OVERHEAD, 4);
}

/* Counters stop at their largest value. */
#define STOP_AT(limit, value) min_t(u64, limit, value)

static void get_counters(struct ib_pma_portcounters *out, const u64 *sum)
{
	u64 sent = sum[SHCA_TX_PACKETS], received = sum[SHCA_RX_PACKETS];

	out->link_downed_counter = STOP_AT(U8_MAX, sum[SHCA_LINK_DOWNED]);
	out->port_rcv_errors =
		cpu_to_be16(STOP_AT(U16_MAX, sum[SHCA_DROP_MALFORMED] + sum[SHCA_DROP_ICRC]));
	out->port_xmit_discards = cpu_to_be16(STOP_AT(U16_MAX, sum[SHCA_TX_DROPPED]));
	out->port_rcv_constraint_errors = STOP_AT(U8_MAX, sum[SHCA_DROP_PKEY]);
	out->port_xmit_data = cpu_to_be32(STOP_AT(U32_MAX, words(sum[SHCA_TX_BYTES], sent)));
	out->port_rcv_data = cpu_to_be32(STOP_AT(U32_MAX, words(sum[SHCA_RX_BYTES], received)));
	out->port_xmit_packets = cpu_to_be32(STOP_AT(U32_MAX, sent));
	out->port_rcv_packets = cpu_to_be32(STOP_AT(U32_MAX, received));
}

static void get_wide_counters(struct ib_pma_portcounters_ext *out, const u64 *sum)
{
	u64 sent = sum[SHCA_TX_PACKETS], received = sum[SHCA_RX_PACKETS];
	/* The sums are of different moments. */
	u64 multicast_sent = min(sum[SHCA_TX_MULTICAST], sent);
	u64 multicast_received = min(sum[SHCA_RX_MULTICAST], received);

	out->port_xmit_data = cpu_to_be64(words(sum[SHCA_TX_BYTES], sent));
	out->port_rcv_data = cpu_to_be64(words(sum[SHCA_RX_BYTES], received));
	out->port_xmit_packets = cpu_to_be64(sent);
	out->port_rcv_packets = cpu_to_be64(received);
	out->port_unicast_xmit_packets = cpu_to_be64(sent - multicast_sent);
	out->port_unicast_rcv_packets = cpu_to_be64(received - multicast_received);
	out->port_multicast_xmit_packets = cpu_to_be64(multicast_sent);
	out->port_multicast_rcv_packets = cpu_to_be64(multicast_received);
}

/* Returns the status of the answer. */
static u16 get_attribute(struct shca_device *dev, const struct ib_pma_mad *request, void *data)
{
	const struct ib_pma_portcounters *selection = (const void *)request->data;
	__be16 attribute = request->mad_hdr.attr_id;
	u64 sum[SHCA_COUNTERS];

	if (attribute == IB_PMA_CLASS_PORT_INFO) {
		*(struct ib_class_port_info *)data = (struct ib_class_port_info){
			.base_version = IB_MGMT_BASE_VERSION,
			.class_version = 1,
			.capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH,
		};
		return 0;
	}
	if (attribute != IB_PMA_PORT_COUNTERS && attribute != IB_PMA_PORT_COUNTERS_EXT)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	if (selection->port_select != SHCA_PORT)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;

	/* Both attributes begin with the same selection, which the answer repeats. */
	memcpy(data, selection, offsetofend(struct ib_pma_portcounters, counter_select));
	for (int counter = 0; counter < SHCA_COUNTERS; counter++)
		sum[counter] = shca_counter_sum(dev, counter);
	if (attribute == IB_PMA_PORT_COUNTERS)
		get_counters(data, sum);
	else
		get_wide_counters(data, sum);
	return 0;
}

int shca_process_mad(struct ib_device *ibdev, int flags, u32 port, const struct ib_wc *wc,
		     const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		     size_t *size, u16 *pkey_index)
{
	struct ib_pma_mad *answer = (struct ib_pma_mad *)out;
	u16 status;

	/* Only the core asks without a completion. On Ethernet no manager has a right to. */
	if (wc || in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT ||
	    in->mad_hdr.method != IB_MGMT_METHOD_GET)
		return IB_MAD_RESULT_SUCCESS;

	*answer = (struct ib_pma_mad){ .mad_hdr = in->mad_hdr };
	status = get_attribute(to_shca(ibdev), (const struct ib_pma_mad *)in, answer->data);
	answer->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	answer->mad_hdr.status = cpu_to_be16(status);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
