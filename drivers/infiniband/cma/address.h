/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Socket addresses of three families, taken as a GID and a port. No state. */
#ifndef CMA_ADDRESS_H
#define CMA_ADDRESS_H

#include "user.h"

/* The service ids of all port spaces but IPoIB's. */
#define CMA_SERVICES		cpu_to_be64(0x1000000)
#define CMA_SERVICES_MASK	cpu_to_be64(~0xffffffULL)

/* With IP addresses this opens the private data of a request. */
struct cma_header {
	u8 version;
	u8 ip_version;
#define CMA_IP_VERSION	GENMASK(7, 4)
	__be16 source_port;
	/* An IPv4 address follows twelve zeros. */
	u8 source[16];
	u8 destination[16];
} __packed;

/* An address without its port. IPv4 is mapped, as in RoCE's GIDs. */
struct cma_host {
	union ib_gid gid;
	/* The interface of a link-local address, or 0. */
	int scope;
	/* Of AF_IB, which names a partition too, or 0. */
	bool is_gid;
	u16 pkey;
};

static inline const struct in6_addr *cma_in6(const union ib_gid *gid)
{
	return (const struct in6_addr *)gid;
}

static inline bool cma_gid_equal(const union ib_gid *a, const union ib_gid *b)
{
	return ipv6_addr_equal(cma_in6(a), cma_in6(b));
}

static inline bool cma_gid_is_ipv4(const union ib_gid *gid)
{
	return ipv6_addr_v4mapped(cma_in6(gid));
}

bool cma_gid_is_any(const union ib_gid *gid);
bool cma_gid_is_loopback(const union ib_gid *gid);
bool cma_gid_is_link_local(const union ib_gid *gid);

struct cma_host cma_addr_host(const struct sockaddr *addr);
/* Keeps the family, which must be able to hold the GID. */
void cma_addr_set_host(struct sockaddr *addr, const union ib_gid *gid, int ifindex);
void cma_addr_set_loopback(struct sockaddr *addr);
u16 cma_addr_port(const struct sockaddr *addr);
void cma_addr_set_port(struct sockaddr *addr, u16 space, u16 port);
/* The port space that an id of @ps binds @addr in, or 0 if they do not go together. */
u16 cma_addr_space(const struct sockaddr *addr, enum rdma_ucm_port_space ps);
__be64 cma_service_id(u16 space, u16 port);

/* Returns how many bytes it wrote: none for AF_IB. */
size_t cma_header_write(void *data, const struct sockaddr *source,
			const struct sockaddr *destination);
/* Returns the family, or AF_UNSPEC if @header is none. */
sa_family_t cma_header_read(const struct cma_header *header, union ib_gid *source,
			    union ib_gid *destination);

#endif
