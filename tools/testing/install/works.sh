# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# A system with softhca installed, just booted. It has enabled softhca@solo.

# shellcheck source=tools/testing/install/lib.sh
. "$SOFTHCA_TOP/tools/testing/install/lib.sh"

adapter_comes_with_its_interface() {
	test ! -d /sys/module/ib_core
	solo
	eventually systemctl is-active softhca@solo
	eventually grep -q ACTIVE /sys/class/infiniband/soft_solo/ports/1/state
}

adapter_comes_back() {
	ip link delete solo
	eventually test ! -e /sys/class/infiniband/soft_solo
	eventually bash -c 'systemctl is-active softhca@solo | grep -x inactive'
	solo
	eventually test -e /sys/class/infiniband/soft_solo
}

status_tells() {
	local choice

	mapfile -t choice </run/softhca/core
	same "$(load_core choice)" "$(</run/softhca/core)"
	core_is "${choice[0]}"
	softhca status >/run/status || true
	grep -F "${choice[1]}" /run/status
}

check "$linux: the adapter comes with its interface" adapter_comes_with_its_interface
check "$linux: and again when that comes back" adapter_comes_back
check "$linux: an ordinary user runs rping" user_runs_rping
check "$linux: softhca status tells the core and why" status_tells
sed 's/^/# /' /run/softhca/core

echo CORE=softhca >/etc/default/softhca
check "$linux: rdma link add loads our core by alias" restart_on softhca
check "$linux: an ordinary user runs rping on it" user_runs_rping
check "$linux: the stock nvme-rdma loads on it" modprobe nvme-rdma
unload_everything
