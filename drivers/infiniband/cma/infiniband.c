// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * InfiniBand ports. An IP address stands for the GID of its IPoIB interface, and the
 * subnet administrator knows the paths and the groups. Addresses that no interface has,
 * GIDs and loopback, belong to the device's own namespace.
 */

#include <net/if_inet6.h>
#include <net/ip.h>
#include <rdma/ib_cache.h>
#include <rdma/rdma_cm_ib.h>

#include "cma.h"
#include "core/verbs/resolve.h"

/* Where the GID lies in an IPoIB link address, and the signature in its multicast GIDs. */
#define LINK_GID		4
#define SIGNATURE_LOW_BYTE	3
#define SIGNATURE_OF_RDMA_CM	0x01
/* A GID that the administrator chose, in any scope. */
#define ASSIGNED_MGID		0xff10a01b
#define MGID_SCOPE		0x000f0000

#define JOIN_FULL		BIT(0)
#define JOIN_SEND_ONLY_FULL	BIT(3)

struct ib_sa_client cma_sa_client;

struct wanted_interface {
	const struct cma_port *port;
	/* Null for any. */
	const struct net *net;
	/* 0 for any. */
	u16 pkey;
};

static bool same_partition(u16 a, u16 b)
{
	return !((a ^ b) & IB_DEFAULT_PKEY_PARTIAL);
}

static bool hold_gid(const struct cma_port *port, const union ib_gid *gid, struct rdma_dev_addr *addr)
{
	const struct ib_gid_attr *entry;

	entry = rdma_find_gid_by_port(port->dev->ibdev, gid, IB_GID_TYPE_IB, port->number, NULL);
	addr->sgid_attr = IS_ERR(entry) ? NULL : entry;
	return addr->sgid_attr;
}

static bool is_on_port(struct rdma_dev_addr *addr, void *context)
{
	const struct wanted_interface *wanted = context;
	union ib_gid gid;

	rdma_addr_get_sgid(addr, &gid);
	return (!wanted->net || addr->net == wanted->net) &&
	       (!wanted->pkey || same_partition(wanted->pkey, ib_addr_get_pkey(addr))) &&
	       hold_gid(wanted->port, &gid, addr);
}

/* Without @gid it is the port's first, and without @pkey its first partition. */
static bool describe_bare_port(const struct cma_port *port, const union ib_gid *gid, u16 pkey,
			       struct rdma_dev_addr *addr)
{
	struct ib_device *ibdev = port->dev->ibdev;
	union ib_gid first;
	u16 index;

	if (pkey ? ib_find_cached_pkey(ibdev, port->number, pkey, &index) :
		   ib_get_cached_pkey(ibdev, port->number, 0, &pkey))
		return false;
	if (!gid && rdma_query_gid(ibdev, port->number, 0, &first))
		return false;

	*addr = (struct rdma_dev_addr){
		.net = read_pnet(&ibdev->coredev.rdma_net),
		.dev_type = ARPHRD_INFINIBAND,
	};
	ib_addr_set_pkey(addr, pkey);
	memcpy(addr->src_dev_addr + LINK_GID, gid ?: &first, sizeof(first));
	return hold_gid(port, gid ?: &first, addr);
}

static bool ib_find_source(const struct cma_port *port, const struct net *net,
			   const struct cma_host *host, struct rdma_dev_addr *addr)
{
	struct wanted_interface wanted = { port, net };

	if (host && !host->is_gid)
		return cma_ipoib_find(host, addr, is_on_port, &wanted);
	return net == read_pnet(&port->dev->ibdev->coredev.rdma_net) &&
	       describe_bare_port(port, host ? &host->gid : NULL, host ? host->pkey : 0, addr);
}

/* Nothing ties the peer's IP address to its GID, so we take its word. */
static bool ib_find_recipient(struct cma_request *request)
{
	struct wanted_interface wanted = { request->port, .pkey = request->pkey };
	const struct cma_host host = { request->ip };

	if (!request->family || !cma_ipoib_find(&host, &request->own, is_on_port, &wanted)) {
		if (!describe_bare_port(request->port, &request->gid, request->pkey, &request->own))
			return false;
		if (!cma_gid_is_loopback(&request->ip) ||
		    !cma_gid_equal(&request->gid, &request->peer_gid))
			request->family = AF_UNSPEC;
	}
	rdma_addr_set_dgid(&request->own, &request->peer_gid);
	return true;
}

static int ib_find_peer(struct cma_id *id, const void **neighbour)
{
	struct rdma_dev_addr *addr = cma_dev_addr(id);
	int error;

	if (id->binding.family == AF_IB || cma_gid_equal(&id->peer_gid, &id->gid)) {
		rdma_addr_set_dgid(addr, &id->peer_gid);
		return 0;
	}
	error = ibc_try_resolve_neighbour(addr, &id->ip, &id->peer_gid, neighbour);
	if (!error)
		rdma_addr_get_dgid(addr, &id->peer_gid);
	return error == -ETIMEDOUT ? -EAGAIN : error;
}

/* Nobody looks at the id's path before they have seen its outcome. */
static void path_found(int status, struct sa_path_rec *path, sa_path_count count, void *context)
{
	struct cma_id *id = context;

	if (!status)
		id->paths[0] = *path;
	/* Pairs with cma_finish_query(). */
	smp_store_release(&id->outcome, status);
	cma_kick(id);
	cma_id_put(id);
}

static int ib_find_path(struct cma_id *id, unsigned long timeout_ms)
{
	ib_sa_comp_mask given = IB_SA_PATH_REC_SGID | IB_SA_PATH_REC_DGID | IB_SA_PATH_REC_PKEY |
				IB_SA_PATH_REC_REVERSIBLE | IB_SA_PATH_REC_NUMB_PATH |
				IB_SA_PATH_REC_SERVICE_ID;
	struct sa_path_rec wanted = {
		.rec_type = SA_PATH_REC_TYPE_IB,
		.service_id = rdma_get_service_id(&id->public, cma_destination(id)),
		.sgid = id->gid,
		.dgid = id->peer_gid,
		.pkey = cpu_to_be16(ib_addr_get_pkey(cma_dev_addr(id))),
		.reversible = 1,
		.numb_path = 1,
	};

	if (id->tos != CMA_UNSET) {
		wanted.qos_class = cpu_to_be16(id->tos);
		given |= IB_SA_PATH_REC_QOS_CLASS;
	}

	id->outcome = -EAGAIN;
	kref_get(&id->kref);
	id->query_id = ib_sa_path_rec_get(&cma_sa_client, id->public.device, id->port->number,
					  &wanted, given, timeout_ms, GFP_KERNEL, path_found, id,
					  &id->query);
	if (id->query_id >= 0)
		return 0;
	cma_id_put(id);
	return id->query_id;
}

static int ib_adopt_path(struct cma_id *id, struct sa_path_rec *path)
{
	if (!cma_gid_equal(&path->sgid, &id->gid) || ib_mtu_enum_to_int(path->mtu) < 0)
		return -EINVAL;
	path->rec_type = SA_PATH_REC_TYPE_IB;
	return 0;
}

/* Fails unless the id's interface has joined its broadcast group. */
static int get_broadcast_group(struct cma_id *id, struct ib_sa_mcmember_rec *group)
{
	union ib_gid mgid;

	ib_addr_get_mgid(cma_dev_addr(id), &mgid);
	return ib_sa_get_mcmember_rec(id->public.device, id->port->number, &mgid, group);
}

/* In IPoIB's port space the Q_Key is that of the interface. */
int cma_get_qkey(struct cma_id *id, u32 *qkey)
{
	struct ib_sa_mcmember_rec group = { .qkey = cpu_to_be32(RDMA_UDP_QKEY) };
	int error = id->public.ps == RDMA_PS_IPOIB ? get_broadcast_group(id, &group) : 0;

	*qkey = be32_to_cpu(group.qkey);
	return error;
}

/* The wildcard gives zero, which asks the administrator to choose. */
static union ib_gid mgid_of(struct cma_id *id, const struct sockaddr *addr)
{
	const unsigned char *broadcast = cma_dev_addr(id)->broadcast;
	union ib_gid gid = cma_addr_host(addr).gid;
	const struct in6_addr *ip = cma_in6(&gid);
	char link[MAX_ADDR_LEN];

	if (cma_gid_is_any(&gid))
		return zgid;
	if (addr->sa_family == AF_IB || (ntohl(ip->s6_addr32[0]) & ~MGID_SCOPE) == ASSIGNED_MGID)
		return gid;

	if (cma_gid_is_ipv4(&gid))
		ip_ib_mc_map(ip->s6_addr32[3], broadcast, link);
	else
		ipv6_ib_mc_map(ip, broadcast, link);
	memcpy(&gid, link + LINK_GID, sizeof(gid));
	/* Its Q_Key is not IPoIB's, so it must not be the same group. */
	if (id->public.ps == RDMA_PS_UDP)
		gid.raw[SIGNATURE_LOW_BYTE] = SIGNATURE_OF_RDMA_CM;
	return gid;
}

static int membership_changed(int status, struct ib_sa_multicast *membership)
{
	struct ibc_cma_group *group = membership->context;
	struct ib_sa_mcmember_rec *rec = &membership->rec;
	struct rdma_ud_param ud = {
		.qkey = be32_to_cpu(rec->qkey),
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_IB, .sl = rec->sl, .static_rate = rec->rate },
	};

	rdma_ah_set_dlid(&ud.ah_attr, be16_to_cpu(rec->mlid));
	rdma_ah_set_grh(&ud.ah_attr, &rec->mgid, be32_to_cpu(rec->flow_label), 0, rec->hop_limit,
			rec->traffic_class);
	cma_group_settle(group, status, &ud);
	cma_kick(group->id);
	return 0;
}

static int ib_join(struct cma_id *id, struct ibc_cma_group *group, const struct sockaddr *addr)
{
	/* So much lets the administrator make the group if there is none. */
	ib_sa_comp_mask given = IB_SA_MCMEMBER_REC_MGID | IB_SA_MCMEMBER_REC_PORT_GID |
				IB_SA_MCMEMBER_REC_JOIN_STATE | IB_SA_MCMEMBER_REC_QKEY |
				IB_SA_MCMEMBER_REC_PKEY | IB_SA_MCMEMBER_REC_SL |
				IB_SA_MCMEMBER_REC_TRAFFIC_CLASS | IB_SA_MCMEMBER_REC_FLOW_LABEL;
	struct ib_sa_mcmember_rec rec = {};
	int error = get_broadcast_group(id, &rec);

	if (id->public.ps == RDMA_PS_IPOIB && error)
		return error;
	if (id->public.ps != RDMA_PS_IPOIB)
		rec.qkey = cpu_to_be32(RDMA_UDP_QKEY);
	else
		given |= IB_SA_MCMEMBER_REC_MTU_SELECTOR | IB_SA_MCMEMBER_REC_MTU |
			 IB_SA_MCMEMBER_REC_RATE_SELECTOR | IB_SA_MCMEMBER_REC_RATE |
			 IB_SA_MCMEMBER_REC_HOP_LIMIT;
	rec.mgid = mgid_of(id, addr);
	rec.port_gid = id->gid;
	rec.pkey = cpu_to_be16(ib_addr_get_pkey(cma_dev_addr(id)));
	rec.join_state = group->send_only ? JOIN_SEND_ONLY_FULL : JOIN_FULL;

	group->membership = ib_sa_join_multicast(&cma_sa_client, id->public.device, id->port->number,
						 &rec, given, GFP_KERNEL_ACCOUNT,
						 membership_changed, group);
	return PTR_ERR_OR_ZERO(group->membership);
}

static void ib_leave(struct ibc_cma_group *group)
{
	ib_sa_free_multicast(group->membership);
}

const struct cma_link cma_infiniband_link = {
	.find_source = ib_find_source,
	.find_recipient = ib_find_recipient,
	.find_peer = ib_find_peer,
	.find_path = ib_find_path,
	.adopt_path = ib_adopt_path,
	.join = ib_join,
	.leave = ib_leave,
};
