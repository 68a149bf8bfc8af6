# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The distribution's small tools: every ibv_*_pingpong, qperf, and those that describe an adapter.

# shellcheck source=tools/testing/guest/programs.sh
. "$SOFTHCA_TOP/tools/testing/guest/programs.sh"

# pingpongs "TYPE OPTION..."...
pingpongs() {
	local words

	for words; do
		read -ra words <<<"$words"
		check "$label: ibv_${words[0]}_pingpong ${words[*]:1}" pingpong "${words[@]}"
	done
}

# qperf_runs OPTIONS TEST...: qperf knows no GIDs. On RoCE it needs rdma_cm, which it uses
# for RC alone.
qperf_runs() {
	converse tcp 19765 "" "$host --use_cm 1 $* quit" qperf
	said $(($# - 1)) '^ +(bw|latency|msg_rate) += +[0-9.]*[1-9]'
	said 0 'mismatch|failed'
}

every_tool() {
	pingpongs "rc -c -s 10000" "rc -c -e" "rc -c -N" "rc -c -o" "rc -c -O" "uc -c" "uc -c -e" \
		"ud -c -s 1000" "ud -c -e" "srq -c" "srq -c -e" "srq -c -o"
	! our_provider || pingpongs "rc -c -o -P" "rc -c -t" "rc -c -j" "xsrq -m 1024" \
		"xsrq -m 1024 -e" "xsrq -m 1024 -o"

	# It counts nothing until it has posted 1,024 requests, so they must be short.
	check "$label: qperf" qperf_runs "--msg_size 1025" rc_bw rc_rdma_read_lat
	thorough || return 0
	check "$label: the rest of qperf" qperf_runs "--msg_size 1025" rc_{bi_bw,lat,rdma_read_bw} \
		rc_rdma_write_{bw,lat,poll_lat}
	check "$label: qperf's atomics" qperf_runs "" rc_{compare_swap,fetch_add}_mr \
		ver_rc_{compare_swap,fetch_add}
}

a_sample() {
	pingpongs "rc -c -s 10000" "rc -c -e" "ud -c -s 1000"
	perftests "" ib_read_bw
}

devinfo_describes() {
	local info

	info=$(ibv_devinfo -v -d "$1")
	matches "$info" 'state:\s+PORT_ACTIVE'
	matches "$info" 'active_mtu:\s+1024'
	matches "$info" 'link_layer:\s+Ethernet'
	matches "$info" '::ffff:198\.51\.100\.1, RoCE v2'
}

ibstat_describes() {
	local info guid

	info=$(ibstat "$1")
	guid=$(tr -d : <"/sys/class/infiniband/$1/node_guid")
	matches "$info" "Node GUID: 0x$guid"
	matches "$info" 'State: Active\s+Physical state: LinkUp'
	matches "$info" 'Link layer: Ethernet'
}

link_is() {
	matches "$(rdma link show "$1/1")" "state $2 .*netdev solo"
}

rdma_link_follows_the_interface() {
	link_is "$1" ACTIVE
	ip link set solo down
	eventually link_is "$1" DOWN
	ip link set solo up
	eventually link_is "$1" ACTIVE
	rdma link delete "$1"
	refused 'Wrong device name' rdma link show "$1/1"
}

everywhere every_tool

use_stack softhca
route_over_the_cable
route IPv6 near soft0 2001:db8::1 far soft1 2001:db8::2
a_sample
route "RoCE v1" near soft0 192.0.2.1 far soft1 192.0.2.2 v1
a_sample

for stack in softhca "stock core" "stock provider"; do
	use_stack "$stack"
	route_within_one_adapter
	a_sample
	check "$label: ibv_devinfo" devinfo_describes "$client"
	check "$label: ibstat" ibstat_describes "$client"
	check "$label: rdma link" rdma_link_follows_the_interface "$client"
done
