# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Loading and unloading.

built=$SOFTHCA_BUILD/ours/lib/modules/$(uname -r)/updates
ours=(ib_core ib_uverbs ib_umad ib_cm ib_ucm rdma_cm rdma_ucm softhca)

# Out-of-tree modules carry the taint O.
is_ours() {
	matches "$(<"/sys/module/$1/taint")" O
}

is_stock() {
	same "$(<"/sys/module/$1/taint")" ''
}

adapter_works() {
	adapter soft0 solo
	matches "$(ibv_devinfo -d soft0)" PORT_ACTIVE
}

everything_works() {
	local module

	for module in "${ours[@]}"; do
		is_ours "$module"
	done
	adapter_works
	ls /dev/infiniband/{uverbs,umad,ucm}0
}

# Leaves the adapter for the driver to remove.
unloads() {
	unload_modules
	same "$(compgen -G '/dev/infiniband/*' || true)" ''
	test ! -e /sys/class/infiniband
}

# All of a machine's modules share 8 KiB of it.
little_static_per_cpu_data() {
	size -A "$built"/*.ko | awk '$1 == ".data..percpu" { sum += $2 }
		END { print sum; exit !(sum > 0 && sum <= 256) }'
}

by_insmod() {
	local module

	modprobe -a configfs udp_tunnel ip6_udp_tunnel
	for module in "${ours[@]}"; do
		insmod "$built/$module.ko"
	done
	everything_works
}

by_modprobe() {
	modprobe -a softhca ib_umad ib_ucm rdma_ucm
	everything_works
}

by_rdma_link() {
	modprobe ib_core
	adapter_works
}

driver_on_the_stock_core() {
	modprobe softhca
	is_ours softhca
	is_stock ib_core
	adapter_works
	is_stock ib_uverbs
}

ours_are_refused() {
	local module

	modprobe ib_core
	for module in ib_uverbs ib_umad ib_cm; do
		refused 'Unknown symbol' insmod "$built/$module.ko"
	done
}

stock_ones_are_refused() {
	local module

	modprobe ib_core
	for module in ib_uverbs ib_cm ib_umad; do
		refused 'Unknown symbol' insmod \
			"/lib/modules/$(uname -r)/kernel/drivers/infiniband/core/$module.ko"
	done
}

solo
check "the modules leave the per-CPU reserve to others" little_static_per_cpu_data
check "the modules load by insmod" by_insmod
check "they unload while an adapter exists" unloads
check "the modules load by modprobe" by_modprobe
check "they unload a second time" unloads
check "the stock core's modules are refused on our ib_core" stock_ones_are_refused
check "rdma link add loads the driver" by_rdma_link

use_core stock
check "our core's modules are refused on the stock ib_core" ours_are_refused
check "the driver loads on the stock core" driver_on_the_stock_core
