# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Both ends of NVMe over Fabrics, with nothing but the kernel's files. Needs lib.sh.

NQN=nqn.2026-01.test.softhca:disk
NVMET=/sys/kernel/config/nvmet

# start_nvme_target ADDRESS...: serves /dev/ram0 there.
start_nvme_target() {
	local disk=$NVMET/subsystems/$NQN number=0 address port

	mount_configfs
	mkdir "$disk" "$disk/namespaces/1"
	echo 1 >"$disk/attr_allow_any_host"
	echo -n /dev/ram0 >"$disk/namespaces/1/device_path"
	echo 1 >"$disk/namespaces/1/enable"
	for address; do
		port=$NVMET/ports/$((++number))
		mkdir "$port"
		echo rdma >"$port/addr_trtype"
		echo ipv4 >"$port/addr_adrfam"
		echo "$address" >"$port/addr_traddr"
		echo 4420 >"$port/addr_trsvcid"
		ln -s "$disk" "$port/subsystems/"
	done
}

stop_nvme_target() {
	rm "$NVMET"/ports/*/subsystems/*
	rmdir "$NVMET"/ports/* "$NVMET/subsystems/$NQN"{/namespaces/1,}
}

nvme_disk() {
	compgen -G '/dev/nvme[0-9]*n[0-9]*'
}

# nvme_attach ADDRESS [OPTION=VALUE]...: a loaded machine must not miss a keep-alive.
nvme_attach() {
	local IFS=, options=(transport=rdma "traddr=$1" trsvcid=4420 "nqn=$NQN" keep_alive_tmo=120
		queue_size=32 "${@:2}")

	echo "${options[*]}" >/dev/nvme-fabrics
}

# nvme_connect ADDRESS [OPTION=VALUE]...: replaces any connection, and waits for the disk.
nvme_connect() {
	nvme_disconnect
	nvme_attach "$@"
	eventually nvme_disk
}

nvme_disconnect() {
	local controller

	for controller in /sys/class/nvme/nvme*; do
		[ ! -e "$controller" ] || echo 1 >"$controller/delete_controller"
	done
}
