# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# How suites run the distribution's client and server programs, and judge what they say.

# use_stack softhca|"stock core"|"stock provider": starts afresh with our modules
# and provider, or with that part exchanged. Adapters are to be named ${prefix}N.
use_stack() {
	local file=/etc/libibverbs.d/softhca.driver

	stack=$1 prefix=soft
	if [ "$stack" = "stock core" ]; then
		use_core stock
	else
		use_core ours
	fi
	[ -e $file ] || mv /run/softhca.driver $file
	if [ "$stack" = "stock provider" ]; then
		# As in a container that brings its own rdma-core.
		mv $file /run
		prefix=rxe
	fi
	modprobe -a softhca rdma_ucm
}

# The stock rxe provider has no way to ask for XRC, timestamps, device memory or advice.
our_provider() {
	[ "$stack" != "stock provider" ]
}

# route LABEL near|far DEVICE ADDRESS near|far DEVICE ADDRESS [v1]: sets where the
# next clients run, and their servers.
route() {
	label=$1 here=$2 client=$3 there=$5 server=$6 host=$7
	"$here" eventually gid_index "$client" "$4"
	"$there" eventually gid_index "$server" "$7"
	client_gid=$("$here" gid_index "$client" "$4" "${8:-v2}")
	server_gid=$("$there" gid_index "$server" "$7" "${8:-v2}")
	# The programs meet over IPv4.
	host=${host/2001:db8::/192.0.2.}
}

# After far_cable.
route_over_the_cable() {
	adapter "${prefix}0" va
	far adapter "${prefix}1" vb
	route "$stack" near "${prefix}0" 192.0.2.1 far "${prefix}1" 192.0.2.2
}

# After solo.
route_within_one_adapter() {
	adapter "${prefix}2" solo
	route "$stack, one adapter" near "${prefix}2" 198.51.100.1 near "${prefix}2" 198.51.100.1
}

# everywhere FUNCTION: calls it across a cable. A thorough run repeats that within
# one adapter, on the stock core and with the stock provider.
everywhere() {
	solo
	far_cable
	use_stack softhca
	route_over_the_cable
	"$1"
	thorough || return 0

	use_stack softhca
	route_within_one_adapter
	"$1"
	for stack in "stock core" "stock provider"; do
		use_stack "$stack"
		route_over_the_cable
		"$1"
	done
}

# serving tcp|cm PORT
serving() {
	case $1 in
	tcp) listening "$2" ;;
	cm) [[ $(rdma resource show cm_id state LISTEN) == *":$2 "* ]] ;;
	esac
}

# converse tcp|cm PORT SERVER_WORDS CLIENT_WORDS COMMAND...: runs the command at both
# ends, each with its own words appended. Leaves their output in the file "said".
converse() {
	local pid status=0 server_words client_words

	read -ra server_words <<<"$3"
	read -ra client_words <<<"$4"
	: >client-said
	"$there" timeout -k 5 90 "${@:5}" "${server_words[@]}" >server-said 2>&1 &
	pid=$!
	"$there" eventually serving "$1" "$2" &&
		"$here" timeout -k 5 90 "${@:5}" "${client_words[@]}" >client-said 2>&1 || status=$?
	wait $pid || status=$?
	cat server-said client-said | tee said
	return $status
}

# said COUNT REGEX: so many lines of the last conversation match.
said() {
	same "$(grep -cE "$2" said) lines with $2" "$1 lines with $2"
}

bytes_counted() {
	local counters=/sys/class/infiniband/$1/ports/1/hw_counters

	echo $(($(<"$counters/tx_bytes") + $(<"$counters/rx_bytes")))
}

# carried BYTES COMMAND...: at least so much passes the near adapter meanwhile, and
# so not through TCP or shared memory.
carried() {
	local device=$client before

	[ "$here" = near ] || device=$server
	before=$(bytes_counted "$device")
	"${@:2}"
	test $(($(bytes_counted "$device") - before)) -ge "$1"
}

# pingpong TYPE OPTION...
pingpong() {
	converse tcp 18515 "-d $server ${server_gid:+-g $server_gid}" \
		"-d $client ${client_gid:+-g $client_gid} $host" "ibv_$1_pingpong" -n 50 "${@:2}"
	if [ "$1" = xsrq ]; then
		said 2 '^success'
	else
		said 2 '^50 iters in'
		said 0 'invalid data'
	fi
}

# perftest PROGRAM OPTION...
perftest() {
	local size=65536 depth=() way=tcp
	local ends=("-d $server ${server_gid:+-x $server_gid}"
		"-d $client ${client_gid:+-x $client_gid} $host")

	[[ $1 != *_bw ]] || depth=(-t 16)
	case "$* " in
	ib_atomic_*) size=8 ;;
	*_lat\ *) size=2 ;;
	*" UD "*) size=1024 ;;
	esac
	[[ $1 == ib_atomic_* ]] || set -- "$@" -s $size
	[[ "$* " != *" -R "* ]] || way=cm ends=("-d $server" "-d $client $host")

	# On a busy machine it can fail to calibrate its clock, or ask for a UD server that
	# does not listen yet, whatever the adapter.
	for _ in 1 2 3 4; do
		if converse $way 18515 "${ends[@]}" "$@" -F -n 50 "${depth[@]}"; then
			grep -qE "^ $size +50 +[0-9]" said
			return
		fi
		grep -qE 'Correlation coefficient|UNREACHABLE; error: 1\.' said
	done
	return 1
}

# perftests OPTIONS PROGRAM...: a test of each program with these options.
perftests() {
	local options program

	read -ra options <<<"$1"
	for program in "${@:2}"; do
		check "$label: $program${1:+ $1}" perftest "$program" "${options[@]}"
	done
}

# UCX's strong fence needs its own driver for mlx5. Releases without the setting warn of it.
ucx_fence() {
	ucx_info -c | sed -n 's/^UCX_FENCE_MODE=.*/UCX_FENCE_MODE=weak/p' | grep . || echo UCX_LOG_LEVEL=warn
}

# ucx TRANSPORT TEST SIZE: without a terminal, a build with MPI would take itself for a rank.
ucx() {
	# shellcheck disable=SC2016
	carried $((20 * $3)) converse tcp 13337 "" "$host -t $2 -s $3 -n 20 -w 2" \
		env UCX_TLS="$1" "$(ucx_fence)" sh -c 'exec ucx_perftest "$@" </dev/console' -
	said 1 '^Final: +20 '
	said 0 'UCX +(WARN|ERROR)'
}

# mpi TRANSPORT RANKS_AT_EACH_END: a job of which the server's end runs half.
mpi() {
	local ranks=$(($2 * 2)) hosts=near:$2,far:$2

	# Open MPI 5 fails on an address that is its own host's.
	grep -q far /etc/hosts || printf '%s\n' '192.0.2.1 near' '192.0.2.2 far' >>/etc/hosts
	[ "$there" = far ] || hosts=localhost:$ranks
	carried $((4 << 20)) timeout 300 mpirun --allow-run-as-root --host "$hosts" --bind-to none \
		--mca plm_rsh_agent "$SOFTHCA_TOP/tools/testing/guest/rsh" \
		--mca mpi_yield_when_idle 1 --mca pml ucx --mca osc ucx -x UCX_TLS="$1" \
		-x "$(ucx_fence)" \
		"$(command -v mpi_job)" 2>&1 | tee said
	said "$ranks" '^rank [0-9]+: every result is right'
	said 0 'UCX +(WARN|ERROR)'
}
