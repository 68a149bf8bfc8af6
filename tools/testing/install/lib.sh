# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# For the suites that run on an installed system.

PATH=/usr/local/bin:$PATH
# systemd and udev are slow in an emulated guest.
export PATIENCE=300
# shellcheck disable=SC2034
linux=Linux\ $(uname -r | cut -d . -f 1,2)

load_core() {
	/usr/lib/softhca/load-core "$@"
}

# core_is softhca|stock: and no module of the other one is loaded.
core_is() {
	local module taint=''

	[ "$1" = stock ] || taint=O
	test -d /sys/module/ib_core
	for module in /sys/module/{ib_{core,uverbs,umad,cm,ucm},iw_cm,rdma_{cm,ucm}}; do
		[ ! -d "$module" ] || same "$module $(tr -cd O <"$module/taint")" "$module $taint"
	done
}

# remove MODULE: with all that uses it.
remove() {
	local holder

	for holder in "/sys/module/$1"/holders/*; do
		[ ! -e "$holder" ] || remove "${holder##*/}" || return
	done
	[ ! -d "/sys/module/$1" ] || rmmod "$1"
}

# rdma-core's udev rules load modules for each new adapter, in their own time.
settle() {
	udevadm settle
	while [ "$(systemctl list-jobs --no-legend)" ]; do
		sleep 0.2
	done
}

unload_everything() {
	settle
	eventually remove ib_core
}

# restart_on softhca|stock [REASON_REGEX]: as after a boot, adding an adapter loads that core.
restart_on() {
	unload_everything
	adapter soft0 solo
	core_is "$1"
	matches "$(</run/softhca/core)" "^$1.*${2-}"
}

user_runs_rping() {
	local rping=(setpriv --reuid user --regid user --clear-groups prlimit --memlock=8388608
		timeout "$PATIENCE" rping -a 198.51.100.1 -C 3 -vV)

	"${rping[@]}" -s >/dev/null &
	eventually bash -c 'rdma resource show cm_id | grep LISTEN'
	same "$("${rping[@]}" -c | grep -c '^ping data')" 3
	wait $!
}
