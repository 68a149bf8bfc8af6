# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# guests: 2
# Storage between two machines: SRP with softhca on both, then NVMe over Fabrics and NFS
# with nothing but the kernel's own core and rxe on the far one.
#
# unpack: nfs-kernel-server nfs-common libwrap0

# shellcheck source=tools/testing/guest/storage.sh
. "$SOFTHCA_TOP/tools/testing/guest/storage.sh"

declare -A address=([near]=192.0.2.1 [far]=192.0.2.2)
# Where each end runs: near or far.
client=near server=far

# The far guest is sent our functions, but not the variables that they read.
with_storage() {
	# shellcheck source=tools/testing/guest/storage.sh
	. "$SOFTHCA_TOP/tools/testing/guest/storage.sh"
	"$@"
}

server() {
	"$server" with_storage "$@"
}

client() {
	"$client" with_storage "$@"
}

# set_up INTERFACE DRIVER TYPE
set_up() {
	modprobe brd rd_nr=2 rd_size=$((DISK_MB << 10))
	modprobe "$2"
	adapter hca0 "$1" "$3"
	modprobe -a nvme-rdma nvmet-rdma rpcrdma nfsd nfsv4 ib_srp ib_srpt
}

# disks_agree DISK BACKING
disks_agree() {
	client write_and_verify "$1"
	same "$(client checksum "$1")" "$(server checksum "$2")"
}

nvme_verifies() {
	client nvme_connect "${address[$server]}"
	disks_agree "$(client nvme_disk)" /dev/ram0
}

# The second mount has nothing cached.
nfs_copies() {
	local original

	client make_tree
	original=$(client tree_checksum /run/tree)
	client nfs_mount "${address[$server]}"
	client cp -a /run/tree /run/import/
	client umount /run/import
	same "$(server tree_checksum /run/export/tree)" "$original"
	client nfs_mount "${address[$server]}"
	same "$(client tree_checksum /run/import/tree)" "$original"
	client umount /run/import
}

srp_verifies() {
	client srp_login hca0 "dest=${address[$server]}:5555" \
		"$(server cat /sys/module/ib_srpt/parameters/srpt_service_guid)"
	disks_agree "$(client scsi_disk)" /dev/ram1
}

run_srp() {
	# Over rdma_cm, ib_srpt names a session by the address that was called.
	server start_srp_target hca0 "${address[$server]}"
	check "$1: fio verifies an SRP disk" crosses $((3 * DISK_MB)) srp_verifies
	client srp_logout
	server stop_srp_target hca0
}

run_nvme_and_nfs() {
	server start_nvme_target "${address[$server]}"
	check "$1: fio verifies an NVMe disk" crosses $((3 * DISK_MB)) nvme_verifies
	client nvme_disconnect
	server stop_nvme_target

	server start_nfs_server
	check "$1: NFS copies a tree" crosses 10 nfs_copies
	server stop_nfs_server
}

in_both_roles() {
	client=near server=far "$1" "softhca served by rxe"
	client=far server=near "$1" "softhca serving rxe"
}

set_up va softhca softhca
far with_storage set_up vb softhca softhca
run_srp "softhca at both ends"

far use_core stock
far with_storage set_up vb rdma_rxe rxe
in_both_roles run_nvme_and_nfs
! thorough || in_both_roles run_srp
