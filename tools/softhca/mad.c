// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* softhca mad: speaks to ib_umad directly, since libibumad hides the flags written back. */

#include <endian.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <poll.h>
#include <rdma/ib_user_mad.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "command.h"
#include "port.h"

#define FIRST_VENDOR_CLASS	0x30
#define LAST_VENDOR_CLASS	0x4f
#define OPENIB_OUI		0x001405
#define METHOD_GET		0x01
#define METHOD_GET_RESP		0x81
#define STATUS_UNSUPPORTED	0x000c
#define RMPP_ACTIVE		0x01
#define MAD_DATA		216

#define ECHO_VERSION		1
#define ECHO_ATTRIBUTE		0xff00
#define MAX_DATA		(16 << 20)
/* A server's patience with the acknowledgments of a long reply. */
#define SEGMENT_TIMEOUT_MS	200
#define SEGMENT_RETRIES		25
/* The kernel says nothing of a send that fails, so a ping has its own limit too. */
#define GRACE_MS		5000
#define RMPP_GRACE_MS		80000

static const char usage[] =
	"usage: softhca mad flags [OPTION]...\n"
	"       softhca mad serve [OPTION]...\n"
	"       softhca mad ping [OPTION]... ADDRESS\n"
	"Shows the registration flags that the kernel supports, answers pings in a vendor\n"
	"class, or sends them to an IP address, a GID or a LID.\n\n"
	"  -d, --device NAME   the adapter (all; for ping, as routed)\n"
	"  -p, --port N        its port\n"
	"  -C, --class N       from 0x30 to 0x4f (0x30)\n"
	"  -o, --oui N         the vendor (0x001405)\n"
	"  -c, --count N       stop after N requests (ping: 3)\n"
	"For ping:\n"
	"  -g, --gid-index N   the source GID (as routed)\n"
	"  -s, --size BYTES    data in each request; over 216 takes RMPP (216)\n"
	"  -i, --interval MS   between requests (200)\n"
	"  -t, --timeout MS    for each try (1000)\n"
	"  -r, --retries N     tries after the first (2)\n";

struct options {
	const char *device, *address;
	unsigned int port, mgmt_class, oui, count;
	int gid_index;
	unsigned int size, interval_ms, timeout_ms, retries;
};

/* <infiniband/umad_types.h> has this too, but clashes with <rdma/ib_user_mad.h>. */
struct vendor_mad {
	__u8 base_version, mgmt_class, class_version, method;
	__be16 status, class_specific;
	__be64 tid;
	__be16 attr_id, reserved;
	__be32 attr_mod;
	__u8 rmpp_version, rmpp_type, rmpp_flags, rmpp_status;
	__be32 rmpp_segment, rmpp_length;
	__u8 padding, oui[3];
	__u8 data[];
};

struct message {
	struct ib_user_mad_hdr header;
	struct vendor_mad mad;
};

#define DATA_OFFSET offsetof(struct message, mad.data)

/* Gives a message, or NULL, room for @size bytes in all. */
static struct message *resize(struct message *message, size_t size)
{
	message = realloc(message, size);
	if (!message)
		err(EXIT_FAILURE, NULL);
	return message;
}

static int open_port(const struct port *port)
{
	int fd = open(port->node, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		err(EXIT_FAILURE, "cannot open %s%s", port->node,
		    errno == EACCES ? ", which needs root" : "");
	return fd;
}

/* Each file has one agent, whose id is therefore 0. */
static int open_agent(const struct port *port, const struct options *options, __u64 methods)
{
	struct ib_user_mad_reg_req2 request = {
		.qpn = 1,
		.mgmt_class = options->mgmt_class,
		.mgmt_class_version = ECHO_VERSION,
		.method_mask = { methods },
		.oui = options->oui,
		.rmpp_version = 1,
	};
	int fd = open_port(port);

	if (!ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &request))
		return fd;
	if (errno == EINVAL)
		errx(EXIT_FAILURE, "another agent serves class %#x, OUI 0x%06x on %s port %u",
		     options->mgmt_class, options->oui, port->device, port->number);
	err(EXIT_FAILURE, "cannot register an agent on %s port %u", port->device, port->number);
}

/* Reads into *@message, which is reallocated to fit. Returns the size. */
static size_t receive(int fd, const struct port *port, struct message **message)
{
	ssize_t size = DATA_OFFSET + MAD_DATA;

	*message = resize(*message, size);
	size = read(fd, *message, size);
	if (size < 0 && errno == ENOSPC) {
		size = (*message)->header.length;
		*message = resize(*message, size);
		size = read(fd, *message, size);
	}
	if (size < 0 && errno == EIO)
		errx(EXIT_FAILURE, "%s was removed", port->device);
	if (size < 0)
		err(EXIT_FAILURE, "cannot read %s", port->node);
	return size;
}

static int show_flags(const struct port *ports, size_t count, const struct options *options)
{
	for (const struct port *port = ports; port < ports + count; port++) {
		/* Asked for every flag, the kernel refuses and says which it has. */
		struct ib_user_mad_reg_req2 request = { .qpn = 1, .flags = ~0U };
		int fd = open_port(port);

		if (!ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &request) || errno != EINVAL ||
		    request.flags == ~0U)
			err(EXIT_FAILURE, "%s does not report its flags", port->node);
		printf("%s port %u (%s): supported flags %#x%s\n", port->device, port->number,
		       port->node, request.flags,
		       request.flags & IB_USER_MAD_USER_RMPP ? " IB_USER_MAD_USER_RMPP" : "");
		close(fd);
	}
	return EXIT_SUCCESS;
}

/* Returns whether the message was a request, and has been answered. */
static bool serve_one(int fd, const struct port *port, struct message **buffer)
{
	size_t size = receive(fd, port, buffer);
	struct message *message = *buffer;
	struct ib_user_mad_hdr *header = &message->header;
	struct vendor_mad *mad = &message->mad;
	bool rmpp = mad->rmpp_flags & RMPP_ACTIVE;
	char peer[INET6_ADDRSTRLEN];

	if (header->grh_present)
		gid_text(header->gid, peer);
	else
		sprintf(peer, "LID %u", be16toh(header->lid));
	if (header->status)
		return false;

	mad->method = METHOD_GET_RESP;
	mad->status = htobe16(be16toh(mad->attr_id) == ECHO_ATTRIBUTE ? 0 : STATUS_UNSUPPORTED);
	header->timeout_ms = rmpp ? SEGMENT_TIMEOUT_MS : 0;
	header->retries = SEGMENT_RETRIES;
	if (write(fd, message, size) < 0) {
		/* EINVAL: the request was repeated while its reply is on the way. */
		if (errno != EINVAL)
			warn("cannot answer %s", peer);
		return false;
	}
	printf("%zu bytes from %s to %s: seq=%u\n", size - DATA_OFFSET, peer, port->device,
	       (uint32_t)be64toh(mad->tid));
	return true;
}

/* Closing the file would cancel a long reply, and nothing says when that has arrived. */
static void linger(const struct message *last)
{
	if (last->mad.rmpp_flags & RMPP_ACTIVE)
		sleep(SEGMENT_TIMEOUT_MS * SEGMENT_RETRIES / 1000);
}

static int serve(const struct port *ports, size_t count, const struct options *options)
{
	struct message *message = NULL;
	struct pollfd *files = calloc(count, sizeof(*files));
	unsigned int answered = 0;

	if (!files)
		err(EXIT_FAILURE, NULL);
	for (size_t i = 0; i < count; i++) {
		files[i].fd = open_agent(&ports[i], options, 1 << METHOD_GET);
		files[i].events = POLLIN;
	}
	for (size_t i = 0; i < count; i++)
		printf("serving class %#x, OUI 0x%06x on %s port %u\n", options->mgmt_class,
		       options->oui, ports[i].device, ports[i].number);

	for (;;) {
		if (poll(files, count, -1) < 0)
			err(EXIT_FAILURE, "poll");
		for (size_t i = 0; i < count; i++) {
			if (files[i].revents && serve_one(files[i].fd, &ports[i], &message) &&
			    options->count && ++answered == options->count) {
				linger(message);
				free(message);
				free(files);
				return EXIT_SUCCESS;
			}
		}
	}
}

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static struct message *new_request(const struct route *route, const struct options *options)
{
	struct message *request = resize(NULL, DATA_OFFSET + options->size);

	request->header = (struct ib_user_mad_hdr){
		.timeout_ms = options->timeout_ms,
		.retries = options->retries,
		.qpn = htobe32(1),
		.lid = htobe16(route->lid),
		.grh_present = !route->lid,
		.gid_index = route->gid_index,
		.hop_limit = 64,
	};
	memcpy(request->header.gid, &route->destination, sizeof(request->header.gid));
	request->mad = (struct vendor_mad){
		.base_version = 1,
		.mgmt_class = options->mgmt_class,
		.class_version = ECHO_VERSION,
		.method = METHOD_GET,
		.attr_id = htobe16(ECHO_ATTRIBUTE),
		.rmpp_flags = options->size > MAD_DATA ? RMPP_ACTIVE : 0,
		.oui = { options->oui >> 16, options->oui >> 8, options->oui },
	};
	for (unsigned int i = 0; i < options->size; i++)
		request->mad.data[i] = random();
	return request;
}

/* Sends the request and waits. Returns what went wrong, or NULL. */
static const char *exchange(int fd, const struct port *port, struct message *request,
			    size_t size, struct message **buffer)
{
	bool rmpp = request->mad.rmpp_flags;
	double limit = now_ms() + request->header.timeout_ms * (request->header.retries + 1.0) +
		       (rmpp ? RMPP_GRACE_MS : GRACE_MS);
	const struct message *reply;
	size_t received;

	if (write(fd, request, DATA_OFFSET + size) < 0) {
		if (errno == ETIMEDOUT)
			return "unreachable: no answer to the neighbour lookup";
		err(EXIT_FAILURE, "cannot send from %s", port->device);
	}
	do {
		struct pollfd file = { .fd = fd, .events = POLLIN };
		double left = limit - now_ms();

		if (left < 0 || !poll(&file, 1, left < INT_MAX ? (int)left : -1))
			return "the transfer failed";
		received = receive(fd, port, buffer);
		reply = *buffer;
	} while ((uint32_t)be64toh(reply->mad.tid) != be64toh(request->mad.tid));

	if (reply->header.status)
		return "timed out";
	if (reply->mad.status == htobe16(STATUS_UNSUPPORTED))
		return "refused: the peer is there, but does not serve these pings";
	if (reply->mad.status)
		return "refused with an error status";
	if (received < DATA_OFFSET + size || memcmp(reply->mad.data, request->mad.data, size))
		return "the reply has other data";
	return NULL;
}

static int ping(const struct port *ports, size_t count, const struct options *options)
{
	struct route route = find_route(ports, count, options->device || count == 1,
					options->gid_index, options->address);
	struct message *request = new_request(&route, options), *reply = NULL;
	char source[INET6_ADDRSTRLEN], peer[INET6_ADDRSTRLEN];
	unsigned int total = options->count ?: 3, answered = 0;
	int fd = open_agent(route.port, options, 0);

	printf("pinging %s from %s port %u, GID %u (%s): class %#x, OUI 0x%06x\n",
	       gid_text(&route.destination, peer), route.port->device, route.port->number,
	       route.gid_index, gid_text(&route.source, source), options->mgmt_class,
	       options->oui);
	for (unsigned int sent = 0; sent < total; sent++) {
		const char *failure;
		double start;

		if (sent)
			poll(NULL, 0, options->interval_ms);
		request->mad.tid = htobe64(sent + 1);
		start = now_ms();
		failure = exchange(fd, route.port, request, options->size, &reply);
		if (failure)
			printf("seq=%u %s\n", sent + 1, failure);
		else
			printf("%u bytes from %s: seq=%u time=%.3f ms\n", options->size, peer,
			       sent + 1, now_ms() - start);
		answered += !failure;
	}
	printf("%u sent, %u answered\n", total, answered);
	free(request);
	free(reply);
	return answered == total ? EXIT_SUCCESS : EXIT_FAILURE;
}

static unsigned int parse_between(const char *what, unsigned int least, unsigned int most)
{
	uint64_t value = parse_number(what, optarg, UINT64_MAX);

	if (value < least || value > most)
		errx(EXIT_USAGE, "%s must be from %u to %u, not '%s'", what, least, most, optarg);
	return value;
}

static void set_option(struct options *options, int letter)
{
	switch (letter) {
	case 'd':
		options->device = optarg;
		break;
	case 'p':
		options->port = parse_between("the port", 1, 254);
		break;
	case 'C':
		options->mgmt_class = parse_between("a vendor class (0x30 to 0x4f)",
						    FIRST_VENDOR_CLASS, LAST_VENDOR_CLASS);
		break;
	case 'o':
		options->oui = parse_between("the OUI", 1, 0xffffff);
		break;
	case 'c':
		options->count = parse_between("the count", 1, UINT_MAX);
		break;
	case 'g':
		options->gid_index = parse_between("the GID index", 0, 255);
		break;
	case 's':
		options->size = parse_between("the size", 0, MAX_DATA);
		break;
	case 'i':
		options->interval_ms = parse_between("the interval", 0, INT_MAX);
		break;
	case 't':
		options->timeout_ms = parse_between("the timeout", 1, INT_MAX);
		break;
	case 'r':
		options->retries = parse_between("the retries", 0, INT_MAX);
		break;
	}
}

static const struct action {
	const char *name;
	/* The options that it takes. */
	const char *letters;
	int operands;
	int (*run)(const struct port *ports, size_t count, const struct options *options);
} actions[] = {
	{ "flags", "dp", 0, show_flags },
	{ "serve", "dpCoc", 0, serve },
	{ "ping", "dpCocgsitr", 1, ping },
	{}
};

static int run_mad(int argc, char **argv)
{
	static const struct option names[] = {
		{ "device", required_argument, NULL, 'd' },
		{ "port", required_argument, NULL, 'p' },
		{ "class", required_argument, NULL, 'C' },
		{ "oui", required_argument, NULL, 'o' },
		{ "count", required_argument, NULL, 'c' },
		{ "gid-index", required_argument, NULL, 'g' },
		{ "size", required_argument, NULL, 's' },
		{ "interval", required_argument, NULL, 'i' },
		{ "timeout", required_argument, NULL, 't' },
		{ "retries", required_argument, NULL, 'r' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct options options = {
		.mgmt_class = FIRST_VENDOR_CLASS,
		.oui = OPENIB_OUI,
		.gid_index = -1,
		.size = MAD_DATA,
		.interval_ms = 200,
		.timeout_ms = 1000,
		.retries = 2,
	};
	const struct action *action = actions;
	struct port *ports;
	int letter, status;
	size_t count;

	while (action->name && (argc < 2 || strcmp(action->name, argv[1])))
		action++;
	while ((letter = getopt_long(argc, argv, "d:p:C:o:c:g:s:i:t:r:h", names, NULL)) != -1) {
		if (letter == 'h') {
			fputs(usage, stdout);
			return EXIT_SUCCESS;
		}
		if (letter == '?' || !action->name)
			goto misused;
		if (!strchr(action->letters, letter))
			errx(EXIT_USAGE, "mad %s takes no option -%c", action->name, letter);
		set_option(&options, letter);
	}
	if (!action->name || argc - optind != 1 + action->operands)
		goto misused;
	options.address = argv[optind + 1];

	count = find_umad_ports(options.device, options.port, &ports);
	status = action->run(ports, count, &options);
	free(ports);
	return status;

misused:
	fputs(usage, stderr);
	return EXIT_USAGE;
}

COMMAND(mad, "show registration flags; serve and ping a vendor class", run_mad);
