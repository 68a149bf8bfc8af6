// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <err.h>
#include <errno.h>
#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <rdma/softhca-abi.h>

#include "sniffer.h"

/* What a frame has besides its MTU: the header, some tags and the FCS. */
#define FRAMING		64
/* Takes the rest of any frame that is too long for its slot, which would else stop the QP. */
#define SPILL_SIZE	(128 << 10)
/* A signal that comes just before the wait is noticed after this. */
#define WAIT_MS		200

#define NEED(object, what) ({				\
	__auto_type needed = (object);			\
							\
	if (!needed)					\
		err(EXIT_FAILURE, "cannot %s", what);	\
	needed;						\
})

/* For the verbs that return an errno. */
static void must(int error, const char *what)
{
	errno = error;
	NEED(!error, what);
}

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL), **device = list;
	struct ibv_context *context;

	while (list && *device && strcmp(ibv_get_device_name(*device), name))
		device++;
	if (!list || !*device)
		errx(EXIT_FAILURE, "no adapter '%s'; see ibv_devices", name);

	context = NEED(ibv_open_device(*device), "open the adapter");
	ibv_free_device_list(list);
	return context;
}

static void read_interface(struct sniffer *sniffer)
{
	char pattern[IBV_SYSFS_PATH_MAX + sizeof("/device/net/*/mtu")], *path;
	unsigned int mtu;
	glob_t found;
	FILE *file;

	snprintf(pattern, sizeof(pattern), "%s/device/net/*/mtu",
		 sniffer->context->device->ibdev_path);
	if (glob(pattern, 0, NULL, &found))
		errx(EXIT_FAILURE, "the adapter has no Ethernet interface in this namespace");

	path = found.gl_pathv[0];
	file = NEED(fopen(path, "r"), "read the MTU");
	NEED(fscanf(file, "%u", &mtu) == 1, "read the MTU");
	fclose(file);

	*strrchr(path, '/') = '\0';
	snprintf(sniffer->interface, sizeof(sniffer->interface), "%s", strrchr(path, '/') + 1);
	sniffer->snap_length = roundup(MIN(mtu, UINT16_MAX) + FRAMING, FRAMING);
	globfree(&found);
}

static void make_buffers(struct sniffer *sniffer, struct ibv_pd *pd, size_t size)
{
	struct ibv_device_attr limits;
	uint32_t slots;

	must(ibv_query_device(sniffer->context, &limits), "query the adapter");
	slots = MIN(MAX(size / sniffer->snap_length, 1), (size_t)limits.max_qp_wr);
	for (;; slots /= 2) {
		size_t length = (size_t)slots * sniffer->snap_length + SPILL_SIZE;
		void *memory = NEED(malloc(length), "allocate the buffers");

		sniffer->mr = ibv_reg_mr(pd, memory, length, IBV_ACCESS_LOCAL_WRITE);
		if (sniffer->mr || errno != ENOMEM || slots == 1)
			break;
		free(memory);
	}
	NEED(sniffer->mr, "register the buffers");
	sniffer->slots = slots;
}

static void make_qp(struct sniffer *sniffer, struct ibv_pd *pd)
{
	struct ibv_cq_init_attr_ex cq = {
		.cqe = sniffer->slots,
		.channel = sniffer->channel,
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK,
	};
	struct ibv_qp_init_attr_ex qp = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.cap = { .max_recv_wr = sniffer->slots, .max_recv_sge = 2 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.pd = pd,
		.create_flags = IBV_QP_CREATE_SCATTER_FCS,
	};
	struct ibv_qp_attr state = { .qp_state = IBV_QPS_INIT, .port_num = 1 };

	sniffer->cq = NEED(ibv_create_cq_ex(sniffer->context, &cq), "make a CQ with timestamps");
	qp.send_cq = ibv_cq_ex_to_cq(sniffer->cq);
	qp.recv_cq = qp.send_cq;
	sniffer->qp = ibv_create_qp_ex(sniffer->context, &qp);
	if (!sniffer->qp && errno == EPERM)
		errx(EXIT_FAILURE, "capturing needs CAP_NET_RAW in the interface's namespace");
	NEED(sniffer->qp, "make a raw packet QP");

	must(ibv_modify_qp(sniffer->qp, &state, IBV_QP_STATE | IBV_QP_PORT), "start the QP");
	state.qp_state = IBV_QPS_RTR;
	must(ibv_modify_qp(sniffer->qp, &state, IBV_QP_STATE), "start the QP");
}

static uint8_t *slot_bytes(const struct sniffer *sniffer, uint32_t slot)
{
	return (uint8_t *)sniffer->mr->addr + (size_t)slot * sniffer->snap_length;
}

static void post_slot(struct sniffer *sniffer, uint32_t slot)
{
	struct ibv_sge list[] = {
		{ (uintptr_t)slot_bytes(sniffer, slot), sniffer->snap_length, sniffer->mr->lkey },
		{ (uintptr_t)slot_bytes(sniffer, sniffer->slots), SPILL_SIZE, sniffer->mr->lkey },
	};
	struct ibv_recv_wr wr = { .wr_id = slot, .sg_list = list, .num_sge = 2 }, *refused;

	must(ibv_post_recv(sniffer->qp, &wr, &refused), "post a buffer");
}

static void add_rule(struct sniffer *sniffer)
{
	struct ibv_counter_attach_attr lost = { .counter_desc = SOFTHCA_COUNTER_LOST };
	struct ibv_flow_spec_counter_action count = {
		.type = IBV_FLOW_SPEC_ACTION_COUNT,
		.size = sizeof(count),
	};
	/* The specification follows without the padding that a structure would put in. */
	union {
		struct ibv_flow_attr attr;
		char bytes[sizeof(struct ibv_flow_attr) + sizeof(count)];
	} rule = {
		.attr.type = IBV_FLOW_ATTR_SNIFFER,
		.attr.size = sizeof(rule),
		.attr.num_of_specs = 1,
		.attr.port = 1,
	};

	count.counters = ibv_create_counters(sniffer->context, &(struct ibv_counters_init_attr){});
	sniffer->counters = NEED(count.counters, "make counters");
	must(ibv_attach_counters_point_flow(count.counters, &lost, NULL), "count drops");
	memcpy(rule.bytes + sizeof(rule.attr), &count, sizeof(count));
	NEED(ibv_create_flow(sniffer->qp, &rule.attr), "add a sniffer rule");
}

void sniffer_open(struct sniffer *sniffer, const char *device, size_t buffer_size)
{
	struct ibv_pd *pd;

	*sniffer = (struct sniffer){ .context = open_device(device) };
	read_interface(sniffer);
	pd = NEED(ibv_alloc_pd(sniffer->context), "make a PD");
	sniffer->channel = NEED(ibv_create_comp_channel(sniffer->context), "make a channel");
	make_buffers(sniffer, pd, buffer_size);
	make_qp(sniffer, pd);
	for (uint32_t slot = 0; slot < sniffer->slots; slot++)
		post_slot(sniffer, slot);
	add_rule(sniffer);
}

bool sniffer_next(struct sniffer *sniffer, struct sniffed_frame *frame)
{
	struct ibv_cq_ex *cq = sniffer->cq;

	if (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}))
		return false;
	if (cq->status != IBV_WC_SUCCESS)
		errx(EXIT_FAILURE, "cannot receive: %s", ibv_wc_status_str(cq->status));

	frame->slot = cq->wr_id;
	frame->bytes = slot_bytes(sniffer, frame->slot);
	frame->length = ibv_wc_read_byte_len(cq);
	frame->captured = MIN(frame->length, sniffer->snap_length);
	frame->time = ibv_wc_read_completion_wallclock_ns(cq);
	ibv_end_poll(cq);
	return true;
}

void sniffer_release(struct sniffer *sniffer, const struct sniffed_frame *frame)
{
	post_slot(sniffer, frame->slot);
}

bool sniffer_wait(struct sniffer *sniffer)
{
	struct pollfd channel = { .fd = sniffer->channel->fd, .events = POLLIN };
	struct ibv_cq *cq = ibv_cq_ex_to_cq(sniffer->cq);
	void *unused;

	/* A frame may have come before the arming, so the caller has to look once more. */
	if (!sniffer->armed) {
		sniffer->armed = true;
		return !ibv_req_notify_cq(cq, 0);
	}

	if (poll(&channel, 1, WAIT_MS) <= 0)
		return true;
	if (ibv_get_cq_event(sniffer->channel, &cq, &unused))
		return false;
	ibv_ack_cq_events(cq, 1);
	sniffer->armed = false;
	return true;
}

bool sniffer_drops(struct sniffer *sniffer, uint64_t *dropped)
{
	return !ibv_read_counters(sniffer->counters, dropped, 1, 0);
}
