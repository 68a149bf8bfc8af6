// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a program can ask about an id. None of it changes while the handler is locked. */

#include "ucma.h"

static __be16 pkey_of(struct rdma_cm_id *cm)
{
	return cpu_to_be16(ib_addr_get_pkey(&cm->route.addr.dev_addr));
}

static void as_gid(struct rdma_cm_id *cm, struct sockaddr_storage *addr, const union ib_gid *gid)
{
	struct sockaddr_ib ib = {
		.sib_family = AF_IB,
		.sib_pkey = pkey_of(cm),
		.sib_sid = rdma_get_service_id(cm, (struct sockaddr *)addr),
	};

	if (addr->ss_family == AF_IB)
		return;
	memcpy(&ib.sib_addr, gid, sizeof(*gid));
	memcpy(addr, &ib, sizeof(ib));
}

static int query_addr(struct rdma_cm_id *cm, struct ucma_call *call, bool gids)
{
	struct rdma_ucm_query_addr_resp *out = &call->out.addr;
	union ib_gid source, destination;

	if (call->out_size < offsetof(typeof(*out), ibdev_index))
		return -ENOSPC;
	if (cm->device) {
		out->node_guid = (__force u64)cm->device->node_guid;
		out->ibdev_index = cm->device->index;
		out->port_num = cm->port_num;
		out->pkey = (__force u16)pkey_of(cm);
	}
	out->src_addr = cm->route.addr.src_addr;
	out->dst_addr = cm->route.addr.dst_addr;
	if (gids) {
		rdma_read_gids(cm, &source, &destination);
		as_gid(cm, &out->src_addr, &source);
		as_gid(cm, &out->dst_addr, &destination);
	}
	out->src_size = ibc_cma_addr_size(&out->src_addr);
	out->dst_size = ibc_cma_addr_size(&out->dst_addr);
	return 0;
}

/* Tells how many paths there are, and gives those that fit. */
static int query_path(struct rdma_cm_id *cm, struct ucma_call *call)
{
	typeof(call->out.path) *out = &call->out.path;
	size_t size = offsetof(typeof(*out), paths);

	if (call->out_size < size)
		return -ENOSPC;
	out->count = cm->route.num_pri_alt_paths;
	for (int i = 0; i < out->count && size + sizeof(*out->paths) <= call->out_size; i++) {
		out->paths[i].flags = UCMA_WHOLE_PATH;
		ib_sa_pack_path(&cm->route.path_rec[i], out->paths[i].path_rec);
		size += sizeof(*out->paths);
	}
	call->out_size = size;
	return 0;
}

int ucma_query(struct ucma_id *id, struct ucma_call *call)
{
	u32 option = call->in.query.option;

	if (option == RDMA_USER_CM_QUERY_ADDR || option == RDMA_USER_CM_QUERY_GID)
		return query_addr(id->cm, call, option == RDMA_USER_CM_QUERY_GID);
	return option == RDMA_USER_CM_QUERY_PATH ? query_path(id->cm, call) : UCMA_UNKNOWN;
}

int ucma_query_route(struct ucma_id *id, struct ucma_call *call)
{
	struct rdma_ucm_query_route_resp *out = &call->out.route;
	struct rdma_cm_id *cm = id->cm;
	struct sa_path_rec ends = { .pkey = pkey_of(cm) };

	memcpy(&out->src_addr, &cm->route.addr.src_addr, sizeof(out->src_addr));
	memcpy(&out->dst_addr, &cm->route.addr.dst_addr, sizeof(out->dst_addr));
	if (!cm->device)
		return 0;
	out->node_guid = (__force u64)cm->device->node_guid;
	out->ibdev_index = cm->device->index;
	out->port_num = cm->port_num;

	/* Without a path the first record still has the GIDs. */
	rdma_read_gids(cm, &ends.sgid, &ends.dgid);
	ibc_cm_export_path(&out->ib_route[0], &ends);
	out->num_paths = cm->route.num_pri_alt_paths;
	for (int i = 0; i < out->num_paths; i++)
		ibc_cm_export_path(&out->ib_route[i], &cm->route.path_rec[i]);
	return 0;
}

int ucma_init_qp_attr(struct ucma_id *id, struct ucma_call *call)
{
	struct ib_qp_attr attr = { .qp_state = call->in.qp_attr.qp_state };
	int mask, error;

	if (call->in.qp_attr.qp_state > IB_QPS_ERR)
		return -EINVAL;
	error = rdma_init_qp_attr(id->cm, &attr, &mask);
	if (!error)
		ibc_cm_export_qp_attr(&call->out.qp_attr, &attr, mask);
	return error;
}
