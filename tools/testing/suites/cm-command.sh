# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# softhca cm between two namespaces, with tshark as the judge of the wire.

# serve ARGUMENT...: a listener at the far end, which writes to the file "served".
serve() {
	rm -f served
	ip netns exec far softhca cm listen -d b "$@" >served 2>&1 &
	server=$!
	eventually grep -q ^listening served
}

# capture COUNT FILTER: writes that many packets of the cable to the file "captured".
capture() {
	rm -f capturing
	timeout 100 tcpdump -Z root --immediate-mode -s 2000 -i va -w captured -c "$@" 2>capturing &
	capturer=$!
	eventually grep -q listening capturing
}

# Patient, so that no message is repeated on a slow machine.
connect() {
	softhca cm connect -t 8000 "$@"
}

guid() {
	echo "0x$(tr -d : <"/sys/class/infiniband/$1/node_guid")"
}

# carries_data EXPECTED ARGUMENT...
carries_data() {
	serve -c 1 0x1000
	matches "$(connect "${@:2}" 0x1000)" "$1.*bytes from .* verified.*disconnected"
	wait "$server"
	matches "$(<served)" 'bytes from .* verified.*disconnected'
}

# The second request is the first with its bytes reversed, and the third differs
# from it only where a reversed mask would not look.
tshark_agrees() {
	local id=0x1122334455667788 a b output

	a=$(guid a) b=$(guid b)
	capture 9 'udp port 4791 and udp[8] = 0x64'
	serve -c 1 -m 0xffffffffffffff00 0x1122334455667700
	refused 'reason 8' connect 192.0.2.2 0x8877665544332211
	refused 'reason 8' connect 192.0.2.2 0x1922334455667700
	output=$(connect 192.0.2.2 $id)
	wait "$server"
	wait "$capturer"

	matches "$output" "connected to 192.0.2.2: CA GUID $b"
	matches "$(<served)" "service id 0x1122334455667700, mask 0xffffffffffffff00"
	matches "$(<served)" "from 192.0.2.1 on b: service id $id, CA GUID $a"
	same "$(tshark -r captured -T fields -e infiniband.mad.attributeid \
		-e infiniband.cm.req.serviceid -e infiniband.cm.req.localcaguid \
		-e infiniband.cm.req.prim_localgid_ipv4 -e infiniband.cm.req.pppmtu \
		-e infiniband.cm.rep.localcaguid -e infiniband.cm.rej.reason -e _ws.malformed \
		2>/dev/null | awk '{ $1 = $1; print }')" "0x0010 0x8877665544332211 $a 192.0.2.1 0x03
0x0012 0x0008
0x0010 0x1922334455667700 $a 192.0.2.1 0x03
0x0012 0x0008
0x0010 $id $a 192.0.2.1 0x03
0x0013 $b
0x0014
0x0015
0x0016"
}

version_1_leaves_ip_alone() {
	capture 7 'ether proto 0x8915'
	carries_data 'RoCE v1' -d a -g "$(gid_index a 192.0.2.1 v1)" 192.0.2.2
	wait "$capturer"
}

needs_no_privilege() {
	serve -c 1 0x1000
	setpriv --reuid 65534 --regid 65534 --clear-groups softhca cm connect 192.0.2.2 0x1000
}

finds_the_smaller_mtu() {
	ip link set va mtu 9000
	carries_data '' -s 20000 192.0.2.2
	matches "$(<served)" 'rejected 192.0.2.1: the MTU is too large'
	ip link set va mtu 1500
}

explains_failures() {
	serve 0x1000
	refused 'another listener on b' far softhca cm listen -d b -m 0xffffffffffffff00 0x1000
	refused 'reserved service ids' softhca cm listen 0x1060050
	refused 'no adapter c' softhca cm listen -d c 0x1000
	refused 'neither an IP address nor a GID' softhca cm connect there 0x1000
	refused 'no route to 203.0.113.1' softhca cm connect 203.0.113.1 0x1000
	refused 'no answer to the neighbour lookup' softhca cm connect 192.0.2.9 0x1000
	refused 'usage:' softhca cm connect --mask 1 192.0.2.2 0x1000

	rdma link delete b
	wait "$server" && return 1
	matches "$(<served)" 'b was removed'
	refused 'no answer after 2 tries' softhca cm connect -t 10 -r 1 192.0.2.2 0x1000
}

check "softhca cm asks for its module" refused 'modprobe ib_ucm' softhca cm listen 1
modprobe -a ib_uverbs ib_ucm
far_cable
adapter a va
far adapter b vb
check "data over IPv4" carries_data '192.0.2.1, RoCE v2' -s 300000 192.0.2.2
check "data over IPv6" carries_data '2001:db8::1, RoCE v2' 2001:db8::2
check "data to a link-local GID" carries_data 'fe80:.*, RoCE v2' -d a \
	"$(far cat /sys/class/infiniband/b/ports/1/gids/1)"
check "data over RoCE v1" version_1_leaves_ip_alone
check "tshark agrees on service ids and GUIDs, and masks apply in order" tshark_agrees
check "an ordinary user connects" needs_no_privilege
check "the smaller MTU is found" finds_the_smaller_mtu
check "failures are explained" explains_failures
