# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Devices on our core, as sysfs, netlink and the tools built on them show them.

class=/sys/class/infiniband

# Everything that the tools and sysfs say about an rxe device, but for its index.
describe_rxe() {
	ip link add solo index 77 address 02:00:00:00:00:01 type dummy
	interface_up solo 198.51.100.1/24
	adapter rxe0 solo rxe
	modprobe ib_uverbs
	echo 250 >$class/rxe0/ports/1/hw_counters/lifespan
	printf 'a node' >$class/rxe0/node_desc
	(
		cd $class/rxe0 || exit
		find . -name power -prune -o -printf '%p %M\n' | sort
		find . -name power -prune -o -type f ! -name '[0-9][0-9]*' -print | sort |
			xargs grep '' 2>&1 || true
	)
	cat ${class}_verbs/{abi_version,uverbs0/{uevent,ibdev,abi_version}}
	rdma -d dev | sed 's/^[0-9]*: //'
	rdma -d link
	rdma system | grep -oE '(netns|copy-on-fork) \w+'
	rdma statistic show
	ibstat
	ibv_devinfo -v
	ip link set solo down
	eventually grep -q DOWN $class/rxe0/ports/1/state
	cat $class/rxe0/ports/1/{state,phys_state,rate}
	rdma link
	ip link del solo
	eventually test ! -e $class/rxe0
}

rxe_looks_the_same_on_both_cores() {
	use_core stock
	describe_rxe >stock
	use_core ours
	describe_rxe >ours
	grep -q 'gid_attrs/types/1:RoCE v2' ours
	diff stock ours
}

modules_load_on_demand() {
	unload_modules
	solo
	adapter hca solo
	matches "$(ibv_devices)" hca
	matches "$(rdma link)" '^link hca/1 state ACTIVE physical_state LINK_UP netdev solo $'
	matches "$(ibstat hca 1)" 'State: Active.*Link layer: Ethernet'
}

# Each file's path, with placeholders, must be on a What: line.
every_file_is_documented() {
	modprobe -a ib_umad ib_ucm
	sed -n 's/^What:\s*//p' "$SOFTHCA_TOP"/Documentation/ABI/*/* |
		sed 's/<[^>]*>/[^\/]+/g' >patterns
	{
		find $class*/ -maxdepth 1 -type f
		find $class*/*/ -name power -prune -o -type f ! -name uevent ! -name dev -print
		find /dev/infiniband -type c
	} >published
	grep -q "$class/hca/ports/1/gid_attrs/ndevs/1023" published
	same "$(grep -vxEf patterns published)" ''
}

rename_reaches_every_node() {
	ip link add other type dummy
	rdma link add taken type softhca netdev other
	refused 'File exists' rdma dev set hca name taken
	ip link del other
	rdma dev set hca name renamed
	same "$(cat ${class}{_verbs/uverbs0,_mad/umad0,_cm/ucm0}/ibdev)" $'renamed\nrenamed\nrenamed'
	matches "$(ibv_devinfo -d renamed)" PORT_ACTIVE
	refused 'File exists' rdma link add renamed type softhca netdev lo
	rdma dev set renamed name hca
}

writable_files_check_their_input() {
	local lifespan=$class/hca/ports/1/hw_counters/lifespan

	echo 'my node' >$class/hca/node_desc
	same "$(wc -l <$class/hca/node_desc) $(<$class/hca/node_desc)" '1 my node'
	printf '%0100d' 0 >$class/hca/node_desc
	same "$(wc -c <$class/hca/node_desc)" 65
	for bad in -1 10001 soon; do
		refused 'Invalid argument' tee $lifespan <<<$bad
	done
	chmod u+w $class/hca/ports/1/gids/0
	refused 'Input/output error' tee $class/hca/ports/1/gids/0 <<<0
}

only_hca_is_left() {
	same "$(ls $class)" hca
}

# More than fit into one netlink message, or under the fixed major.
many_devices() {
	for i in {1..34}; do
		echo "link add many$i group 5 type dummy"
	done | ip -batch -
	for i in {1..34}; do
		echo "link add many$i type softhca netdev many$i"
	done | rdma -b -
	same "$(rdma dev | wc -l)" 35
	same "$(ibv_devices | grep -c many)" 34
	[[ $(<${class}_verbs/uverbs34/dev) != 231:* ]]
	matches "$(ibv_devinfo -d "$(<${class}_verbs/uverbs34/ibdev)")" PORT_DOWN
	ip link del group 5
	eventually only_hca_is_left
}

# The kernel's log is the judge here, and unloading at the end.
removal_races_with_readers() {
	ip link add busy up type dummy
	while :; do
		rdma link
		cat $class/busy/ports/1/{state,gids/3,gid_attrs/*/3,hw_counters/*}
		ip addr add 10.0.0.1/24 dev busy
		ip addr flush dev busy
	done >/dev/null 2>&1 || true &
	for _ in {1..5}; do
		rdma link add busy type softhca netdev busy
		rdma link delete busy
		test ! -e $class/busy
	done
}

check "rxe looks the same on our core as on the stock one" rxe_looks_the_same_on_both_cores
check "rdma link add loads the modules, and the tools see the adapter" modules_load_on_demand
check "every sysfs file and device node is documented" every_file_is_documented
check "a rename reaches every node" rename_reaches_every_node
check "writable files check their input" writable_files_check_their_input
check "35 devices" many_devices
check "removal races with readers" removal_races_with_readers

rmmod softhca
adapter deleted solo rxe
rdma link delete deleted
adapter rxe0 solo rxe
cases netlink rdma_netlink rxe0
