// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The way back to the sender of a datagram. */

#include <linux/etherdevice.h>
#include <rdma/ib_cache.h>

#include "resolve.h"

#define NO_VLAN		0xffff
#define MAX_HOP_LIMIT	255

/* What the 40 bytes before a received datagram say. */
struct arrival {
	union ib_gid from, to;
	enum ib_gid_type gid_type;
	u16 vlan;
	u8 traffic_class;
	u32 flow_label;
};

/* An IPv4 header fills only the second half, so the first may hold anything. */
int ib_get_rdma_header_version(const union rdma_network_hdr *hdr)
{
	const struct iphdr *ip = &hdr->roce4grh;

	if (be32_to_cpu(hdr->ibgrh.version_tclass_flow) >> 28 != 6)
		return ip->version == 4 ? 4 : 0;
	return ip->version == 4 && ip->ihl == 5 && !ip_fast_csum(ip, 5) ? 4 : 6;
}
EXPORT_SYMBOL(ib_get_rdma_header_version);

int ib_get_gids_from_rdma_hdr(const union rdma_network_hdr *hdr, enum rdma_network_type net_type,
			      union ib_gid *sgid, union ib_gid *dgid)
{
	if (net_type > RDMA_NETWORK_IPV6 || !sgid || !dgid)
		return -EINVAL;
	if (net_type == RDMA_NETWORK_IPV4) {
		ipv6_addr_set_v4mapped(hdr->roce4grh.saddr, (struct in6_addr *)sgid);
		ipv6_addr_set_v4mapped(hdr->roce4grh.daddr, (struct in6_addr *)dgid);
	} else {
		*sgid = hdr->ibgrh.sgid;
		*dgid = hdr->ibgrh.dgid;
	}
	return 0;
}
EXPORT_SYMBOL(ib_get_gids_from_rdma_hdr);

static enum rdma_network_type roce_header_type(const struct ib_wc *wc,
					       const union rdma_network_hdr *header)
{
	if (wc->wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE)
		return wc->network_hdr_type;
	if (ib_get_rdma_header_version(header) == 4)
		return RDMA_NETWORK_IPV4;
	return header->ibgrh.next_hdr == IPPROTO_UDP ? RDMA_NETWORK_IPV6 : RDMA_NETWORK_ROCE_V1;
}

static int read_header(struct arrival *arrival, const struct ib_wc *wc, const struct ib_grh *grh,
		       bool roce)
{
	const union rdma_network_hdr *header = (const union rdma_network_hdr *)grh;
	enum rdma_network_type type = roce ? roce_header_type(wc, header) : RDMA_NETWORK_IB;

	*arrival = (struct arrival){
		.gid_type = ib_network_to_gid_type(type),
		.vlan = wc->wc_flags & IB_WC_WITH_VLAN ? wc->vlan_id : NO_VLAN,
	};
	if (type == RDMA_NETWORK_IPV4) {
		arrival->traffic_class = header->roce4grh.tos;
	} else {
		arrival->traffic_class = ip6_tclass(grh->version_tclass_flow);
		arrival->flow_label = be32_to_cpu(grh->version_tclass_flow) & IB_GRH_FLOWLABEL_MASK;
	}
	return ib_get_gids_from_rdma_hdr(header, type, &arrival->from, &arrival->to);
}

static bool arrived_at(const union ib_gid *gid, const struct ib_gid_attr *entry, void *context)
{
	const struct arrival *arrival = context;
	u16 vlan;

	return entry->gid_type == arrival->gid_type &&
	       !rdma_read_gid_l2_fields(entry, &vlan, NULL) && vlan == arrival->vlan;
}

static const struct ib_gid_attr *find_recipient(struct ib_device *device, u32 port,
						struct arrival *arrival)
{
	if (rdma_protocol_roce(device, port))
		return rdma_find_gid_by_filter(device, &arrival->to, port, arrived_at, arrival);
	if (be64_to_cpu(arrival->to.global.interface_id) == IB_SA_WELL_KNOWN_GUID)
		return rdma_get_gid_attr(device, port, 0);
	return rdma_find_gid_by_port(device, &arrival->to, IB_GID_TYPE_IB, port, NULL);
}

int ibc_return_path_from_wc(struct ib_device *device, u32 port_num, const struct ib_wc *wc,
			    const struct ib_grh *grh, struct rdma_ah_attr *ah_attr)
{
	bool roce = rdma_protocol_roce(device, port_num);
	const struct ib_gid_attr *recipient;
	struct arrival arrival;
	int err;

	*ah_attr = (struct rdma_ah_attr){
		.type = rdma_ah_find_type(device, port_num),
		.port_num = port_num,
		.sl = wc->sl,
	};
	rdma_ah_set_dlid(ah_attr, wc->slid);
	rdma_ah_set_path_bits(ah_attr, wc->dlid_path_bits);
	if (!(wc->wc_flags & IB_WC_GRH))
		return roce ? -EPROTOTYPE : 0;

	err = read_header(&arrival, wc, grh, roce);
	if (err)
		return err;
	recipient = find_recipient(device, port_num, &arrival);
	if (IS_ERR(recipient))
		return PTR_ERR(recipient);
	rdma_move_grh_sgid_attr(ah_attr, &arrival.from, arrival.flow_label, MAX_HOP_LIMIT,
				arrival.traffic_class, recipient);
	if (roce && wc->wc_flags & IB_WC_WITH_SMAC)
		memcpy(ah_attr->roce.dmac, wc->smac, ETH_ALEN);
	return 0;
}
EXPORT_SYMBOL_GPL(ibc_return_path_from_wc);

int ib_init_ah_attr_from_wc(struct ib_device *device, u32 port_num, const struct ib_wc *wc,
			    const struct ib_grh *grh, struct rdma_ah_attr *ah_attr)
{
	int err = ibc_return_path_from_wc(device, port_num, wc, grh, ah_attr);

	/* Where the driver names the last hop, a sender that answers no ARP cannot make us wait. */
	if (err || !rdma_protocol_roce(device, port_num) || is_valid_ether_addr(ah_attr->roce.dmac))
		return err;
	err = ibc_resolve_ah_attr(ah_attr);
	if (err)
		rdma_destroy_ah_attr(ah_attr);
	return err;
}
EXPORT_SYMBOL(ib_init_ah_attr_from_wc);

struct ib_ah *ib_create_ah_from_wc(struct ib_pd *pd, const struct ib_wc *wc,
				   const struct ib_grh *grh, u32 port_num)
{
	struct rdma_ah_attr back;
	int err = ib_init_ah_attr_from_wc(pd->device, port_num, wc, grh, &back);
	struct ib_ah *ah = err ? ERR_PTR(err) : rdma_create_ah(pd, &back, RDMA_CREATE_AH_SLEEPABLE);

	rdma_destroy_ah_attr(&back);
	return ah;
}
EXPORT_SYMBOL(ib_create_ah_from_wc);
