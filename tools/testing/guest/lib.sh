# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Modules and networks, for scripts that run in a guest.

# Storage protocols let go of themselves a little after their last connection.
unload_holders() {
	local holder

	for holder in "/sys/module/$1/holders"/*; do
		[ -e "$holder" ] || continue
		unload_holders "${holder##*/}" && eventually rmmod "${holder##*/}" || return
	done
}

# Unloads every RDMA module, ours or stock, and what uses them. Fails if one stays.
unload_modules() {
	local module

	for module in ib_ucm rdma_ucm rdma_cm iw_cm ib_cm ib_umad softhca rdma_rxe siw \
		ib_uverbs ib_core; do
		[ -d "/sys/module/$module" ] || continue
		unload_holders "$module" && rmmod "$module" || return
	done
}

# use_core ours|stock: which core modprobe loads from now on. A guest starts with ours.
use_core() {
	unload_modules
	umount /lib/modules
	mount --bind "$SOFTHCA_BUILD/$1/lib/modules" /lib/modules
}

# Makes the packages of guest/unpack usable. They are Debian 12's: another system has its own.
use_unpacked() {
	local root=$SOFTHCA_TOP/build/unpacked

	[ ! -d "$SOFTHCA_BUILD/root" ] || return 0
	export PATH=$PATH:$root/usr/sbin:$root/sbin:$root/usr/bin
	export LD_LIBRARY_PATH=$root/usr/lib/x86_64-linux-gnu:$root/lib/x86_64-linux-gnu
}

mount_configfs() {
	mountpoint -q /sys/kernel/config || mount -t configfs config /sys/kernel/config
}

# Groups under /sys/fs/cgroup then count memory and RDMA objects.
mount_cgroups() {
	mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
	echo +rdma +memory >/sys/fs/cgroup/cgroup.subtree_control
}

# In KiB, without what can be reclaimed.
kernel_memory() {
	sync
	echo 2 >/proc/sys/vm/drop_caches
	awk '/^(SUnreclaim|VmallocUsed|Percpu):/ { sum += $2 } END { print sum }' /proc/meminfo
}

# damage INTERFACE PERCENT: it loses that share of its packets, and repeats, corrupts and reorders.
damage() {
	# netem splits a train only to corrupt it, so have the stack do it first.
	ip link set "$1" gso_max_segs 1
	tc qdisc add dev "$1" root netem loss "$2%" duplicate 3% corrupt 3% delay 200us reorder 90%
}

# interface_up NAME ADDRESS...: IPv6 addresses are usable at once.
interface_up() {
	local name=$1 address

	shift
	echo 0 >"/proc/sys/net/ipv6/conf/$name/accept_dad"
	for address; do
		ip addr add "$address" dev "$name"
	done
	ip link set "$name" up
}

# solo [MTU]: one interface, solo, with 198.51.100.1.
solo() {
	ip link add solo mtu "${1:-1500}" type dummy
	interface_up solo 198.51.100.1/24
}

# cable [MTU]: a veth pair in this namespace, va (192.0.2.1) and vb (192.0.2.2).
# Rules force the traffic between the two over the pair instead of lo: rxe, which
# cannot leave the first namespace, can then be compared on the same network.
cable() {
	ip link add va mtu "${1:-1500}" type veth peer name vb mtu "${1:-1500}"
	route_cable
}

# The same for a va and a vb that exist.
route_cable() {
	local scope

	for scope in all va vb; do
		echo 1 >"/proc/sys/net/ipv4/conf/$scope/accept_local"
		echo 0 >"/proc/sys/net/ipv4/conf/$scope/rp_filter"
	done
	interface_up va 192.0.2.1/24
	interface_up vb 192.0.2.2/24
	ip route add 192.0.2.2 dev va src 192.0.2.1 table 1
	ip route add 192.0.2.1 dev vb src 192.0.2.2 table 2
	[ -z "$(ip rule show pref 100)" ] || return 0
	ip rule add pref 100 lookup local
	ip rule del pref 0
	ip rule add pref 1 iif lo to 192.0.2.2 lookup 1
	ip rule add pref 2 iif lo to 192.0.2.1 lookup 2
}

# Where a second guest gives each connection a shell.
FAR_GUEST_PORT=514

# Ends the subshell that it is called in.
in_far_guest() {
	local line end='the far command ended with status '

	exec 3<>"/dev/tcp/192.0.2.2/$FAR_GUEST_PORT" || exit
	! declare -F "$1" >/dev/null || declare -f >&3
	echo "(set -e; ${*@Q}) </dev/null 2>&1; echo '$end'\$?; exit" >&3
	while IFS= read -r -u 3 line; do
		if [[ $line == *"$end"* ]]; then
			printf %s "${line%"$end"*}"
			exit "${line##*"$end"}"
		fi
		printf '%s\n' "$line"
	done
	exit 255
}

# far COMMAND...: runs a program or a function at the far end: in the second
# guest if there is one, else in the namespace "far".
far() {
	if [ "${SOFTHCA_TWO_GUESTS-}" ]; then
		(in_far_guest "$@")
	elif declare -F "$1" >/dev/null; then
		ip netns exec far bash -ec "$(declare -f); \"\$@\"" far "$@"
	else
		ip netns exec far "$@"
	fi
}

# near COMMAND...: its counterpart, for functions that are told where to run.
near() {
	"$@"
}

# far_cable [MTU]: va (192.0.2.1, 2001:db8::1) here, and vb (192.0.2.2,
# 2001:db8::2) in the namespace "far".
far_cable() {
	ip netns add far
	ip link add va mtu "${1:-1500}" type veth peer name vb mtu "${1:-1500}" netns far
	interface_up va 192.0.2.1/24 2001:db8::1/64
	far interface_up vb 192.0.2.2/24 2001:db8::2/64
	far ip link set lo up
}

# eventually COMMAND...: waits up to 20 seconds, or $PATIENCE, for the command to succeed.
eventually() {
	local deadline=$((SECONDS + ${PATIENCE:-20}))

	until "$@" >/dev/null 2>&1; do
		if [ "$SECONDS" -ge "$deadline" ]; then
			"$@" || echo "never true: $*" >&2
			return 1
		fi
		sleep 0.05
	done
}

# adapter NAME INTERFACE [TYPE]: adds an adapter and waits for its port.
adapter() {
	rdma link add "$1" type "${3:-softhca}" netdev "$2"
	eventually grep -q ACTIVE "/sys/class/infiniband/$1/ports/1/state"
}

# gid_index DEVICE ADDRESS [v1|v2]: prints the index of that GID. ADDRESS is in
# the form that ibv_devinfo prints, or an IPv4 address. An adapter whose
# interface is not in this namespace is asked in "far".
gid_index() {
	local port=/sys/class/infiniband/$1/ports/1 gid=$2 groups file

	if [[ -e /run/netns/far && ! /proc/self/ns/net -ef /run/netns/far ]] &&
		[[ $(<"$port/gids/0") == 0000* ]]; then
		far gid_index "$@"
		return
	fi
	if [[ $gid == *.* ]]; then
		IFS=. read -ra groups <<<"$gid"
		printf -v gid '::ffff:%02x%02x:%02x%02x' "${groups[@]}"
	fi
	IFS=: read -ra groups <<<"${gid/::/:}"
	gid=${gid/::/$(printf ':0%.0s' $(seq $((8 - $(wc -w <<<"${groups[*]}"))))):}
	IFS=: read -ra groups <<<"${gid#:}"
	printf -v gid ':%04x' "${groups[@]/#/0x}"
	for file in "$port"/gids/{?,??}; do
		if [ "$(<"$file")" = "${gid#:}" ] &&
			[[ $(<"$port/gid_attrs/types/${file##*/}") == *"${3:-v2}" ]]; then
			echo "${file##*/}"
			return
		fi
	done
	echo "$1 has no GID $2 of type ${3:-v2}" >&2
	return 1
}

# listening PORT: whether a TCP server waits on that port.
listening() {
	grep -qsE "$(printf ':%04X' "$1") [0-9A-F:]+ 0A " /proc/net/tcp /proc/net/tcp6
}
