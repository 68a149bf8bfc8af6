// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Receives raw Ethernet frames of one type on a work queue, with or without
 * their FCS. It needs CAP_NET_RAW.
 *
 *	cc -o fcs_receive fcs_receive.c -libverbs -lz
 */
#include <arpa/inet.h>
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include <infiniband/verbs.h>

#define BUFFER_COUNT	64
#define BUFFER_SIZE	9216
#define FCS_SIZE	4

static const char usage[] =
	"usage: %s [--fcs] [--strip-vlan] [--count N] DEVICE ETHERTYPE\n"
	"Prints the frames of a type, such as 0x88b5, which the host then no longer gets.\n"
	"  -f, --fcs         IBV_WQ_FLAGS_SCATTER_FCS\n"
	"  -s, --strip-vlan  IBV_WQ_FLAGS_CVLAN_STRIPPING\n"
	"  -c, --count N     stop after N frames\n";

static uint8_t buffers[BUFFER_COUNT][BUFFER_SIZE];

static void *need(void *object, const char *action)
{
	if (!object)
		err(EXIT_FAILURE, "cannot %s", action);
	return object;
}

static void must(int error, const char *action)
{
	if (error)
		errx(EXIT_FAILURE, "cannot %s: %s", action, strerror(error));
}

static unsigned long parse_number(const char *text, unsigned long limit)
{
	char *end;
	unsigned long value = strtoul(text, &end, 0);

	if (end == text || *end || value > limit)
		errx(2, "'%s' is not a number from 0 to %lu", text, limit);
	return value;
}

static struct ibv_context *open_by_name(const char *name)
{
	struct ibv_device **all = need(ibv_get_device_list(NULL), "list the adapters");
	struct ibv_context *context = NULL;

	for (int i = 0; all[i]; i++)
		if (!strcmp(ibv_get_device_name(all[i]), name))
			context = need(ibv_open_device(all[i]), "open the adapter");
	if (!context)
		errx(EXIT_FAILURE, "there is no adapter %s; see 'rdma link'", name);
	ibv_free_device_list(all);
	return context;
}

static struct ibv_wq *make_queue(struct ibv_pd *pd, struct ibv_cq_ex *cq, uint32_t flags)
{
	struct ibv_wq_attr ready = { .attr_mask = IBV_WQ_ATTR_STATE, .wq_state = IBV_WQS_RDY };
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ,
		.max_wr = BUFFER_COUNT,
		.max_sge = 1,
		.pd = pd,
		.cq = ibv_cq_ex_to_cq(cq),
		.comp_mask = IBV_WQ_INIT_ATTR_FLAGS,
		.create_flags = flags,
	};
	struct ibv_wq *wq = need(ibv_create_wq(pd->context, &attr), "create a work queue");

	must(ibv_modify_wq(wq, &ready), "start the work queue");
	return wq;
}

/* A rule leads to a QP, the QP to a table, and the table to work queues. */
static void steer_to(struct ibv_wq *wq, uint16_t ether_type)
{
	static uint8_t key[40];
	struct ibv_rwq_ind_table_init_attr table = { .log_ind_tbl_size = 0, .ind_tbl = &wq };
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE |
			     IBV_QP_INIT_ATTR_RX_HASH,
		.pd = wq->pd,
		.rx_hash_conf = { IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key },
	};
	struct {
		struct ibv_flow_attr attr;
		struct ibv_flow_spec_eth eth;
	} rule = {
		.attr = { .size = sizeof(rule), .num_of_specs = 1, .port = 1 },
		.eth = {
			.type = IBV_FLOW_SPEC_ETH,
			.size = sizeof(rule.eth),
			.val.ether_type = htons(ether_type),
			.mask.ether_type = 0xffff,
		},
	};
	struct ibv_qp *qp;

	attr.rwq_ind_tbl = need(ibv_create_rwq_ind_table(wq->context, &table), "create a table");
	qp = need(ibv_create_qp_ex(wq->context, &attr), "create a raw packet QP");
	need(ibv_create_flow(qp, &rule.attr), "create a flow rule");
}

static void post_buffer(struct ibv_wq *wq, struct ibv_mr *mr, uint64_t index)
{
	struct ibv_sge sge = { (uintptr_t)buffers[index], BUFFER_SIZE, mr->lkey };
	struct ibv_recv_wr wr = { .wr_id = index, .sg_list = &sge, .num_sge = 1 }, *bad;

	must(ibv_post_wq_recv(wq, &wr, &bad), "post a buffer");
}

/* Sleeps until ibv_start_poll() finds a completion. */
static void await_frame(struct ibv_cq_ex *cq)
{
	struct ibv_cq *plain = ibv_cq_ex_to_cq(cq);
	struct ibv_poll_cq_attr attr = {};
	void *unused;

	while (ibv_start_poll(cq, &attr)) {
		must(ibv_req_notify_cq(plain, 0), "ask for an event");
		if (!ibv_start_poll(cq, &attr))
			break;
		if (ibv_get_cq_event(cq->channel, &plain, &unused))
			err(EXIT_FAILURE, "cannot wait for a frame");
		ibv_ack_cq_events(plain, 1);
	}
	if (cq->status)
		errx(EXIT_FAILURE, "cannot receive: %s", ibv_wc_status_str(cq->status));
}

static void print_frame(const uint8_t *frame, uint32_t length, uint16_t vlan, uint32_t flags)
{
	const uint8_t *tail = frame + length - FCS_SIZE;

	printf("%u bytes", length);
	if (vlan)
		printf(", stripped VLAN %u", vlan & 0xfff);
	if (flags & IBV_WQ_FLAGS_SCATTER_FCS) {
		uint32_t crc = crc32(0, frame, length - FCS_SIZE);

		printf(", FCS %02x %02x %02x %02x", tail[0], tail[1], tail[2], tail[3]);
		/* With its tag gone, the frame is no longer the one that the FCS covers. */
		if (!vlan)
			printf(" (zlib computes %02x %02x %02x %02x)", crc & 0xff, crc >> 8 & 0xff,
			       crc >> 16 & 0xff, crc >> 24);
	} else {
		printf(", no FCS");
	}
	putchar('\n');
}

static void receive(struct ibv_context *context, uint16_t ether_type, uint32_t flags,
		    unsigned long count)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = BUFFER_COUNT,
		.channel = need(ibv_create_comp_channel(context), "create a channel"),
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_CVLAN,
	};
	struct ibv_cq_ex *cq = need(ibv_create_cq_ex(context, &attr), "create a CQ");
	struct ibv_pd *pd = need(ibv_alloc_pd(context), "allocate a PD");
	struct ibv_wq *wq = make_queue(pd, cq, flags);
	struct ibv_mr *mr;

	mr = need(ibv_reg_mr(pd, buffers, sizeof(buffers), IBV_ACCESS_LOCAL_WRITE),
		  "register the buffers");
	for (int i = 0; i < BUFFER_COUNT; i++)
		post_buffer(wq, mr, i);
	steer_to(wq, ether_type);
	printf("waiting for frames of type 0x%04x\n", ether_type);

	for (unsigned long seen = 0; !count || seen < count; seen++) {
		await_frame(cq);
		print_frame(buffers[cq->wr_id], ibv_wc_read_byte_len(cq), ibv_wc_read_cvlan(cq),
			    flags);
		post_buffer(wq, mr, cq->wr_id);
		ibv_end_poll(cq);
	}
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "fcs", no_argument, NULL, 'f' },
		{ "strip-vlan", no_argument, NULL, 's' },
		{ "count", required_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	unsigned long count = 0;
	uint16_t ether_type;
	uint32_t flags = 0;
	int option;

	while ((option = getopt_long(argc, argv, "fsc:h", options, NULL)) != -1) {
		if (option == 'f')
			flags |= IBV_WQ_FLAGS_SCATTER_FCS;
		else if (option == 's')
			flags |= IBV_WQ_FLAGS_CVLAN_STRIPPING;
		else if (option == 'c')
			count = parse_number(optarg, UINT32_MAX);
		else
			break;
	}
	if (option != -1 || argc - optind != 2) {
		fprintf(option == 'h' ? stdout : stderr, usage, argv[0]);
		return option == 'h' ? EXIT_SUCCESS : 2;
	}

	ether_type = parse_number(argv[optind + 1], UINT16_MAX);
	setlinebuf(stdout);
	receive(open_by_name(argv[optind]), ether_type, flags, count);
	/* The kernel destroys a process's objects when it exits. */
	return EXIT_SUCCESS;
}
