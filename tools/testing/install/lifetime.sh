# shellcheck shell=bash disable=SC2154
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The choice of core as the machine changes, then an upgrade and removal while it runs.

# shellcheck source=tools/testing/install/lib.sh
. "$SOFTHCA_TOP/tools/testing/install/lib.sh"

settings=/etc/default/softhca

choice_is() {
	matches "$(load_core choice)" "^$1.*${2-}"
}

# Gives the first PCI device another identity: VENDOR DEVICE.
with_device() {
	local files=(/sys/bus/pci/devices/*/modalias)

	echo "pci:v0000$1d0000$2sv00000000sd00000000bc02sc00i00" >/run/modalias
	mount --bind /run/modalias "${files[0]}"
	# shellcheck disable=SC2064
	trap "umount ${files[0]}; rm -f $settings" EXIT
}

hardware_keeps_the_stock_core() {
	with_device 15B3 1017
	restart_on stock mlx5_ib
	modprobe mlx5_ib
	user_runs_rping
	echo 'CORE="softhca" # anyway' >$settings
	choice_is softhca CORE=softhca
}

# iw_cxgb4 has no alias of its own.
iwarp_hardware_does() {
	with_device 1425 5401
	choice_is stock iw_cxgb4
}

driver_at_boot_does() {
	echo ib-mthca >/etc/modules-load.d/test.conf
	trap 'rm /etc/modules-load.d/test.conf' EXIT
	choice_is stock ib_mthca
}

asking_for_a_driver_does() {
	unload_everything
	modprobe ib_mthca
	core_is stock
}

# A hardware driver stands in for a version of nvme-rdma that needs more.
new_import_does() {
	local client

	client=$(modinfo -n nvme-rdma)
	mv "$client" /run/client
	trap 'mv /run/client "$(modinfo -n nvme-rdma)"' EXIT
	cp "$(modinfo -n iw_cxgb4)" "$client"
	choice_is stock 'nvme_rdma needs [a-z_]+'
}

setting_does() {
	trap 'rm $settings' EXIT
	echo CORE=stock >$settings
	choice_is stock CORE=stock
	echo 'CORE=ours; touch /run/ran' >$settings
	choice_is stock 'none of'
	test ! -e /run/ran
}

initramfs_does() {
	unload_everything
	mkdir -p /srv/initramfs/{proc,sys}
	unshare --mount sh -ec 'mount --bind /proc /srv/initramfs/proc
		mount --bind /sys /srv/initramfs/sys
		chroot /srv/initramfs modprobe nvme-rdma'
	adapter soft0 solo
	user_runs_rping
	core_is stock
	refused "needs softhca's core" modprobe ib_ucm
}

loading_at_once_gives_one_core() {
	local module pids=()

	unload_everything
	for module in rdma_ucm nvme-rdma ib_umad softhca; do
		modprobe $module &
		pids+=($!)
	done
	for module in "${pids[@]}"; do
		wait "$module"
	done
	core_is softhca
	refused 'Unknown symbol' modprobe ib_mthca
	core_is softhca
}

options_arrive() {
	unload_everything
	modprobe ib_core no_such_option=1
	dmesg | grep "ib_core: unknown parameter 'no_such_option'"
}

upgrade_under_load() {
	restart_on softhca
	cp -a /srv/upgrade/. /
	dkms install "softhca/$next" 2>&1 | tee /run/said
	grep 'in use by the adapter soft0' /run/said
	dkms remove "softhca/$installed" -k "$(uname -r)"
	same "$(modinfo -F version softhca)" "$next"
	grep -F "/$next/" "/usr/lib/softhca/$(uname -r)/origin"
	user_runs_rping
	modprobe nvme-rdma
	restart_on softhca
	user_runs_rping
}

removal_when_idle() {
	unload_everything
	modprobe softhca
	core_is softhca
	dkms uninstall "softhca/$next"
	test ! -d /sys/module/ib_core
	modprobe -a nvme-rdma rdma_ucm
	core_is stock
}

install_over_stock_modules() {
	adapter rxe0 solo rxe
	dkms install "softhca/$next" | grep 'the core that is loaded now stays'
	user_runs_rping
	settle
	eventually remove rdma_rxe
	adapter soft0 solo
	user_runs_rping
	core_is stock
}

# It cannot be switched off again.
unsigned_core_is_passed_over() {
	unload_everything
	echo 1 >/sys/module/module/parameters/sig_enforce
	modprobe nvme-rdma
	core_is stock
	matches "$(</run/softhca/core)" 'did not load .Key was rejected'
}

systemctl mask --quiet softhca@solo
solo
check "a machine without RDMA hardware gets our core" choice_is softhca
check "a Mellanox adapter keeps the stock core, unless overridden" hardware_keeps_the_stock_core
check "so does a Chelsio one" iwarp_hardware_does
check "so does a hardware driver in modules-load.d" driver_at_boot_does
check "so does modprobe of a hardware driver" asking_for_a_driver_does
check "so does an update with an import that we lack" new_import_does
check "so does the setting, or a wrong one" setting_does
check "so does an initramfs that loads it" initramfs_does
check "modules that load at once get one core" loading_at_once_gives_one_core
check "module options reach our core" options_arrive
check "an upgrade leaves the running core working" upgrade_under_load
check "removal unloads an idle core, and the stock one loads" removal_when_idle
check "an install over loaded stock modules leaves them working" install_over_stock_modules
check "where the kernel refuses our key, the stock core loads" unsigned_core_is_passed_over
unload_everything
