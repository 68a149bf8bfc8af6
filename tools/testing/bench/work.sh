# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Each function times one cell between $client and $server, the interfaces that have
# $client_address and $server_address. It prints "SUFFIX UNIT VALUE" for each figure,
# with "-" for no suffix, or fails.
# shellcheck disable=SC2154

# shellcheck source=tools/testing/guest/fabric.sh
. "$SOFTHCA_TOP/tools/testing/guest/fabric.sh"
# shellcheck source=tools/testing/guest/nvme.sh
. "$SOFTHCA_TOP/tools/testing/guest/nvme.sh"
# shellcheck source=tools/testing/guest/programs.sh
. "$SOFTHCA_TOP/tools/testing/guest/programs.sh"

# at_both_ends tcp|cm PORT SERVER_WORDS CLIENT_WORDS COMMAND...: each end has a CPU of
# its own. Prints what the client says.
at_both_ends() {
	local pid status=0

	# shellcheck disable=SC2086
	timeout 30 taskset -c 0 "${@:5}" $3 >server.log 2>&1 &
	pid=$!
	# shellcheck disable=SC2086
	eventually serving "$1" "$2" && timeout 30 taskset -c 1 "${@:5}" $4 || status=$?
	[[ $status = 0 && ! ${endless-} ]] || kill $pid
	wait $pid || true
	return $status
}

traffic() {
	if [ "$kind" = rdma ]; then
		timeout 20 bench_traffic "$seconds" "$client_address" "$server_address" "$@"
	elif [ "$3" = latency ]; then
		endless=y at_both_ends tcp 19765 "" "$server_address -t 1 -uu -m $2 tcp_lat" qperf |
			awk '/latency/ { print "- us", $3 / 1000 }'
	else
		endless=y at_both_ends tcp 19765 "" "$server_address -t 1 -uu -m $2 tcp_bw" qperf |
			awk '/bw +=/ { print "- MiB/s", $3 / 2^20 }'
	fi
}

control() {
	timeout 120 bench_control "$seconds" "$client_address" "$@"
}

# perftest turns cycles into time by a calibration that an emulator upsets. So
# latency is asked for in cycles, and bandwidth is worked out from the count.
perftest() {
	local mhz measure='--duration=1 --margin=0'

	mhz=$(awk '/^cpu MHz/ { print $4; exit }' /proc/cpuinfo)
	[[ $1 != *_lat ]] || measure='--iters=5000 --report-cycles'
	# shellcheck disable=SC2086
	at_both_ends cm 18515 "-d $prefix$server" "-d $prefix$client $server_address" \
		"$1" -R -F -I 0 --size="$2" $measure |
		awk -v mhz="$mhz" 'header && latency { print "- us", $5 / mhz; exit }
			header { print "- MiB/s", $1 * $2 / 2^20; exit }
			/#bytes/ { header = 1; latency = /t_min/ }'
}

# ucx_settings INTERFACE
ucx_settings() {
	if [ "$kind" = rdma ]; then
		echo "UCX_TLS=rc,self UCX_NET_DEVICES=$prefix$1:1"
	else
		echo "UCX_TLS=tcp,self UCX_NET_DEVICES=$1"
	fi
}

# ucx TEST SIZE COUNT
ucx() {
	at_both_ends tcp 13337 "$(ucx_settings "$server") ucx_perftest" \
		"$(ucx_settings "$client") ucx_perftest 127.0.0.1 -t $1 -s $2 -n $3 -w 100" env |
		awk -v test="$1" '/^Final:/ { print test ~ /lat/ ? "- us " $3 : "- MiB/s " $7 }'
}

mpi() {
	# shellcheck disable=SC2046
	timeout 60 mpirun --allow-run-as-root --host localhost:2 --bind-to none --mca pml ucx \
		--mca pml_ucx_tls any --mca pml_ucx_devices any --mca plm_rsh_agent false \
		-n 1 taskset -c 1 env $(ucx_settings "$client") mpi_bench "$seconds" : \
		-n 1 taskset -c 0 env $(ucx_settings "$server") mpi_bench "$seconds"
}

# fio_reads PATTERN SIZE FIELD: of fio's terse report, 7 is KiB/s and 8 is reads a second.
fio_reads() {
	fio --name=bench --filename="$(nvme_disk)" --direct=1 --ioengine=libaio --iodepth=16 \
		--rw="$1" --bs="$2" --time_based --runtime=1 --minimal | cut -d';' -f"$3"
}

nvme_reads() (
	modprobe brd rd_nr=1 rd_size=65536
	dd if=/dev/zero of=/dev/ram0 bs=1M count=64 status=none
	modprobe -a nvme-rdma nvmet-rdma
	start_nvme_target "$server_address"
	trap 'nvme_disconnect; stop_nvme_target; rmmod nvme-rdma nvmet-rdma brd' EXIT
	nvme_connect "$server_address" queue_size=128
	fio_reads read 128k 7 | awk '{ print "-128k MiB/s", $1 / 1024 }'
	fio_reads randread 4k 8 | awk '{ print "-4k k/s", $1 / 1000 }'
)

raw_frames() {
	local adapter=- rate

	[ "$kind" != rdma ] || adapter=$prefix$client
	rate=$(timeout 20 bench_raw "$seconds" "$adapter" "$client" "$server" "$@")
	echo "- k/s $rate"
}

# connections COUNT: from making the id to the established connection, QP included.
connections() {
	endless=y at_both_ends cm 7471 "-b $server_address" "-b $client_address -s $server_address" \
		cmtime -c "$1" |
		awk '/^(create|bind|resolve|connect).*:/ { us += $NF } END { print "- k/s", 1000 / us }'
}

# Over IPv6, since the stock core discards replies that come over IPv4.
mad_round_trip() {
	local pid

	modprobe ib_umad
	timeout 30 taskset -c 0 softhca mad serve --device "$prefix$server" >server.log &
	pid=$!
	eventually test -s server.log
	timeout 30 taskset -c 1 softhca mad ping --device "$prefix$client" --count 1000 --interval 0 \
		2001:db8::1 >client.log || true
	kill $pid
	sed -n 's/.*time=//p' client.log | sort -n | awk 'NR == 500 { print "- us", $1 * 1000 }'
}

# many_gids COUNT: until the last of them shows, and then the time to read each with its attributes.
many_gids() {
	local port=/sys/class/infiniband/$prefix$client/ports/1 each last start added

	each=$(grep -lsx "0000:0000:0000:0000:0000:ffff:c633:6401" "$port"/gids/? | wc -l)
	last=$(($(grep -Lsx '[0:]*' "$port"/gids/{?,??} | wc -l) + $1 - 1))
	seq $(($1 / each)) |
		awk -v dev="$client" '{ print "address add 198.18." int($1 / 256) "." $1 % 256 " dev", dev }' >addresses

	start=$EPOCHREALTIME
	ip -batch addresses
	until [[ $(<"$port/gids/$last") == *:ffff:* ]]; do
		((${EPOCHREALTIME%.*} < ${start%.*} + 60))
	done
	added=$EPOCHREALTIME
	softhca gids "$prefix$client" >/dev/null
	awk "BEGIN { print \"-add ms\", ($added - $start) * 1000
		     print \"-read ms\", ($EPOCHREALTIME - $added) * 1000 }"
	sed 's/ add / del /' addresses | ip -batch -
}

# How much longer each takes when there are ten times as many as usual.
scale() {
	control scale
	{ connections 200 && connections 2000; } | awk 'NR == 2 { print "-connections x", usual / $3 } { usual = $3 }'
	{ many_gids 100 && sleep 1 && many_gids 1000; } |
		awk '/-add/ && usual { print "-gids x", $3 / 10 / usual } /-add/ { usual = $3 }'
}

# For a subshell, with whose end the fabric ends.
use_fabric() {
	[ "$prefix" = softhca_ ] || { echo '- - unsupported' && exit; }
	modprobe ib_umad
	trap end_subnet EXIT
}

# From a leaf over a spine to another leaf.
through_switches() (
	use_fabric
	subnet --fat-tree 8 >&2
	client_address=softib0 server_address=softib7 traffic "$@"
)

# By opensm's own log, from its start to SUBNET UP.
first_sweep() (
	local manager=(opensm --once --log_file "$PWD/sweep.log" --erase_log_file)

	rm -rf sweep
	mkdir sweep
	export OSM_CACHE_DIR=$PWD/sweep OSM_TMP_DIR=$PWD/sweep
	softhca fabric generate --fat-tree 648 >tree
	if [ "$kind" = rdma ]; then
		use_fabric
		softhca fabric up tree >&2
		timeout 100 "${manager[@]}" -g "$(guid_of softib0)" >&2
	else
		ibsim -s -n -N 1024 -S 64 -P 4096 tree &>sweep/ibsim &
		trap 'kill $!' EXIT
		eventually grep -q 'sim:ctl' /proc/net/unix
		timeout 100 env LD_PRELOAD="$SOFTHCA_TOP/build/unpacked/usr/lib/x86_64-linux-gnu/umad2sim/libumad2sim.so" \
			"${manager[@]}" >&2
	fi
	awk -F '[ :]+' '{ now = $3 * 3600 + $4 * 60 + $5 + $6 / 1e6 }
		/DISCOVERING/ && !start { start = now }
		/SUBNET UP/ { print "- ms", (now - start) * 1000; exit }' sweep.log
)
