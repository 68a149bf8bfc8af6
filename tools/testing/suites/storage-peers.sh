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

# The target is named by its port's GUID, which is the end of the first GID.
srp_group() {
	echo "$SCSI_TARGET/srpt/$(cut -d: -f5- /sys/class/infiniband/hca0/ports/1/gids/0)/tpgt_1"
}

# start_srp_target ADDRESS: ib_srpt names a session, and so its ACL, by the address called.
start_srp_target() {
	local group

	group=$(srp_group)
	add_scsi_store
	mkdir -p "$group"/{lun,"acls/$1"}/lun_0
	ln -s "$SCSI_STORE" "$group/lun/lun_0/disk"
	ln -s "$group/lun/lun_0" "$group/acls/$1/lun_0/disk"
	echo 5555 >"$SCSI_TARGET/srpt/discovery_auth/rdma_cm_port"
	echo 1 >"$group/enable"
}

stop_srp_target() {
	local group

	group=$(srp_group)
	echo 0 | tee "$group/enable" "$SCSI_TARGET/srpt/discovery_auth/rdma_cm_port" >/dev/null
	rm "$group"/{acls/*,lun}/lun_0/disk
	rmdir "$group"/{acls/*/lun_0,acls/*,lun/lun_0,} "${group%/*}" "$SCSI_TARGET/srpt"
	remove_scsi_store
}

# srp_login ADDRESS GUID
srp_login() {
	modprobe sd_mod
	echo "id_ext=$2,ioc_guid=$2,dest=$1:5555" >/sys/class/infiniband_srp/srp-hca0-1/add_target
	eventually scsi_disk
}

srp_has_no_target() {
	! compgen -G '/sys/class/srp_remote_ports/*'
}

srp_logout() {
	srp_has_no_target >/dev/null || echo 1 | tee /sys/class/srp_remote_ports/*/delete >/dev/null
	eventually srp_has_no_target
}

srp_verifies() {
	client srp_login "${address[$server]}" \
		"$(server cat /sys/module/ib_srpt/parameters/srpt_service_guid)"
	disks_agree "$(client scsi_disk)" /dev/ram1
}

run_srp() {
	server start_srp_target "${address[$server]}"
	check "$1: fio verifies an SRP disk" crosses $((3 * DISK_MB)) srp_verifies
	client srp_logout
	server stop_srp_target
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
