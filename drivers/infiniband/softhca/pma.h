/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The performance management agent, for ports of any kind. */
#ifndef SHCA_PMA_H
#define SHCA_PMA_H

#include <rdma/ib_pma.h>
#include <uapi/rdma/softhca-fabric.h>

/* These follow enum softhca_port_counter. Data is counted in words of four bytes. */
enum shca_traffic_counter {
	SHCA_XMIT_WORDS = SOFTHCA_ERROR_COUNTERS,
	SHCA_RCV_WORDS,
	SHCA_XMIT_UNICAST,
	SHCA_RCV_UNICAST,
	SHCA_XMIT_MULTICAST,
	SHCA_RCV_MULTICAST,
	SHCA_PORT_COUNTERS
};

#define SHCA_ALL_PORTS 0xff

/*
 * Zeroes those counters of port @number that have a bit in @clear, then adds each
 * to its place in @sum. Returns false if there is no such port.
 */
typedef bool shca_counter_reader(void *context, u8 number, u32 clear, u64 *sum);

/* Turns a Get or a Set into its answer. */
void shca_pma_answer(struct ib_pma_mad *mad, shca_counter_reader *read, void *context);

#endif
