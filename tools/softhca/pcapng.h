/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Writes pcapng of Ethernet frames with their FCS. libpcap only reads it. See ferror(). */
#ifndef SOFTHCA_PCAPNG_H
#define SOFTHCA_PCAPNG_H

#include <stdint.h>
#include <stdio.h>

struct pcapng_totals {
	uint64_t received, accepted, dropped;
};

/* Times are nanoseconds since 1970. */
void pcapng_begin(FILE *file, const char *interface, uint32_t snap_length);
void pcapng_add(FILE *file, uint64_t time, const void *frame, uint32_t captured, uint32_t length);
void pcapng_end(FILE *file, uint64_t time, const struct pcapng_totals *totals);

#endif
