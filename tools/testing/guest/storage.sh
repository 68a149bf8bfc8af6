# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Disks, servers and data for the storage suites.

# shellcheck source=tools/testing/guest/nvme.sh
. "$SOFTHCA_TOP/tools/testing/guest/nvme.sh"

use_unpacked

DISK_MB=8
SCSI_TARGET=/sys/kernel/config/target
SCSI_STORE=$SCSI_TARGET/core/iblock_0/disk

# Bytes that have gone over the cable, either way.
cable_bytes() {
	echo $(($(</sys/class/net/va/statistics/rx_bytes) + $(</sys/class/net/va/statistics/tx_bytes)))
}

# crosses MEGABYTES COMMAND...: at least so much goes over the cable meanwhile.
crosses() {
	local before

	before=$(cable_bytes)
	"${@:2}"
	test $(($(cable_bytes) - before)) -ge $(($1 << 20))
}

# Sizes on both sides of what travels inside a command, in unaligned buffers too.
write_and_verify() {
	fio --name=verify --filename="$1" --direct=1 --ioengine=libaio --iodepth=16 \
		--rw=randwrite --bsrange=512-256k --iomem_align=512 --minimal --size="${DISK_MB}m" \
		--verify=crc32c --verify_fatal=1 --verify_state_save=0 --randseed="$RANDOM"
}

checksum() {
	cksum < <(dd if="$1" iflag=direct bs=1M count="$DISK_MB" status=none || echo "cannot read $1")
}

# Lets a SCSI target serve /dev/ram1.
add_scsi_store() {
	modprobe target_core_iblock
	mount_configfs
	mkdir -p "$SCSI_STORE"
	echo udev_path=/dev/ram1 >"$SCSI_STORE/control"
	echo 1 >"$SCSI_STORE/enable"
}

remove_scsi_store() {
	rmdir "$SCSI_STORE" "${SCSI_STORE%/*}"
}

scsi_disk() {
	compgen -G '/dev/sd[a-z]'
}

# srp_name DEVICE: its port's GUID, which is the end of the first GID.
srp_name() {
	cut -d: -f5- "/sys/class/infiniband/$1/ports/1/gids/0"
}

# start_srp_target DEVICE SESSION: admits the initiator whose session has that name.
start_srp_target() {
	local group

	group=$SCSI_TARGET/srpt/$(srp_name "$1")/tpgt_1
	add_scsi_store
	mkdir -p "$group"/{lun,"acls/$2"}/lun_0
	ln -s "$SCSI_STORE" "$group/lun/lun_0/disk"
	ln -s "$group/lun/lun_0" "$group/acls/$2/lun_0/disk"
	echo 5555 >"$SCSI_TARGET/srpt/discovery_auth/rdma_cm_port"
	echo 1 >"$group/enable"
}

# stop_srp_target DEVICE
stop_srp_target() {
	local group

	group=$SCSI_TARGET/srpt/$(srp_name "$1")/tpgt_1
	echo 0 | tee "$group/enable" "$SCSI_TARGET/srpt/discovery_auth/rdma_cm_port" >/dev/null
	rm "$group"/{acls/*,lun}/lun_0/disk
	rmdir "$group"/{acls/*/lun_0,acls/*,lun/lun_0,} "${group%/*}" "$SCSI_TARGET/srpt"
	remove_scsi_store
}

# srp_login DEVICE DESTINATION GUID
srp_login() {
	modprobe sd_mod
	echo "id_ext=$3,ioc_guid=$3,$2" >"/sys/class/infiniband_srp/srp-$1-1/add_target"
	eventually scsi_disk
}

srp_has_no_target() {
	! compgen -G '/sys/class/srp_remote_ports/*'
}

srp_logout() {
	srp_has_no_target >/dev/null || echo 1 | tee /sys/class/srp_remote_ports/*/delete >/dev/null
	eventually srp_has_no_target
}

start_nfs_server() {
	mkdir -p /run/export /var/lib/nfs/v4recovery
	touch /var/lib/nfs/{etab,rmtab}
	mount -t tmpfs export /run/export
	mount -t nfsd nfsd /proc/fs/nfsd
	exportfs -i -o rw,fsid=0,no_root_squash,insecure,no_subtree_check "*:/run/export"
	rpc.mountd --foreground -N 2 -N 3 &>/dev/null &
	echo $! >/run/mountd.pid
	rpc.nfsd -N 3 --rdma=20049 --grace-time 10 4
	# Refused if there was no grace period.
	echo Y 2>/dev/null >/proc/fs/nfsd/v4_end_grace || true
}

mountd_has_ended() {
	! grep -qs '^State:.[^Z]' "/proc/$(</run/mountd.pid)/status"
}

stop_nfs_server() {
	rpc.nfsd 0
	exportfs -ua
	kill "$(</run/mountd.pid)"
	eventually mountd_has_ended
	umount /proc/fs/nfsd /run/export
}

nfs_mount() {
	mkdir -p /run/import
	mount.nfs "$1:/" /run/import -n -o vers=4.2,rdma,port=20049
	matches "$(grep /run/import /proc/mounts)" proto=rdma
}

# Sizes round those at which a message stops being inline, and needs several chunks.
make_tree() {
	local size

	mkdir -p tree/{a/b,many}
	for size in 0 1 900 4095 4096 4097 65537 1048576 4200001; do
		head -c $size /dev/urandom >"tree/a/b/$size"
	done
	touch tree/many/a-name-that-helps-the-listing-outgrow-a-page-{1..100}
	ln -s a/b/900 tree/link
}

# Of the names, the links and the data.
tree_checksum() {
	tar -C "$1" --sort=name --mtime=@0 --numeric-owner -c . | cksum
}
