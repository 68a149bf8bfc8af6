// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <arpa/inet.h>
#include <ctype.h>
#include <err.h>
#include <glob.h>
#include <limits.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "port.h"

#define CLASS			"/sys/class/infiniband_mad"
#define PORT_FOLDER_SIZE	128
#define MAX_LID			0xbfff

bool read_line(const char *folder, const char *name, char *line, size_t size)
{
	char path[PATH_MAX];
	FILE *file;
	bool found;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	file = fopen(path, "r");
	if (!file)
		return false;
	found = fgets(line, size, file);
	fclose(file);
	if (found)
		line[strcspn(line, "\n")] = '\0';
	return found;
}

size_t find_umad_ports(const char *device, unsigned int number, struct port **ports)
{
	size_t count = 0;
	glob_t nodes;

	if (access(CLASS, F_OK))
		errx(EXIT_FAILURE, "ib_umad is not loaded; try: modprobe ib_umad");
	if (glob(CLASS "/umad*", 0, NULL, &nodes))
		errx(EXIT_FAILURE, "there is no adapter; see rdma-link(8)");
	*ports = calloc(nodes.gl_pathc, sizeof(**ports));
	if (!*ports)
		err(EXIT_FAILURE, NULL);

	for (size_t i = 0; i < nodes.gl_pathc; i++) {
		struct port *port = *ports + count;
		const char *folder = nodes.gl_pathv[i];
		char text[16];

		if (!read_line(folder, "ibdev", port->device, sizeof(port->device)) ||
		    !read_line(folder, "port", text, sizeof(text)))
			continue;
		port->number = atoi(text);
		snprintf(port->node, sizeof(port->node), "/dev/infiniband/%s", basename(folder));
		count += (!device || !strcmp(device, port->device)) &&
			 (!number || number == port->number);
	}
	globfree(&nodes);

	if (!count && number)
		errx(EXIT_FAILURE, "there is no port %u on %s", number, device ?: "any adapter");
	if (!count)
		errx(EXIT_FAILURE, "there is no adapter %s", device ?: "left");
	return count;
}

const char *gid_text(const void *gid, char text[INET6_ADDRSTRLEN])
{
	struct in6_addr address;

	memcpy(&address, gid, sizeof(address));
	if (IN6_IS_ADDR_V4MAPPED(&address))
		return inet_ntop(AF_INET, &address.s6_addr[12], text, INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, &address, text, INET6_ADDRSTRLEN);
}

/* IPv4 addresses come back in their IPv6 form, which is their GID. */
static struct sockaddr_in6 parse_address(const char *text)
{
	const struct addrinfo hints = {
		.ai_family = AF_INET6,
		.ai_flags = AI_NUMERICHOST | AI_V4MAPPED,
	};
	struct sockaddr_in6 address;
	struct addrinfo *result;

	if (getaddrinfo(text, NULL, &hints, &result))
		errx(EXIT_USAGE, "'%s' is neither an IP address nor a GID nor a LID", text);
	memcpy(&address, result->ai_addr, sizeof(address));
	freeaddrinfo(result);
	return address;
}

/* The source that the routing table gives, or ::. Connecting sends no packet. */
static struct in6_addr routed_source(const struct sockaddr_in6 *peer)
{
	int fd = socket(AF_INET6, SOCK_DGRAM, 0);
	struct sockaddr_in6 source = {};
	socklen_t size = sizeof(source);

	if (fd < 0)
		return source.sin6_addr;
	setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
	if (!connect(fd, (const struct sockaddr *)peer, sizeof(*peer)))
		getsockname(fd, (struct sockaddr *)&source, &size);
	close(fd);
	return source.sin6_addr;
}

static const char *port_folder(const struct port *port, char folder[PORT_FOLDER_SIZE])
{
	snprintf(folder, PORT_FOLDER_SIZE, "/sys/class/infiniband/%s/ports/%u", port->device,
		 port->number);
	return folder;
}

/* False for an empty slot. */
static bool read_gid(const struct port *port, unsigned int index, struct in6_addr *gid,
		     bool *roce_v2)
{
	char folder[PORT_FOLDER_SIZE], name[32], text[INET6_ADDRSTRLEN];

	port_folder(port, folder);
	snprintf(name, sizeof(name), "gid_attrs/types/%u", index);
	if (!read_line(folder, name, text, sizeof(text)))
		return false;
	*roce_v2 = !strcmp(text, "RoCE v2");
	snprintf(name, sizeof(name), "gids/%u", index);
	return read_line(folder, name, text, sizeof(text)) && inet_pton(AF_INET6, text, gid) == 1;
}

static int common_bits(const struct in6_addr *a, const struct in6_addr *b)
{
	int bits = 0;

	while (bits < 128 && !((a->s6_addr[bits / 8] ^ b->s6_addr[bits / 8]) & 0x80 >> bits % 8))
		bits++;
	return bits;
}

/* 0 if the source will not do. The routed one is best, then the nearest. */
static int fitness(const struct route *route, const struct in6_addr *routed, bool chosen)
{
	const struct in6_addr *source = &route->source, *peer = &route->destination;

	if (IN6_ARE_ADDR_EQUAL(source, routed))
		return 130;
	if (!chosen || IN6_IS_ADDR_V4MAPPED(source) != IN6_IS_ADDR_V4MAPPED(peer))
		return 0;
	return 1 + common_bits(source, peer);
}

static struct route find_source(const struct port *ports, size_t count, bool chosen, int gid_index,
				const char *address)
{
	const struct sockaddr_in6 peer = parse_address(address);
	const struct in6_addr routed = routed_source(&peer);
	struct route best = {}, route = { .destination = peer.sin6_addr };
	char text[INET6_ADDRSTRLEN];
	/* RoCE v2, which routers pass, breaks a tie. */
	int best_score = 1;

	for (route.port = ports; route.port < ports + count; route.port++) {
		for (route.gid_index = 0; route.gid_index < GID_INDICES; route.gid_index++) {
			bool roce_v2;
			int score;

			if ((gid_index >= 0 && (int)route.gid_index != gid_index) ||
			    !read_gid(route.port, route.gid_index, &route.source, &roce_v2))
				continue;
			score = 2 * fitness(&route, &routed, chosen) + roce_v2;
			if (score > best_score) {
				best = route;
				best_score = score;
			}
		}
	}
	if (best.port)
		return best;

	if (gid_index >= 0)
		errx(EXIT_FAILURE, "GID %d cannot reach %s; see softhca gids", gid_index, address);
	if (chosen)
		errx(EXIT_FAILURE, "%s has no GID that can reach %s; see softhca gids",
		     ports->device, address);
	if (IN6_IS_ADDR_UNSPECIFIED(&routed))
		errx(EXIT_FAILURE, "no route to %s; name an adapter with --device", address);
	errx(EXIT_FAILURE, "the route to %s starts at %s, which no adapter has; see --device",
	     address, gid_text(&routed, text));
}

static bool is_infiniband(const struct port *port)
{
	char folder[PORT_FOLDER_SIZE], layer[16];

	return read_line(port_folder(port, folder), "link_layer", layer, sizeof(layer)) &&
	       !strcmp(layer, "InfiniBand");
}

struct route find_route(const struct port *ports, size_t count, bool chosen, int gid_index,
			const char *address)
{
	struct route route = { .port = ports, .gid_index = gid_index < 0 ? 0 : gid_index };
	bool roce_v2;

	if (isdigit((unsigned char)*address) && !strpbrk(address, ".:")) {
		route.lid = parse_number("a LID", address, MAX_LID);
		while (route.port < ports + count && !is_infiniband(route.port))
			route.port++;
		if (route.port == ports + count ||
		    !read_gid(route.port, route.gid_index, &route.source, &roce_v2))
			errx(EXIT_FAILURE, "a LID needs an InfiniBand port, and a GID of it");
	} else {
		route = find_source(ports, count, chosen || is_infiniband(ports), gid_index, address);
	}
	if (is_infiniband(route.port))
		ask_for_path(&route);
	return route;
}
