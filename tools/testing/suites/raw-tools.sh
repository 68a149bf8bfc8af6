# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# softhca capture, judged by tshark; and perftest's raw Ethernet programs.

near_mac=02:00:00:00:00:01
far_mac=02:00:00:00:00:02

# start_capture ARGUMENT...: on s0, and waits until frames are being copied.
start_capture() {
	rm -f messages
	softhca capture s0 "$@" 2>messages &
	capture=$!
	eventually grep -q capturing messages
}

# datagrams COUNT SIZE [PORT]: from vb to s0's address.
datagrams() {
	dd if=/dev/zero count="$1" bs="$2" status=none >"/dev/udp/192.0.2.77/${3:-9}"
}

# Prints each frame's length, and 1 if its FCS is good. Nothing tells tshark of the FCS but the file.
judge() {
	tshark -n -r "$1" -o eth.check_fcs:TRUE -T fields -e frame.len -e eth.fcs.status | xargs
}

capture_has_good_fcs() {
	start_capture -w frames.pcapng udp port 9 or vlan 5
	datagrams 1 1
	datagrams 1 100 10
	datagrams 1 1472
	ip link add link va name va.5 type vlan id 5
	sysctl -qw net.ipv6.conf.va/5.disable_ipv6=1
	interface_up va.5 203.0.113.1/24
	ip neigh add 203.0.113.2 lladdr 02:00:00:00:00:77 dev va.5
	dd if=/dev/zero count=1 bs=100 status=none >/dev/udp/203.0.113.2/9
	ip link delete va.5
	kill -INT "$capture"
	wait "$capture"
	same "$(tail -n 1 messages)" '3 frames captured, 0 dropped'
	same "$(judge frames.pcapng)" '64 1 1518 1 150 1'
	matches "$(ip -d link show va)" 'promiscuity 0'
}

capture_writes_to_a_pipe() {
	mkfifo pipe
	tcpdump -n -r - <pipe >seen &
	start_capture -w - -c 2 udp port 9 >pipe
	datagrams 3 100
	wait
	same "$(grep -c 'UDP, length 100' seen)" 2
}

capture_counts_drops() {
	start_capture -w frames.pcapng -B 0
	kill -STOP "$capture"
	eventually grep -q 'State:.*stopped' "/proc/$capture/status"
	datagrams 50 100
	kill -CONT "$capture"
	kill -TERM "$capture"
	wait "$capture"
	same "$(tail -n 1 messages)" '1 frames captured, 49 dropped'
}

capture_cuts_frames_past_the_old_mtu() {
	start_capture -w frames.pcapng -c 2 udp port 9
	ip link set va mtu 9000
	ip link set vb mtu 9000
	datagrams 2 8000
	wait "$capture"
	ip link set va mtu 1500
	ip link set vb mtu 1500
	same "$(tcpdump -n -r frames.pcapng | grep -c 'UDP, length 8000')" 2
}

capture_says_what_is_wrong() {
	echo old >kept
	refused 'bad filter' softhca capture s0 -w kept udp port
	refused "no adapter 'none'" softhca capture none -w kept
	refused 'needs CAP_NET_RAW' setpriv --bounding-set=-net_raw softhca capture s0 -w kept
	same "$(<kept)" old
	refused 'needs a device and -w' softhca capture s0
	refused 'No space left' softhca capture s0 -w /dev/full
}

capture_ends_with_its_adapter() {
	start_capture -w frames.pcapng udp port 9
	datagrams 1 100
	rdma link delete s0
	if wait "$capture"; then false; fi
	matches "$(<messages)" 's0 was removed after 1 frames'
	matches "$(tcpdump -n -r frames.pcapng)" 'UDP, length 100'
	matches "$(ip -d link show va)" 'promiscuity 0'
}

server_is_ready() {
	grep -q '#bytes' server && grep -q 'MAC attached' server
}

# perftest_pair PROGRAM ARGUMENT...: the client reports so many frames.
perftest_pair() {
	rm -f server
	timeout 60 stdbuf -oL "$@" -F -n 50 -d s0 --server -B $near_mac -E $far_mac >server &
	eventually server_is_ready
	matches "$(timeout 60 "$@" -F -n 50 -d s1 --client -B $far_mac -E $near_mac)" \
		'#bytes.*[0-9]+ +50 '
	wait $!
}

flow_rate() {
	matches "$(timeout 60 raw_ethernet_fs_rate -F -n 50 -d s0 --server -B $near_mac -E $far_mac)" \
		'#flows.*[[:space:]]50 '
}

modprobe softhca
sysctl -qw net.ipv6.conf.default.disable_ipv6=1
ip link add va address $near_mac type veth peer name vb address $far_mac
interface_up va
interface_up vb 192.0.2.2/24
ip neigh add 192.0.2.77 lladdr $near_mac dev vb
adapter s0 va
adapter s1 vb

check "raw_ethernet_bw" perftest_pair raw_ethernet_bw
check "raw_ethernet_lat" perftest_pair raw_ethernet_lat
# Without a rate it refuses its own defaults, and without -Q 1 it waits for what it never signals.
check "raw_ethernet_burst_lat" perftest_pair raw_ethernet_burst_lat --rate_limit=10 -Q 1
check "raw_ethernet_fs_rate" flow_rate

check "tshark finds every FCS of a capture good" capture_has_good_fcs
check "capture writes to a pipe, and stops at its count" capture_writes_to_a_pipe
check "capture counts its drops" capture_counts_drops
check "capture cuts frames that outgrow the MTU" capture_cuts_frames_past_the_old_mtu
check "capture says what is wrong" capture_says_what_is_wrong
check "capture ends with its adapter" capture_ends_with_its_adapter
