# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Agents exchange MADs between two adapters: first with the kernel's own core, which
# shows that the tests are right, then with ours, under stock rxe and under softhca.

# find_ends ADDRESS_OF_A ADDRESS_OF_B [v1|v2]: sets the arguments of the test programs.
find_ends() {
	local near far

	near=$(gid_index a "$1" "${3:-v2}") && far=$(gid_index b "$2" "${3:-v2}") &&
		ends=(a "$near" b "$far")
}

# serve OPTION...: starts a server on b, which logs to the file "served".
serve() {
	local there=()

	[ ! -e /run/netns/far ] || there=(ip netns exec far)
	rm -f served
	"${there[@]}" softhca mad serve -d b "$@" >served 2>&1 &
	server=$!
	eventually grep -q ^serving served
}

# Waits for the server, so that the next one can claim its class.
stop_serving() {
	kill "$server"
	wait "$server" || true
}

shows_nodes_and_flags() {
	same "$(cat /sys/class/infiniband_mad/{abi_version,umad1/ibdev,umad1/port})" $'5\nb\n1'
	same "$(stat -c '%a %Hr:%Lr' /dev/infiniband/umad1)" '600 231:1'
	same "$(softhca mad flags -d b)" \
		'b port 1 (/dev/infiniband/umad1): supported flags 0x1 IB_USER_MAD_USER_RMPP'
}

# pings ADDRESS SOURCE [OPTION]...
pings() {
	local output

	serve -c 2
	output=$(softhca mad ping -c 2 -i 0 -t 20000 "$1" "${@:3}")
	matches "$output" "from a port 1, GID [0-9]+ \($2\).*seq=2 time=.*2 sent, 2 answered"
	wait "$server"
	matches "$(<served)" "216 bytes from $2 to b: seq=2"
}

pings_itself() {
	serve
	matches "$(far softhca mad ping -c 1 -t 20000 -s 1000 192.0.2.2)" 'from b port 1.*1 answered'
	stop_serving
}

explains_failures() {
	serve -C 0x31 -o 0x123456
	refused 'another agent serves class 0x31' softhca mad serve -C 0x31 -o 0x123456
	refused 'does not serve these pings.*0 answered' \
		softhca mad ping -c 1 -t 20000 -C 0x31 192.0.2.2
	refused 'seq=1 unreachable' softhca mad ping -c 1 -d a 192.0.2.9
	refused 'no route to 203.0.113.1' softhca mad ping 203.0.113.1
	refused 'GID 0 cannot reach' softhca mad ping -d a -g 0 192.0.2.2
	refused 'neither an IP address nor a GID' softhca mad ping b
	refused 'no adapter c' softhca mad flags -d c
	refused 'vendor class' softhca mad serve -C 4

	kill -STOP "$server"
	refused 'seq=1 timed out' softhca mad ping -c 1 -t 20 -C 0x31 -o 0x123456 192.0.2.2
	kill -CONT "$server"
	stop_serving
}

# Runs a command at b's end of the cable.
at_b() {
	if [ -e /run/netns/far ]; then far "$@"; else "$@"; fi
}

# One packet in eight is lost, in each direction. ARP is kept out of it.
survives_loss() {
	ip neigh replace 192.0.2.2 dev va lladdr "$(at_b cat /sys/class/net/vb/address)"
	at_b ip neigh replace 192.0.2.1 dev vb lladdr "$(</sys/class/net/va/address)"
	tc qdisc add dev va root netem loss 12%
	at_b tc qdisc add dev vb root netem loss 12%
	serve
	softhca mad ping -c 30 -i 0 -t 50 -r 1000 192.0.2.2
	softhca mad ping -c 2 -i 0 -t 50 -r 1000 -s 20000 192.0.2.2
	matches "$(tc -s qdisc show dev va)" 'dropped [1-9]'
	matches "$(at_b tc -s qdisc show dev vb)" 'dropped [1-9]'
	tc qdisc del dev va root
	at_b tc qdisc del dev vb root
	stop_serving
}

# Whether a ping has sent its request.
is_waiting() {
	[[ $(<"/proc/$1/wchan") == *poll* ]]
}

# The route goes between two tries, at which rxe puts QP1 into the error state. The
# request must still time out, and the next get through.
survives_a_failed_send() {
	serve
	kill -STOP "$server"
	softhca mad ping -c 1 -t 100 -r 15 192.0.2.2 >pinged &
	eventually is_waiting $!
	ip rule add pref 0 to 192.0.2.2 unreachable
	wait $! || true
	ip rule del pref 0 to 192.0.2.2 unreachable
	matches "$(<pinged)" 'seq=1 timed out'
	kill -CONT "$server"
	softhca mad ping -c 1 -r 20 192.0.2.2
	stop_serving
}

# tshark decodes RMPP in the class of subnet administration. The table has 5,000
# bytes: 25 segments, each with a payload of 20 + 200.
tshark_agrees() {
	local fields=(mad.method rmpp.rmpptype rmpp.segmentnumber rmpp.payloadlength
		rmpp.newwindowlast)

	far ethtool -K vb tx-udp-segmentation off
	tcpdump -Z root -i va -c 28 --immediate-mode -s 400 -w rmpp.pcap udp port 4791 2>capturing &
	eventually grep -q listening capturing
	matches "$(TEST_ONLY=a_table umad_library "${ends[@]}")" ^ok
	wait $!
	same "$(tshark -r rmpp.pcap -T fields -E separator=, "${fields[@]/#/-einfiniband.}")" "$(
		echo 0x12,0x00,,,
		printf '0x92,0x01,0x%08x,0x%08x,\n' 1 5500
		printf '0x12,0x02,0x%08x,,0x%08x\n' 1 65
		printf '0x92,0x01,0x%08x,0x00000000,\n' {2..24}
		printf '0x92,0x01,0x%08x,0x%08x,\n' 25 220
		printf '0x12,0x02,0x%08x,,0x%08x\n' 25 65
	)"
}

cases "header" umad_layout_abi
cases "header, 32 bits" umad_layout_abi-m32

cable
# The kernel's core cannot match replies over IPv4, and only link-local addresses
# of one namespace use the cable.
ip addr add fe80::a/64 dev va
ip addr add fe80::b/64 dev vb

use_core stock
modprobe -a ib_umad rdma_rxe
adapter a va rxe
adapter b vb rxe
eventually find_ends fe80::a fe80::b
cases "stock core" umad_abi "${ends[@]}"

use_core ours
check "softhca mad names a missing module" refused 'modprobe ib_umad' softhca mad flags
modprobe -a ib_umad rdma_rxe
adapter a va rxe
adapter b vb rxe
eventually find_ends fe80::a fe80::b
cases "rxe, IPv6, 32 bits" umad_abi-m32 "${ends[@]}"
eventually find_ends 192.0.2.1 192.0.2.2
cases "rxe, libibumad" umad_library "${ends[@]}"
check "rxe: requests and RMPP survive loss" survives_loss
check "rxe: QP1 survives a failed send" survives_a_failed_send
cases "rxe" umad_limits "${ends[@]}"
unload_modules
ip link delete va
ip rule delete pref 1
ip rule delete pref 2

modprobe -a ib_umad softhca
far_cable
adapter a va
far adapter b vb
eventually find_ends 192.0.2.1 192.0.2.2
cases "IPv4" umad_abi "${ends[@]}"
cases "libibumad" umad_library "${ends[@]}"
check "tshark reads our RMPP" tshark_agrees
eventually find_ends 2001:db8::1 2001:db8::2 v1
cases "RoCE v1, 32 bits" umad_abi-m32 "${ends[@]}"
check "nodes, and softhca mad flags" shows_nodes_and_flags
check "softhca mad ping over IPv4" pings 192.0.2.2 192.0.2.1
check "softhca mad ping over IPv6" pings 2001:db8::2 2001:db8::1
check "softhca mad ping from a chosen GID" pings 2001:db8::2 2001:db8::1 -d a -g "${ends[1]}"
check "softhca mad ping within an adapter" pings_itself
check "softhca mad explains failures" explains_failures
check "requests and RMPP survive loss" survives_loss
eventually find_ends 2001:db8::1 2001:db8::2
cases "IPv6" umad_limits "${ends[@]}"
