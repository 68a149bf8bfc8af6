# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The guest's part of bench/run, which sets $seconds and $plan, a line of "DRIVER PATH
# CELL" for each measurement. Prints "DRIVER PATH FIGURE UNIT VALUE" for each figure,
# or "DRIVER PATH CELL none REASON".
# shellcheck disable=SC2034,SC2154

# shellcheck source=tools/testing/guest/lib.sh
. "$SOFTHCA_TOP/tools/testing/guest/lib.sh"
# shellcheck source=tools/testing/bench/tables.sh
. "$SOFTHCA_TOP/tools/testing/bench/tables.sh"
# shellcheck source=tools/testing/bench/work.sh
. "$SOFTHCA_TOP/tools/testing/bench/work.sh"

load_driver() {
	local core module type interface provider=/etc/libibverbs.d/softhca.driver

	read -r kind core module type _ < <(row drivers "$1")
	unload_modules
	[ "$kind" = rdma ] || return 0

	use_core "$core"
	prefix=${type}_
	cp "$SOFTHCA_TOP/build/root$provider" $provider
	if [ "$1" = rxe-provider ]; then
		rm $provider
		prefix=rxe_
	fi

	modprobe rdma_ucm
	if [ "$module" = siw ]; then
		modprobe -a iw_cm libcrc32c
		insmod "$SOFTHCA_BUILD/siw/siw.ko"
	else
		modprobe "$module"
	fi
	for interface in solo va vb; do
		adapter "$prefix$interface" $interface "$type"
	done
}

# Without offloads each packet crosses alone, and GRO joins them again, as on a wire.
take_path() {
	local mtu offloads netem interface gro=off

	read -r client client_address server server_address mtu offloads netem < <(row paths "$1")
	[ "$mtu" ] || return 0
	[ "$offloads" = on ] || gro=on
	for interface in va vb; do
		ip link set $interface mtu "$mtu"
		ethtool -K $interface tso "$offloads" tx-udp-segmentation "$offloads" \
			tx-gso-list "$offloads" gro $gro >/dev/null
		tc qdisc del dev $interface root 2>/dev/null || true
		# shellcheck disable=SC2086
		[ ! "$netem" ] || tc qdisc add dev $interface root netem limit 100000 $netem
	done
}

bytes_through() {
	local counters=/sys/class/net/$1/statistics

	echo $(($(<"$counters/rx_bytes") + $(<"$counters/tx_bytes")))
}

# time_cell DRIVER PATH CELL
time_cell() {
	local work before crossed suffix unit value

	read -r _ _ work < <(row cells "$3")
	before=$(bytes_through "$client")
	# A subshell that is no part of a condition, so that its first failure ends it.
	set +e
	(set -e && eval "$work") >figures 2>errors
	local status=$?
	set -e
	crossed=$(($(bytes_through "$client") - before))

	if [ $status = 124 ]; then
		echo "$* none stalled"
	elif [ $status != 0 ] || [ ! -s figures ]; then
		echo "$* none failed: $(tail -n 1 errors)"
	elif [ "$(<figures)" = '- - unsupported' ]; then
		return
	elif [ "$client" != "$server" ] && [ $crossed -lt 10000 ]; then
		echo "$* none the traffic avoided the cable"
	else
		while read -r suffix unit value; do
			echo "$*${suffix%-} $unit $value"
		done <figures
	fi
}

set -e
# Open MPI needs one.
hostname bench
solo 1500
ip address add 2001:db8::1/64 dev solo
cable 1500
while read -r -u 4 driver path cell; do
	[ "$driver" = "${loaded-}" ] || load_driver "$driver"
	[ "$driver $path" = "${loaded-} ${taken-}" ] || take_path "$path"
	loaded=$driver taken=$path
	time_cell "$driver" "$path" "$cell"
done 4<<<"$plan"
unload_modules
