// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * usage: bench_raw SECONDS ADAPTER|- INTERFACE PEER send|receive|host SIZE [fcs] [rules=N]
 *
 * Prints thousands of frames a second, through a raw packet QP of ADAPTER, or with
 * "-" through an AF_PACKET socket with a mapped ring.
 *
 * send     counts what PEER receives, and then drops.
 * receive  counts what the program sees. The frames come from PEER, from a process
 *          on another CPU that is the same for both, and take turns among the rules.
 * host     counts UDP datagrams across the cable, beside a QP that has no rule.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#define ETHER_TYPE	0x88b5
#define SLOT_SIZE	2048
#define SLOTS		1024
#define BATCH		64

#define NEED(value) ({					\
	__auto_type needed = (value);			\
							\
	if (!needed)					\
		err(EXIT_FAILURE, "%s", #value);	\
	needed;						\
})

static const char *adapter, *interface, *peer;
static unsigned int size, rules = 1;
static bool with_fcs;

static struct ibv_qp *qp;
static struct ibv_mr *mr;
static int fd, host_fd;
static uint8_t *slots;
static unsigned int next_slot;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	NEED(!sched_setaffinity(0, sizeof(set), &set));
}

/* Each rule has a source address of its own. */
static struct ethhdr header_for(unsigned int rule)
{
	return (struct ethhdr){ { 2, 0, 0, 0, 0, 1 }, { 2, 0, 0, 1, rule >> 8, rule },
				htons(ETHER_TYPE) };
}

static uint64_t received_by_peer(void)
{
	unsigned long long packets;
	char path[80];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/net/%s/statistics/rx_packets", peer);
	file = NEED(fopen(path, "r"));
	NEED(fscanf(file, "%llu", &packets) == 1);
	fclose(file);
	return packets;
}

static int packet_socket(const char *name, uint16_t type)
{
	struct sockaddr_ll address = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(type),
		.sll_ifindex = NEED(if_nametoindex(name)),
	};
	int socket_fd = socket(AF_PACKET, SOCK_RAW, 0), on = 1;

	NEED(!bind(socket_fd, (struct sockaddr *)&address, sizeof(address)));
	NEED(!setsockopt(socket_fd, SOL_PACKET, PACKET_QDISC_BYPASS, &on, sizeof(on)));
	return socket_fd;
}

static void open_ring(int direction)
{
	struct tpacket_req ring = { BATCH * SLOT_SIZE, SLOTS / BATCH, SLOT_SIZE, SLOTS };
	int version = TPACKET_V2;

	fd = packet_socket(interface, direction == PACKET_RX_RING ? ETHER_TYPE : 0);
	NEED(!setsockopt(fd, SOL_PACKET, PACKET_VERSION, &version, sizeof(version)));
	NEED(!setsockopt(fd, SOL_PACKET, direction, &ring, sizeof(ring)));
	slots = mmap(NULL, SLOTS * SLOT_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	NEED(slots != MAP_FAILED);
}

static void open_qp(void)
{
	struct ibv_device **device = NEED(ibv_get_device_list(NULL));
	struct ibv_qp_attr state = { .qp_state = IBV_QPS_INIT, .port_num = 1 };
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.cap = { SLOTS, SLOTS, 1, 1, 0 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.create_flags = with_fcs ? IBV_QP_CREATE_SCATTER_FCS : 0,
	};

	while (strcmp(ibv_get_device_name(NEED(*device)), adapter))
		device++;
	attr.pd = NEED(ibv_alloc_pd(NEED(ibv_open_device(*device))));
	attr.send_cq = NEED(ibv_create_cq(attr.pd->context, SLOTS, NULL, NULL, 0));
	attr.recv_cq = attr.send_cq;
	qp = NEED(ibv_create_qp_ex(attr.pd->context, &attr));
	for (int port = IBV_QP_PORT; state.qp_state <= IBV_QPS_RTS; state.qp_state++, port = 0)
		NEED(!ibv_modify_qp(qp, &state, IBV_QP_STATE | port));

	slots = NEED(aligned_alloc(4096, SLOTS * SLOT_SIZE));
	mr = NEED(ibv_reg_mr(attr.pd, slots, SLOTS * SLOT_SIZE, IBV_ACCESS_LOCAL_WRITE));
}

static void *take_slot(void)
{
	return slots + next_slot++ % SLOTS * SLOT_SIZE;
}

/* Each of the steps that follow moves a batch at most, and returns its size. */
static unsigned int ring_send(void)
{
	struct ethhdr header = header_for(0);

	for (int i = 0; i < BATCH; i++) {
		struct tpacket2_hdr *slot = take_slot();

		NEED(__atomic_load_n(&slot->tp_status, __ATOMIC_ACQUIRE) == TP_STATUS_AVAILABLE);
		memcpy((char *)slot + TPACKET_ALIGN(sizeof(*slot)), &header, sizeof(header));
		slot->tp_len = size;
		__atomic_store_n(&slot->tp_status, TP_STATUS_SEND_REQUEST, __ATOMIC_RELEASE);
	}
	NEED(send(fd, NULL, 0, 0) > 0);
	return BATCH;
}

static unsigned int qp_send(void)
{
	struct ethhdr header = header_for(0);
	static struct ibv_send_wr list[BATCH];
	static struct ibv_sge sges[BATCH];
	struct ibv_send_wr *bad;
	struct ibv_wc wc;

	for (int i = 0; i < BATCH; i++) {
		void *frame = memcpy(take_slot(), &header, sizeof(header));

		sges[i] = (struct ibv_sge){ (uintptr_t)frame, size, mr->lkey };
		list[i].next = i + 1 < BATCH ? &list[i + 1] : NULL;
		list[i].sg_list = &sges[i];
		list[i].num_sge = 1;
		list[i].opcode = IBV_WR_SEND;
	}
	list[BATCH - 1].send_flags = IBV_SEND_SIGNALED;
	NEED(!ibv_post_send(qp, list, &bad));
	while (!ibv_poll_cq(qp->send_cq, 1, &wc))
		;
	NEED(wc.status == IBV_WC_SUCCESS);
	return BATCH;
}

static unsigned int ring_receive(void)
{
	unsigned int count;

	for (count = 0; count < BATCH; count++, next_slot++) {
		struct tpacket2_hdr *slot = (void *)(slots + next_slot % SLOTS * SLOT_SIZE);

		if (!(__atomic_load_n(&slot->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER))
			break;
		NEED(slot->tp_snaplen == size && ((uint8_t *)slot)[slot->tp_mac] == 2);
		__atomic_store_n(&slot->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
	}
	return count;
}

static void post_buffers(int count)
{
	struct ibv_recv_wr list[BATCH], *bad;
	struct ibv_sge sges[BATCH];

	for (int i = 0; i < count; i++) {
		sges[i] = (struct ibv_sge){ (uintptr_t)take_slot(), SLOT_SIZE, mr->lkey };
		list[i] = (struct ibv_recv_wr){ sges[i].addr, i + 1 < count ? &list[i + 1] : NULL,
						&sges[i], 1 };
	}
	NEED(!count || !ibv_post_recv(qp, list, &bad));
}

static unsigned int qp_receive(void)
{
	struct ibv_wc wc[BATCH];
	int count = ibv_poll_cq(qp->recv_cq, BATCH, wc);

	for (int i = 0; i < count; i++)
		NEED(!wc[i].status && wc[i].byte_len == size + (with_fcs ? ETH_FCS_LEN : 0) &&
		     *(uint8_t *)(uintptr_t)wc[i].wr_id == 2);
	post_buffers(count);
	return count;
}

static unsigned int host_exchange(void)
{
	static char payload[SLOT_SIZE];
	ssize_t length = size - ETH_HLEN - 28;

	NEED(send(fd, payload, length, 0) == length);
	NEED(recv(host_fd, payload, sizeof(payload), 0) == length);
	return 1;
}

static void add_rules(void)
{
	struct {
		struct ibv_flow_attr attr;
		struct ibv_flow_spec_eth eth;
	} rule = {
		.attr = { .size = sizeof(rule), .num_of_specs = 1, .port = 1 },
		.eth = { .type = IBV_FLOW_SPEC_ETH, .size = sizeof(rule.eth) },
	};

	memset(&rule.eth.mask, 0xff, ETH_HLEN);
	for (unsigned int i = 0; i < rules; i++) {
		struct ethhdr header = header_for(i);

		memcpy(&rule.eth.val, &header, sizeof(header));
		NEED(ibv_create_flow(qp, &rule.attr));
	}
	for (int posted = 0; posted < SLOTS; posted += BATCH)
		post_buffers(BATCH);
}

static void start_flood(void)
{
	static uint8_t frames[BATCH][SLOT_SIZE];
	struct mmsghdr messages[BATCH] = {};
	struct iovec pieces[BATCH];
	int flood = packet_socket(peer, 0);

	if (fork())
		return;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	pin(1);
	for (unsigned int rule = 0;;) {
		for (int i = 0; i < BATCH; i++, rule = (rule + 1) % rules) {
			struct ethhdr header = header_for(rule);

			pieces[i] = (struct iovec){ memcpy(frames[i], &header, ETH_HLEN), size };
			messages[i].msg_hdr.msg_iov = &pieces[i];
			messages[i].msg_hdr.msg_iovlen = 1;
		}
		NEED(sendmmsg(flood, messages, BATCH, 0) > 0 || errno == ENOBUFS);
	}
}

/* The address is the cable's first. */
static void open_udp(void)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons(9000),
		.sin_addr.s_addr = inet_addr("192.0.2.1"),
	};

	host_fd = socket(AF_INET, SOCK_DGRAM, 0);
	fd = socket(AF_INET, SOCK_DGRAM, 0);
	NEED(!bind(host_fd, (struct sockaddr *)&address, sizeof(address)));
	NEED(!connect(fd, (struct sockaddr *)&address, sizeof(address)));
}

typedef unsigned int (*step_t)(void);

static step_t set_up(const char *what)
{
	if (adapter)
		open_qp();

	if (!strcmp(what, "host")) {
		open_udp();
		return host_exchange;
	}
	if (!strcmp(what, "send")) {
		if (!adapter)
			open_ring(PACKET_TX_RING);
		return adapter ? qp_send : ring_send;
	}

	NEED(!strcmp(what, "receive"));
	if (adapter)
		add_rules();
	else
		open_ring(PACKET_RX_RING);
	start_flood();
	return adapter ? qp_receive : ring_receive;
}

/* Reading the clock may be a system call, so it is not done at each step. */
static uint64_t repeat(step_t step, double seconds)
{
	uint64_t frames = 0;

	for (double end = now() + seconds; now() < end;)
		for (int i = 0; i < BATCH; i++)
			frames += step();
	return frames;
}

int main(int argc, char **argv)
{
	uint64_t frames, before;
	double start;
	step_t step;

	if (argc < 7)
		errx(EXIT_FAILURE, "see the top of bench_raw.c for the arguments");
	adapter = strcmp(argv[2], "-") ? argv[2] : NULL;
	interface = argv[3];
	peer = argv[4];
	size = atoi(argv[6]);
	for (int i = 7; i < argc; i++) {
		if (!strcmp(argv[i], "fcs"))
			with_fcs = true;
		else
			NEED(sscanf(argv[i], "rules=%u", &rules) == 1 && rules);
	}
	NEED(size >= ETH_ZLEN && size <= ETH_FRAME_LEN);

	pin(0);
	step = set_up(argv[5]);
	repeat(step, 0.2);
	before = received_by_peer();
	start = now();
	frames = repeat(step, atof(argv[1]));
	if (step == qp_send || step == ring_send)
		frames = received_by_peer() - before;
	printf("%.1f\n", NEED(frames) / (now() - start) / 1000);
	return EXIT_SUCCESS;
}
