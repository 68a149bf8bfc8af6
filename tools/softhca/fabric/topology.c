// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <err.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "../command.h"
#include "topology.h"

/*
 * Locally administered, so no vendor's. ib_srpt listens on its GUID, and a service id must
 * not begin with 0x02. Each node gets a run for itself and its ports.
 */
#define FIRST_GUID	0x0653484300000000ULL
#define GUIDS_OF_NODE	16

const char *const speed_names[] = { "SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR" };

void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		err(EXIT_FAILURE, NULL);
	return memory;
}

struct node *topology_add(struct topology *topology, uint32_t index, uint8_t type, uint8_t ports)
{
	struct node *node = allocate(sizeof(*node) + (ports + 1) * sizeof(*node->ports));

	node->index = index;
	node->type = type;
	node->port_count = ports;
	for (int number = 0; number <= ports; number++)
		node->ports[number] = (struct node_port){ .node = node, .number = number };
	topology->nodes[index] = node;
	if (index >= topology->end)
		topology->end = index + 1;
	return node;
}

static int compare_guids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(uint64_t));
}

bool claim_guid(void **tree, const uint64_t *guid)
{
	const uint64_t **found = tsearch(guid, tree, compare_guids);

	if (!found)
		err(EXIT_FAILURE, NULL);
	return *found == guid;
}

static uint64_t next_guid(struct topology *topology)
{
	topology->last_guid = (topology->last_guid ?: FIRST_GUID) + GUIDS_OF_NODE;
	return topology->last_guid;
}

void invent_guids(struct topology *topology, struct node *node)
{
	bool is_switch = node->type == SOFTHCA_NODE_SWITCH;

	if (!node->guid) {
		do
			node->guid = next_guid(topology);
		while (!claim_guid(&topology->node_guids, &node->guid));
	}
	node->system_guid = node->system_guid ?: node->guid;

	for (int number = !is_switch; number <= (is_switch ? 0 : node->port_count); number++) {
		uint64_t *guid = &node->ports[number].guid;

		if (*guid)
			continue;
		*guid = node->guid + number;
		while (!*guid || !claim_guid(&topology->port_guids, guid))
			*guid = next_guid(topology) + number;
	}
}

bool parse_rate(const char *text, struct rate *rate)
{
	char *rest;
	unsigned long lanes = strtoul(text, &rest, 10);

	if ((lanes != 1 && lanes != 2 && lanes != 4 && lanes != 8 && lanes != 12) ||
	    strncasecmp(rest, "x", 1))
		return false;
	for (int speed = 0; speed < SOFTHCA_SPEEDS; speed++) {
		if (!strcasecmp(rest + 1, speed_names[speed])) {
			*rate = (struct rate){ lanes, speed };
			return true;
		}
	}
	return false;
}

const char *node_label(const struct node *node)
{
	return *node->description ? node->description : node->name;
}

static bool has_guid(const struct node *node, const char *text)
{
	char *end;

	if (*text && text[1] == '-')
		text += 2;
	return strtoull(text, &end, 16) == node->guid && !*end;
}

static bool has_name(const struct node *node, const char *text)
{
	return !strcmp(node->name, text);
}

static bool has_device(const struct node *node, const char *text)
{
	return *text && !strcmp(node->device, text);
}

static bool has_description(const struct node *node, const char *text)
{
	return !strcmp(node->description, text);
}

static struct node *look_up(const struct topology *topology, const char *text)
{
	static bool (*const tests[])(const struct node *, const char *) = {
		has_name, has_device, has_description, has_guid, NULL
	};
	struct node *node, *found = NULL;

	for (int i = 0; tests[i] && !found; i++) {
		for_each_node(topology, node) {
			if (!tests[i](node, text))
				continue;
			if (found)
				errx(EXIT_FAILURE, "'%s' could be %s or %s; give a name or a GUID",
				     text, found->name, node->name);
			found = node;
		}
	}
	return found;
}

struct node *find_node(const struct topology *topology, const char *text)
{
	struct node *node = look_up(topology, text);

	if (!node)
		errx(EXIT_FAILURE, "the fabric has no node '%s'", text);
	return node;
}

struct node_port *find_port(const struct topology *topology, const char *text)
{
	struct node *node = look_up(topology, text);
	const char *colon = strrchr(text, ':');
	unsigned int number = 1;

	if (!node && colon) {
		node = find_node(topology, strndupa(text, colon - text));
		number = parse_number("a port", colon + 1, UINT8_MAX);
	} else if (find_node(topology, text)->port_count > 1) {
		errx(EXIT_USAGE, "'%s' has several ports: name one as NODE:PORT", text);
	}
	if (!number || number > node->port_count)
		errx(EXIT_FAILURE, "%s has ports 1 to %u, not %u", node_label(node), node->port_count,
		     number);
	return &node->ports[number];
}
