# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Subnets and their managers, for scripts that run in a guest. Needs lib.sh, and opensm unpacked.

use_unpacked

# port_file DEVICE[:PORT] NAME: prints that file of the port.
port_file() {
	local port=1

	[[ $1 != *:* ]] || port=${1#*:}
	echo "$(<"/sys/class/infiniband/${1%:*}/ports/$port/$2")"
}

lid_of() {
	echo $(($(port_file "$1" lid)))
}

guid_of() {
	local gid

	gid=$(port_file "$1" gids/0)
	gid=${gid:20}
	echo "0x${gid//:/}"
}

# in_state STATE DEVICE[:PORT]...
in_state() {
	local port

	for port in "${@:2}"; do
		[[ $(port_file "$port" state) == *": $1" ]] || return
	done
}

# start_manager DEVICE[:PORT] [OPTION]...: opensm, with its files in /run/sm/DEVICE.
start_manager() {
	local dir=/run/sm/$1

	rm -rf "$dir"
	mkdir -p "$dir"
	# Unless it flushes each line, its log cannot be waited for.
	OSM_CACHE_DIR=$dir OSM_TMP_DIR=$dir opensm -g "$(guid_of "$1")" -f "$dir/log" -d2 \
		-t 2000 "${@:2}" &>"$dir/output" &
	echo $! >"$dir/pid"
	disown
}

# manager_says DEVICE REGEX
manager_says() {
	PATIENCE=${PATIENCE:-60} eventually grep -qE "$2" "/run/sm/$1/log"
}

# manage DEVICE [OPTION]...: waits until the subnet is up.
manage() {
	start_manager "$@"
	manager_says "$1" 'SUBNET UP'
}

has_ended() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# kill_manager DEVICE
kill_manager() {
	local pid

	pid=$(<"/run/sm/$1/pid")
	rm "/run/sm/$1/pid"
	kill -KILL "$pid"
	eventually has_ended "$pid"
}

# Ends the managers and the fabric.
end_subnet() {
	local file

	for file in /run/sm/*/pid; do
		[ ! -e "$file" ] || kill_manager "$(basename "${file%/pid}")"
	done
	softhca fabric down
}

# subnet ARGUMENT...: replaces any fabric by that one, which softib0 manages.
subnet() {
	end_subnet
	softhca fabric up "$@"
	manage softib0
}

# ipoib_of DEVICE: prints the name of its first IPoIB interface.
ipoib_of() {
	basename "$(compgen -G "/sys/class/infiniband/$1/device/net/*" | sed -n 1p)"
}
