/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef SHCA_PATH_H
#define SHCA_PATH_H

#include <rdma/ib_addr.h>

#include "softhca/device.h"

#define SHCA_ROCE_V1_NEXT_HEADER	0x1b

/* The link fills in @slid, @source_lmc and @pkey, and at the far end its own port's values. */
struct shca_ib_path {
	u16 dlid;
	u16 slid;
	u16 pkey;
	u16 pkey_index;
	u8 port;
	u8 sl;
	u8 path_bits;
	u8 source_lmc;
	/* With a GRH. Only then do the GIDs count. */
	bool global;
	u8 gid_index;
	/* The sender has no alternate path armed. */
	bool migrated;
	u8 unused;
};

/*
 * The way that a burst goes, as its sender sees it. A plain value: it holds no
 * reference, has no padding, and is copied and compared whole.
 */
struct shca_path {
	union ib_gid sgid;
	union ib_gid dgid;
	u32 flow_label;
	union {
		struct {
			/* The number of the shca_interface that has this adapter's GID. */
			u32 interface;
			u8 dmac[ETH_ALEN];
			/* Known only for a packet that came from a wire. */
			u8 smac[ETH_ALEN];
		};
		struct shca_ib_path ib;
	};
	/* enum rdma_network_type */
	u8 network;
	/* A burst arrives before the call returns: within an interface, and on the fabric. */
	bool local;
	u8 hop_limit;
	u8 traffic_class;
};

/* Neither of these sleeps. */
bool shca_has_gid(struct shca_device *dev, const union ib_gid *gid, enum ib_gid_type type,
		  struct net_device *ndev);
int shca_path_init(struct shca_path *path, struct shca_device *dev,
		   const struct rdma_ah_attr *attr);

/* The VLAN of the GID that a burst came to, or a value above VLAN_VID_MASK. Needs RCU. */
u16 shca_path_vlan(struct shca_device *dev, const struct shca_path *from);

static inline bool shca_path_is_multicast(const struct shca_path *path)
{
	return rdma_is_multicast_addr((struct in6_addr *)&path->dgid);
}

/* Whether a burst that came by @from was sent by the far end of @to. */
static inline bool shca_path_is_reverse(const struct shca_path *from, const struct shca_path *to)
{
	/* A port may send from any of its LIDs. */
	if (from->network == RDMA_NETWORK_IB)
		return from->ib.port == to->ib.port &&
		       !((from->ib.slid ^ to->ib.dlid) >> from->ib.source_lmc);
	return !memcmp(&from->sgid, &to->dgid, sizeof(from->sgid)) &&
	       !memcmp(&from->dgid, &to->sgid, sizeof(from->dgid)) &&
	       from->interface == to->interface && from->network == to->network &&
	       from->local == to->local;
}

/* The size of the IP header or GRH, and of the UDP header that may follow it. */
static inline u32 shca_network_size(u8 network)
{
	return network == RDMA_NETWORK_IPV4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
}

static inline u32 shca_udp_size(u8 network)
{
	return network <= RDMA_NETWORK_ROCE_V1 ? 0 : sizeof(struct udphdr);
}

/* Writes the IP header or GRH for @length bytes from BTH to ICRC, without a checksum. */
void shca_path_write_header(const struct shca_path *path, void *header, u32 length);
/* Sets what such a header tells of a path, given @path->network. */
void shca_path_read_header(struct shca_path *path, const void *header);

#endif
