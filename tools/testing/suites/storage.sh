# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The kernel's own NVMe over Fabrics, NFS, iSER, RDS and SMC, unmodified, over softhca.
#
# unpack: nvme-cli libnvme1 libdbus-1-3 nfs-kernel-server nfs-common libwrap0
# unpack: open-iscsi libisns0 libopeniscsiusr

unpacked=$SOFTHCA_TOP/build/unpacked
export PATH=$PATH:$unpacked/usr/sbin:$unpacked/sbin
export LD_LIBRARY_PATH=$unpacked/usr/lib/x86_64-linux-gnu:$unpacked/lib/x86_64-linux-gnu

NEAR=192.0.2.1 FAR=192.0.2.2 LOCAL=198.51.100.1
NQN=nqn.2026-01.test.softhca:disk IQN=iqn.2026-01.test.softhca:disk
NVMET=/sys/kernel/config/nvmet
DISK_MB=8

# Every module of the kernel that uses ib_core, but for its own core and its drivers.
protocol_modules() {
	sed -nE '/^kernel\/drivers\/infiniband\/(core|hw|sw)\//d
		s|^kernel/[^:]*/([^/:]*)\.ko:.*/ib_core\.ko.*|\1|p' "/lib/modules/$(uname -r)/modules.dep"
}

# A module loads only if each of its imports is there, with the kernel's CRC.
loads() {
	modprobe "$1" || { dmesg | grep 'Unknown symbol\|disagrees' && false; }
}

# Bytes that have come over the cable, to either end.
cable_bytes() {
	echo $(($(</sys/class/net/va/statistics/rx_bytes) + $(</sys/class/net/vb/statistics/rx_bytes)))
}

# crosses MEGABYTES COMMAND...: at least so much goes over the cable meanwhile.
crosses() {
	local before

	before=$(cable_bytes)
	"${@:2}"
	test $(($(cable_bytes) - before)) -ge $(($1 << 20))
}

content() {
	dd if="$1" iflag=direct bs=1M count=$DISK_MB status=none || echo "cannot read $1"
}

# verify_disk DISK BACKING_DISK: with sizes on both sides of what travels inside a command.
verify_disk() {
	fio --name=verify --filename="$1" --direct=1 --ioengine=libaio --iodepth=16 \
		--rw=randwrite --bsrange=512-256k --iomem_align=512 --minimal --size="${DISK_MB}m" \
		--verify=crc32c --verify_fatal=1 --verify_state_save=0 --randseed="$RANDOM"
	cmp <(content "$1") <(content "$2")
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

# nvme_port NUMBER ADDRESS
nvme_port() {
	local port=$NVMET/ports/$1

	mkdir "$port"
	echo rdma >"$port/addr_trtype"
	echo ipv4 >"$port/addr_adrfam"
	echo "$2" >"$port/addr_traddr"
	echo 4420 >"$port/addr_trsvcid"
	ln -s "$NVMET/subsystems/$NQN" "$port/subsystems/"
}

start_nvme_target() {
	local disk=$NVMET/subsystems/$NQN

	mkdir "$disk" "$disk/namespaces/1"
	echo 1 >"$disk/attr_allow_any_host"
	echo -n /dev/ram0 >"$disk/namespaces/1/device_path"
	echo 1 >"$disk/namespaces/1/enable"
	nvme_port 1 $FAR
	nvme_port 2 $LOCAL
}

stop_nvme_target() {
	rm "$NVMET"/ports/*/subsystems/*
	rmdir "$NVMET"/ports/* "$NVMET/subsystems/$NQN"{/namespaces/1,}
}

# nvme_to ADDRESS COMMAND OPTION...
nvme_to() {
	nvme "$2" -t rdma -a "$1" -s 4420 --hostnqn="${NQN%:*}:host" \
		--hostid=00000000-0000-4000-8000-000000000001 "${@:3}"
}

nvme_disk() {
	compgen -G '/dev/nvme[0-9]*n[0-9]*'
}

# nvme_connect ADDRESS OPTION...: a loaded machine must not miss a keep-alive.
nvme_connect() {
	nvme_disconnect
	nvme_to "$1" connect -n $NQN --keep-alive-tmo=120 --queue-size=32 "${@:2}"
	eventually nvme_disk
}

nvme_disconnect() {
	local controller

	for controller in /sys/class/nvme/nvme*; do
		[ ! -e "$controller" ] || echo 1 >"$controller/delete_controller"
	done
}

nvme_discovers() {
	matches "$(nvme_to $FAR discover)" "trtype: +rdma.*subnqn: +$NQN.*traddr: +$FAR"
}

nvme_verifies() {
	nvme_connect "$1"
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
		echo "transport=rdma,traddr=$FAR,trsvcid=4420,nqn=$NQN,queue_size=16" \
			>/dev/nvme-fabrics
		nvme_disconnect
	done
	eventually resources_are "$before"
	test "$(rdma resource show cq | wc -l)" -lt 30
}

# Reads until the disk fails.
keep_reading() {
	fio --name=busy --filename="$(nvme_disk)" --direct=1 --ioengine=libaio --iodepth=16 \
		--rw=randread --bs=32k --time_based --runtime=1h
}

has_crossed() {
	test "$(cable_bytes)" -gt "$1"
}

nvme_survives_losing_its_adapter() {
	local reader status=0

	nvme_connect $FAR
	keep_reading &
	reader=$!
	eventually has_crossed $(($(cable_bytes) + (2 << 20)))
	rdma link delete hca0
	refused 'No such file' ls /sys/class/nvme/nvme*
	wait $reader || status=$?
	test "$status" != 0
	adapter hca0 va
	nvme_verifies $FAR
}

# The host reconnects by itself, and loses no request.
nvme_survives_losing_the_targets_adapter() {
	local writer

	nvme_connect $FAR --reconnect-delay=1 --ctrl-loss-tmo=90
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

start_nfs_server() {
	mkdir -p /run/export /run/import /var/lib/nfs/v4recovery
	touch /var/lib/nfs/{etab,rmtab}
	mount -t tmpfs export /run/export
	mount -t nfsd nfsd /proc/fs/nfsd
	exportfs -i -o rw,fsid=0,no_root_squash,insecure,no_subtree_check "*:/run/export"
	rpc.mountd --foreground -N 2 -N 3 2>/dev/null &
	mountd=$!
	rpc.nfsd -N 3 --rdma=20049 --grace-time 10 4
	echo Y >/proc/fs/nfsd/v4_end_grace
}

stop_nfs_server() {
	rpc.nfsd 0
	exportfs -ua
	kill "$mountd"
	wait "$mountd" || true
	umount /proc/fs/nfsd /run/export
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

nfs_mount() {
	mount.nfs "$1:/" /run/import -n -o vers=4.2,rdma,port=20049
	matches "$(grep /run/import /proc/mounts)" proto=rdma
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

iscsi_disk() {
	compgen -G '/dev/sd[a-z]'
}

iser_verifies() {
	local store=/sys/kernel/config/target/core/iblock_0/disk
	local group=/sys/kernel/config/target/iscsi/$IQN/tpgt_1
	local node=(iscsiadm -m node -T "$IQN" -p "$FAR:3260" -I iser)

	modprobe -a target_core_iblock sd_mod
	mkdir -p "$store" "$group"/{lun/lun_0,"np/$FAR:3260"} /etc/iscsi /run/lock/iscsi
	echo udev_path=/dev/ram1 >"$store/control"
	echo 1 >"$store/enable"
	ln -s "$store" "$group/lun/lun_0/disk"
	echo 1 | tee "$group"/{"np/$FAR:3260/iser",attrib/generate_node_acls,enable}
	echo 0 | tee "$group"/attrib/{authentication,demo_mode_write_protect}

	echo "InitiatorName=${IQN%:*}:host" >/etc/iscsi/initiatorname.iscsi
	echo 'node.conn[0].timeo.noop_out_interval = 0' >/etc/iscsi/iscsid.conf
	# On its way out it signals its whole process group.
	setsid iscsid --foreground &
	"${node[@]}" -o new
	"${node[@]}" --login
	eventually iscsi_disk
	matches "$(iscsiadm -m session)" ^iser:
	verify_disk "$(iscsi_disk)" /dev/ram1
	"${node[@]}" --logout
	iscsiadm -k 0
	wait $!

	rm "$group/lun/lun_0/disk"
	rmdir "$group"/{lun/lun_0,"np/$FAR:3260",} "${group%/*}" "$store" "${store%/*}"
	rmdir /sys/kernel/config/target/iscsi
}

unload_protocols() {
	local module

	for module in $(protocol_modules | tac); do
		[ ! -d "/sys/module/${module//-/_}" ] || eventually rmmod "$module"
	done
}

# run_protocols LABEL RECONNECTS
run_protocols() {
	adapter hca0 va
	adapter hca1 vb
	adapter hca2 solo
	modprobe -a nvme-rdma nvmet-rdma rpcrdma nfsd nfsv4 ib_iser ib_isert rds_rdma smc
	mountpoint -q /sys/kernel/config || mount -t configfs config /sys/kernel/config

	modprobe softhca_kverbs device=hca2
	check "$1: fast registrations allow what they should, and no more" registrations_hold
	rmmod softhca_kverbs

	start_nvme_target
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
	check "$1: the protocols unload" unload_protocols
}

cable
solo
modprobe brd rd_nr=2 rd_size=$((DISK_MB << 10))
make_tree
smc=smc
grep -q ib_device_get_netdev "$(modinfo -n smc)" || smc=no-smc

for module in $(protocol_modules); do
	case $module in
	ib_ipoib | ib_srp) skip "$module loads on our core" "there is no SA client" ;;
	*) check "$module loads on our core" loads "$module" ;;
	esac
done

if thorough; then
	run_protocols "our core" 200
	use_core stock
	run_protocols "stock core" 200
else
	run_protocols "our core" 10
fi
