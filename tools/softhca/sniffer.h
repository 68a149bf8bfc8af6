/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Copies of all frames of an adapter's port, with their FCS. Failures exit. */
#ifndef SOFTHCA_SNIFFER_H
#define SOFTHCA_SNIFFER_H

#include <net/if.h>
#include <stdbool.h>

#include <infiniband/verbs.h>

struct sniffer {
	char interface[IF_NAMESIZE];
	/* A frame that the MTU did not allow for when sniffing began is cut to this. */
	uint32_t snap_length;
	uint32_t slots;
	struct ibv_context *context;
	struct ibv_comp_channel *channel;
	struct ibv_cq_ex *cq;
	struct ibv_mr *mr;
	struct ibv_qp *qp;
	struct ibv_counters *counters;
	bool armed;
};

struct sniffed_frame {
	const uint8_t *bytes;
	uint32_t captured, length;
	uint64_t time;
	uint32_t slot;
};

/* Uses about @buffer_size bytes, or less if the process may not lock so many. */
void sniffer_open(struct sniffer *sniffer, const char *device, size_t buffer_size);
/* False if no frame is waiting. The bytes last until the frame is released. */
bool sniffer_next(struct sniffer *sniffer, struct sniffed_frame *frame);
void sniffer_release(struct sniffer *sniffer, const struct sniffed_frame *frame);
/* Returns when frames may be waiting, or after a signal or a while. False if the port is gone. */
bool sniffer_wait(struct sniffer *sniffer);
/* Counts the frames that found no buffer. Returns false, without them, if the port is gone. */
bool sniffer_drops(struct sniffer *sniffer, uint64_t *dropped);

#endif
