/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Ports and their GIDs, as sysfs shows them. Failures exit. */
#ifndef SOFTHCA_PORT_H
#define SOFTHCA_PORT_H

#include <infiniband/sa.h>
#include <netinet/in.h>
#include <stdbool.h>

/* An address vector, or the header of a MAD, has one byte for the index. */
#define GID_INDICES 256

struct port {
	char device[64];
	unsigned int number;
	/* Of ib_umad. */
	char node[64];
};

struct route {
	const struct port *port;
	unsigned int gid_index;
	struct in6_addr source, destination;
	/* On InfiniBand, the destination's LID and the administrator's record. */
	uint16_t lid;
	struct ibv_path_record path;
};

/* A line without its end. False if the file is missing or has no value. */
bool read_line(const char *folder, const char *name, char *line, size_t size);

/* Those of @device, or of all if it is NULL, that have @number, or any if it is 0. */
size_t find_umad_ports(const char *device, unsigned int number, struct port **ports);

/*
 * Chooses the port and the GID from which to reach @address, which may be a LID. @gid_index may be -1.
 * Unless the ports were @chosen by the user, only the routing table may pick one.
 */
struct route find_route(const struct port *ports, size_t count, bool chosen, int gid_index,
			const char *address);

/* administrator.c: completes a route, of whose destination the LID or else the GID is known. */
void ask_for_path(struct route *route);

/* As an IP address. */
const char *gid_text(const void *gid, char text[INET6_ADDRSTRLEN]);

#endif
