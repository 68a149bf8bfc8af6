# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# GID tables follow the addresses of real interfaces. A test that does not call
# start goes on from the one before.

default=fe80::ff:fe00:1

# start [TYPE]: a new adapter, hca, on a new interface, solo, with 198.51.100.1.
start() {
	ip link del solo 2>/dev/null || true
	eventually test ! -e /sys/class/infiniband/hca
	ip link add solo address 02:00:00:00:00:01 type dummy
	interface_up solo 198.51.100.1/24
	adapter hca solo "${1:-softhca}"
}

# Prints "INDEX ADDRESS NETDEV" for RoCE v2, if the index before has the same as v1.
pairs() {
	softhca gids hca | awk '
		$5 == "IB/RoCE" { v1[$3 + 1] = $8 " " $7 }
		$5 == "RoCE" { print $3, (v1[$3] == $8 " " $7 ? v1[$3] : "unpaired"); delete v1[$3] }
		END { for (index_ in v1) print index_, "unpaired" }'
}

pairs_are() {
	same "$(pairs)" "$(printf '%s\n' "$@")"
}

# expect LINE...: the whole table becomes this.
expect() {
	eventually pairs_are "$@"
}

# upper NAME LOWER TYPE...: has only the addresses that it is given.
upper() {
	ip link add link "$2" name "$1" type "${@:3}"
	ip link set "$1" addrgenmode none
	ip link set "$1" up
}

base=("1 $default solo" "3 198.51.100.1 solo")

addresses_come_and_go() {
	start
	pairs_are "${base[@]}"
	ip addr add 2001:db8::1/64 dev solo
	expect "${base[@]}" "5 2001:db8::1 solo"
	ip addr add 10.0.0.1 peer 10.0.0.2 dev solo
	ip addr add 239.1.1.1/32 dev solo autojoin
	expect "${base[@]}" "5 2001:db8::1 solo" "7 10.0.0.1 solo"
	ip addr del 2001:db8::1/64 dev solo
	expect "${base[@]}" "7 10.0.0.1 solo"
	ip addr add 2001:db8::2/64 dev solo
	expect "${base[@]}" "7 10.0.0.1 solo" "9 2001:db8::2 solo"
	ip addr add 2001:db8::1/64 dev solo
	expect "${base[@]}" "5 2001:db8::1 solo" "7 10.0.0.1 solo" "9 2001:db8::2 solo"
}

# Linux drops IPv6 addresses with the link, and keeps IPv4 ones.
link_flap_keeps_indices() {
	ip link set solo down
	expect "${base[@]}" "7 10.0.0.1 solo"
	ip link set solo up
	ip addr add 2001:db8::2/64 dev solo
	expect "${base[@]}" "7 10.0.0.1 solo" "9 2001:db8::2 solo"
}

renumbering_keeps_index_3() {
	start
	ip addr del 198.51.100.1/24 dev solo
	ip addr add 2001:db8::1/64 dev solo
	ip addr add 203.0.113.1/24 dev solo
	expect "1 $default solo" "3 203.0.113.1 solo" "5 2001:db8::1 solo"
}

new_mac_changes_the_default_gid() {
	ip link set solo address 02:00:00:00:00:02
	expect "1 fe80::ff:fe00:2 solo" "3 203.0.113.1 solo" "5 2001:db8::1 solo" "7 $default solo"
}

uppers_are_followed() {
	start
	ip link add link solo name vlan7 up type vlan id 7
	expect "${base[@]}" "5 $default vlan7"
	upper mac vlan7 macvlan
	ip addr add 10.7.0.2/24 dev mac
	ip link add unrelated type dummy
	ip addr add 10.8.0.1/24 dev unrelated
	expect "${base[@]}" "5 $default vlan7" "7 10.7.0.2 mac"

	ip link set mac down
	ip link set mac name renamed
	pairs_are "${base[@]}" "5 $default vlan7" "7 10.7.0.2 renamed"
	ip link del vlan7
	pairs_are "${base[@]}"

	ip link add link solo name vlan8 up type vlan id 8
	expect "${base[@]}" "9 $default vlan8"
	ip link add link solo name vlan7 up type vlan id 7
	ip addr add 10.7.0.2/24 dev vlan7
	expect "${base[@]}" "5 $default vlan7" "7 10.7.0.2 vlan7" "9 $default vlan8"
}

a_new_adapter_finds_existing_uppers() {
	rdma link delete hca
	ip link del vlan8
	adapter hca solo
	pairs_are "${base[@]}" "5 10.7.0.2 vlan7" "7 $default vlan7"
}

a_macvlan_is_followed_into_a_namespace() {
	start
	upper mac solo macvlan
	ip addr add 10.7.0.2/24 dev mac
	expect "${base[@]}" "5 10.7.0.2 mac"
	ip netns add box
	ip link set mac netns box name inside
	pairs_are "${base[@]}"
	ip -n box addr add 10.7.0.2/24 dev inside
	eventually ip netns exec box grep -qx inside /sys/class/infiniband/hca/ports/1/gid_attrs/ndevs/5
	pairs_are "${base[@]}"
	ip netns del box
}

a_bridge_counts_while_the_interface_is_its_port() {
	ip link add bridge0 type bridge
	ip addr add 10.6.0.1/24 dev bridge0
	ip link set solo master bridge0
	expect "${base[@]}" "7 10.6.0.1 bridge0"
	ip link set solo nomaster
	expect "${base[@]}"
}

a_full_table_takes_a_waiting_address_later() {
	local gids=/sys/class/infiniband/hca/ports/1/gids

	start
	for i in {0..510}; do
		echo "address add 10.1.$((i / 256)).$((i % 256))/32 dev solo"
	done | ip -batch -
	eventually grep -q ffff:0a01:01fd $gids/1023
	ip addr del 10.1.0.7/32 dev solo
	eventually grep -q ffff:0a01:01fe $gids/19
}

json_is_valid_whatever_the_names() {
	start
	upper $'"\\\xff\e\xc3\xa9' solo macvlan
	ip addr add 10.7.0.2/24 dev $'"\\\xff\e\xc3\xa9'
	expect "${base[@]}" '5 10.7.0.2 "\\xff\x1b\xc3\xa9'
	softhca gids --json | /usr/bin/python3 -IS -c '
import json, sys
rows = json.loads(sys.stdin.buffer.read())
assert len(rows) == 6 and rows[5]["netdev"] == "\"\\\\xff\x1b\xe9", rows
assert rows[2] == dict(device="hca", port=1, index=2, type="IB/RoCE v1", netdev="solo",
	gid="0000:0000:0000:0000:0000:ffff:c633:6401", address="198.51.100.1"), rows'
}

command_line() {
	refused "no RDMA device 'nonesuch'" softhca gids hca nonesuch
	refused "no RDMA device" softhca gids ../infiniband/hca
	refused usage: softhca gids --nonesuch
	matches "$(setpriv --reuid 65534 softhca gids)" '^DEVICE +PORT +INDEX +GID +TYPE +NETDEV +ADDRESS'
	rdma link delete hca
	same "$(softhca gids --json | tr -d ' \n')" '[]'
}

check "addresses come and go, each with both types" addresses_come_and_go
check "a link flap keeps indices" link_flap_keeps_indices
check "renumbering keeps index 3" renumbering_keeps_index_3
check "a new MAC address changes the default GID" new_mac_changes_the_default_gid
check "VLANs and macvlans are followed through rename and unregister" uppers_are_followed
check "a new adapter finds existing VLANs" a_new_adapter_finds_existing_uppers
check "a macvlan is followed into a namespace" a_macvlan_is_followed_into_a_namespace
check "a bridge counts while the interface is its port" a_bridge_counts_while_the_interface_is_its_port
check "a full table takes a waiting address later" a_full_table_takes_a_waiting_address_later
check "softhca gids gives valid JSON whatever the names" json_is_valid_whatever_the_names
check "softhca gids checks its arguments and needs no privilege" command_line

for type in softhca rxe; do
	start $type
	cases $type gid_queries hca solo
done
