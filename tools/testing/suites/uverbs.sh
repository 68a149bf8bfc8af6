# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# ib_uverbs and the verbs layer under the stock rxe driver, beside the stock core.

# probe NAME ARGUMENT...: see modules/kverbs.c.
probe() {
	echo "$*" >/sys/module/softhca_kverbs/parameters/probe
	cat /sys/module/softhca_kverbs/parameters/probe
}

# What the two cores must agree on.
observe() {
	probe transitions
	probe pages
	ibv_devinfo -v -d rxe0 | grep -v 'GID\['
	stat -c '%n %a %t:%T' /dev/infiniband/uverbs0
	grep . /sys/class/infiniband_verbs/{abi_version,uverbs0/{ibdev,abi_version,dev}}
}

# The fourth polling context is the caller's own.
kernel_users_exchange_and_drain() {
	local gid context

	gid=$(gid_index rxe0 192.0.2.1)
	for context in 0 1 2 3; do
		same "$(probe echo "$gid" "$context" 0)" "2 arrived, 2 flushed"
	done
	same "$(probe echo "$gid" 1 1)" "2 arrived, 0 flushed"
}

# pingpong PROGRAM ARGUMENT...
pingpong() {
	timeout 60 "$@" -n 20 -s 1000 -d rxe0 -g "$(gid_index rxe0 192.0.2.1)" &
	eventually listening 18515
	timeout 60 "$@" -n 20 -s 1000 -d rxe1 -g "$(gid_index rxe1 192.0.2.2)" 127.0.0.1
	wait $!
}

# refuses_uverbs_of ours|stock
refuses_uverbs_of() {
	local file

	file=$(modinfo -b "$SOFTHCA_BUILD/$1" -n ib_uverbs)
	modprobe ib_core
	refused 'Unknown symbol' insmod "$file"
}

start() {
	modprobe rdma_rxe
	adapter rxe0 va rxe
	modprobe softhca_kverbs device=rxe0
}

cable
solo

use_core stock
check "the stock ib_core refuses our ib_uverbs" refuses_uverbs_of ours
start
observe >stock.txt
cases "stock core" uverbs_abi /dev/infiniband/uverbs0 stock
rmmod softhca_kverbs

use_core ours
check "our ib_core refuses the stock ib_uverbs" refuses_uverbs_of stock
start
check "both cores describe rxe, QP transitions and page lists alike" diff stock.txt <(observe)
cases "64 bits" uverbs_abi /dev/infiniband/uverbs0 ours
cases "32 bits" uverbs_abi-m32 /dev/infiniband/uverbs0 ours
check "kernel users exchange datagrams and drain, in each context" kernel_users_exchange_and_drain
rmmod softhca_kverbs

adapter rxe1 vb rxe
check "RC pingpong with events" pingpong ibv_rc_pingpong -c -e
check "UD pingpong" pingpong ibv_ud_pingpong -c
check "SRQ pingpong" pingpong ibv_srq_pingpong -q 2
cases rxe uverbs_objects rxe solo

# What only softhca has. Both drivers want UDP port 4791.
unload_modules
adapter hca0 va
adapter rxe_soft vb
modprobe ib_uverbs
cases softhca uverbs_raw /dev/infiniband/uverbs{0,1}
cases softhca uverbs_objects softhca solo

# The last case above has unloaded the driver.
cases softhca uverbs_sharing solo ours
use_core stock
cases "softhca, stock core" uverbs_sharing solo stock
