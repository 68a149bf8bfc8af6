# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# guests: 2
# Two machines: softhca on both, then with nothing but the kernel's own core and rxe on the far one.

# shellcheck source=tools/testing/guest/programs.sh
. "$SOFTHCA_TOP/tools/testing/guest/programs.sh"

# The client compares what the server has read from it and written back.
rping_verifies() {
	converse cm 7174 "-s -a $host" "-c -a $host -v" rping -V -C 5 -S "$1"
	said 5 '^ping data: rdma-ping-'
	said 0 mismatch
}

converse_with_rxe() {
	local size

	for size in 1023 1024 1025; do
		check "$label: rping of $size bytes" rping_verifies $size
		check "$label: UC with $size bytes" pingpong uc -c -e -s $size
	done
	perftests "" ib_atomic_lat
	perftests "-R -A CMP_AND_SWAP" ib_atomic_bw
	perftests "-R -c UD" ib_send_lat
}

in_both_roles() {
	adapter "${prefix}0" va
	route "$stack to rxe" near "${prefix}0" 192.0.2.1 far rxe0 192.0.2.2
	converse_with_rxe
	route "rxe to $stack" far rxe0 192.0.2.2 near "${prefix}0" 192.0.2.1
	converse_with_rxe
}

use_stack softhca
far use_stack softhca
route_over_the_cable
check "Open MPI across two guests" mpi rc,self 2
check "rping across two guests" rping_verifies 60000

far use_core stock
far modprobe -a rdma_rxe rdma_ucm
far adapter rxe0 vb rxe
use_stack softhca
in_both_roles
if thorough; then
	for stack in "stock core" "stock provider"; do
		use_stack "$stack"
		in_both_roles
	done
fi
