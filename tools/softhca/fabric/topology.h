/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Nodes and cables, as a file or the kernel describes them. Failures exit. */
#ifndef SOFTHCA_TOPOLOGY_H
#define SOFTHCA_TOPOLOGY_H

#include <rdma/softhca-fabric.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct rate {
	uint8_t lanes;
	/* enum softhca_link_speed */
	uint8_t speed;
};

#define DEFAULT_RATE ((struct rate){ 4, SOFTHCA_SPEED_EDR })

struct node_port {
	struct node *node;
	struct node_port *peer;
	uint8_t number;
	/* Of a switch, only port 0 has one. */
	uint64_t guid;
	struct rate rate;
	/* Where a file gave it its cable. */
	unsigned long line;

	/* These are known of a fabric that is up. */
	bool pulled;
	uint8_t state;
	uint16_t lid;
	uint32_t loss;
};

struct node {
	uint32_t index;
	/* enum softhca_node_type */
	uint8_t type;
	uint8_t port_count;
	bool enhanced;
	char name[SOFTHCA_FABRIC_MAX_TEXT + 1];
	char description[SOFTHCA_FABRIC_MAX_TEXT + 1];
	/* Empty unless it is attached. */
	char device[SOFTHCA_FABRIC_MAX_TEXT + 1];
	uint64_t guid;
	uint64_t system_guid;
	uint32_t vendor_id;
	uint16_t device_id;
	unsigned long line;
	/* By number. */
	struct node_port ports[];
};

struct topology {
	/* By index. The kernel's may have gaps. */
	struct node *nodes[SOFTHCA_FABRIC_MAX_NODES];
	uint32_t end;
	/* Trees for tsearch(3): of the GUIDs of nodes, and of those of ports. */
	void *node_guids, *port_guids;
	uint64_t last_guid;
};

/* The first node whose index is at least @index, or null. */
static inline struct node *node_from(const struct topology *topology, size_t index)
{
	while (index < topology->end && !topology->nodes[index])
		index++;
	return index < topology->end ? topology->nodes[index] : NULL;
}

#define for_each_node(topology, node) \
	for ((node) = node_from(topology, 0); (node); (node) = node_from(topology, (node)->index + 1))

#define for_each_port(node, port) \
	for ((port) = (node)->ports + 1; (port) <= (node)->ports + (node)->port_count; (port)++)

/* Of a cable's two ends, this is true of one. */
static inline bool is_first_end(const struct node_port *port)
{
	return port->peer && (port->node == port->peer->node ? port->number < port->peer->number :
			      port->node->index < port->peer->node->index);
}

static inline unsigned int max_ports(uint8_t type)
{
	return type == SOFTHCA_NODE_SWITCH ? SOFTHCA_FABRIC_MAX_SWITCH_PORTS :
					     SOFTHCA_FABRIC_MAX_END_PORTS;
}

/* topology.c */
extern const char *const speed_names[SOFTHCA_SPEEDS];
void *allocate(size_t size);
struct node *topology_add(struct topology *topology, uint32_t index, uint8_t type, uint8_t ports);
/* Notes the GUID that is stored at @guid. False if the tree has that one already. */
bool claim_guid(void **tree, const uint64_t *guid);
/* Fills in the GUIDs that the node lacks, once all that were given are claimed. */
void invent_guids(struct topology *topology, struct node *node);
/* Reads the like of 4xEDR. */
bool parse_rate(const char *text, struct rate *rate);
/* What people know the node by. */
const char *node_label(const struct node *node);
/* By its name, RDMA device, description or GUID. */
struct node *find_node(const struct topology *topology, const char *text);
/* NODE:PORT, or NODE alone if it has one port. */
struct node_port *find_port(const struct topology *topology, const char *text);

/* file.c. A message about a fault begins with @name and the line. */
struct topology *topology_read(FILE *file, const char *name);

/* shapes.c. These write a file. */
void write_pair(FILE *to);
void write_star(FILE *to, unsigned int adapters);
void write_fat_tree(FILE *to, unsigned int adapters);

/* print.c */
void print_graph(const struct topology *topology);
void print_nodes(const struct topology *topology);

#endif
