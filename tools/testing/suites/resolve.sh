# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The next hop to a RoCE destination.

# next_hop SOURCE DESTINATION [v1|v2]: the MAC address, or the error.
next_hop() {
	echo "reply $2 $1 ${3:-v2}" >/sys/module/softhca_kverbs/parameters/probe
	cat /sys/module/softhca_kverbs/parameters/probe
}

mac() {
	cat "/sys/class/net/$1/address"
}

# on DEVICE: the adapter whose GIDs are the sources.
on() {
	[ ! -d /sys/module/softhca_kverbs ] || rmmod softhca_kverbs
	modprobe softhca_kverbs device="$1"
}

neighbours_are_asked() {
	same "$(next_hop 192.0.2.1 192.0.2.2)" "$far_mac"
	same "$(next_hop 192.0.2.1 192.0.2.2 v1)" "$far_mac"
	same "$(next_hop 2001:db8::1 2001:db8::2)" "$far_mac"
	same "$(next_hop fe80::1 fe80::2)" "$far_mac"
	same "$(next_hop fe80::1 fe80::2 v1)" "$far_mac"
}

some_addresses_contain_their_mac() {
	same "$(next_hop fe80::1 fe80::11:22ff:fe33:4455 v1)" 02:11:22:33:44:55
	same "$(next_hop 192.0.2.1 239.129.2.3)" 01:00:5e:01:02:03
	same "$(next_hop 2001:db8::1 ff0e::102:304)" 33:33:01:02:03:04
}

only_v2_crosses_a_router() {
	ip route add 203.0.113.0/24 via 192.0.2.2
	ip route add 2001:db8:1::/64 via 2001:db8::2
	same "$(next_hop 192.0.2.1 203.0.113.9)" "$far_mac"
	same "$(next_hop 2001:db8::1 2001:db8:1::9)" "$far_mac"
	same "$(next_hop 192.0.2.1 203.0.113.9 v1)" -ENETUNREACH
}

own_addresses_need_no_neighbour() {
	ip addr add 192.0.2.7/24 dev va
	same "$(next_hop 192.0.2.1 192.0.2.1)" "$(mac va)"
	same "$(next_hop 192.0.2.1 192.0.2.7)" "$(mac va)"
	solo
	ip addr add 2001:db8:2::1/64 dev solo
	same "$(next_hop 192.0.2.1 198.51.100.1)" "$(mac solo)"
	same "$(next_hop 2001:db8::1 2001:db8:2::1)" "$(mac solo)"
}

failures_say_why() {
	same "$(next_hop 192.0.2.1 192.0.2.99)" -ETIMEDOUT
	same "$(next_hop 2001:db8::1 2001:db8:9::1)" -ENETUNREACH
	same "$(next_hop 2001:db8::1 192.0.2.2)" -EINVAL
	same "$(next_hop 192.0.2.98 192.0.2.2)" -ENOENT
}

# The caller stays in the first namespace, where 192.0.2.1 is a local address too.
the_gid_chooses_the_namespace() {
	far adapter hca1 vb
	far ip neigh flush dev vb
	eventually gid_index hca1 192.0.2.2
	on hca1
	same "$(next_hop 192.0.2.2 192.0.2.1)" "$(mac va)"
	matches "$(far ip neigh show 192.0.2.1)" "$(mac va)"
}

both_ends_may_be_in_one_namespace() {
	ip link del va
	cable
	adapter hca2 va
	eventually gid_index hca2 192.0.2.1
	on hca2
	same "$(next_hop 192.0.2.1 192.0.2.2)" "$(mac vb)"
	same "$(next_hop 192.0.2.1 192.0.2.2 v1)" "$(mac vb)"
}

far_cable
ip addr add fe80::1/64 dev va
far ip addr add fe80::2/64 dev vb
far_mac=$(far mac vb)
adapter hca0 va
eventually gid_index hca0 fe80::1
on hca0

check "neighbours are asked" neighbours_are_asked
check "some addresses contain their MAC" some_addresses_contain_their_mac
check "only RoCE v2 crosses a router" only_v2_crosses_a_router
check "the machine's own addresses need no neighbour" own_addresses_need_no_neighbour
check "failures say why" failures_say_why
check "the GID chooses the namespace" the_gid_chooses_the_namespace
check "both ends may be in one namespace" both_ends_may_be_in_one_namespace
rmmod softhca_kverbs
