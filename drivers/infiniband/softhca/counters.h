/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef SHCA_COUNTERS_H
#define SHCA_COUNTERS_H

#include "device.h"

/* Documentation/ABI/testing/sysfs-driver-softhca says what each one counts. */
enum shca_counter {
	SHCA_TX_PACKETS,
	SHCA_TX_BYTES,
	SHCA_RX_PACKETS,
	SHCA_RX_BYTES,
	SHCA_TX_MULTICAST,
	SHCA_RX_MULTICAST,
	SHCA_LINK_DOWNED,
	SHCA_RETRANSMITTED,
	SHCA_TIMEOUTS,
	SHCA_DUPLICATES,
	SHCA_OUT_OF_SEQUENCE,
	SHCA_RNR_NAKS_SENT,
	SHCA_ERROR_NAKS_SENT,
	SHCA_PAGE_FAULTS,
	/* The rest count packets that were lost here. */
	SHCA_TX_DROPPED,
	SHCA_DROP_MALFORMED,
	SHCA_DROP_ICRC,
	SHCA_DROP_NO_QP,
	SHCA_DROP_WRONG_PEER,
	SHCA_DROP_PKEY,
	SHCA_DROP_QKEY,
	SHCA_DROP_NO_BUFFER,
	SHCA_DROP_NO_PAGE,
	SHCA_COUNTERS
};

struct shca_counters {
	u64 value[SHCA_COUNTERS];
};

void shca_trace_drop(struct shca_device *dev, enum shca_counter counter, u32 packets);

static inline void shca_count(struct shca_device *dev, enum shca_counter counter, u32 amount)
{
	this_cpu_add(dev->counters->value[counter], amount);
	if (counter >= SHCA_TX_DROPPED)
		shca_trace_drop(dev, counter, amount);
}

u64 shca_counter_sum(struct shca_device *dev, enum shca_counter counter);

extern const struct ib_device_ops shca_counter_ops;

#endif
