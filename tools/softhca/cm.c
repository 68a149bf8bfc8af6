// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* softhca cm: both ends of a connection, driven by one loop over events. */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "cm_echo.h"
#include "command.h"
#include "port.h"

#define MAGIC			"softhca"
#define PSN_MASK		0xffffff
/* 67 ms, which also sets the QP's timeout. */
#define PACKET_LIFE_TIME	14
#define QP_RETRIES		7
/* For the peer's data, once the CM has stopped watching over it. */
#define ECHO_TIMEOUT_MS		60000
/* A listener holds memory for each. */
#define MAX_CONNECTIONS		64

static const char usage[] =
	"usage: softhca cm listen [OPTION]... SERVICE_ID\n"
	"       softhca cm connect [OPTION]... ADDRESS SERVICE_ID\n"
	"Connects an RC queue pair to a listener at an IP address, GID or LID, has data\n"
	"checked at both ends, and disconnects.\n\n"
	"  -d, --device NAME   the adapter (all; for connect, as routed)\n"
	"For listen:\n"
	"  -m, --mask MASK     the bits of the service id that must match (all)\n"
	"  -c, --count N       stop after N connections\n"
	"For connect:\n"
	"  -g, --gid-index N   the source GID, and so the version of RoCE (as routed, v2)\n"
	"  -s, --size BYTES    data to send and to get back (4096)\n"
	"  -t, --timeout MS    for each try, rounded up (1000)\n"
	"  -r, --retries N     tries after the first, up to 15 (4)\n";

struct options {
	const char *device, *address;
	uint64_t service_id, mask;
	unsigned int count, size, timeout_ms, retries;
	int gid_index;
};

/* Opens the private data of our REQ and REP. Other programs get a connection without data. */
struct hello {
	char magic[sizeof(MAGIC)];
	__be32 size;
	__be32 seed;
};

struct adapter {
	const char *name;
	struct ibv_context *verbs;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ib_cm_device *cm;
	struct ib_cm_id *listener;
};

struct connection {
	struct ib_cm_id *id;
	struct echo echo;
	char peer[INET6_ADDRSTRLEN];
	bool checked;
	/* By us, so it does not count. */
	bool rejected;
	/* The active side's, to send again. */
	bool active;
	struct ibv_sa_path_rec path;
	struct ib_cm_req_param req;
	struct hello hello;
};

static struct {
	unsigned int open, ended, failed;
	/* Only data is awaited. */
	bool echoing;
} progress;

/* Zeroed, and never null. */
static void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		err(EXIT_FAILURE, NULL);
	return memory;
}

static void end(struct connection *conn)
{
	ib_cm_destroy_id(conn->id);
	echo_destroy(&conn->echo);
	progress.open--;
	progress.ended += !conn->rejected;
	free(conn);
}

/* Says why, and returns false: the connection is over. */
static bool __attribute__((format(printf, 2, 3))) fail(struct connection *conn,
							const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	warnx("%s: %s", conn->peer, text);
	progress.failed++;
	return false;
}

static uint32_t random_word(void)
{
	uint32_t word;

	if (getrandom(&word, sizeof(word), 0) != sizeof(word))
		err(EXIT_FAILURE, "getrandom");
	return word;
}

static struct connection *new_connection(struct ib_cm_id *id, const union ibv_gid *peer)
{
	struct connection *conn = allocate(1, sizeof(*conn));

	conn->id = id;
	conn->echo.first_psn = random_word() & PSN_MASK;
	id->context = conn;
	gid_text(peer, conn->peer);
	progress.open++;
	return conn;
}

static uint64_t service_of(struct ib_cm_id *id, uint64_t *mask)
{
	struct ib_cm_attr_param attr;

	if (ib_cm_attr_id(id, &attr))
		err(EXIT_FAILURE, "cannot read the service id");
	if (mask)
		*mask = be64toh(attr.service_mask);
	return be64toh(attr.service_id);
}

static bool create_qp(struct connection *conn, struct adapter *adapter)
{
	if (echo_create(&conn->echo, adapter->pd, adapter->channel, conn))
		return true;
	return fail(conn, "cannot set up a QP for %u bytes: %m%s", conn->echo.size,
		    errno == ENOMEM ? " (see ulimit -l)" : "");
}

static enum ibv_mtu port_mtu(struct adapter *adapter, unsigned int port)
{
	struct ibv_port_attr attr;

	errno = ibv_query_port(adapter->verbs, port, &attr);
	if (errno)
		err(EXIT_FAILURE, "cannot query %s port %u", adapter->name, port);
	return attr.active_mtu;
}

/* Returns 0, or why the request cannot be served. */
static enum ib_cm_rej_reason objection(struct adapter *adapter, const struct connection *conn,
				       const struct ib_cm_req_event_param *req)
{
	if (req->qp_type != IBV_QPT_RC)
		return IB_CM_REJ_INVALID_TRANSPORT_TYPE;
	if (req->primary_path->mtu > port_mtu(adapter, req->port))
		return IB_CM_REJ_INVALID_MTU;
	if (conn->echo.size > ECHO_MAX_SIZE || progress.open > MAX_CONNECTIONS)
		return IB_CM_REJ_NO_RESOURCES;
	return 0;
}

static const char *reason_text(enum ib_cm_rej_reason reason)
{
	static const char *const texts[] = {
		[IB_CM_REJ_NO_RESOURCES] = "out of resources",
		[IB_CM_REJ_TIMEOUT] = "the peer gave up",
		[IB_CM_REJ_INVALID_SERVICE_ID] = "nobody listens on that service id",
		[IB_CM_REJ_INVALID_TRANSPORT_TYPE] = "the type of QP is not supported",
		[IB_CM_REJ_STALE_CONN] = "the QP is still in an older connection",
		[IB_CM_REJ_INVALID_GID] = "the peer cannot use the path",
		[IB_CM_REJ_INVALID_MTU] = "the MTU is too large",
		[IB_CM_REJ_CONSUMER_DEFINED] = "the program refused",
	};

	return (reason < sizeof(texts) / sizeof(*texts) ? texts[reason] : NULL) ?:
	       "see <infiniband/cm.h>";
}

static bool on_req(struct adapter *adapter, struct connection *conn, struct ib_cm_event *event)
{
	const struct ib_cm_req_event_param *req = &event->param.req_rcvd;
	struct hello *hello = event->private_data;
	struct ib_cm_rep_param rep = { .starting_psn = conn->echo.first_psn };
	enum ib_cm_rej_reason reason;

	printf("request from %s on %s: service id 0x%016" PRIx64 ", CA GUID 0x%016" PRIx64
	       ", QP %u\n", conn->peer, adapter->name, service_of(conn->id, NULL),
	       be64toh(req->remote_ca_guid), req->remote_qpn);
	if (!memcmp(hello->magic, MAGIC, sizeof(MAGIC))) {
		conn->echo.size = be32toh(hello->size);
		conn->echo.seed = be32toh(hello->seed);
		rep.private_data = hello;
		rep.private_data_len = sizeof(*hello);
	}

	reason = objection(adapter, conn, req);
	if (reason) {
		printf("rejected %s: %s\n", conn->peer, reason_text(reason));
		ib_cm_send_rej(conn->id, reason, NULL, 0, NULL, 0);
		conn->rejected = true;
		return false;
	}
	if (!create_qp(conn, adapter))
		return false;
	rep.qp_num = conn->echo.qp->qp_num;
	if (!echo_connect(&conn->echo, conn->id) || ib_cm_send_rep(conn->id, &rep))
		return fail(conn, "cannot accept: %m");
	return true;
}

static bool disconnect(struct connection *conn)
{
	progress.echoing = false;
	return !ib_cm_send_dreq(conn->id, NULL, 0) || fail(conn, "cannot send the DREQ: %m");
}

static bool on_rep(struct connection *conn, struct ib_cm_event *event)
{
	const struct ib_cm_rep_event_param *rep = &event->param.rep_rcvd;

	if (memcmp(event->private_data, &conn->hello, sizeof(conn->hello))) {
		printf("%s is another program, so no data is sent\n", conn->peer);
		conn->echo.size = 0;
	}
	if (!echo_connect(&conn->echo, conn->id) || ib_cm_send_rtu(conn->id, NULL, 0))
		return fail(conn, "cannot complete the connection: %m");
	printf("connected to %s: CA GUID 0x%016" PRIx64 ", QP %u\n", conn->peer,
	       be64toh(rep->remote_ca_guid), rep->remote_qpn);

	if (!conn->echo.size)
		return disconnect(conn);
	progress.echoing = true;
	return echo_send(&conn->echo, false) || fail(conn, "cannot send: %m");
}

static bool send_req(struct connection *conn)
{
	if (!ib_cm_send_req(conn->id, &conn->req))
		return true;
	if (errno == ETIMEDOUT)
		return fail(conn, "unreachable: no answer to the neighbour lookup");
	if (errno == EINVAL)
		return fail(conn, "not a unicast address that the source GID can reach");
	return fail(conn, "cannot send the request: %m");
}

static bool on_rej(struct connection *conn, enum ib_cm_rej_reason reason)
{
	if (conn->active && reason == IB_CM_REJ_INVALID_MTU && conn->path.mtu > IBV_MTU_256) {
		conn->path.mtu--;
		return send_req(conn);
	}
	return fail(conn, "rejected with reason %u: %s", reason, reason_text(reason));
}

static bool on_disconnected(struct connection *conn)
{
	if (conn->echo.size && !conn->checked)
		return fail(conn, "disconnected before the data came");
	printf("disconnected from %s\n", conn->peer);
	return false;
}

/* Returns whether the connection goes on. */
static bool on_event(struct adapter *adapter, struct connection *conn, struct ib_cm_event *event)
{
	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		return on_req(adapter, conn, event);
	case IB_CM_REP_RECEIVED:
		return on_rep(conn, event);
	case IB_CM_REJ_RECEIVED:
		return on_rej(conn, event->param.rej_rcvd.reason);
	case IB_CM_RTU_RECEIVED:
		printf("connected to %s\n", conn->peer);
		return true;
	case IB_CM_DREQ_RECEIVED:
		/* Destroying the id sends the DREP. */
	case IB_CM_DREP_RECEIVED:
		return on_disconnected(conn);
	case IB_CM_REQ_ERROR:
		return fail(conn, "no answer after %u tries; has it an adapter, and ib_cm loaded?",
			    conn->req.max_cm_retries + 1);
	case IB_CM_REP_ERROR:
		return fail(conn, "no answer to our reply");
	case IB_CM_DREQ_ERROR:
		return fail(conn, "no answer to the request to disconnect");
	default:
		return true;
	}
}

static void take_event(struct adapter *adapter)
{
	struct ib_cm_event *event;
	struct connection *conn;
	struct ib_cm_id *id;
	bool goes_on;

	if (ib_cm_get_event(adapter->cm, &event)) {
		if (errno == EIO)
			errx(EXIT_FAILURE, "%s was removed", adapter->name);
		if (errno != EAGAIN)
			err(EXIT_FAILURE, "cannot get an event of %s", adapter->name);
		return;
	}
	id = event->cm_id;
	if (event->event == IB_CM_SIDR_REQ_RECEIVED) {
		/* We have no UD QP. Destroying the id says so. */
		ib_cm_ack_event(event);
		ib_cm_destroy_id(id);
		return;
	}

	conn = event->event == IB_CM_REQ_RECEIVED ?
	       new_connection(id, &event->param.req_rcvd.primary_path->dgid) : id->context;
	goes_on = on_event(adapter, conn, event);
	ib_cm_ack_event(event);
	if (!goes_on)
		end(conn);
}

static bool on_completion(struct connection *conn, const struct ibv_wc *wc)
{
	if (wc->status)
		return fail(conn, "the transfer failed: %s", ibv_wc_status_str(wc->status));
	if (wc->opcode != IBV_WC_RECV)
		return true;
	if (!echo_check(&conn->echo, wc->byte_len, conn->active))
		return fail(conn, "received wrong data");
	conn->checked = true;
	printf("%u bytes from %s, verified\n", wc->byte_len, conn->peer);
	if (conn->active)
		return disconnect(conn);
	return echo_send(&conn->echo, true) || fail(conn, "cannot send: %m");
}

static void take_completions(struct adapter *adapter)
{
	struct ibv_cq *cq;
	struct ibv_wc wc;
	void *conn;

	/* The event may have gone with its CQ. */
	if (ibv_get_cq_event(adapter->channel, &cq, &conn))
		return;
	ibv_ack_cq_events(cq, 1);
	ibv_req_notify_cq(cq, 0);
	while (ibv_poll_cq(cq, 1, &wc) > 0) {
		if (!on_completion(conn, &wc)) {
			end(conn);
			return;
		}
	}
}

/* Until @wanted connections have ended, or for ever if that is 0. */
static int run_events(struct adapter *adapters, size_t count, unsigned int wanted)
{
	struct pollfd (*files)[2] = allocate(count, sizeof(*files));

	for (size_t i = 0; i < count; i++) {
		files[i][0] = (struct pollfd){ .fd = adapters[i].cm->fd, .events = POLLIN };
		files[i][1] = (struct pollfd){ .fd = adapters[i].channel->fd, .events = POLLIN };
	}
	while (!wanted || progress.ended < wanted) {
		int ready = poll(files[0], 2 * count, progress.echoing ? ECHO_TIMEOUT_MS : -1);

		if (ready < 0)
			err(EXIT_FAILURE, "poll");
		if (!ready)
			errx(EXIT_FAILURE, "the data did not come back");
		for (size_t i = 0; i < count; i++) {
			if (files[i][0].revents)
				take_event(&adapters[i]);
			if (files[i][1].revents)
				take_completions(&adapters[i]);
		}
	}
	free(files);
	return progress.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void open_adapter(struct adapter *adapter, struct ibv_device *device)
{
	adapter->name = ibv_get_device_name(device);
	adapter->verbs = ibv_open_device(device);
	adapter->pd = adapter->verbs ? ibv_alloc_pd(adapter->verbs) : NULL;
	adapter->channel = adapter->pd ? ibv_create_comp_channel(adapter->verbs) : NULL;
	adapter->cm = adapter->channel ? ib_cm_open_device(adapter->verbs) : NULL;
	if (!adapter->cm || fcntl(adapter->cm->fd, F_SETFL, O_NONBLOCK) ||
	    fcntl(adapter->channel->fd, F_SETFL, O_NONBLOCK))
		err(EXIT_FAILURE, "cannot open %s", adapter->name);
}

/* The one of that @name, or all. They stay open until we exit. */
static size_t open_adapters(const char *name, struct adapter **adapters)
{
	struct ibv_device **devices;
	size_t count = 0;
	int total = 0;

	if (access("/sys/class/infiniband_cm", F_OK))
		errx(EXIT_FAILURE, "ib_ucm is not loaded; try: modprobe ib_ucm");
	devices = ibv_get_device_list(&total);
	*adapters = allocate(total + 1, sizeof(**adapters));
	for (int i = 0; i < total; i++)
		if (!name || !strcmp(name, ibv_get_device_name(devices[i])))
			open_adapter(*adapters + count++, devices[i]);
	if (!count && name)
		errx(EXIT_FAILURE, "there is no adapter %s", name);
	if (!count)
		errx(EXIT_FAILURE, "there is no adapter; see rdma-link(8)");
	ibv_free_device_list(devices);
	return count;
}

static struct ib_cm_id *new_id(struct adapter *adapter)
{
	struct ib_cm_id *id;

	if (ib_cm_create_id(adapter->cm, &id, NULL))
		err(EXIT_FAILURE, "cannot create an id on %s", adapter->name);
	return id;
}

static int run_listen(struct adapter *adapters, size_t count, const struct options *options)
{
	uint64_t service_id, mask;

	for (size_t i = 0; i < count; i++) {
		adapters[i].listener = new_id(&adapters[i]);
		if (!ib_cm_listen(adapters[i].listener, htobe64(options->service_id),
				  htobe64(options->mask)))
			continue;
		if (errno == EBUSY)
			errx(EXIT_FAILURE, "another listener on %s has one of these service ids",
			     adapters[i].name);
		if (errno == EINVAL)
			errx(EXIT_FAILURE, "that covers reserved service ids; see softhca-cm(1)");
		err(EXIT_FAILURE, "cannot listen on %s", adapters[i].name);
	}
	for (size_t i = 0; i < count; i++) {
		service_id = service_of(adapters[i].listener, &mask);
		printf("listening on %s: service id 0x%016" PRIx64 ", mask 0x%016" PRIx64 "\n",
		       adapters[i].name, service_id, mask);
	}
	return run_events(adapters, count, options->count);
}

/* Fills in @path, and returns the adapter that it starts at. */
static struct adapter *find_path(struct adapter *adapters, size_t count,
				 const struct options *options, struct ibv_sa_path_rec *path)
{
	struct port *ports = allocate(count, sizeof(*ports));
	struct ibv_gid_entry source;
	struct adapter *adapter;
	struct route route;

	for (size_t i = 0; i < count; i++) {
		ports[i].number = 1;
		snprintf(ports[i].device, sizeof(ports[i].device), "%s", adapters[i].name);
	}
	route = find_route(ports, count, options->device, options->gid_index, options->address);
	adapter = &adapters[route.port - ports];
	errno = ibv_query_gid_ex(adapter->verbs, route.port->number, route.gid_index, &source, 0);
	if (errno)
		err(EXIT_FAILURE, "cannot read GID %u of %s", route.gid_index, adapter->name);

	*path = (struct ibv_sa_path_rec){
		.sgid = source.gid,
		.pkey = htobe16(0xffff),
		.hop_limit = 64,
		.mtu = port_mtu(adapter, route.port->number),
		.packet_life_time = PACKET_LIFE_TIME,
	};
	if (route.lid) {
		path->slid = route.path.slid;
		path->dlid = route.path.dlid;
		path->pkey = route.path.pkey;
		path->sl = be16toh(route.path.qosclass_sl) & 0xf;
		path->mtu = route.path.mtu & 0x3f;
		path->hop_limit = 0;
	}
	if (source.gid_type == IBV_GID_TYPE_ROCE_V1)
		path->preference = IB_CM_PREFERENCE_ROCE_V1;
	memcpy(&path->dgid, &route.destination, sizeof(path->dgid));
	free(ports);
	return adapter;
}

static uint8_t timeout_exponent(unsigned int ms)
{
	uint8_t exponent = 0;

	while (4096ULL << exponent < ms * 1000000ULL)
		exponent++;
	return exponent;
}

static int run_connect(struct adapter *adapters, size_t count, const struct options *options)
{
	struct ibv_sa_path_rec path;
	struct adapter *adapter = find_path(adapters, count, options, &path);
	struct connection *conn = new_connection(new_id(adapter), &path.dgid);
	char source[INET6_ADDRSTRLEN];

	conn->active = true;
	conn->path = path;
	conn->echo.size = options->size;
	conn->echo.seed = random_word();
	conn->hello = (struct hello){ MAGIC, htobe32(conn->echo.size), htobe32(conn->echo.seed) };
	if (!create_qp(conn, adapter))
		return EXIT_FAILURE;
	conn->req = (struct ib_cm_req_param){
		.service_id = htobe64(options->service_id),
		.primary_path = &conn->path,
		.qp_type = IBV_QPT_RC,
		.qp_num = conn->echo.qp->qp_num,
		.starting_psn = conn->echo.first_psn,
		.retry_count = QP_RETRIES,
		.local_cm_response_timeout = timeout_exponent(options->timeout_ms),
		.remote_cm_response_timeout = timeout_exponent(options->timeout_ms),
		.max_cm_retries = options->retries,
		.private_data = &conn->hello,
		.private_data_len = sizeof(conn->hello),
	};
	printf("connecting to %s from %s (%s, RoCE v%d): service id 0x%016" PRIx64 "\n", conn->peer,
	       adapter->name, gid_text(&path.sgid, source), path.preference ? 1 : 2,
	       options->service_id);
	return send_req(conn) ? run_events(adapter, 1, 1) : EXIT_FAILURE;
}

static void set_option(struct options *options, int letter)
{
	switch (letter) {
	case 'd':
		options->device = optarg;
		break;
	case 'm':
		options->mask = parse_number("the mask", optarg, UINT64_MAX);
		break;
	case 'c':
		options->count = parse_number("the count", optarg, UINT_MAX);
		break;
	case 'g':
		options->gid_index = parse_number("the GID index", optarg, UINT8_MAX);
		break;
	case 's':
		options->size = parse_number("the size", optarg, ECHO_MAX_SIZE);
		break;
	case 't':
		options->timeout_ms = parse_number("the timeout", optarg, 3600000);
		break;
	case 'r':
		options->retries = parse_number("the retries", optarg, 15);
		break;
	}
}

static int run_cm(int argc, char **argv)
{
	static const struct option names[] = {
		{ "count", required_argument, NULL, 'c' },
		{ "device", required_argument, NULL, 'd' },
		{ "gid-index", required_argument, NULL, 'g' },
		{ "help", no_argument, NULL, 'h' },
		{ "mask", required_argument, NULL, 'm' },
		{ "retries", required_argument, NULL, 'r' },
		{ "size", required_argument, NULL, 's' },
		{ "timeout", required_argument, NULL, 't' },
		{}
	};
	struct options options = {
		.gid_index = -1, .size = 4096, .timeout_ms = 1000, .retries = 4
	};
	bool listens = argc > 1 && !strcmp(argv[1], "listen");
	bool connects = argc > 1 && !strcmp(argv[1], "connect");
	struct adapter *adapters;
	size_t count;
	int letter;

	while ((letter = getopt_long(argc, argv, "c:d:g:hm:r:s:t:", names, NULL)) != -1) {
		if (letter == 'h') {
			fputs(usage, stdout);
			return EXIT_SUCCESS;
		}
		if (!strchr(listens ? "dmc" : "dgstr", letter))
			break;
		set_option(&options, letter);
	}
	if (letter != -1 || !(listens || connects) || argc - optind != 2 + connects) {
		fputs(usage, stderr);
		return EXIT_USAGE;
	}
	options.address = argv[argc - 2];
	options.service_id = parse_number("the service id", argv[argc - 1], UINT64_MAX);

	count = open_adapters(options.device, &adapters);
	return (listens ? run_listen : run_connect)(adapters, count, &options);
}

COMMAND(cm, "listen and connect with the connection manager", run_cm);
