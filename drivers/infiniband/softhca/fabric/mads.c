// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Management datagrams within the fabric: directed routes through switches, and the
 * way to a node's agents and back. What no agent takes goes to the node's adapter.
 */

#include "fabric.h"

/* A MAD that the fabric itself carries on. */
struct courier {
	struct fabric_trip trip;
	struct shca_burst burst;
	struct kvec vec;
	union {
		struct ib_mad mad;
		struct ib_smp smp;
	};
};

static bool read_counters(void *context, u8 number, u32 clear, u64 *sum)
{
	struct fabric_port *in = context, *port;
	bool found = false;

	if (!number)
		number = fabric_end_port(in)->number;
	fabric_for_each_port(in->node, port) {
		if (number != port->number && (number != SHCA_ALL_PORTS || !port->number))
			continue;
		found = true;
		for (int counter = 0; counter < SHCA_PORT_COUNTERS; counter++) {
			if (clear & BIT(counter))
				atomic64_set(&port->counters[counter], 0);
			sum[counter] += atomic64_read(&port->counters[counter]);
		}
	}
	return found;
}

static bool wants_answer(const struct ib_mad_hdr *hdr)
{
	return hdr->method == IB_MGMT_METHOD_GET || hdr->method == IB_MGMT_METHOD_SET;
}

static bool is_smp(const struct ib_mad_hdr *hdr)
{
	return hdr->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	       hdr->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

int fabric_serve(struct fabric_port *in, struct ib_mad *mad, bool check_mkey)
{
	if (is_smp(&mad->mad_hdr))
		return fabric_serve_smp(in, (struct ib_smp *)mad, check_mkey);
	if (mad->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT || !wants_answer(&mad->mad_hdr))
		return IB_MAD_RESULT_SUCCESS;

	shca_pma_answer((struct ib_pma_mad *)mad, read_counters, in);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static bool is_directed(const struct courier *courier)
{
	return courier->smp.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

static struct fabric_port *leave_by(struct fabric_port *in, u8 number, struct courier *courier)
{
	struct fabric_port *out = fabric_port(in->node, number);

	if (!out) {
		fabric_count(in, SOFTHCA_VL15_DROPPED, 1);
		return NULL;
	}
	courier->trip.path.ib.slid = FABRIC_PERMISSIVE_LID;
	courier->trip.path.ib.dlid = FABRIC_PERMISSIVE_LID;
	return fabric_cross(out, &courier->trip);
}

/* A directed route may begin and end with a stretch that goes by LID. */
static struct fabric_port *leave_for(struct fabric_port *in, __be16 lid, struct courier *courier)
{
	courier->trip.path.ib.slid = READ_ONCE(in->end->lid);
	courier->trip.path.ib.dlid = be16_to_cpu(lid);
	return fabric_route(fabric_end_port(in), &courier->trip);
}

/*
 * Takes a directed SMP through switches, to the node that it is for. Each step moves its
 * hop pointer on, up on the way out and down on the way back, so the loop ends.
 */
static struct fabric_port *follow_directions(struct fabric_port *in, struct courier *courier)
{
	struct ib_smp *smp = &courier->smp;

	if (smp->hop_cnt >= IB_SMP_MAX_PATH_HOPS || smp->hop_ptr > smp->hop_cnt + 1)
		return NULL;

	while (in && fabric_is_switch(in->node)) {
		if (ib_get_smp_direction(smp)) {
			if (!smp->hop_ptr)
				break;
			in = --smp->hop_ptr ? leave_by(in, smp->return_path[smp->hop_ptr], courier) :
					      leave_for(in, smp->dr_slid, courier);
			continue;
		}
		if (smp->hop_ptr > smp->hop_cnt)
			break;
		if (smp->hop_ptr)
			smp->return_path[smp->hop_ptr] = in->number;
		if (++smp->hop_ptr <= smp->hop_cnt)
			in = leave_by(in, smp->initial_path[smp->hop_ptr], courier);
		else if (smp->dr_dlid != IB_LID_PERMISSIVE)
			in = leave_for(in, smp->dr_dlid, courier);
	}
	if (!in || ib_get_smp_direction(smp) || smp->hop_ptr > smp->hop_cnt)
		return in;

	/* An adapter passes nothing on. The last step of the pointer is its core's. */
	smp->return_path[smp->hop_ptr] = in->number;
	return smp->hop_ptr == smp->hop_cnt ? in : NULL;
}

static struct fabric_port *send_answer(struct fabric_port *in, struct courier *courier)
{
	struct shca_path *path = &courier->trip.path;

	swap(path->ib.slid, path->ib.dlid);
	swap(path->sgid, path->dgid);
	swap(courier->burst.source_qpn, courier->burst.dest_qpn);
	path->ib.source_lmc = READ_ONCE(in->end->lmc);

	if (is_directed(courier) && fabric_is_switch(in->node) &&
	    courier->smp.dr_dlid == IB_LID_PERMISSIVE)
		return in;
	return fabric_route(fabric_end_port(in), &courier->trip);
}

/* Whether QP1 of a port would take the MAD. Its answer gets the port's own P_Key. */
static bool passes_keys(struct fabric_port *port, struct courier *courier, u16 *pkey)
{
	int index = fabric_find_pkey(port, courier->trip.path.ib.pkey);

	if (index < 0 || courier->burst.qkey != IB_QP1_QKEY)
		return false;
	*pkey = READ_ONCE(port->pkeys[index]);
	return true;
}

static int offer(struct fabric_port *in, struct courier *courier)
{
	struct ib_mad_hdr *hdr = &courier->mad.mad_hdr;
	u16 pkey = IB_DEFAULT_PKEY_FULL;
	int result;

	if (hdr->base_version != IB_MGMT_BASE_VERSION ||
	    (!courier->trip.management && !passes_keys(fabric_end_port(in), courier, &pkey)))
		return IB_MAD_RESULT_SUCCESS;

	result = fabric_serve(in, &courier->mad, true);
	if (result == IB_MAD_RESULT_SUCCESS && wants_answer(hdr) &&
	    !rcu_access_pointer(in->node->dev)) {
		hdr->method = IB_MGMT_METHOD_GET_RESP;
		hdr->status = cpu_to_be16(IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB) |
			      (is_directed(courier) ? IB_SMP_DIRECTION : 0);
		result |= IB_MAD_RESULT_REPLY;
	}
	if (result & IB_MAD_RESULT_REPLY)
		courier->trip.path.ib.pkey = pkey;
	return result;
}

/* An answer is not answered, so this ends after two rounds at most. */
static void carry(struct fabric_port *in, struct courier *courier)
{
	while (in) {
		int result;

		if (is_directed(courier))
			in = follow_directions(in, courier);
		result = in ? offer(in, courier) : IB_MAD_RESULT_FAILURE;
		if (result == IB_MAD_RESULT_SUCCESS)
			fabric_hand_over(in, &courier->trip, NULL);
		in = result & IB_MAD_RESULT_REPLY ? send_answer(in, courier) : NULL;
	}
}

static void load(struct courier *courier)
{
	courier->trip.burst = &courier->burst;
	courier->vec = (struct kvec){ &courier->mad, sizeof(courier->mad) };
	iov_iter_kvec(&courier->burst.payload, ITER_SOURCE, &courier->vec, 1, sizeof(courier->mad));
}

/* For a datagram to QP0 or QP1 that has arrived. */
void fabric_manage(struct fabric_port *in, struct fabric_trip *trip)
{
	struct courier courier = { .trip = *trip, .burst = *trip->burst };

	if (shca_burst_length(&courier.burst) == sizeof(courier.mad) &&
	    copy_from_iter_full(&courier.mad, sizeof(courier.mad), &courier.burst.payload) &&
	    is_smp(&courier.mad.mad_hdr) == trip->management) {
		load(&courier);
		carry(in, &courier);
	} else {
		fabric_hand_over(in, trip, NULL);
	}
}

/* Needs RCU, and softirqs off. */
void fabric_send_smp(struct fabric_port *from, const struct ib_smp *smp, u16 dlid)
{
	struct courier courier = {
		.trip.path = {
			.network = RDMA_NETWORK_IB,
			.local = true,
			.ib.slid = READ_ONCE(from->end->lid),
			.ib.dlid = dlid,
		},
		.trip.management = true,
		.burst = {
			.service = SHCA_UD,
			.operation = SHCA_OP_SEND,
			.flags = SHCA_FIRST | SHCA_LAST,
			.packets = 1,
			.stride = sizeof(*smp),
		},
		.smp = *smp,
	};

	load(&courier);
	fabric_measure(&courier.trip);
	carry(fabric_route(from, &courier.trip), &courier);
}
