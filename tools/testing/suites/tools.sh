# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The distribution's own programs, unmodified, on softhca.

# route LABEL near|far DEVICE ADDRESS SERVER_DEVICE SERVER_ADDRESS [v1]: sets
# where the next conversations run.
route() {
	label=$1 there=$2 client=$3 server=$5
	eventually gid_index "$3" "$4"
	eventually gid_index "$5" "$6"
	client_gid=$(gid_index "$3" "$4" "${7:-v2}")
	server_gid=$(gid_index "$5" "$6" "${7:-v2}")
	host=127.0.0.1
	[ "$there" != far ] || host=192.0.2.2
}

# converse GID_OPTION COMMAND...: leaves both ends' output in the file "said".
converse() {
	local option=$1 pid status=0

	shift
	: >said
	"$there" timeout 60 "$@" -d "$server" "$option" "$server_gid" >>said 2>&1 &
	pid=$!
	eventually "$there" listening 18515
	timeout 60 "$@" -d "$client" "$option" "$client_gid" "$host" >>said 2>&1 || status=$?
	wait $pid || status=$?
	cat said
	return $status
}

pingpong() {
	converse -g "$@" -n 50
	same "$(grep -c '^50 iters in' said)" 2
	same "$(grep -c 'invalid data' said)" 0
}

# perftest SIZE COMMAND...
perftest() {
	local size=$1

	shift
	# On a busy machine it can fail to calibrate its clock, whatever the adapter.
	for _ in 1 2 3 4; do
		converse -x "$@" -F -s "$size" -n 50 && break
		grep -q 'Correlation coefficient' said
	done
	grep -qE "^ $size +50 +[0-9]" said
}

carries_pingpongs() {
	check "$label: ibv_rc_pingpong" pingpong ibv_rc_pingpong -c -s 10000
	check "$label: ibv_rc_pingpong with events" pingpong ibv_rc_pingpong -c -e
	check "$label: ibv_ud_pingpong" pingpong ibv_ud_pingpong -c -s 1000
}

# carries_perftest PROGRAM...
carries_perftest() {
	local program

	for program; do
		case $program in
		*_bw) check "$label: $program" perftest 65536 "$program" -t 16 ;;
		*_lat) check "$label: $program" perftest 2 "$program" ;;
		esac
	done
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

# on_one_adapter LABEL DEVICE PERFTEST_PROGRAM...
on_one_adapter() {
	adapter "$2" solo
	route "$1" near "$2" 198.51.100.1 "$2" 198.51.100.1
	check "$1: ibv_devinfo" devinfo_describes "$2"
	check "$1: ibstat" ibstat_describes "$2"
	carries_pingpongs
	carries_perftest "${@:3}"
	check "$1: rdma link" rdma_link_follows_the_interface "$2"
}

# over_the_cable LABEL ADDRESS FAR_ADDRESS TYPE PERFTEST_PROGRAM...
over_the_cable() {
	route "$1" far near0 "$2" far0 "$3" "$4"
	carries_pingpongs
	carries_perftest "${@:5}"
}

solo
far_cable

modprobe softhca
on_one_adapter "one adapter" soft0 ib_{write,read,send}_{bw,lat}
adapter near0 va
far adapter far0 vb
over_the_cable IPv4 192.0.2.1 192.0.2.2 v2 ib_{write,read,send}_{bw,lat}
over_the_cable IPv6 2001:db8::1 2001:db8::2 v2 ib_{write,read}_bw ib_send_lat
over_the_cable "RoCE v1" 192.0.2.1 192.0.2.2 v1 ib_{write,read}_bw ib_send_lat

use_core stock
modprobe softhca
on_one_adapter "stock core" soft0 ib_write_bw
adapter near0 va
far adapter far0 vb
over_the_cable "stock core, IPv4" 192.0.2.1 192.0.2.2 v2 ib_read_bw

# As in a container that brings its own rdma-core.
use_core ours
modprobe softhca
rm /etc/libibverbs.d/softhca.driver
on_one_adapter "stock provider" rxe0 ib_{write,read}_bw ib_send_lat
