// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Paths: asking the SA for one, and making an address of one. */

#include <rdma/ib_cache.h>

#include "core/verbs/resolve.h"
#include "sa.h"

struct path_query {
	struct ib_sa_query query;
	struct ib_sa_client *client;
	sa_path_callback *callback;
	void *context;
};

static void free_path_query(struct path_query *asked)
{
	sa_client_release(asked->client);
	kfree(asked);
}

static void path_found(struct ib_sa_query *query, int status, void *record)
{
	struct path_query *asked = container_of(query, struct path_query, query);
	struct sa_path_rec path = { .rec_type = SA_PATH_REC_TYPE_IB };

	ib_sa_unpack_path(record, &path);
	if (asked->callback)
		asked->callback(status, status ? NULL : &path, !status, asked->context);
	free_path_query(asked);
}

int ib_sa_path_rec_get(struct ib_sa_client *client, struct ib_device *device, u32 port_num,
		       struct sa_path_rec *rec, ib_sa_comp_mask comp_mask, unsigned long timeout_ms,
		       gfp_t gfp_mask, sa_path_callback *callback, void *context,
		       struct ib_sa_query **query)
{
	struct sa_port *port = sa_port_of(device, port_num);
	struct path_query *asked;
	int id;

	if (!port)
		return -ENODEV;
	if (rec->rec_type != SA_PATH_REC_TYPE_IB)
		return -EINVAL;
	asked = kmalloc(sizeof(*asked), gfp_mask);
	if (!asked)
		return -ENOMEM;

	*asked = (struct path_query){
		.query.request = {
			.method = IB_MGMT_METHOD_GET,
			.attribute = IB_SA_ATTR_PATH_REC,
			.components = comp_mask,
			.timeout_ms = timeout_ms,
			.done = path_found,
		},
		.client = client,
		.callback = callback,
		.context = context,
	};
	ib_sa_pack_path(rec, asked->query.record);
	sa_client_hold(client);

	/* Beforehand, since the callback may clear it, or free what it lies in. */
	*query = &asked->query;
	id = sa_query_start(port, &asked->query, gfp_mask);
	if (id < 0) {
		*query = NULL;
		free_path_query(asked);
	}
	return id;
}
EXPORT_SYMBOL(ib_sa_path_rec_get);

static int set_lids(struct ib_device *device, struct rdma_ah_attr *attr, struct sa_path_rec *path)
{
	u8 lmc;
	int err = ib_get_cached_lmc(device, attr->port_num, &lmc);

	if (err)
		return err;
	rdma_ah_set_dlid(attr, be32_to_cpu(sa_path_get_dlid(path)));
	rdma_ah_set_path_bits(attr, be32_to_cpu(sa_path_get_slid(path)) % BIT(lmc));
	return 0;
}

/* The path remembers its next hop. */
static int set_mac(struct rdma_ah_attr *attr, struct sa_path_rec *path)
{
	if (!path->roce.route_resolved) {
		struct rdma_ah_attr resolved = *attr;
		int err = ibc_resolve_ah_attr(&resolved);

		if (err)
			return err;
		sa_path_set_dmac(path, resolved.roce.dmac);
		path->roce.route_resolved = true;
	}
	memcpy(attr->roce.dmac, path->roce.dmac, ETH_ALEN);
	return 0;
}

int ib_init_ah_attr_from_path(struct ib_device *device, u32 port_num, struct sa_path_rec *rec,
			      struct rdma_ah_attr *ah_attr, const struct ib_gid_attr *sgid_attr)
{
	bool roce = sa_path_is_roce(rec);
	int err;

	*ah_attr = (struct rdma_ah_attr){
		.port_num = port_num,
		.sl = rec->sl,
		.static_rate = rec->rate,
	};
	if (!rdma_is_port_valid(device, port_num) || roce != rdma_protocol_roce(device, port_num))
		return -EINVAL;
	ah_attr->type = rdma_ah_find_type(device, port_num);
	/* Only the source's entry says on which interface to look for the next hop. */
	if (roce && !rec->roce.route_resolved && !sgid_attr)
		return -EINVAL;

	if (roce || rec->hop_limit) {
		if (sgid_attr)
			rdma_hold_gid_attr(sgid_attr);
		else
			sgid_attr = rdma_find_gid_by_port(device, &rec->sgid,
							  sa_conv_pathrec_to_gid_type(rec),
							  port_num, NULL);
		if (IS_ERR(sgid_attr))
			return PTR_ERR(sgid_attr);
		rdma_move_grh_sgid_attr(ah_attr, &rec->dgid, be32_to_cpu(rec->flow_label),
					rec->hop_limit, rec->traffic_class, sgid_attr);
	}
	err = roce ? set_mac(ah_attr, rec) : set_lids(device, ah_attr, rec);
	if (err)
		rdma_destroy_ah_attr(ah_attr);
	return err;
}
EXPORT_SYMBOL(ib_init_ah_attr_from_path);
