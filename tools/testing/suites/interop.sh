# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# softhca at the far end of a cable from stock rxe, on both cores.

# both_ways LABEL ADDRESS FAR_ADDRESS
both_ways() {
	local theirs ours

	theirs=(stock0 "$(gid_index stock0 "$2")")
	ours=(soft0 "$(gid_index soft0 "$3")")
	cases "$1, softhca to rxe" interop "${ours[@]}" "${theirs[@]}" 100003
	cases "$1, rxe to softhca" interop "${theirs[@]}" "${ours[@]}" 100003
}

# at_both_ends FUNCTION: gives it "near" or "far", and the interface.
at_both_ends() {
	"$1" near va
	"$1" far vb
}

# A queue drops a whole train of packets at a time.
lose_trains() {
	"$1" tc qdisc add dev "$2" root netem loss 3%
}

lose_packets() {
	"$1" tc qdisc del dev "$2" root
	"$1" ethtool -K "$2" tx off gso off >/dev/null
	"$1" tc qdisc add dev "$2" ingress
	"$1" tc filter add dev "$2" ingress matchall action pass random determ drop 97
}

something_was_lost() {
	matches "$(tc -s qdisc show dev va && far tc -s qdisc show dev vb)" 'dropped [1-9]'
}

add_adapters() {
	modprobe -a rdma_rxe softhca
	adapter stock0 va rxe
	far adapter soft0 vb
	eventually gid_index stock0 2001:db8::1
	eventually gid_index soft0 2001:db8::2
}

far_cable

use_core stock
add_adapters
both_ways "stock core, IPv4" 192.0.2.1 192.0.2.2

use_core ours
add_adapters
both_ways IPv4 192.0.2.1 192.0.2.2
both_ways IPv6 2001:db8::1 2001:db8::2

at_both_ends lose_trains
TEST_ONLY=rc_ both_ways "netem loss, IPv4" 192.0.2.1 192.0.2.2
check "netem dropped packets" something_was_lost

at_both_ends lose_packets
TEST_ONLY=rc_ both_ways "single packets lost, IPv6" 2001:db8::1 2001:db8::2
check "the filter dropped packets" something_was_lost

# 2,400 operations each way are more than 32 MiB.
if thorough; then
	tc qdisc del dev va ingress
	far tc qdisc del dev vb ingress
	damage va 10
	far damage vb 10
	cases "a bad network" transport_soak stock0 "$(gid_index stock0 192.0.2.1)" \
		soft0 "$(gid_index soft0 192.0.2.2)" 2400
fi
