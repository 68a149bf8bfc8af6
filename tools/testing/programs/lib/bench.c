// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <arpa/inet.h>
#include <rdma/rdma_cma.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench.h"

double bench_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double bench_percentile(double *samples, size_t count, double share)
{
	qsort(samples, count, sizeof(*samples), compare);
	return samples[(size_t)(share * (count - 1))];
}

void bench_pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	MUST(sched_setaffinity(0, sizeof(set), &set));
}

static void find_gid(struct bench_port *port)
{
	struct ibv_gid_entry entry;

	port->gid.raw[10] = 0xff;
	port->gid.raw[11] = 0xff;
	memcpy(port->gid.raw + 12, &port->address.sin_addr, sizeof(port->address.sin_addr));
	for (port->gid_index = 0;; port->gid_index++) {
		errno = ibv_query_gid_ex(port->context, 1, port->gid_index, &entry, 0);
		if (errno && errno != ENODATA)
			err(1, "no GID for the address");
		if (!errno && entry.gid_type == IBV_GID_TYPE_ROCE_V2 &&
		    !memcmp(&entry.gid, &port->gid, sizeof(port->gid)))
			return;
	}
}

static struct rdma_cm_id *bound_id(struct rdma_event_channel *channel,
				   const struct bench_port *port)
{
	struct rdma_cm_id *id;

	MUST(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	MUST(rdma_bind_addr(id, (struct sockaddr *)&port->address));
	return id;
}

static struct ibv_context *open_by_name(const char *name)
{
	for (struct ibv_device **device = NEED(ibv_get_device_list(NULL)); *device; device++)
		if (!strcmp(ibv_get_device_name(*device), name))
			return NEED(ibv_open_device(*device));
	errx(2, "%s is no IPv4 address and no device", name);
}

void bench_open(struct bench_port *port, const char *address)
{
	struct ibv_port_attr attr;

	*port = (struct bench_port){ .address.sin_family = AF_INET };
	if (inet_pton(AF_INET, address, &port->address.sin_addr) == 1)
		port->context = NEED(bound_id(NULL, port)->verbs);
	else
		port->context = open_by_name(address);
	port->pd = NEED(ibv_alloc_pd(port->context));
	port->iwarp = port->context->device->transport_type == IBV_TRANSPORT_IWARP;
	MUST(ibv_query_port(port->context, 1, &attr));
	port->mtu = attr.active_mtu;
	port->lid = attr.lid;
	if (!port->iwarp && !port->lid)
		find_gid(port);
}

struct ibv_ah_attr bench_path(const struct bench_port *from, const struct bench_port *to)
{
	return (struct ibv_ah_attr){
		.grh = { .dgid = to->gid, .sgid_index = from->gid_index, .hop_limit = 64 },
		.dlid = to->lid,
		.is_global = !to->lid,
		.port_num = 1,
	};
}

/* The timeouts and retries are perftest's. */
static void bring_up(struct ibv_qp *qp, const struct bench_port *from, const struct bench_port *to,
		     uint32_t peer)
{
	bool ud = qp->qp_type == IBV_QPT_UD, rc = qp->qp_type == IBV_QPT_RC;
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qkey = BENCH_QKEY,
		.qp_access_flags = BENCH_ACCESS,
		.ah_attr = bench_path(from, to),
		.path_mtu = from->mtu,
		.dest_qp_num = peer,
		.max_rd_atomic = BENCH_READS,
		.max_dest_rd_atomic = BENCH_READS,
		.min_rnr_timer = 12,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	MUST(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			   (ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS)));
	attr.qp_state = IBV_QPS_RTR;
	MUST(ibv_modify_qp(qp, &attr, IBV_QP_STATE |
			   (ud ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) |
			   (rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0)));
	attr.qp_state = IBV_QPS_RTS;
	MUST(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN |
			   (rc ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				 IBV_QP_MAX_QP_RD_ATOMIC : 0)));
}

static struct rdma_cm_id *await(struct rdma_event_channel *channel, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	MUST(rdma_get_cm_event(channel, &event));
	if (event->event != type)
		errx(1, "%s, status %d", rdma_event_str(event->event), event->status);
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

/* iWARP has no other way. */
static void connect_by_cm(const struct bench_port *port[2], struct ibv_qp_init_attr init[2],
			  struct ibv_qp *qp[2])
{
	struct rdma_conn_param param = {
		.responder_resources = BENCH_READS,
		.initiator_depth = BENCH_READS,
	};
	static struct rdma_event_channel *channel;
	static struct rdma_cm_id *listener;
	struct rdma_cm_id *id;

	if (!channel) {
		channel = NEED(rdma_create_event_channel());
		listener = bound_id(channel, port[1]);
		MUST(rdma_listen(listener, 0));
	}

	id = bound_id(channel, port[0]);
	MUST(rdma_resolve_addr(id, NULL, rdma_get_local_addr(listener), 2000));
	await(channel, RDMA_CM_EVENT_ADDR_RESOLVED);
	MUST(rdma_resolve_route(id, 2000));
	await(channel, RDMA_CM_EVENT_ROUTE_RESOLVED);
	MUST(rdma_create_qp(id, port[0]->pd, &init[0]));
	qp[0] = id->qp;
	MUST(rdma_connect(id, &param));

	id = await(channel, RDMA_CM_EVENT_CONNECT_REQUEST);
	MUST(rdma_create_qp(id, port[1]->pd, &init[1]));
	qp[1] = id->qp;
	MUST(rdma_accept(id, &param));
	await(channel, RDMA_CM_EVENT_ESTABLISHED);
	await(channel, RDMA_CM_EVENT_ESTABLISHED);
}

void bench_connect(const struct bench_port *port[2], struct ibv_qp_init_attr init[2],
		   struct ibv_qp *qp[2])
{
	if (port[0]->iwarp) {
		connect_by_cm(port, init, qp);
		return;
	}

	for (int i = 0; i < 2; i++)
		qp[i] = NEED(ibv_create_qp(port[i]->pd, &init[i]));
	for (int i = 0; i < 2; i++)
		bring_up(qp[i], port[i], port[!i], qp[!i]->qp_num);
}
