// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* softhca fabric: builds an InfiniBand subnet, changes it and shows it. */

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "../command.h"
#include "kernel.h"

/* libibumad sees no more devices than this. */
#define SMALL_FABRIC 32

static const char usage[] =
	"usage: softhca fabric up SOURCE [--attach NODE|all|none]...\n"
	"       softhca fabric down\n"
	"       softhca fabric show\n"
	"       softhca fabric graph [SOURCE]\n"
	"       softhca fabric generate SHAPE\n"
	"       softhca fabric pull NODE:PORT\n"
	"       softhca fabric plug NODE:PORT [NODE:PORT [RATE]]\n"
	"       softhca fabric inject NODE:PORT [loss=PERCENT] [COUNTER=NUMBER]...\n"
	"       softhca fabric add adapter|switch NAME PORTS\n"
	"       softhca fabric attach NODE [DEVICE]\n"
	"       softhca fabric detach NODE\n\n"
	"  SOURCE   a file as ibnetdiscover prints it (- is standard input), or a SHAPE\n"
	"  SHAPE    --pair, --star ADAPTERS or --fat-tree ADAPTERS\n"
	"  NODE     a name, a description, a GUID or an RDMA device\n"
	"  RATE     such as 4xEDR\n"
	"  COUNTER  an error counter as perfquery names it, such as SymbolErrorCounter\n";

struct request {
	char **words;
	int word_count;
	/* The letter of a SHAPE's option, or 0. */
	int shape;
	unsigned int adapters;
	const char **attach;
	size_t attach_count;
};

static const char *explain(int error)
{
	switch (error) {
	case EPERM:
		return "that needs root";
	case ENOLINK:
		return "the port has no cable";
	case EBUSY:
		return "a port has a cable already; pull that first";
	case EALREADY:
		return "that is so already";
	case ENOSPC:
		return "the fabric is at its limit; see softhca-fabric(1)";
	case EOPNOTSUPP:
		return "it is not an adapter";
	default:
		return strerror(error);
	}
}

static void check(int error, const char *action, const char *object)
{
	if (error)
		errx(EXIT_FAILURE, "cannot %s %s: %s", action, object, explain(error));
}

static struct topology *running_fabric(void)
{
	struct topology *topology = kernel_topology();

	if (!topology->end)
		errx(EXIT_FAILURE, "no fabric is up");
	return topology;
}

static void write_shape(FILE *to, const struct request *request)
{
	if (request->shape == 'p')
		write_pair(to);
	else if (request->shape == 's')
		write_star(to, request->adapters);
	else
		write_fat_tree(to, request->adapters);
}

static struct topology *read_source(const struct request *request)
{
	const char *name = request->shape ? "the generated topology" : request->words[0];
	FILE *file;

	if (!request->shape == !request->word_count)
		errx(EXIT_USAGE, "give either a file or a shape; see softhca fabric --help");
	if (!strcmp(name, "-"))
		return topology_read(stdin, "standard input");

	file = request->shape ? tmpfile() : fopen(name, "r");
	if (!file)
		err(EXIT_FAILURE, "cannot open %s", name);
	if (request->shape) {
		write_shape(file, request);
		if (fseek(file, 0, SEEK_SET))
			err(EXIT_FAILURE, "cannot write %s", name);
	}
	return topology_read(file, name);
}

static size_t list_adapters(const struct topology *topology, const struct node **adapters)
{
	size_t count = 0;
	struct node *node;

	for_each_node(topology, node)
		if (node->type == SOFTHCA_NODE_ADAPTER)
			adapters[count++] = node;
	return count;
}

/* Of a large fabric the default is the first adapter and the last. The list ends with null. */
static const struct node **choose_attached(const struct topology *topology,
					   const struct request *request)
{
	const struct node **chosen = allocate((topology->end + request->attach_count + 1) *
					      sizeof(*chosen));
	const char *only = request->attach_count == 1 ? request->attach[0] : "";
	size_t count = 0;

	if (!request->attach_count || !strcmp(only, "all")) {
		count = list_adapters(topology, chosen);
	} else if (strcmp(only, "none")) {
		for (; count < request->attach_count; count++)
			chosen[count] = find_node(topology, request->attach[count]);
	}
	if (!request->attach_count && count > SMALL_FABRIC) {
		chosen[1] = chosen[count - 1];
		chosen[2] = NULL;
	} else if (count > SOFTHCA_FABRIC_MAX_ATTACHED) {
		errx(EXIT_FAILURE, "at most %d adapters can be attached", SOFTHCA_FABRIC_MAX_ATTACHED);
	}
	return chosen;
}

/* For a step after the first, which has made the fabric ours. */
static void check_or_undo(int error, const char *action, const struct node *node)
{
	if (error)
		kernel_destroy();
	check(error, action, node_label(node));
}

static void build(const struct topology *topology, const struct node **attached)
{
	int error = kernel_add_node(topology->nodes[0]);
	struct node_port *port;
	struct node *node;

	if (error == EEXIST)
		errx(EXIT_FAILURE, "a fabric is up already; see softhca fabric down");
	check(error, "make", "the fabric");
	for_each_node(topology, node)
		if (node->index)
			check_or_undo(kernel_add_node(node), "add", node);
	for_each_node(topology, node)
		for_each_port(node, port)
			if (is_first_end(port))
				check_or_undo(kernel_plug(port, port->peer, port->rate), "cable", node);
	for (; *attached; attached++)
		check_or_undo(kernel_attach(*attached, NULL), "attach", *attached);
}

static void summarise(const struct topology *topology)
{
	unsigned int switches = 0, cables = 0, attached = 0;
	struct node_port *port;
	struct node *node;

	for_each_node(topology, node) {
		switches += node->type == SOFTHCA_NODE_SWITCH;
		attached += !!*node->device;
		for_each_port(node, port)
			cables += is_first_end(port);
	}
	printf("adapters: %u (%u attached), switches: %u, cables: %u\n", topology->end - switches,
	       attached, switches, cables);
}

static void run_up(const struct request *request)
{
	struct topology *topology = read_source(request);
	const struct node **attached = choose_attached(topology, request);
	sigset_t all;

	/* An interruption would leave half a fabric. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	build(topology, attached);
	summarise(running_fabric());
}

static void run_down(const struct request *request)
{
	check(kernel_destroy(), "take down", "the fabric");
}

static void run_show(const struct request *request)
{
	print_nodes(running_fabric());
}

static void run_graph(const struct request *request)
{
	print_graph(request->shape || request->word_count ? read_source(request) : running_fabric());
}

static void run_generate(const struct request *request)
{
	if (!request->shape)
		errx(EXIT_USAGE, "generate needs a shape; see softhca fabric --help");
	write_shape(stdout, request);
}

static void run_pull(const struct request *request)
{
	check(kernel_pull(find_port(running_fabric(), request->words[0])), "pull",
	      request->words[0]);
}

static void run_plug(const struct request *request)
{
	struct topology *topology = running_fabric();
	struct node_port *port = find_port(topology, request->words[0]), *peer = NULL;
	struct rate rate = DEFAULT_RATE;

	if (request->word_count > 1)
		peer = find_port(topology, request->words[1]);
	if (peer == port)
		errx(EXIT_USAGE, "a cable needs two ports");
	if (request->word_count > 2 && !parse_rate(request->words[2], &rate))
		errx(EXIT_USAGE, "a rate is 1x, 2x, 4x, 8x or 12x and a speed from SDR to NDR, not '%s'",
		     request->words[2]);
	check(kernel_plug(port, peer, rate), "plug", request->words[0]);
}

#define LOSS SOFTHCA_ERROR_COUNTERS

struct fault {
	/* enum softhca_port_counter, or LOSS */
	int kind;
	uint32_t amount;
};

static struct fault parse_fault(char *word)
{
	static const char *const kinds[] = {
		"SymbolErrorCounter", "LinkErrorRecoveryCounter", "LinkDownedCounter",
		"PortRcvErrors", "PortRcvRemotePhysicalErrors", "PortRcvSwitchRelayErrors",
		"PortXmitDiscards", "PortXmitConstraintErrors", "PortRcvConstraintErrors",
		"LocalLinkIntegrityErrors", "ExcessiveBufferOverrunErrors", "VL15Dropped",
		"PortXmitWait", [LOSS] = "loss",
	};
	const char *name = strsep(&word, "=");
	struct fault fault = {};
	double percent;
	char *end;

	while (fault.kind <= LOSS && strcasecmp(name, kinds[fault.kind]))
		fault.kind++;
	if (fault.kind > LOSS || !word)
		errx(EXIT_USAGE, "'%s' is neither loss=PERCENT nor COUNTER=NUMBER; see softhca-fabric(1)",
		     name);
	if (fault.kind != LOSS) {
		fault.amount = parse_number(name, word, UINT32_MAX);
		return fault;
	}

	percent = strtod(word, &end);
	if (end == word || (*end && strcmp(end, "%")) || !(percent >= 0 && percent <= 100))
		errx(EXIT_USAGE, "the loss must be from 0 to 100 percent, not '%s'", word);
	fault.amount = percent * (SOFTHCA_FABRIC_ALL_LOST / 100) + 0.5;
	return fault;
}

static void run_inject(const struct request *request)
{
	struct node_port *port = find_port(running_fabric(), request->words[0]);
	struct fault *faults = allocate(request->word_count * sizeof(*faults));

	for (int i = 1; i < request->word_count; i++)
		faults[i] = parse_fault(request->words[i]);
	for (int i = 1; i < request->word_count; i++)
		check(faults[i].kind == LOSS ? kernel_set_loss(port, faults[i].amount) :
		      kernel_add_errors(port, faults[i].kind, faults[i].amount),
		      "inject errors at", request->words[0]);
}

static void run_add(const struct request *request)
{
	const char *kind = request->words[0], *name = request->words[1];
	uint8_t type = strcmp(kind, "switch") ? SOFTHCA_NODE_ADAPTER : SOFTHCA_NODE_SWITCH;
	uint8_t ports = parse_number("the number of ports", request->words[2], max_ports(type));
	struct topology *topology = kernel_topology();
	struct node *node;

	if (type == SOFTHCA_NODE_ADAPTER && strcmp(kind, "adapter"))
		errx(EXIT_USAGE, "a node is an adapter or a switch, not '%s'", kind);
	if (!ports || !*name || strlen(name) > SOFTHCA_FABRIC_MAX_TEXT)
		errx(EXIT_USAGE, "a node needs a port, and a name of 1 to %d bytes",
		     SOFTHCA_FABRIC_MAX_TEXT);
	for_each_node(topology, node)
		if (!strcmp(node->name, name))
			errx(EXIT_FAILURE, "the fabric has a node '%s' already", name);
	check(topology->end == SOFTHCA_FABRIC_MAX_NODES ? ENOSPC : 0, "add", name);

	node = topology_add(topology, topology->end, type, ports);
	strcpy(node->name, name);
	strcpy(node->description, name);
	invent_guids(topology, node);
	check(kernel_add_node(node), "add", name);
}

static void run_attach(const struct request *request)
{
	const char *device = request->words[1];
	int error = kernel_attach(find_node(running_fabric(), request->words[0]), device);

	if (device && (error == EINVAL || error == ERANGE))
		errx(EXIT_USAGE, "a device's name has up to 63 letters, digits, '_', '-' and '.'");
	/* The stock core says ENFILE. */
	if (device && (error == EEXIST || error == ENFILE))
		errx(EXIT_FAILURE, "cannot attach %s: another device has that name", request->words[0]);
	check(error, "attach", request->words[0]);
}

static void run_detach(const struct request *request)
{
	check(kernel_detach(find_node(running_fabric(), request->words[0])), "detach",
	      request->words[0]);
}

static const struct action {
	const char *name;
	void (*run)(const struct request *request);
	int least, most;
	bool takes_shape;
} actions[] = {
	{ "up", run_up, 0, 1, true },
	{ "down", run_down, 0, 0, false },
	{ "show", run_show, 0, 0, false },
	{ "graph", run_graph, 0, 1, true },
	{ "generate", run_generate, 0, 0, true },
	{ "pull", run_pull, 1, 1, false },
	{ "plug", run_plug, 1, 3, false },
	{ "inject", run_inject, 2, 2 + LOSS, false },
	{ "add", run_add, 3, 3, false },
	{ "attach", run_attach, 1, 2, false },
	{ "detach", run_detach, 1, 1, false },
	{}
};

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "attach", required_argument, NULL, 'a' },
		{ "pair", no_argument, NULL, 'p' },
		{ "star", required_argument, NULL, 's' },
		{ "fat-tree", required_argument, NULL, 'f' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct request request = { .attach = allocate(argc * sizeof(*request.attach)) };
	const struct action *action = actions;
	int option;

	while ((option = getopt_long(argc, argv, "a:h", options, NULL)) != -1) {
		if (option == 'h' || option == '?' || (option != 'a' && request.shape)) {
			fputs(usage, option == 'h' ? stdout : stderr);
			return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
		}
		if (option == 'a') {
			request.attach[request.attach_count++] = optarg;
		} else {
			request.shape = option;
			request.adapters = optarg ? parse_number("the size", optarg, UINT32_MAX) : 0;
		}
	}

	request.words = argv + optind + 1;
	request.word_count = argc - optind - 1;
	while (action->name && (optind == argc || strcmp(action->name, argv[optind])))
		action++;
	if (!action->name || request.word_count < action->least || request.word_count > action->most ||
	    (request.shape && !action->takes_shape) || (request.attach_count && action->run != run_up)) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	action->run(&request);
	return EXIT_SUCCESS;
}

COMMAND(fabric, "build and change an InfiniBand subnet", run);
