# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# An adapter and its interface, from adding to removal, on both cores.

port_is() {
	[ "$(<"/sys/class/infiniband/$1/ports/1/state")" = "$2" ]
}

has_mtu() {
	ibv_devinfo -d "$1" | grep -qE "active_mtu:\s+$2 "
}

gone() {
	[ ! -e "/sys/class/infiniband/$1" ]
}

port_4791_is_open() {
	grep -q ':12B7 ' /proc/net/udp
}

follows_its_interface() {
	solo
	adapter one solo
	same "$(ls /sys/class/infiniband/one/device/net)" solo
	has_mtu one 1024
	ip link set solo mtu 9000
	has_mtu one 4096
	ip link set solo down
	eventually port_is one "1: DOWN"
	ip link set solo name renamed up
	eventually port_is one "4: ACTIVE"
	same "$(ls /sys/class/infiniband/one/device/net)" renamed
	port_4791_is_open
	ip link delete renamed
	eventually gone one
	refused '' port_4791_is_open
}

refuses_what_cannot_work() {
	solo
	ip link add other up type dummy
	modprobe tun
	ip tuntap add tunnel mode tun
	adapter one solo
	refused 'File exists' rdma link add two type softhca netdev solo
	refused '' rdma link add one type softhca netdev other
	refused 'Invalid argument' rdma link add two type softhca netdev tunnel
	rdma link delete one
	adapter theirs other rxe
	refused 'Address already in use' rdma link add one type softhca netdev solo
	matches "$(dmesg)" 'softhca: UDP port 4791 is taken.*rdma_rxe'
	rmmod rdma_rxe
	same "$(compgen -G '/sys/devices/softhca.*' || true)" ""
	for name in solo other tunnel; do
		ip link delete $name
	done
}

# over_cable LABEL PROGRAM [ARGUMENT]...
over_cable() {
	cases "$1" "$2" near "$(gid_index near 192.0.2.1)" away "$(gid_index away 192.0.2.2)" "${@:3}"
}

for core in stock ours; do
	use_core $core
	check "$core core: an adapter follows its interface" follows_its_interface
	check "$core core: adding refuses what cannot work" refuses_what_cannot_work

	# With no routing rules, two adapters of one namespace meet on lo.
	ip link add va type dummy
	ip link add vb type dummy
	interface_up va 192.0.2.1/24
	interface_up vb 192.0.2.2/24
	adapter near va
	adapter away vb
	over_cable "$core core, two adapters of one host" transport_soak 50
	ip link delete va
	ip link delete vb
done
