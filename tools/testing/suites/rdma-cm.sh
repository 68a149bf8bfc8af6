# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# librdmacm's own programs on rdma_cm, with the server in another namespace.

tracing=/sys/kernel/tracing
defaults=/sys/kernel/config/rdma_cm/a/ports/1
# Where servers run.
there=far

# rdma prints no AF_IB id, but counts it; and a wildcard counts only once it listens.
listens() {
	if [ "${by_gid-}" ]; then
		[[ $("$there" rdma resource show b) == *"cm_id 1 "* ]]
	else
		[[ $("$there" rdma resource show cm_id) == *"state LISTEN"* ]]
	fi
}

# No subshell comes between, so that the end of a test stops the server.
start() {
	local prefix=()

	[ "$there" = near ] || prefix=(ip netns exec far)
	"${prefix[@]}" timeout 60 "$@" &
	server=$!
}

# serve COMMAND...: starts a server, and waits until it listens.
serve() {
	start "$@"
	eventually listens
}

# pair SERVER CLIENT: both succeed. The words of each are split.
pair() {
	# shellcheck disable=SC2086
	serve $1
	# shellcheck disable=SC2086
	timeout 60 $2
	wait "$server"
}

# rping_to ADDRESS [OPTION]...
rping_to() {
	local any=0.0.0.0 address=$1

	shift
	[[ $address != *:* ]] || any=::
	serve rping -s -a $any -V -C 3 -S 5000 "$@"
	same "$(timeout 60 rping -c -a "$address" -V -v -C 3 -S 5000 "$@" | grep -c '^ping data')" 3
	wait "$server"
}

link_local() {
	far ip -j -6 addr show dev vb scope link | jq -r '.[0].addr_info[] | .local // empty'
}

cmtime_connects() {
	local output

	serve cmtime -c 50
	output=$(timeout 60 cmtime -s 192.0.2.2 -c 50 2>&1)
	# Newer releases' server ends by itself.
	! listens || stop_server
	matches "$output" $'\ndisconnect +[:0-9]'
	# It goes on after a connection that failed.
	same "$(grep -i 'error\|failure\|event' <<<"$output" || true)" ''
}

# Kills the process that listens.
stop_server() {
	kill -KILL "$("$there" rdma -j resource show cm_id state LISTEN | jq '.[0].pid')"
	wait "$server" || true
}

rcopy_copies() {
	head -c 3000000 /dev/urandom >/run/original
	serve rcopy
	timeout 60 rcopy /run/original 192.0.2.2:/run/copy
	stop_server
	cmp /run/original /run/copy
}

# mckey_reaches GROUP RECEIVER SENDER OPTION GROUP_IN_PROC
mckey_reaches() {
	start mckey -m "$1" -b "$2"
	# Both pause for three seconds after joining.
	eventually "$there" grep -q "$5" /proc/net/igmp /proc/net/igmp6
	timeout 60 mckey -s -m "$1" -b "$3" ${4:+"$4"}
	wait "$server"
}

reconnects_after_a_kill() {
	local client

	serve rping -s -P
	rping -c -a 192.0.2.2 &
	client=$!
	eventually matches_ids near 'state CONNECT'
	stop_server
	wait $client || true
	rping_to 192.0.2.2
}

matches_ids() {
	matches "$("$1" rdma resource show cm_id)" "$2"
}

ids_are_listed() {
	serve rping -s -a 192.0.2.2 -p 7001 -P
	matches_ids far 'link b/1 .*state LISTEN ps TCP .*comm rping src-addr 192.0.2.2:7001 '
	same "$(rdma resource show cm_id)" ''
	rping -c -a 192.0.2.2 -p 7001 &
	eventually matches_ids near \
		'a/1 .*lqpn [0-9]+ qp-type RC state CONNECT .*dst-addr 192.0.2.2:7001'
	kill $!
	stop_server
	same "$(rdma resource show cm_id; far rdma resource show cm_id)" ''
}

steps_are_traced() {
	local trace

	mountpoint -q $tracing || mount -t tracefs none $tracing
	echo 1 | tee $tracing/events/{ib_cm,rdma_cm}/enable
	rping_to 192.0.2.2
	echo 0 | tee $tracing/events/{ib_cm,rdma_cm}/enable
	trace=$(<$tracing/trace)
	matches "$trace" 'ib_cm_step: a .* SEND_REQ: IDLE -> REQ_SENT'
	matches "$trace" 'ib_cm_step: b .* GOT_RTU: REP_SENT -> ESTABLISHED'
	matches "$trace" \
		'src=192.0.2.1:[0-9]+ dst=192.0.2.2:7174 ROUTE_RESOLVED -> CONNECT'
	matches "$trace" 'rdma_cm_event: id=[0-9]+ qpn=[1-9][0-9]* connected, status 0'
}

# sent FILTER...: how many of rping's packets on va match the tc filter.
sent() {
	tc qdisc add dev va clsact
	tc filter add dev va egress "$@" action pass
	rping_to 192.0.2.2 >&2
	tc -s -j filter show dev va egress | jq '[.. | .packets? // empty] | max'
	tc qdisc del dev va clsact
}

defaults_choose_version_and_tos() {
	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	refused 'No such device' mkdir /sys/kernel/config/rdma_cm/none
	mkdir "${defaults%/ports/1}"
	same "$(cat $defaults/default_roce_{mode,tos})" $'RoCE v2\n0'
	refused 'Invalid argument' tee $defaults/default_roce_mode <<<'RoCE v3'
	refused 'out of range' tee $defaults/default_roce_tos <<<256

	echo 104 >$defaults/default_roce_tos
	test "$(sent protocol ip u32 match ip dsfield 104 0xfc)" -gt 10
	echo 'IB/RoCE v1' >$defaults/default_roce_mode
	test "$(sent protocol 0x8915 matchall)" -gt 10
	echo 'RoCE v2' >$defaults/default_roce_mode
	echo 0 >$defaults/default_roce_tos
	rmdir "${defaults%/ports/1}"
}

modprobe -a softhca ib_uverbs
far_cable
adapter a va
far adapter b vb
check "librdmacm loads rdma_ucm" refused REJECTED timeout 60 rping -c -a 192.0.2.1

check "rping" rping_to 192.0.2.2
check "rping over IPv6, moving its QPs itself" rping_to 2001:db8::2 -q
check "rping to a link-local address" rping_to "$(link_local)%va"
there=near check "rping to 127.0.0.1" rping_to 127.0.0.1
check "ucmatose, with migration and options" \
	pair 'ucmatose -c 4 -m' 'ucmatose -c 4 -m -s 192.0.2.2 -t 104 -a 18'
by_gid=1 check "ucmatose by GID, in the IB port space" \
	pair 'ucmatose -f gid -P ib -b ::' 'ucmatose -f gid -P ib -s 2001:db8::2'
check "udaddy" pair udaddy 'udaddy -s 192.0.2.2'
by_gid=1 check "udaddy by GID" pair 'udaddy -f gid -b ::' 'udaddy -f gid -s 2001:db8::2'
check "rdma_client" pair rdma_server 'rdma_client -s 192.0.2.2'
check "rdma_xclient over XRC" pair 'rdma_xserver -c x' 'rdma_xclient -c x -s 192.0.2.2'
check "cmtime" cmtime_connects
rstream='rstream -T b -T v -S 70000 -C 10 -I 2'
check "rstream verifies its data" pair "$rstream" "$rstream -s 192.0.2.2"
check "rcopy" rcopy_copies
check "mckey, from a send-only member" mckey_reaches 239.1.2.3 192.0.2.2 192.0.2.1 -o 030201EF
check "a client reconnects after its server was killed" reconnects_after_a_kill
check "rdma resource lists the ids of the namespace" ids_are_listed
check "steps are traced" steps_are_traced
check "a port's defaults choose RoCE v1 and a TOS" defaults_choose_version_and_tos

if thorough; then
	check "mckey over IPv6" mckey_reaches ff0e::1:2 2001:db8::2 2001:db8::1 '' ff0e

	use_core ours
	ip link del va
	cable
	modprobe -a rdma_rxe rdma_ucm
	adapter a va rxe
	adapter b vb rxe
	there=near
	check "rxe on our core: rping" rping_to 192.0.2.2
	check "rxe on our core: ucmatose" pair 'ucmatose -c 4' 'ucmatose -c 4 -s 192.0.2.2'
	check "rxe on our core: udaddy" pair udaddy 'udaddy -s 192.0.2.2'
fi
