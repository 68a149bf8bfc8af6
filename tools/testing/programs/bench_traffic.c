// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * usage: bench_traffic SECONDS CLIENT_ADDRESS SERVER_ADDRESS write|read|send|add SIZE [WORD]...
 *
 * Times one kind of traffic between two threads, each on a CPU of its own, and prints
 * "SUFFIX UNIT VALUE" for each figure. The words:
 *   uc, ud     that transport instead of RC
 *   qps=N      go round that many QPs
 *   both       both ends send
 *   events     sleep on completion events instead of polling
 *   scattered  three unaligned pieces instead of one buffer
 *   latency    one message at a time, instead of a stream
 *   counts     also what the machine did for each message
 */

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/bench.h"
#include "lib/harness.h"

#define MIB		(1 << 20)
#define GRH		40
/* As perftest has them. */
#define MAX_IN_FLIGHT	128
#define RECEIVES	512
#define MAX_SAMPLES	20000
#define MIN_SAMPLES	100

static struct {
	double seconds;
	enum ibv_wr_opcode opcode;
	enum ibv_qp_type type;
	uint32_t size;
	int qps;
	bool both, events, scattered, latency, counts;
	unsigned int in_flight, signal_every;
} job = { .type = IBV_QPT_RC, .qps = 1 };

/* Counts the messages between two moments at which some were completed, after a warm-up. */
struct meter {
	double warm, start, end;
	uint64_t messages;
};

static struct side {
	struct bench_port port;
	int cpu;
	struct side *peer;
	struct ibv_cq *cq;
	struct ibv_qp **qp;
	struct ibv_mr *source, *sink;
	struct ibv_sge sge[3];
	struct ibv_send_wr wr;
	uint64_t posted, completed, received;
	struct meter meter;
	/* An iWARP connection ends if a send finds no receive, so senders keep behind this. */
	_Atomic uint64_t receives_posted __attribute__((aligned(64)));
} __attribute__((aligned(64))) client = { .cpu = 1 }, server;

static atomic_bool stop;

static bool is_send(void)
{
	return job.opcode == IBV_WR_SEND;
}

static bool fetches(void)
{
	return job.opcode == IBV_WR_RDMA_READ || job.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static void post_receive(struct side *side)
{
	struct ibv_sge sge = { (uintptr_t)side->sink->addr, job.size + GRH, side->sink->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	MUST(ibv_post_recv(side->qp[0], &wr, &bad));
	atomic_store_explicit(&side->receives_posted, side->receives_posted + 1, memory_order_release);
}

static void post_send(struct side *side)
{
	struct ibv_qp *qp = side->qp[side->posted++ % job.qps];
	struct ibv_send_wr *bad;

	side->wr.send_flags = side->posted % job.signal_every ? 0 : IBV_SEND_SIGNALED;
	MUST(ibv_post_send(qp, &side->wr, &bad));
}

static int poll_cq(struct side *side)
{
	struct ibv_wc wc[16];
	int count = ibv_poll_cq(side->cq, ARRAY_SIZE(wc), wc);

	for (int i = 0; i < count; i++) {
		if (wc[i].status)
			errx(1, "%s", ibv_wc_status_str(wc[i].status));
		if (wc[i].opcode & IBV_WC_RECV) {
			side->received++;
			post_receive(side);
		} else {
			side->completed += job.signal_every;
		}
	}
	return count;
}

/* With events, it returns only when it has some. */
static int take_completions(struct side *side)
{
	int count = poll_cq(side);
	struct ibv_cq *cq;
	void *context;

	while (!count && job.events) {
		MUST(ibv_get_cq_event(side->cq->channel, &cq, &context));
		ibv_ack_cq_events(cq, 1);
		MUST(ibv_req_notify_cq(cq, 0));
		count = poll_cq(side);
	}
	return count;
}

static void measure(struct meter *meter, uint64_t total)
{
	double now = bench_seconds();

	if (!meter->warm) {
		meter->warm = now + job.seconds / 5;
	} else if (!meter->start && now > meter->warm) {
		meter->start = now;
		meter->messages = total;
	} else if (meter->start && !meter->end && now > meter->start + job.seconds) {
		meter->end = now;
		meter->messages = total - meter->messages;
	}
}

static bool may_send(const struct side *side)
{
	return side->posted - side->completed < job.in_flight &&
	       (!is_send() || job.type != IBV_QPT_RC || side->posted < side->peer->receives_posted);
}

/* It looks at the CQ between posts, so that completions are timed when they come. */
static void *send_stream(void *argument)
{
	struct side *side = argument;

	bench_pin(side->cpu);
	while (!stop) {
		for (unsigned int i = 0; i < job.signal_every && may_send(side); i++)
			post_send(side);
		if (job.events && side->posted - side->completed < job.signal_every)
			continue;
		if (!(job.events && may_send(side) ? poll_cq(side) : take_completions(side)) || is_send())
			continue;

		measure(&side->meter, side->completed);
		if (side->meter.end && (!job.both || side->peer->meter.end))
			stop = true;
	}
	return NULL;
}

/* Only the receiver knows how many unreliable messages arrived. */
static void *receive_stream(void *argument)
{
	struct side *side = argument;

	bench_pin(side->cpu);
	while (!side->meter.end)
		if (take_completions(side))
			measure(&side->meter, side->received);
	stop = true;
	return NULL;
}

static void check_data(void)
{
	const uint8_t *from = (fetches() ? &server : &client)->source->addr;
	const uint8_t *to = (fetches() ? &client : &server)->sink->addr;
	size_t at = job.type == IBV_QPT_UD ? GRH : 0;

	if (job.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		if (*(uint64_t *)server.sink->addr < client.completed)
			errx(1, "additions were lost");
		return;
	}
	if (fetches() && memcmp(to, from, job.size))
		errx(1, "the wrong bytes were read");
	for (int i = 0; !fetches() && i < client.wr.num_sge; at += client.sge[i++].length)
		if (memcmp(to + at, (void *)(uintptr_t)client.sge[i].addr, client.sge[i].length))
			errx(1, "the wrong bytes arrived");
}

/* The sum of what @command prints. */
static double counter(const char *command)
{
	FILE *output = NEED(popen(command, "r"));
	double value, sum = 0;

	while (fscanf(output, "%lf", &value) == 1)
		sum += value;
	pclose(output);
	return sum;
}

static void time_stream(void)
{
	static const char *const counters[][2] = {
		{ "-calls", "awk '/^sysc[rw]/ { print $2 }' /proc/$PPID/task/*/io" },
		{ "-buffers", "cat /sys/class/net/*/statistics/tx_packets" },
		{ "-switches", "awk '/^ctxt/ { print $2 }' /proc/stat" },
	};
	double before[ARRAY_SIZE(counters)], rate = 0;
	pthread_t thread;

	for (size_t i = 0; job.counts && i < ARRAY_SIZE(counters); i++)
		before[i] = counter(counters[i][1]);
	if (is_send() || job.both)
		MUST(pthread_create(&thread, NULL, job.both ? send_stream : receive_stream, &server));
	send_stream(&client);
	for (size_t i = 0; job.counts && i < ARRAY_SIZE(counters); i++)
		printf("%s each %g\n", counters[i][0],
		       (counter(counters[i][1]) - before[i]) / client.posted);
	if (is_send() || job.both)
		pthread_join(thread, NULL);

	check_data();
	for (struct side *side = &client; side; side = side == &client ? &server : NULL)
		if (side->meter.end)
			rate += side->meter.messages / (side->meter.end - side->meter.start);
	if (job.size > sizeof(uint64_t))
		printf("- MiB/s %g\n", rate * job.size / MIB);
	else
		printf("- k/s %g\n", rate / 1000);
}

/* A write is seen by its last byte, which tells it from the one before. */
static void ping(struct side *side)
{
	while (side->posted - side->completed >= job.in_flight)
		poll_cq(side);
	((uint8_t *)side->source->addr)[job.size - 1] = side->posted + 1;
	post_send(side);
}

static void await_ping(struct side *side, uint64_t count)
{
	_Atomic uint8_t *last = (_Atomic uint8_t *)side->sink->addr + job.size - 1;

	while (fetches() ? side->completed < count :
	       is_send() ? side->received < count : *last != (uint8_t)count)
		if (job.opcode != IBV_WR_RDMA_WRITE)
			take_completions(side);
}

static void *echo(void *unused)
{
	bench_pin(server.cpu);
	for (;;) {
		await_ping(&server, server.posted + 1);
		ping(&server);
	}
	return NULL;
}

/* One way for sends and writes, and the round trip for the others, as in perftest. */
static void time_exchanges(void)
{
	static double samples[MAX_SAMPLES];
	double start, before, now;
	pthread_t thread;
	int count = -MIN_SAMPLES / 5;

	if (!fetches())
		MUST(pthread_create(&thread, NULL, echo, NULL));
	bench_pin(client.cpu);
	start = bench_seconds();
	for (now = start; count < MIN_SAMPLES || (count < MAX_SAMPLES && now < start + job.seconds);
	     count++) {
		before = now;
		ping(&client);
		await_ping(&client, client.posted);
		now = bench_seconds();
		samples[MAX(count, 0)] = (now - before) * 1e6 / (fetches() ? 1 : 2);
	}
	printf("- us %g\n", bench_percentile(samples, count, 0.5));
	printf("-p99 us %g\n", bench_percentile(samples, count, 0.99));
}

static void open_side(struct side *side, struct side *peer, const char *address)
{
	struct ibv_comp_channel *channel;
	size_t room = job.size + 4096;

	bench_open(&side->port, address);
	side->peer = peer;
	channel = job.events ? NEED(ibv_create_comp_channel(side->port.context)) : NULL;
	side->cq = NEED(ibv_create_cq(side->port.context, 2 * RECEIVES, NULL, channel, 0));
	if (channel)
		MUST(ibv_req_notify_cq(side->cq, 0));
	side->qp = NEED(calloc(job.qps, sizeof(*side->qp)));
	side->source = NEED(ibv_reg_mr(side->port.pd, NEED(valloc(room)), room, BENCH_ACCESS));
	side->sink = NEED(ibv_reg_mr(side->port.pd, NEED(valloc(room)), room, BENCH_ACCESS));
	for (size_t at = 0; at < room / sizeof(size_t); at++)
		((size_t *)side->source->addr)[at] = (at + 1) * 0x9e3779b97f4a7c15;
	memset(side->sink->addr, 0, room);
}

static void connect_sides(void)
{
	const struct bench_port *ports[] = { &client.port, &server.port };
	struct side *sides[] = { &client, &server };
	struct ibv_qp_init_attr init[2];
	struct ibv_qp *qp[2];

	for (int n = 0; n < job.qps; n++) {
		for (int i = 0; i < 2; i++)
			init[i] = (struct ibv_qp_init_attr){
				.send_cq = sides[i]->cq,
				.recv_cq = sides[i]->cq,
				.cap = { job.in_flight, is_send() ? RECEIVES : 1, job.scattered ? 3 : 1, 1 },
				.qp_type = job.type,
			};
		bench_connect(ports, init, qp);
		client.qp[n] = qp[0];
		server.qp[n] = qp[1];
	}
}

static void prepare_request(struct side *side)
{
	const struct ibv_mr *local = fetches() ? side->sink : side->source;
	const struct ibv_mr *remote = job.opcode == IBV_WR_RDMA_READ ? side->peer->source :
								       side->peer->sink;
	struct ibv_ah_attr path = bench_path(&side->port, &side->peer->port);
	int pieces = job.scattered ? 3 : 1;
	struct ibv_send_wr *wr = &side->wr;

	for (int i = 0; i < pieces; i++) {
		uint32_t from = (uint64_t)job.size * i / pieces, to = (uint64_t)job.size * (i + 1) / pieces;
		uint32_t gaps = job.scattered ? 1001 * (i + 1) : 0;

		side->sge[i] = (struct ibv_sge){ (uintptr_t)local->addr + from + gaps, to - from,
						 local->lkey };
	}

	*wr = (struct ibv_send_wr){ .opcode = job.opcode, .sg_list = side->sge, .num_sge = pieces };
	if (job.type == IBV_QPT_UD) {
		wr->wr.ud.ah = NEED(ibv_create_ah(side->port.pd, &path));
		wr->wr.ud.remote_qpn = side->peer->qp[0]->qp_num;
		wr->wr.ud.remote_qkey = BENCH_QKEY;
	} else if (job.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr->wr.atomic.remote_addr = (uintptr_t)remote->addr;
		wr->wr.atomic.rkey = remote->rkey;
		wr->wr.atomic.compare_add = 1;
	} else {
		wr->wr.rdma.remote_addr = (uintptr_t)remote->addr;
		wr->wr.rdma.rkey = remote->rkey;
	}
	for (int i = 0; is_send() && i < RECEIVES; i++)
		post_receive(side);
}

static void take_word(const char *word)
{
	static const struct { const char *name; bool *flag; } flags[] = {
		{ "both", &job.both }, { "events", &job.events }, { "scattered", &job.scattered },
		{ "latency", &job.latency }, { "counts", &job.counts },
	};
	static const char *const opcodes[] = {
		[IBV_WR_RDMA_WRITE] = "write", [IBV_WR_RDMA_READ] = "read", [IBV_WR_SEND] = "send",
		[IBV_WR_ATOMIC_FETCH_AND_ADD] = "add",
	};
	bool known = sscanf(word, "qps=%d", &job.qps) == 1 || sscanf(word, "%u", &job.size) == 1;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (!strcmp(word, flags[i].name))
			known = *flags[i].flag = true;
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		if (opcodes[i] && !strcmp(word, opcodes[i])) {
			job.opcode = i;
			known = true;
		}
	}
	if (!strcmp(word, "uc") || !strcmp(word, "ud"))
		job.type = word[1] == 'c' ? IBV_QPT_UC : IBV_QPT_UD;
	else if (!known)
		errx(2, "unknown word %s", word);
}

int main(int argc, char **argv)
{
	if (argc < 6)
		errx(2, "too few arguments");
	job.seconds = atof(argv[1]);
	for (int i = 4; i < argc; i++)
		take_word(argv[i]);

	job.in_flight = MIN(MAX(8 * MIB / job.size, 2), MAX_IN_FLIGHT);
	job.signal_every = job.size > 8192 || job.qps > 1 || (job.latency && fetches()) ? 1 : 16;
	open_side(&client, &server, argv[2]);
	open_side(&server, &client, argv[3]);
	if (client.port.iwarp && (job.type != IBV_QPT_RC || job.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)) {
		puts("- - unsupported");
		return 0;
	}

	connect_sides();
	prepare_request(&client);
	prepare_request(&server);
	if (job.latency)
		time_exchanges();
	else
		time_stream();
	return 0;
}
