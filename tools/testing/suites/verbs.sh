# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Atomics, SRQs, XRC, windows, paging, multicast and SQD, on one adapter and across a cable.

# shellcheck source=tools/testing/guest/programs.sh
. "$SOFTHCA_TOP/tools/testing/guest/programs.sh"

# over LINK PROGRAM...: a program in which TEST_ONLY selects nothing is left out.
over() {
	local link=$1 ends program

	case $link in
	local) ends=("${prefix}0" "$(gid_index "${prefix}0" 198.51.100.1)") && ends+=("${ends[@]}") ;;
	*IPv6) ends=("${prefix}1" "$(gid_index "${prefix}1" 2001:db8::1)"
		"${prefix}2@far" "$(gid_index "${prefix}2" 2001:db8::2)") ;;
	*) ends=("${prefix}1" "$(gid_index "${prefix}1" 192.0.2.1)"
		"${prefix}2@far" "$(gid_index "${prefix}2" 192.0.2.2)") ;;
	esac
	for program in "${@:2}"; do
		grep -q "^TEST(.*$TEST_ONLY" "$SOFTHCA_TOP/tools/testing/programs/$program.c" || continue
		cases "$stack, $link, ${program#*_}" "$program" "${ends[@]}"
	done
}

add_adapters() {
	use_stack "$1"
	adapter "${prefix}0" solo
	adapter "${prefix}1" va
	far adapter "${prefix}2" vb
	eventually gid_index "${prefix}1" 2001:db8::1
	eventually gid_index "${prefix}2" 2001:db8::2
}

everything() {
	local programs=(transport_{atomics,srq,windows,odp,multicast,states})

	add_adapters "$1"
	if our_provider; then
		programs+=(transport_xrc provider_memory)
		over local provider_cq
	fi
	over local "${programs[@]}"
	over IPv4 "${programs[@]}"
	over IPv6 transport_multicast
}

# with_loss COMMAND...: packets are lost, repeated and overtaken, one at a time.
with_loss() {
	local harm=(root netem loss 5% duplicate 5% delay 200us reorder 90%)

	ip link set va gso_max_segs 1
	far ip link set vb gso_max_segs 1
	tc qdisc add dev va "${harm[@]}"
	far tc qdisc add dev vb "${harm[@]}"
	"$@"
	tc qdisc del dev va root
	far tc qdisc del dev vb root
}

repeated_requests() {
	cat /sys/class/infiniband/soft2/ports/1/hw_counters/duplicate_requests
}

exactly_once() {
	local before

	before=$(repeated_requests)
	TEST_ONLY=each_addition over "bad network" transport_atomics
	check "atomics were repeated on the way" test "$(repeated_requests)" -gt "$before"
	TEST_ONLY=two_processes over "bad network" transport_atomics
	TEST_ONLY=every_operation over "bad network" transport_xrc
	TEST_ONLY=munmap over "bad network" transport_odp
	TEST_ONLY=last_byte over "bad network" transport_states
}

capabilities_follow_the_provider() {
	use_stack "stock provider"
	adapter rxe0 solo
	same "$(ibv_devinfo -v -d rxe0 | grep -ci 'device memory')" 0
	matches "$(RDMAV_DRIVERS=/usr/lib/libibverbs/libsofthca ibv_devinfo -v -d rxe0)" \
		'device memory'
}

solo
check "an adapter named rxe0 offers each provider what it can use" capabilities_follow_the_provider
far_cable
if thorough; then
	everything "stock core"
	everything "stock provider"
fi
everything softhca
[ "$TEST_ONLY" ] || with_loss exactly_once
