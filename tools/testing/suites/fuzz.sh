# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Changed copies of what real programs say; see ../fuzz/engine.h. Each target has
# $FUZZ_SECONDS. Only on the kernel "fuzz" is that guided by coverage.
# unpack: opensm

# shellcheck source=tools/testing/guest/fabric.sh
. "$SOFTHCA_TOP/tools/testing/guest/fabric.sh"

seconds=5
[ "${SOFTHCA_BUILD##*/}" != fuzz ] || seconds=60
seconds=${FUZZ_SECONDS:-$seconds}
group=/sys/fs/cgroup/fuzz
blocks=/sys/module/softhca_blocks/parameters/reached
export FUZZ_STATE=/run/fuzz-state FUZZ_SEED=${FUZZ_SEED:-1} FUZZ_PATIENCE_MS=400
! instrumented || FUZZ_PATIENCE_MS=2000

ends='a 3 b 3' addresses='a 192.0.2.1 b 192.0.2.2' hosts='softib0 0 softib1 0'
verbs="churn $ends vb 1;transport_errors $ends;transport_srq $ends;transport_xrc $ends"
verbs+=";provider_memory $ends;provider_cq a 3 a 3;transport_multicast $ends;raw_queues a va vb"
verbs+=";gid_queries a va;transport_states $hosts"
traffic="transport_data $ends;transport_atomics $ends;transport_windows $ends;transport_xrc $ends"
traffic+=";transport_srq $ends;transport_odp $ends;transport_data a 0 b 0;transport_states $ends"
# The programs of each target, with semicolons between.
declare -A programs=(
	[write]="$verbs"
	[ioctl]="$verbs"
	[rings]="$traffic;raw_send a va vb;provider_posting a 3 a 3;transport_data $hosts"
	[flows]="raw_rules a va vb;raw_steering a va vb;raw_frames a va vb"
	[umad]="umad_abi $ends;umad_abi $hosts;opensm -o -f /dev/null -g GUID;ibqueryerrors -C softib0 -kK"
	[ucm]="cm_library $addresses;cm_alternate softib0 GID0 softib1 GID1"
	[ucma]="ucma_abi softhca ours;ucma_beyond softhca;churn $ends vb 1"
	[netlink]="rdma -d link;rdma resource show qp;rdma statistic;rdma link add c type softhca netdev solo"
	[packets]="$traffic"
	[mads]="umad_abi $ends;umad_library $ends"
	[cm]="cm_library $addresses;ucma_abi softhca ours"
)
programs[netlink]+=";rdma dev set c name d;rdma link delete d;rdma resource show cm_id;rdma system"
programs[netlink]+=";softhca fabric up --star 2;softhca fabric pull host1;softhca fabric plug host1"
programs[netlink]+=";softhca fabric inject host2 loss=1 VL15Dropped=1;softhca fabric down"

# Each target starts afresh: the one before may have removed or jammed anything.
set_up() {
	unload_modules
	[ ! -e $blocks ] || rmmod softhca_blocks
	ip link delete va 2>/dev/null || true
	rm -f $FUZZ_STATE
	modprobe -a softhca ib_umad ib_ucm rdma_ucm tun
	if [[ $FUZZ_TARGET == @(packets|mads|cm) ]]; then
		fuzz_wire va vb &
		eventually test -e /sys/class/net/vb
		route_cable
	else
		cable 9000
	fi
	adapter a va
	adapter b vb
	[[ ${programs[$FUZZ_TARGET]} == *softib* ]] || return 0
	softhca fabric up - <<-'END'
		Hca 2 "near"
		[1] "switch"[1]
		[2] "switch"[2]
		Hca 2 "far"
		[1] "switch"[3]
		[2] "switch"[4]
		Switch 4 "switch"
	END
	OSM_CACHE_DIR=/run OSM_TMP_DIR=/run opensm -o -f /dev/null -g "$(guid_of softib0)"
}

# In a cgroup, which limits its memory and ends what it leaves behind. It may well fail.
# The kernel may be told to overwrite a process id, so it gets a namespace of those too.
run_changed() (
	# shellcheck disable=SC2086
	(echo 0 >$group/cgroup.procs && OSM_CACHE_DIR=/run OSM_TMP_DIR=/run exec unshare -pf \
		timeout -s KILL "$1" env LD_PRELOAD=/usr/lib/softhca/tests/libfuzz.so $2) >/dev/null 2>>errors || true
	echo 1 >$group/cgroup.kill
)

report() {
	local sent leaks

	read -r sent leaks < <(od -An -tu8 -N16 $FUZZ_STATE)
	echo "# $FUZZ_TARGET: $sent changed copies in $seconds s${1:+, $1 blocks reached}" >>report
	[ "$leaks" = 0 ] || ! grep -a uninitialised errors
	test "$sent" -gt 0
}

fuzz_the_kernel() {
	local list=${programs[$FUZZ_TARGET]} end turn=0

	set_up
	if [[ $list == *softib* ]]; then
		list=${list/GUID/$(guid_of softib0)}
		list=${list/GID0/$(port_file softib0 gids/0)}
		list=${list/GID1/$(port_file softib1 gids/0)}
	fi
	IFS=';' read -ra list <<<"$list"
	: >errors
	for ((end = SECONDS + seconds; SECONDS < end; turn++)); do
		run_changed $((end - SECONDS < 30 ? end - SECONDS + 1 : 30)) "${list[turn % ${#list[@]}]}"
	done
	[ "$FUZZ_TARGET" = netlink ] || eventually gid_index b 192.0.2.2
	[[ $FUZZ_TARGET != @(packets|mads|cm) ]] || kill -0 $!
	report "$(cat $blocks 2>/dev/null)"
}

fuzz_the_topology_reader() {
	local reached

	rm -f $FUZZ_STATE
	softhca fabric generate --fat-tree 4 >tree
	reached=$(fuzz_topology "$seconds" tree "$SOFTHCA_TOP/tools/testing/suites/cluster.topology")
	report "$reached"
}

mount_cgroups
mkdir $group
echo 600M >$group/memory.max
solo
for target in write ioctl rings flows umad ucm ucma netlink packets mads cm; do
	FUZZ_TARGET=$target check "fuzzing $target" fuzz_the_kernel
done
FUZZ_TARGET=topology check "fuzzing topology" fuzz_the_topology_reader
cat report
