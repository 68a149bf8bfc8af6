# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

compat-flags += $(call probe,HAVE_IPV6_STUB,net/ipv6_stubs.h,ipv6_dst_lookup_flow)
compat-flags += $(call probe,HAVE_FLOWI4_DSCP,net/flow.h,flowi4_dscp)
