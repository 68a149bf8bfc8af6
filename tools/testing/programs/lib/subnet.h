/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Subnet management packets, sent from port 1 of a device through libibumad. */
#ifndef TEST_SUBNET_H
#define TEST_SUBNET_H

#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>

#include "harness.h"

#define PERMISSIVE	0xffff
#define INVALID_VALUE	0x001c
#define UNSUPPORTED	0x000c
/* In place of a status. */
#define NO_ANSWER	(-1)

/* Offsets in PortInfo. */
enum {
	PORT_MKEY = 0,
	PORT_LID = 16,
	PORT_SM_LID = 18,
	PORT_CAPABILITIES = 20,
	PORT_MKEY_LEASE = 26,
	PORT_LOCAL_PORT = 28,
	PORT_WIDTHS_ENABLED = 29,
	PORT_STATE = 32,
	PORT_PHYSICAL_STATE = 33,
	PORT_PROTECTION_LMC = 34,
	PORT_MTU = 36,
	PORT_CHECKS = 43,
	PORT_MKEY_VIOLATIONS = 44,
	PORT_PKEY_VIOLATIONS = 46,
	PORT_QKEY_VIOLATIONS = 48,
	PORT_REREGISTER = 51,
};

/* Where an SMP goes: to @lid, or else along @route, which is a string of port numbers. */
struct target {
	uint16_t lid;
	const char *route;
	uint64_t mkey;
};

#define AT_LID(number)	((struct target){ .lid = (number) })
#define ALONG(ports)	((struct target){ .route = (ports) })

/* The latest answer. */
extern struct umad_smp smp_answer;

void smp_open(const char *device);
/* Fills in a request, which a test may spoil before it is exchanged. */
struct umad_smp smp_request(struct target to, int method, uint16_t attribute, uint32_t modifier);
/* These return the status without its direction bit. @data has 64 bytes, and gets the answer. */
int smp_exchange(const struct umad_smp *request, uint16_t lid);
int smp_get(struct target to, uint16_t attribute, uint32_t modifier, uint8_t *data);
int smp_set(struct target to, uint16_t attribute, uint32_t modifier, uint8_t *data);

/* Reads PortInfo so that writing it back changes nothing. */
void read_port_info(struct target to, int port, uint8_t *info);
/* Replaces @size bytes of PortInfo by @value, and returns the status. */
int change_port_info(struct target to, int port, int offset, int size, uint64_t value);
uint64_t port_info_field(struct target to, int port, int offset, int size);

uint64_t get_field(const uint8_t *bytes, int size);
void put_field(uint8_t *bytes, int size, uint64_t value);

/* One counter of PortCounters, by its name in perfquery's output. */
uint64_t port_counter(uint16_t lid, int port, const char *name);

#endif
