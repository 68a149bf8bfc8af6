# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# ib_cm, ib_ucm and libibcm, between two adapters of one namespace.

nodes=(/dev/infiniband/ucm0 /dev/infiniband/ucm1)

nodes_are_as_the_abi_says() {
	same "$(</sys/class/infiniband_cm/abi_version)" 5
	same "$(cat /sys/class/infiniband_cm/ucm[01]/ibdev)" $'a\nb'
	same "$(stat -c '%a %Hr:%Lr' "${nodes[@]}")" $'666 231:224\n666 231:225'
}

library_is_installed() {
	same "$(readelf -W --dyn-syms /usr/lib/libibcm.so | grep -c 'FUNC.* ib_cm_.*@@IBCM_1.0$')" 21
	matches "$(readelf -d /usr/lib/libibcm.so)" 'soname: \[libibcm.so.1\]'
	matches "$(</usr/lib/pkgconfig/libibcm.pc)" 'includedir=/usr/include'
	test -e /usr/include/infiniband/cm.h
}

modprobe -a ib_uverbs ib_umad ib_ucm
cable
solo
ip addr add 192.0.2.3/24 dev va
tc qdisc add dev va ingress_block 1 ingress
tc qdisc add dev vb ingress_block 1 ingress

adapter a va
adapter b vb
check "the nodes are as the ABI says" nodes_are_as_the_abi_says
check "the library is installed" library_is_installed
cases "ucm" cm_abi "${nodes[@]}" softhca
TEST_ONLY=checked cases "ucm, 32 bits" cm_abi-m32 "${nodes[@]}" softhca
cases "softhca" cm_library a 192.0.2.1 b 192.0.2.2
TEST_ONLY=carry_data cases "one adapter" cm_library a 192.0.2.1 a 192.0.2.1
cases "wire" cm_wire a 192.0.2.1 b 192.0.2.2

rmmod softhca
modprobe rdma_rxe
adapter a va rxe
adapter b vb rxe
for only in carry private_data rejects times_out; do
	TEST_ONLY=$only cases "rxe" cm_library a 192.0.2.1 b 192.0.2.2
done
TEST_ONLY=removal cases "rxe" cm_abi "${nodes[@]}" rxe
