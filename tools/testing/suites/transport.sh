# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The data path through libibverbs, over each kind of link.

# between PROGRAM LABEL DEVICE ADDRESS DEVICE ADDRESS TYPE [ARGUMENT]...
between() {
	cases "$2" "$1" "$3" "$(gid_index "$3" "$4" "$7")" "$5" "$(gid_index "$5" "$6" "$7")" "${@:8}"
}

counter() {
	cat "/sys/class/infiniband/$1/ports/1/hw_counters/$2"
}

sent_packets() {
	cat "/sys/class/net/$1/statistics/tx_packets"
}

# Each packet then crosses alone, and GRO makes trains of them again.
like_a_real_wire() {
	ethtool -K "$1" tso off tx-udp-segmentation off gso off gro on >/dev/null
}

solo 9000
far_cable
adapter one solo
adapter near va
far adapter away vb

between transport_data "local" one 198.51.100.1 one 198.51.100.1 v2
between transport_errors "local" one 198.51.100.1 one 198.51.100.1 v2
between transport_soak "local" one 198.51.100.1 one 198.51.100.1 v2 300
check "the local link made no packets" test "$(sent_packets solo)" -lt 20

between transport_data "IPv4" near 192.0.2.1 away 192.0.2.2 v2
check "packets crossed in trains" test "$(sent_packets va)" -lt $(($(counter near tx_packets) / 4))
between transport_errors "IPv4" near 192.0.2.1 away 192.0.2.2 v2
between transport_data "IPv6" near 2001:db8::1 away 2001:db8::2 v2
between transport_data "RoCE v1" near 2001:db8::1 away 2001:db8::2 v1

ip link add link va name va.7 type vlan id 7
far ip link add link vb name vb.7 type vlan id 7
interface_up va.7 203.0.113.1/24
far interface_up vb.7 203.0.113.2/24
eventually gid_index near 203.0.113.1
eventually gid_index away 203.0.113.2
between transport_soak "VLAN" near 203.0.113.1 away 203.0.113.2 v2 50
between transport_soak "VLAN, RoCE v1" near 203.0.113.1 away 203.0.113.2 v1 50

like_a_real_wire va
far like_a_real_wire vb
between transport_soak "single packets and GRO, IPv4" near 192.0.2.1 away 192.0.2.2 v2 100
between transport_soak "single packets and GRO, IPv6" near 2001:db8::1 away 2001:db8::2 v2 100
check "no ICRC was wrong so far" same "$(counter near drop_icrc) $(counter away drop_icrc)" "0 0"

damage va 5
far damage vb 5
between transport_soak "a bad network" near 192.0.2.1 away 192.0.2.2 v2 200
# There no UDP checksum catches a corrupted packet first.
between transport_soak "a bad network, RoCE v1" near 192.0.2.1 away 192.0.2.2 v1 150
for name in retransmitted_packets duplicate_requests out_of_sequence drop_icrc; do
	check "the bad network shows in $name" test "$(counter near $name)" -gt 0
done
