# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Raw Ethernet through the distribution's libibverbs, on both cores.

plug_in() {
	ip link add va mtu 9000 type veth peer name vb mtu 9000 address 02:00:00:00:00:02
	interface_up va
	interface_up vb 192.0.2.2/24 2001:db8::2/64
	ip neigh add 2001:db8::77 lladdr 02:00:00:00:00:01 dev vb
	adapter s0 va
}

# listen ARGUMENT...: starts the example, and waits until its rule is in place.
listen() {
	rm -f frames
	softhca-fcs-receive "$@" >frames &
	listener=$!
	eventually grep -q waiting frames
}

# The request is 42 bytes before padding.
send_arp_request() {
	ip neigh flush dev vb
	echo >/dev/udp/192.0.2.77/9
}

example_prints_frames() {
	listen --count 1 s0 0x0806
	send_arp_request
	wait "$listener"
	same "$(tail -n 1 frames)" '60 bytes, no FCS'

	listen --fcs --count 1 s0 0x0806
	send_arp_request
	wait "$listener"
	matches "$(tail -n 1 frames)" '^64 bytes, FCS (.{11}) \(zlib computes (.{11})\)$'
	same "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}"
}

# removal COMMAND...: runs it while a rule takes a flood. The adapter must go at once.
removal() {
	ip neigh replace 192.0.2.77 lladdr 02:00:00:00:00:01 dev vb
	listen --fcs s0 0x0800
	dd if=/dev/zero bs=1000 >/dev/udp/192.0.2.77/9 &
	eventually grep -q FCS frames
	"$@"
	eventually test ! -e /sys/class/infiniband/s0
}

move_interface() {
	ip netns add elsewhere
	ip link set va netns elsewhere
	ip netns delete elsewhere
}

for core in ours stock; do
	use_core $core
	plug_in
	TEST_ONLY=wire_ cases "$core core" raw_frames s0 va vb
	cases "$core core" raw_queues s0 va vb
	cases "$core core" raw_steering s0 va vb
	cases "$core core" raw_rules s0 va vb
	cases "$core core" raw_send s0 va vb
	eventually grep -q ACTIVE /sys/class/infiniband/s0/ports/1/state
	check "$core core: the example prints frames" example_prints_frames

	# The sender now splits, and the receiver merges again: in pages, then in lists.
	ethtool -K vb tso off tx-udp-segmentation off >/dev/null
	ethtool -K va gro on rx-udp-gro-forwarding on
	TEST_ONLY=wire_large cases "$core core, GRO" raw_frames s0 va vb
	ethtool -K va rx-gro-list on
	TEST_ONLY=wire_large cases "$core core, GRO lists" raw_frames s0 va vb

	modprobe softhca_nic
	echo 1 >/proc/sys/net/ipv6/conf/nic0/disable_ipv6
	ip link set nic0 up
	adapter s1 nic0
	TEST_ONLY=rx_fcs_ cases "$core core" raw_frames s1 nic0 nic0
	cases "$core core" raw_interface s1 nic0 nic0
	rmmod softhca_nic

	check "$core core: the adapter is deleted under traffic" removal rdma link delete s0
	adapter s0 va
	check "$core core: the interface is deleted under traffic" removal ip link delete va
	plug_in
	check "$core core: the interface changes namespace under traffic" removal move_interface
	eventually test ! -e /sys/class/net/vb
done
