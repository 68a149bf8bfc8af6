# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The kernel's own NVMe over Fabrics, NFS, iSER, RDS and SMC, unmodified, over softhca.
#
# unpack: nvme-cli libnvme1 libdbus-1-3 nfs-kernel-server nfs-common libwrap0
# unpack: open-iscsi libisns0 libopeniscsiusr

# shellcheck source=tools/testing/guest/storage.sh
. "$SOFTHCA_TOP/tools/testing/guest/storage.sh"

NEAR=192.0.2.1 FAR=192.0.2.2 LOCAL=198.51.100.1
IQN=iqn.2026-01.test.softhca:disk

# Every module of the kernel that uses ib_core, but for its own core and its drivers.
protocol_modules() {
	sed -nE '/^kernel\/drivers\/infiniband\/(core|hw|sw)\//d
		s|^kernel/[^:]*/([^/:]*)\.ko:.*/ib_core\.ko.*|\1|p' "/lib/modules/$(uname -r)/modules.dep"
}

# A module loads only if each of its imports is there, with the kernel's CRC.
loads() {
	modprobe "$1" || { dmesg | grep 'Unknown symbol\|disagrees' && false; }
}

# verify_disk DISK BACKING
verify_disk() {
	write_and_verify "$1"
	same "$(checksum "$1")" "$(checksum "$2")"
}

# memory SCENARIO: see modules/kverbs_memory.c.
memory() {
	echo "memory $gid $1" >/sys/module/softhca_kverbs/parameters/probe
	cat /sys/module/softhca_kverbs/parameters/probe
}

# Status 10 is a remote access error.
registrations_hold() {
	local gid scenario

	gid=$(gid_index hca2 $LOCAL)
	for scenario in rounds pool process; do
		same "$scenario: $(memory $scenario)" "$scenario: status 0"
	done
	for scenario in invalidated invalidated-by-peer former-key past-the-end read-only dma-key; do
		same "$scenario: $(memory $scenario)" "$scenario: status 10"
	done
}

# nvme_to ADDRESS COMMAND OPTION...
nvme_to() {
	nvme "$2" -t rdma -a "$1" -s 4420 --hostnqn="${NQN%:*}:host" \
		--hostid=00000000-0000-4000-8000-000000000001 "${@:3}"
}

nvme_discovers() {
	matches "$(nvme_to $FAR discover)" "trtype: +rdma.*subnqn: +$NQN.*traddr: +$FAR"
}

nvme_verifies() {
	nvme_disconnect
	nvme_to "$1" connect -n "$NQN" --keep-alive-tmo=120 --queue-size=32
	eventually nvme_disk
	verify_disk "$(nvme_disk)" /dev/ram0
	nvme_disconnect
}

# The pools keep their CQs.
resources() {
	rdma resource show | sed -E 's/ cq [0-9]+//'
}

resources_are() {
	same "$(resources)" "$1"
}

# The target lets go a little later than the host.
target_is_idle() {
	! rdma resource show qp | grep 'type RC'
}

nvme_reconnects() {
	local before round

	eventually target_is_idle
	before=$(resources)
	for ((round = 0; round < $1; round++)); do
		nvme_attach $FAR queue_size=16
		nvme_disconnect
	done
	eventually resources_are "$before"
	test "$(rdma resource show cq | wc -l)" -lt 30
}

has_crossed() {
	test "$(cable_bytes)" -gt "$1"
}

nvme_survives_losing_its_adapter() {
	local reader status=0

	nvme_connect $FAR
	fio --name=busy --filename="$(nvme_disk)" --direct=1 --ioengine=libaio --iodepth=16 \
		--rw=randread --bs=32k --time_based --runtime=1h --thread &
	reader=$!
	eventually has_crossed $(($(cable_bytes) + (2 << 20)))
	rdma link delete hca0
	refused 'No such file' ls /sys/class/nvme/nvme*
	# If no read was cut short, fio sees an empty disk and goes on. It dies only once all
	# its requests have ended.
	kill -KILL $reader || true
	wait $reader || status=$?
	test "$status" != 0
	adapter hca0 va
	nvme_verifies $FAR
}

# The host reconnects by itself, and loses no request.
nvme_survives_losing_the_targets_adapter() {
	local writer

	nvme_connect $FAR reconnect_delay=1 ctrl_loss_tmo=90
	verify_disk "$(nvme_disk)" /dev/ram0 &
	writer=$!
	eventually has_crossed $(($(cable_bytes) + (1 << 20)))
	rdma link delete hca1
	adapter hca1 vb
	# The target does not listen again by itself.
	rm "$NVMET/ports/1/subsystems/$NQN"
	ln -s "$NVMET/subsystems/$NQN" "$NVMET/ports/1/subsystems/"
	wait $writer
	nvme_disconnect
}

# The second mount has nothing cached.
nfs_copies() {
	nfs_mount "$1"
	cp -a tree /run/import/
	umount /run/import
	diff -r --no-dereference tree /run/export/tree
	nfs_mount "$1"
	diff -r --no-dereference tree /run/import/tree
	umount /run/import
	rm -r /run/export/tree
}

iser_verifies() {
	local group=$SCSI_TARGET/iscsi/$IQN/tpgt_1
	local node=(iscsiadm -m node -T "$IQN" -p "$FAR:3260" -I iser)

	modprobe sd_mod
	add_scsi_store
	mkdir -p "$group"/{lun/lun_0,"np/$FAR:3260"} /etc/iscsi /run/lock/iscsi
	ln -s "$SCSI_STORE" "$group/lun/lun_0/disk"
	echo 1 | tee "$group"/{"np/$FAR:3260/iser",attrib/generate_node_acls,enable}
	echo 0 | tee "$group"/attrib/{authentication,demo_mode_write_protect}

	echo "InitiatorName=${IQN%:*}:host" >/etc/iscsi/initiatorname.iscsi
	echo 'node.conn[0].timeo.noop_out_interval = 0' >/etc/iscsi/iscsid.conf
	# On its way out it signals its whole process group.
	setsid iscsid --foreground &
	"${node[@]}" -o new
	"${node[@]}" --login
	eventually scsi_disk
	matches "$(iscsiadm -m session)" ^iser:
	verify_disk "$(scsi_disk)" /dev/ram1
	"${node[@]}" --logout
	iscsiadm -k 0
	wait $!

	rm "$group/lun/lun_0/disk"
	rmdir "$group"/{lun/lun_0,"np/$FAR:3260",} "${group%/*}" "$SCSI_TARGET/iscsi"
	remove_scsi_store
}

# run_protocols LABEL RECONNECTS
run_protocols() {
	adapter hca0 va
	adapter hca1 vb
	adapter hca2 solo
	modprobe -a nvme-rdma nvmet-rdma rpcrdma nfsd nfsv4 ib_iser ib_isert rds_rdma
	[ $smc != smc ] || modprobe smc

	modprobe softhca_kverbs device=hca2
	check "$1: fast registrations allow what they should, and no more" registrations_hold
	rmmod softhca_kverbs

	start_nvme_target $FAR $LOCAL
	check "$1: nvme discover lists the target" nvme_discovers
	check "$1: fio verifies an NVMe disk over the cable" \
		crosses $((3 * DISK_MB)) nvme_verifies $FAR
	check "$1: fio verifies an NVMe disk inside one adapter" nvme_verifies $LOCAL
	check "$1: $2 NVMe reconnects leave nothing behind" nvme_reconnects "$2"
	check "$1: the NVMe host's adapter goes under I/O" nvme_survives_losing_its_adapter
	check "$1: the NVMe target's adapter goes under I/O" \
		nvme_survives_losing_the_targets_adapter
	nvme_disconnect
	stop_nvme_target

	start_nfs_server
	check "$1: NFS copies a tree over the cable" crosses 10 nfs_copies $FAR
	check "$1: NFS copies a tree inside one adapter" nfs_copies $LOCAL
	stop_nfs_server

	check "$1: fio verifies an iSER disk" crosses $((3 * DISK_MB)) iser_verifies
	cases "$1" kernel_sockets $NEAR $FAR "$smc"
}

cable
solo
modprobe brd rd_nr=2 rd_size=$((DISK_MB << 10))
make_tree
smc=smc
grep -qs ib_device_get_netdev "$(modinfo -n smc 2>/dev/null)" || smc=no-smc

for module in $(protocol_modules); do
	check "$module loads on our core" loads "$module"
done

if thorough; then
	run_protocols "our core" 200
	use_core stock
	run_protocols "stock core" 200
else
	run_protocols "our core" 10
fi
