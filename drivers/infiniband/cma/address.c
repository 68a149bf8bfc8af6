// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/bitfield.h>

#include "address.h"

/* Where an IPv4 address lies among the 16 bytes. */
#define IPV4_OFFSET	12

union any_addr {
	sa_family_t family;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
	struct sockaddr_ib ib;
} __packed;

bool cma_gid_is_any(const union ib_gid *gid)
{
	return cma_gid_is_ipv4(gid) ? !cma_in6(gid)->s6_addr32[3] : ipv6_addr_any(cma_in6(gid));
}

bool cma_gid_is_loopback(const union ib_gid *gid)
{
	return ipv6_addr_loopback(cma_in6(gid)) || ipv6_addr_v4mapped_loopback(cma_in6(gid));
}

bool cma_gid_is_link_local(const union ib_gid *gid)
{
	return __ipv6_addr_needs_scope_id(__ipv6_addr_type(cma_in6(gid)));
}

struct cma_host cma_addr_host(const struct sockaddr *addr)
{
	const union any_addr *any = (const void *)addr;
	struct cma_host host = {};

	if (any->family == AF_INET) {
		ipv6_addr_set_v4mapped(any->in.sin_addr.s_addr, (struct in6_addr *)&host.gid);
	} else if (any->family == AF_INET6) {
		memcpy(&host.gid, &any->in6.sin6_addr, sizeof(host.gid));
		host.scope = any->in6.sin6_scope_id;
	} else {
		memcpy(&host.gid, &any->ib.sib_addr, sizeof(host.gid));
		host.scope = any->ib.sib_scope_id;
		host.is_gid = true;
		host.pkey = be16_to_cpu(any->ib.sib_pkey);
	}
	if (!cma_gid_is_link_local(&host.gid))
		host.scope = 0;
	return host;
}

void cma_addr_set_host(struct sockaddr *addr, const union ib_gid *gid, int ifindex)
{
	int scope = cma_gid_is_link_local(gid) ? ifindex : 0;
	union any_addr *any = (void *)addr;

	if (any->family == AF_INET) {
		any->in.sin_addr.s_addr = cma_in6(gid)->s6_addr32[3];
	} else if (any->family == AF_INET6) {
		any->in6.sin6_addr = *cma_in6(gid);
		any->in6.sin6_scope_id = scope;
	} else {
		memcpy(&any->ib.sib_addr, gid, sizeof(*gid));
		any->ib.sib_scope_id = scope;
	}
}

void cma_addr_set_loopback(struct sockaddr *addr)
{
	union ib_gid gid = cma_addr_host(addr).gid;

	if (cma_gid_is_ipv4(&gid))
		ipv6_addr_set_v4mapped(htonl(INADDR_LOOPBACK), (struct in6_addr *)&gid);
	else
		gid = (union ib_gid){ .raw[15] = 1 };
	cma_addr_set_host(addr, &gid, 0);
}

u16 cma_addr_port(const struct sockaddr *addr)
{
	const union any_addr *any = (const void *)addr;

	if (any->family == AF_IB)
		return (u16)be64_to_cpu(any->ib.sib_sid & any->ib.sib_sid_mask);
	return ntohs(any->family == AF_INET ? any->in.sin_port : any->in6.sin6_port);
}

__be64 cma_service_id(u16 space, u16 port)
{
	return cpu_to_be64((u64)space << 16 | port);
}

void cma_addr_set_port(struct sockaddr *addr, u16 space, u16 port)
{
	union any_addr *any = (void *)addr;

	if (any->family == AF_INET) {
		any->in.sin_port = htons(port);
	} else if (any->family == AF_INET6) {
		any->in6.sin6_port = htons(port);
	} else {
		any->ib.sib_sid = cma_service_id(space, port);
		any->ib.sib_sid_mask = cpu_to_be64(U64_MAX);
	}
}

u16 cma_addr_space(const struct sockaddr *addr, enum rdma_ucm_port_space ps)
{
	static const u16 spaces[] = { RDMA_PS_IB, RDMA_PS_TCP, RDMA_PS_UDP };
	const union any_addr *any = (const void *)addr;

	if (any->family != AF_IB && ps == RDMA_PS_IPOIB)
		return ps;
	for (int i = 0; i < ARRAY_SIZE(spaces); i++) {
		bool fits = ps == spaces[i];

		/* A service id can name a space, and RDMA_PS_IB goes with any. */
		if (any->family == AF_IB)
			fits = (fits || ps == RDMA_PS_IB) &&
			       !((any->ib.sib_sid ^ cma_service_id(spaces[i], 0)) &
				 any->ib.sib_sid_mask & cpu_to_be64(RDMA_IB_IP_PS_MASK));
		if (fits)
			return spaces[i];
	}
	return 0;
}

size_t cma_header_write(void *data, const struct sockaddr *source,
			const struct sockaddr *destination)
{
	struct cma_host from = cma_addr_host(source), to = cma_addr_host(destination);
	size_t skip = source->sa_family == AF_INET ? IPV4_OFFSET : 0;
	struct cma_header *header = data;

	if (source->sa_family == AF_IB)
		return 0;
	*header = (struct cma_header){
		.ip_version = FIELD_PREP(CMA_IP_VERSION, skip ? 4 : 6),
		.source_port = htons(cma_addr_port(source)),
	};
	memcpy(header->source + skip, from.gid.raw + skip, sizeof(from.gid) - skip);
	memcpy(header->destination + skip, to.gid.raw + skip, sizeof(to.gid) - skip);
	return sizeof(*header);
}

sa_family_t cma_header_read(const struct cma_header *header, union ib_gid *source,
			    union ib_gid *destination)
{
	u8 ip_version = header->version ? 0 : FIELD_GET(CMA_IP_VERSION, header->ip_version);

	memcpy(source, header->source, sizeof(*source));
	memcpy(destination, header->destination, sizeof(*destination));
	if (ip_version != 4)
		return ip_version == 6 ? AF_INET6 : AF_UNSPEC;
	ipv6_addr_set_v4mapped(cma_in6(source)->s6_addr32[3], (struct in6_addr *)source);
	ipv6_addr_set_v4mapped(cma_in6(destination)->s6_addr32[3], (struct in6_addr *)destination);
	return AF_INET;
}
