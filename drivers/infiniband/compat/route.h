/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef COMPAT_ROUTE_H
#define COMPAT_ROUTE_H

#include <net/addrconf.h>
#include <net/inet_dscp.h>

/* While IPv6 could be a module, calls went through a table. */
#ifdef HAVE_IPV6_STUB
#define ip6_dst_lookup_flow(...) ipv6_stub->ipv6_dst_lookup_flow(__VA_ARGS__)
#endif

/* In the initializer of a struct flowi4. */
#ifdef HAVE_FLOWI4_DSCP
#define FLOWI4_DSFIELD(dsfield) .flowi4_dscp = inet_dsfield_to_dscp(dsfield)
#else
#define FLOWI4_DSFIELD(dsfield) .flowi4_tos = (dsfield) & INET_DSCP_MASK
#endif

#endif
