// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Topology files: what ibnetdiscover prints, and the shorter form that ibsim also reads. */

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "topology.h"

#define MAX_LINE	4096
#define MAX_LINES	(16 * SOFTHCA_FABRIC_MAX_PORTS)
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
#define BLANKS		" \t\r\f\v"
#define HEX_DIGITS	"0123456789abcdefABCDEF"
#define GUID_DIGITS	16

/* A cable as one line gives it. Its far node may come later in the file. */
struct mention {
	struct mention *next;
	struct node_port *port;
	char peer_name[SOFTHCA_FABRIC_MAX_TEXT + 1];
	uint8_t peer_port;
	uint64_t peer_guid;
	struct rate rate;
	unsigned long line;
};

struct reader {
	const char *file_name;
	unsigned long line;
	/* What is left of the line. */
	char *at;

	struct topology *topology;
	/* A tree of the nodes' names, for tsearch(3). */
	void *names;
	unsigned long port_total;
	struct mention *mentions, **last_mention;
	/* The node whose ports follow. */
	struct node *node;

	/* The GUIDs are for the next node alone, and the ids for all that follow. */
	uint64_t guid, port_guid, system_guid, vendor_id, device_id;
};

__attribute__((noreturn, format(printf, 2, 3)))
static void fail(const struct reader *reader, const char *format, ...)
{
	char cause[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	for (char *at = cause; *at; at++)
		if (iscntrl((unsigned char)*at))
			*at = '?';
	errx(EXIT_FAILURE, "%s: line %lu: %s", reader->file_name, reader->line, cause);
}

static char peek(struct reader *reader)
{
	reader->at += strspn(reader->at, BLANKS);
	return *reader->at;
}

static bool take(struct reader *reader, const char *text)
{
	bool found = peek(reader) && !strncasecmp(reader->at, text, strlen(text));

	if (found)
		reader->at += strlen(text);
	return found;
}

static bool at_end(struct reader *reader)
{
	return !peek(reader) || *reader->at == '#';
}

__attribute__((noreturn))
static void unexpected(struct reader *reader, const char *wanted)
{
	if (!peek(reader))
		fail(reader, "expected %s, but the line ends", wanted);
	if (*reader->at == '\033')
		fail(reader, "expected %s, not a terminal's colour code; save the file without them",
		     wanted);
	if (!isascii(*reader->at))
		fail(reader, "expected %s, not '%.30s'; is that a typographic quote or space?", wanted,
		     reader->at);
	fail(reader, "expected %s, not '%.30s'", wanted, reader->at);
}

static void expect(struct reader *reader, const char *text, const char *wanted)
{
	if (!take(reader, text))
		unexpected(reader, wanted);
}

static uint64_t number(struct reader *reader, const char *what, int base, uint64_t min,
		       uint64_t max)
{
	unsigned char first = peek(reader);
	const char *start = reader->at;
	uint64_t value;

	if (base == 16 ? !isxdigit(first) : !isdigit(first))
		unexpected(reader, what);
	errno = 0;
	value = strtoull(start, &reader->at, strncasecmp(start, "0x", 2) ? base : 16);
	if (errno || value < min || value > max)
		fail(reader, base == 16 ? "%s must be from %#" PRIx64 " to %#" PRIx64 ", not %.*s" :
					  "%s must be from %" PRIu64 " to %" PRIu64 ", not %.*s",
		     what, min, max, (int)(reader->at - start), start);
	return value;
}

/* Returns 0 if there is none. */
static uint64_t guid_in_brackets(struct reader *reader)
{
	uint64_t guid;

	if (!take(reader, "("))
		return 0;
	guid = number(reader, "a port's GUID", 16, 0, UINT64_MAX);
	expect(reader, ")", "')' after the GUID");
	return guid;
}

/* ibnetdiscover names a node by a letter for its type, and its GUID. */
static bool is_guid_name(const char *name)
{
	return strlen(name) == 2 + GUID_DIGITS && strchr("HSRhsr", *name) && name[1] == '-' &&
	       strspn(name + 2, HEX_DIGITS) == GUID_DIGITS;
}

static void read_name(struct reader *reader, char name[SOFTHCA_FABRIC_MAX_TEXT + 1])
{
	size_t length;

	expect(reader, "\"", "a node's name in double quotes");
	length = strcspn(reader->at, "\"");
	if (!reader->at[length])
		fail(reader, "a name lacks its closing quote");
	if (!length || length > SOFTHCA_FABRIC_MAX_TEXT)
		fail(reader, "a name must have from 1 to %d bytes", SOFTHCA_FABRIC_MAX_TEXT);
	*(char *)mempcpy(name, reader->at, length) = '\0';
	reader->at += length + 1;

	if (is_guid_name(name))
		sprintf(name, "%c-%016llx", toupper(*name), strtoull(name + 2, NULL, 16));
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

static struct node *node_of_name(char *const *found)
{
	return found ? (struct node *)(*found - offsetof(struct node, name)) : NULL;
}

static void claim(struct reader *reader, void **tree, const uint64_t *guid, const char *kind)
{
	if (*guid && !claim_guid(tree, guid))
		fail(reader, "another %s has the GUID 0x%016" PRIx64 " already", kind, *guid);
}

static void set_port_guid(struct reader *reader, struct node_port *port, uint64_t guid)
{
	if (port->node->type == SOFTHCA_NODE_SWITCH)
		port = port->node->ports;
	if (!guid || guid == port->guid)
		return;
	if (port->guid)
		fail(reader, "\"%s\"[%u] has the GUID 0x%016" PRIx64 " elsewhere", port->node->name,
		     port->number, port->guid);
	port->guid = guid;
	claim(reader, &reader->topology->port_guids, &port->guid, "port");
}

/* A comment that opens with a quote is the description, which may hold quotes itself. */
static void read_description(struct reader *reader, struct node *node)
{
	char *end;

	strcpy(node->description, node->name);
	if (!take(reader, "#"))
		return;
	end = strrchr(reader->at, '"');
	node->enhanced = strstr(end ?: reader->at, "enhanced port 0");
	if (take(reader, "\"") && end >= reader->at)
		snprintf(node->description, sizeof(node->description), "%.*s",
			 (int)(end - reader->at), reader->at);
}

static void read_node(struct reader *reader, uint8_t type)
{
	uint8_t ports = number(reader, "the number of ports", 10, 1, max_ports(type));
	struct topology *topology = reader->topology;
	struct node *node, *namesake;

	reader->port_total += ports;
	if (topology->end == SOFTHCA_FABRIC_MAX_NODES || reader->port_total > SOFTHCA_FABRIC_MAX_PORTS)
		fail(reader, "a fabric has at most %d nodes and %d ports", SOFTHCA_FABRIC_MAX_NODES,
		     SOFTHCA_FABRIC_MAX_PORTS);
	node = topology_add(topology, topology->end, type, ports);
	node->line = reader->line;
	read_name(reader, node->name);
	if (!at_end(reader))
		unexpected(reader, "the end of the line after the node's name");
	read_description(reader, node);

	namesake = node_of_name(tsearch(node->name, &reader->names, compare_names));
	if (!namesake)
		err(EXIT_FAILURE, NULL);
	if (namesake != node)
		fail(reader, "\"%s\" was defined in line %lu already", node->name, namesake->line);

	node->guid = reader->guid;
	if (!node->guid && is_guid_name(node->name))
		node->guid = strtoull(node->name + 2, NULL, 16);
	claim(reader, &topology->node_guids, &node->guid, "node");
	if (type == SOFTHCA_NODE_SWITCH)
		set_port_guid(reader, node->ports, reader->port_guid);
	node->system_guid = reader->system_guid;
	node->vendor_id = reader->vendor_id;
	node->device_id = reader->device_id;
	reader->guid = 0;
	reader->port_guid = 0;
	reader->system_guid = 0;
	reader->node = node;
}

/* What follows the opening bracket. With "ibnetdiscover -g" a chassis's own number follows too. */
static uint8_t port_number(struct reader *reader, const char *what, unsigned int ports)
{
	uint8_t port = number(reader, what, 10, 1, ports);

	expect(reader, "]", "']' after the port's number");
	if (take(reader, "[ext")) {
		number(reader, "the outer port's number", 10, 0, UINT16_MAX);
		expect(reader, "]", "']' after the port's number");
	}
	return port;
}

static unsigned int highest_bit(unsigned int mask)
{
	return 31 - __builtin_clz(mask);
}

/* ibsim's options are PortInfo's masks, but its examples write w=4 and w=12 for the lanes. */
static void read_options(struct reader *reader, struct rate *rate)
{
	static const uint8_t lanes_of_bit[] = { 1, 4, 8, 12, 2 };
	unsigned int mask;

	while (!at_end(reader)) {
		if (take(reader, "w=")) {
			mask = number(reader, "a width", 10, 1, 31);
			rate->lanes = mask == 4 ? 4 : lanes_of_bit[highest_bit(mask)];
		} else if (take(reader, "s=")) {
			mask = number(reader, "a speed", 10, 0, 7) ?: 1 << SOFTHCA_SPEED_QDR;
			if (rate->speed < SOFTHCA_SPEED_FDR || rate->speed == SOFTHCA_SPEEDS)
				rate->speed = highest_bit(mask);
		} else if (take(reader, "e=")) {
			mask = number(reader, "an extended speed", 10, 0, 15);
			if (mask)
				rate->speed = SOFTHCA_SPEED_FDR + highest_bit(mask);
		} else {
			unexpected(reader, "the end of the line after the far port");
		}
	}
}

/* ibnetdiscover ends its comment with the far LID and the rate. Any other comment is just one. */
static void read_rate(struct reader *reader, struct rate *rate)
{
	char *rest = strrchr(reader->at, '"') ?: reader->at, word[16];

	while ((rest = strstr(rest + 1, "lid ")))
		if (sscanf(rest, "lid %*5[0-9] %15s", word) == 1)
			parse_rate(word, rate);
}

static void read_port(struct reader *reader)
{
	struct mention *mention;
	struct node_port *port;

	if (!reader->node)
		fail(reader, "a port comes before any Switch or Ca line");
	port = &reader->node->ports[port_number(reader, "this node's port",
						reader->node->port_count)];
	if (port->line)
		fail(reader, "port %u was given in line %lu already", port->number, port->line);
	port->line = reader->line;
	set_port_guid(reader, port, guid_in_brackets(reader));

	mention = allocate(sizeof(*mention));
	*mention = (struct mention){ .port = port, .peer_port = 1, .rate.speed = SOFTHCA_SPEEDS };
	mention->line = reader->line;
	*reader->last_mention = mention;
	reader->last_mention = &mention->next;

	read_name(reader, mention->peer_name);
	if (take(reader, "["))
		mention->peer_port = port_number(reader, "the far port",
						 SOFTHCA_FABRIC_MAX_SWITCH_PORTS);
	mention->peer_guid = guid_in_brackets(reader);
	read_options(reader, &mention->rate);
	if (*reader->at)
		read_rate(reader, &mention->rate);
}

static bool take_word(struct reader *reader, const char *word)
{
	char *start = reader->at;

	if (take(reader, word) && !isalpha((unsigned char)*reader->at))
		return true;
	reader->at = start;
	return false;
}

static bool read_setting(struct reader *reader)
{
	const struct {
		const char *key;
		uint64_t *value, max;
	} settings[] = {
		{ "vendid", &reader->vendor_id, 0xffffff },
		{ "devid", &reader->device_id, UINT16_MAX },
		{ "sysimgguid", &reader->system_guid, UINT64_MAX },
		{ "switchguid", &reader->guid, UINT64_MAX },
		{ "caguid", &reader->guid, UINT64_MAX },
		{ "hcaguid", &reader->guid, UINT64_MAX },
		{ "rtguid", &reader->guid, UINT64_MAX },
		{}
	}, *setting = settings;

	while (setting->key && !take_word(reader, setting->key))
		setting++;
	if (!setting->key)
		return false;

	expect(reader, "=", "'='");
	*setting->value = number(reader, setting->key, 16, 0, setting->max);
	if (setting->value == &reader->guid)
		reader->port_guid = guid_in_brackets(reader);
	if (!at_end(reader))
		unexpected(reader, "the end of the line after the number");
	return true;
}

static void read_statement(struct reader *reader)
{
	/* "ibnetdiscover -g" has headings. */
	if (at_end(reader) || take_word(reader, "Chassis") || take(reader, "Non-Chassis") ||
	    take(reader, "Hostname:") || read_setting(reader))
		return;

	if (take(reader, "["))
		read_port(reader);
	else if (take_word(reader, "Switch"))
		read_node(reader, SOFTHCA_NODE_SWITCH);
	else if (take_word(reader, "Ca") || take_word(reader, "Hca"))
		read_node(reader, SOFTHCA_NODE_ADAPTER);
	else if (take_word(reader, "Rt"))
		read_node(reader, SOFTHCA_NODE_ROUTER);
	else if (take_word(reader, "include") || take_word(reader, "do") || take(reader, "@"))
		fail(reader, "ibsim's includes, commands and aliases are not supported");
	else
		unexpected(reader, "a Switch, a Ca, a [port] or a setting");
}

/* Takes LF, CRLF and CR. False at the end of the file. */
static bool next_line(struct reader *reader, FILE *file, char line[MAX_LINE + 1])
{
	size_t length = 0;
	int byte;

	if (++reader->line > MAX_LINES)
		fail(reader, "a file has at most %d lines", MAX_LINES);
	while ((byte = getc(file)) != EOF && byte != '\n' && byte != '\r') {
		if (!byte)
			fail(reader, "a NUL byte: this is UTF-16 or no text; save it as UTF-8");
		if (length == MAX_LINE)
			fail(reader, "a line has at most %d bytes", MAX_LINE);
		line[length++] = byte;
	}
	if (ferror(file))
		err(EXIT_FAILURE, "cannot read %s", reader->file_name);
	if (byte == '\r') {
		int next = getc(file);

		if (next != '\n')
			ungetc(next, file);
	}
	line[length] = '\0';
	reader->at = line;
	return length || byte != EOF;
}

static void check_free(struct reader *reader, const struct node_port *port,
		       const struct node_port *peer)
{
	if (port->peer && port->peer != peer)
		fail(reader, "\"%s\"[%u] is cabled to \"%s\"[%u] in line %lu", port->node->name,
		     port->number, port->peer->node->name, port->peer->number, port->line);
}

/* One end is enough to name a cable. If the two give different rates, the lower counts. */
static void connect_mention(struct reader *reader, const struct mention *mention)
{
	struct node *node = node_of_name(tfind(mention->peer_name, &reader->names, compare_names));
	struct node_port *port = mention->port, *peer;
	struct rate rate = mention->rate;

	reader->line = mention->line;
	if (!node)
		fail(reader, "the file defines no node \"%s\"", mention->peer_name);
	if (mention->peer_port > node->port_count)
		fail(reader, "\"%s\" has ports 1 to %u, not %u", node->name, node->port_count,
		     mention->peer_port);
	peer = &node->ports[mention->peer_port];
	if (peer == port)
		fail(reader, "port %u is cabled to itself", port->number);
	check_free(reader, port, peer);
	check_free(reader, peer, port);
	set_port_guid(reader, peer, mention->peer_guid);

	if (port->peer && port->rate.lanes && (!rate.lanes || port->rate.lanes < rate.lanes))
		rate.lanes = port->rate.lanes;
	if (port->peer && port->rate.speed < rate.speed)
		rate.speed = port->rate.speed;
	port->peer = peer;
	peer->peer = port;
	port->rate = rate;
	peer->rate = rate;
	port->line = mention->line;
	peer->line = mention->line;
}

static void complete_node(struct topology *topology, struct node *node)
{
	struct node_port *port;

	invent_guids(topology, node);
	for_each_port(node, port) {
		port->rate.lanes = port->rate.lanes ?: DEFAULT_RATE.lanes;
		if (port->rate.speed == SOFTHCA_SPEEDS)
			port->rate.speed = DEFAULT_RATE.speed;
	}
}

static void keep(void *name)
{
}

struct topology *topology_read(FILE *file, const char *name)
{
	struct reader reader = { .file_name = name, .last_mention = &reader.mentions };
	struct mention *mention;
	char line[MAX_LINE + 1];
	struct node *node;

	reader.topology = allocate(sizeof(*reader.topology));
	while (next_line(&reader, file, line)) {
		/* Files that were joined have one in the middle. */
		take(&reader, BYTE_ORDER_MARK);
		read_statement(&reader);
	}
	if (!reader.topology->end)
		errx(EXIT_FAILURE, "%s: the file defines no node", name);

	while ((mention = reader.mentions)) {
		connect_mention(&reader, mention);
		reader.mentions = mention->next;
		free(mention);
	}
	for_each_node(reader.topology, node)
		complete_node(reader.topology, node);
	tdestroy(reader.names, keep);
	return reader.topology;
}
