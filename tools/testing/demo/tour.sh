# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The guest's part of the demo. It stops at a command that fails or says the wrong thing.

# shellcheck source=tools/testing/guest/suite.sh
. "$SOFTHCA_TOP/tools/testing/guest/suite.sh"
# shellcheck source=tools/testing/guest/fabric.sh
. "$SOFTHCA_TOP/tools/testing/guest/fabric.sh"
set -e -o pipefail

heading() {
	printf '\n\n%s\n%s\n' "$1" "${1//?/=}"
}

note() {
	printf '\n# %s\n' "$1"
}

# show COMMAND [REGEX]: types a command, whose output must match.
show() {
	printf '$ %s\n' "$1"
	timeout 60 bash -c "$1" 2>&1 | tee shown
	matches "$(<shown)" "${2:-^}"
}

# start COMMAND: types a server, and waits for its first line.
start() {
	printf '$ %s &\n' "$1"
	: >served
	timeout 60 bash -c "$1" >served 2>&1 &
	eventually test -s served
	head -n 1 served
}

# finish REGEX: waits for the server, and shows the rest of its output, which must match.
finish() {
	local status=0

	echo '$ wait'
	wait $! || status=$?
	tail -n +2 served
	matches "$(tail -n +2 served)" "$1"
	return $status
}

heading "Two adapters on Linux $(uname -r)"
far_cable 1500
note "A veth pair joins va (192.0.2.1) to vb (192.0.2.2), which is in the namespace \"far\"."
show 'modprobe -a softhca ib_umad ib_ucm'
show 'rdma link add soft0 type softhca netdev va'
show 'ip netns exec far rdma link add soft1 type softhca netdev vb'
eventually gid_index soft0 2001:db8::1
eventually gid_index soft1 2001:db8::2
show 'rdma link' 'soft0/1 state ACTIVE.*soft1/1 state ACTIVE'

heading "1. GID attributes in sysfs"
note "Each address of the interface, and of a VLAN above it, is a GID of both types."
show 'ip link add link va name va.7 up type vlan id 7'
show 'ip address add 203.0.113.7/24 dev va.7'
eventually gid_index soft0 203.0.113.7
show 'softhca gids soft0' 'RoCE v1 +va\.7 +203\.0\.113\.7.*RoCE v2 +va\.7 +203\.0\.113\.7'
index=$(gid_index soft0 203.0.113.7)
show "cat /sys/class/infiniband/soft0/ports/1/{gids,gid_attrs/ndevs,gid_attrs/types}/$index" \
	'cb00:7107.va\.7.RoCE v2'
note "An address that goes and comes back keeps its index, though another came meanwhile."
show 'ip address del 203.0.113.7/24 dev va.7'
show 'ip address add 203.0.113.8/24 dev va.7'
eventually gid_index soft0 203.0.113.8
show 'ip address add 203.0.113.7/24 dev va.7'
eventually gid_index soft0 203.0.113.7
show 'softhca gids soft0 | grep 203.0.113'
same "$(gid_index soft0 203.0.113.7)" "$index"

heading "2. Management datagrams, with IB_USER_MAD_REGISTER_AGENT2"
note "Asked for unknown flags, the kernel writes back those that it supports."
show 'softhca mad flags --device soft0' USER_RMPP
note "Two agents of a vendor class talk over QP1. The last request takes many MADs (RMPP)."
start 'ip netns exec far softhca mad serve --device soft1 --count 4'
show 'softhca mad ping 192.0.2.2'
show 'softhca mad ping --count 1 --size 10000 192.0.2.2'
finish '192\.0\.2\.1'

heading "3. Connection management from user space"
note "One listener takes the service ids 0x1000 to 0x10ff. Its QP then carries data."
start 'ip netns exec far softhca cm listen --device soft1 --count 1 --mask 0xffffffffffffff00 0x1000'
show 'softhca cm connect 192.0.2.2 0x1042'
finish 1042

heading "4. Scatter FCS on receive work queues"
note "A raw receive queue takes an ARP request from the cable, padded to 60 bytes."
start 'softhca-fcs-receive --count 1 soft0 0x0806'
show "ip netns exec far bash -c 'echo >/dev/udp/192.0.2.77/9'"
finish '60 bytes, no FCS'
note "With IBV_WQ_FLAGS_SCATTER_FCS, the frame check sequence follows it."
start 'softhca-fcs-receive --fcs --count 1 soft0 0x0806'
show "ip netns exec far bash -c 'echo >/dev/udp/192.0.2.78/9'"
finish '64 bytes, FCS (.{11}) \(zlib computes \1\)'

note "That is all for Ethernet."
show 'rdma link delete soft0 && rdma link delete soft1'

heading "5. An InfiniBand subnet"
note "Four adapters on two leaves and two spines. The ports wait for a subnet manager."
show 'softhca fabric up --fat-tree 4' 'switches: 4'
show 'ibstat softib3 1 | grep -E "State|lid"' Initializing
export OSM_CACHE_DIR=/run OSM_TMP_DIR=/run
show "opensm --once -f /run/opensm.log -g $(guid_of softib0) | grep Entering" MASTER
show 'ibstat softib3 1 | grep -E "State|lid"' Active
note "Packets follow the tables that opensm has written."
route="ibtracert -C softib0 $(lid_of softib0) $(lid_of softib3)"
show "$route" 'leaf1.*spine.*leaf2'
spine=$(grep -o 'spine.' shown)
note "Without that cable, they take the other spine."
show "softhca fabric pull $spine:2"
show "opensm --once -f /run/opensm.log -g $(guid_of softib0) | grep Entering" MASTER
show "$route" "spine[^${spine#spine}]"
show 'softhca fabric down'

unload_modules
