// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include "counters.h"
#include "trace.h"

static const struct rdma_stat_desc names[SHCA_COUNTERS] = {
	[SHCA_TX_PACKETS].name		= "tx_packets",
	[SHCA_TX_BYTES].name		= "tx_bytes",
	[SHCA_RX_PACKETS].name		= "rx_packets",
	[SHCA_RX_BYTES].name		= "rx_bytes",
	[SHCA_TX_MULTICAST].name	= "tx_multicast_packets",
	[SHCA_RX_MULTICAST].name	= "rx_multicast_packets",
	[SHCA_LINK_DOWNED].name		= "link_downed",
	[SHCA_RETRANSMITTED].name	= "retransmitted_packets",
	[SHCA_TIMEOUTS].name		= "ack_timeouts",
	[SHCA_DUPLICATES].name		= "duplicate_requests",
	[SHCA_OUT_OF_SEQUENCE].name	= "out_of_sequence",
	[SHCA_RNR_NAKS_SENT].name	= "rnr_naks_sent",
	[SHCA_ERROR_NAKS_SENT].name	= "error_naks_sent",
	[SHCA_PAGE_FAULTS].name		= "page_faults",
	[SHCA_TX_DROPPED].name		= "tx_dropped",
	[SHCA_DROP_MALFORMED].name	= "drop_malformed",
	[SHCA_DROP_ICRC].name		= "drop_icrc",
	[SHCA_DROP_NO_QP].name		= "drop_no_qp",
	[SHCA_DROP_WRONG_PEER].name	= "drop_wrong_peer",
	[SHCA_DROP_PKEY].name		= "drop_pkey",
	[SHCA_DROP_QKEY].name		= "drop_qkey",
	[SHCA_DROP_NO_BUFFER].name	= "drop_no_buffer",
	[SHCA_DROP_NO_PAGE].name	= "drop_no_page",
};

void shca_trace_drop(struct shca_device *dev, enum shca_counter counter, u32 packets)
{
	trace_softhca_drop(&dev->ibdev, names[counter].name, packets);
}

u64 shca_counter_sum(struct shca_device *dev, enum shca_counter counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(dev->counters, cpu)->value[counter]);
	return sum;
}

static struct rdma_hw_stats *shca_alloc_stats(struct ib_device *ibdev, u32 port)
{
	/* Summing is cheap, so the core need not serve stale values. */
	return rdma_alloc_hw_stats_struct(names, SHCA_COUNTERS, 0);
}

static int shca_get_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port,
			  int index)
{
	for (int counter = 0; counter < SHCA_COUNTERS; counter++)
		stats->value[counter] = shca_counter_sum(to_shca(ibdev), counter);
	return SHCA_COUNTERS;
}

const struct ib_device_ops shca_counter_ops = {
	.alloc_hw_port_stats = shca_alloc_stats,
	.get_hw_stats = shca_get_stats,
};
