# shellcheck shell=bash disable=SC2154
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The guest's part of bench/run, which sets rounds, seconds and the chosen_ lists.
# Prints "DRIVER PATH CELL UNIT VALUE" for each measurement. A VALUE of "none" is
# followed by the reason.

# shellcheck source=tools/testing/guest/lib.sh
. "$SOFTHCA_TOP/tools/testing/guest/lib.sh"
# shellcheck source=tools/testing/bench/tables.sh
. "$SOFTHCA_TOP/tools/testing/bench/tables.sh"

exchanges=$((5000 * seconds))
mhz=$(awk '/^cpu MHz/ { print $4; exit }' /proc/cpuinfo)
declare -A gids

load_driver() {
	local core module type interface address path

	read -r core module type driver_options < <(row drivers "$1")
	use_core "$core"
	modprobe "$module"
	gids=()
	for path in $chosen_paths; do
		while read -r interface address; do
			[ ! "${gids[$interface]-}" ] || continue
			adapter "${type}_$interface" "$interface" "$type"
			eventually gid_index "${type}_$interface" "$address"
			gids[$interface]=$(gid_index "${type}_$interface" "$address")
		done < <(row paths "$path" | awk '{ print $2, $3 "\n" $4, $5 }')
	done
	prefix=${type}_
}

bytes_through() {
	local counters=/sys/class/net/$1/statistics

	echo $(($(<"$counters/rx_bytes") + $(<"$counters/tx_bytes")))
}

# end CPU INTERFACE COMMAND...: runs one end of perftest.
end() {
	timeout $((20 + 2 * seconds)) taskset -c "$1" "${@:3}" -F -d "$prefix$2" -x "${gids[$2]}"
}

# perftest turns cycles into time by a calibration that a busy emulator upsets.
# So latency is asked for in cycles, and bandwidth must agree with the count of
# messages. Prints the value, given perftest's report and the bytes on the cable.
# shellcheck disable=SC2016
judge='header { size = $1; count = $2; value = unit == "us" ? $5 / mhz : $4; exit }
	/#bytes/ { header = 1 }
	END {
		counted = count * size / 2^20 / seconds
		if (!count)
			print "none no message arrived"
		else if (crossed != "" && crossed < count * size)
			print "none the traffic avoided the cable"
		else if (unit != "us" && !(value > 0.9 * counted && value < 1.1 * counted))
			print "none miscalibrated"
		else
			print value
	}'

# measure PATH UNIT SIZE COMMAND...
measure() {
	local client server unit=$2 size=$3 report=client before crossed='' pid status=0

	read -r _ client _ server _ < <(row paths "$1")
	shift 3
	if [ "$unit" = us ]; then
		set -- "$@" --size="$size" --iters="$exchanges" --report-cycles
	else
		set -- "$@" --size="$size" --duration="$seconds" --margin=0
	fi
	# Only the receiver knows how many datagrams arrived.
	[[ $* != *_bw*=UD* ]] || report=server

	before=$(bytes_through "$client")
	end 0 "$server" "$@" >server.log 2>&1 &
	pid=$!
	eventually listening 18515 && end 1 "$client" "$@" 127.0.0.1 >client.log 2>&1 || status=$?
	wait $pid || status=$((status ? status : $?))
	[ "$client" = "$server" ] || crossed=$(($(bytes_through "$client") - before))

	if grep -qs 'Correlation coefficient' "$report.log" && [ "$unit" != us ]; then
		echo "none miscalibrated"
	elif [ $status = 124 ]; then
		echo "none stalled"
	elif [ $status != 0 ]; then
		tail -n 5 client.log server.log | sed 's/^/# /' >&2
		echo "none failed"
	else
		awk -v unit="$unit" -v mhz="$mhz" -v seconds="$seconds" -v crossed="$crossed" \
			"$judge" "$report.log"
	fi
}

time_cell() {
	local driver=$1 path=$2 cell=$3 program size options unit=MiB/s value

	read -r program size options < <(row cells "$cell")
	[[ $program != *_lat ]] || unit=us
	for _ in 1 2 3; do
		# shellcheck disable=SC2086
		value=$(measure "$path" $unit "$size" "$program" $options $driver_options)
		[ "$value" = "none miscalibrated" ] || break
	done
	echo "$driver $path $cell $unit $value"
}

set -e
for path in $chosen_paths; do
	read -r network _ < <(row paths "$path")
	"$network"
done
for ((round = 0; round < rounds; round++)); do
	for driver in $chosen_drivers; do
		[ "$driver" = "${loaded-}" ] || load_driver "$driver"
		loaded=$driver
		for path in $chosen_paths; do
			for cell in $chosen_cells; do
				time_cell "$driver" "$path" "$cell"
			done
		done
	done
done
unload_modules
