// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A topology as a table and as a Graphviz graph. Its names may hold any byte. */

#include <ctype.h>
#include <infiniband/verbs.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wctype.h>

#include "topology.h"

/* Writes what is printable UTF-8, and a question mark for each other byte. */
static void print_text(const char *text, bool in_graph)
{
	setlocale(LC_CTYPE, "C.UTF-8");
	while (*text) {
		wchar_t character;
		int length = mbtowc(&character, text, strlen(text));

		if (length < 0 || !iswprint(character)) {
			putchar('?');
			text++;
			continue;
		}
		/* Graphviz reads both escapes and HTML's entities in a label. */
		if (in_graph && (*text == '"' || *text == '\\'))
			putchar('\\');
		fwrite(text, 1, length, stdout);
		if (in_graph && *text == '&')
			fputs("amp;", stdout);
		text += length;
	}
}

static void print_vertex(const struct node *node)
{
	printf("\tn%" PRIu32 " [shape=%s, label=\"", node->index,
	       node->type == SOFTHCA_NODE_SWITCH ? "box" : "ellipse");
	print_text(node_label(node), true);
	if (*node->device) {
		fputs("\\n", stdout);
		print_text(node->device, true);
	}
	if (node->ports[1].lid)
		printf("\\nLID %u", node->ports[1].lid);
	printf("\"%s];\n", *node->device ? ", style=bold" : "");
}

/* Graphviz draws the first node of an edge above the second. */
static void print_edge(const struct node_port *port, const unsigned int *heights)
{
	const struct node_port *upper = port, *lower = port->peer;

	if (heights[upper->node->index] < heights[lower->node->index]) {
		upper = port->peer;
		lower = port;
	}
	printf("\tn%" PRIu32 " -- n%" PRIu32 " [taillabel=%u, headlabel=%u%s%s];\n",
	       upper->node->index, lower->node->index, upper->number, lower->number,
	       port->pulled ? ", style=dashed" : "",
	       port->pulled || port->loss || port->peer->loss ? ", color=red" : "");
}

/* One more than the number of cables to the nearest adapter, or 0 if there is none. */
static unsigned int *measure_heights(const struct topology *topology)
{
	unsigned int *heights = allocate(topology->end * sizeof(*heights));
	struct node **queue = allocate(topology->end * sizeof(*queue)), **end = queue, *node;
	struct node_port *port;

	for_each_node(topology, node) {
		if (node->type != SOFTHCA_NODE_SWITCH) {
			heights[node->index] = 1;
			*end++ = node;
		}
	}
	for (struct node **next = queue; next < end; next++) {
		for_each_port(*next, port) {
			if (!port->peer || heights[port->peer->node->index])
				continue;
			heights[port->peer->node->index] = heights[(*next)->index] + 1;
			*end++ = port->peer->node;
		}
	}
	free(queue);
	return heights;
}

void print_graph(const struct topology *topology)
{
	unsigned int *heights = measure_heights(topology);
	struct node_port *port;
	struct node *node;

	puts("graph fabric {\n\tgraph [ranksep=0.8, nodesep=0.4];\n\tedge [fontsize=9];");
	for_each_node(topology, node)
		print_vertex(node);
	for_each_node(topology, node)
		for_each_port(node, port)
			if (is_first_end(port))
				print_edge(port, heights);
	puts("}");
	free(heights);
}

void print_nodes(const struct topology *topology)
{
	static const char *const types[] = { NULL, "adapter", "switch", "router" };
	struct node_port *port;
	struct node *node;

	printf("%-8s %-18s %-10s %5s %6s %6s  %s\n", "TYPE", "GUID", "DEVICE", "LID", "CABLES",
	       "ACTIVE", "NODE");
	for_each_node(topology, node) {
		unsigned int cables = 0, active = 0, lid = 0;

		for_each_port(node, port) {
			cables += port->peer && !port->pulled;
			active += port->state == IBV_PORT_ACTIVE;
			lid = lid ?: port->lid;
		}
		printf("%-8s 0x%016" PRIx64 " %-10s %5u %6u %6u  ", types[node->type], node->guid,
		       *node->device ? node->device : "-", lid, cables, active);
		print_text(node_label(node), false);
		putchar('\n');
	}
}
