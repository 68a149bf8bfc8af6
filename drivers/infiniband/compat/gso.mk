# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

compat-flags += $(call probe,HAVE_NET_GSO_H,net/gso.h,__skb_gso_segment)
