/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The ports that take MADs, and their GIDs, as sysfs shows them. Failures exit. */
#ifndef SOFTHCA_MAD_PORT_H
#define SOFTHCA_MAD_PORT_H

#include <netinet/in.h>
#include <stdbool.h>

struct mad_port {
	char device[64];
	unsigned int number;
	char node[64];
};

struct mad_route {
	const struct mad_port *port;
	unsigned int gid_index;
	struct in6_addr source, destination;
};

/* Those of @device, or of all if it is NULL, that have @number, or any if it is 0. */
size_t mad_find_ports(const char *device, unsigned int number, struct mad_port **ports);

/*
 * Chooses the port and the GID from which to reach @address. @gid_index may be -1.
 * Unless the ports were @chosen by the user, only the routing table may pick one.
 */
struct mad_route mad_find_route(const struct mad_port *ports, size_t count, bool chosen,
				int gid_index, const char *address);

/* As an IP address. */
const char *mad_gid_text(const void *gid, char text[INET6_ADDRSTRLEN]);

#endif
