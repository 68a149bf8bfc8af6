# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The ABI of rdma_ucm, with the stock core and rxe as oracles.

node_is_as_the_abi_says() {
	same "$(</sys/class/misc/rdma_cm/abi_version)" 4
	same "$(stat -c '%a %Hr' /dev/infiniband/rdma_cm)" '666 10'
}

# two_adapters TYPE MODULE
two_adapters() {
	modprobe -a "$2" rdma_ucm
	adapter a va "$1"
	adapter b vb "$1"
}

cable
solo
tc qdisc add dev va ingress_block 1 ingress
tc qdisc add dev vb ingress_block 1 ingress

two_adapters softhca softhca
check "the node is as the ABI says" node_is_as_the_abi_says
cases "rdma_ucm" ucma_abi softhca ours
TEST_ONLY=checked cases "rdma_ucm, 32 bits" ucma_abi-m32 softhca ours
cases "rdma_ucm" ucma_beyond softhca

if thorough; then
	use_core ours
	two_adapters rxe rdma_rxe
	cases "rxe on our core" ucma_abi rxe ours

	use_core stock
	two_adapters softhca softhca
	check "the stock node is as the ABI says" node_is_as_the_abi_says
	cases "stock core" ucma_abi softhca stock
fi
