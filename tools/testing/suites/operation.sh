# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Resources, counters, cgroup limits and softhca status.
# unpack: prometheus-node-exporter

class=/sys/class/infiniband

# holding DEVICE GID COMMAND: runs a function of this file while a process has objects.
holding() {
	local output

	declare -f >functions
	output=$(hold_objects "$1" "$2" "$1" "$2" "bash -ec '. ./functions; $3'")
	echo "$output"
	[[ $output == *"ok hold_objects"* && $output != *"not ok"* ]]
}

# The two cores' own QP 1, with its PD and CQs, differ in their sizes.
list_resources() {
	rdma -b - <<-EOF | grep -v '\[ib_' | sed -E 's/pid [0-9]+/pid N/; s/([lr]key) 0x[0-9a-f]+/\1 N/g'
		resource show ctx
		resource show pd
		resource show cq
		resource show mr
		resource show qp
		resource show srq
		resource show qp link rxe0/1
		resource show qp link rxe0/- type UD
		resource show qp link rxe0/1 lqpn 17
		resource show qp link rxe0/1 state RTS lqpn 18-30
		resource show ctx dev rxe0 ctxn 1
		resource show srq dev rxe0 srqn 0
		resource show mr dev rxe0 mrlen 12345
		resource show cq dev rxe0 users 1
	EOF
	rdma resource show | grep -oE '(qp|cm_id|ctx|srq) [0-9]+'
}

resources_of_rxe() {
	adapter rxe0 solo rxe
	holding rxe0 1 list_resources | sed -E 's/(pdn|cqn|mrn) [0-9]+/\1 N/'
}

rxe_has_the_same_resources_on_both_cores() {
	use_core stock
	resources_of_rxe >stock
	use_core ours
	resources_of_rxe >ours
	grep -q 'srqn 0 type BASIC lqpn 19-20,22 ' ours
	diff stock ours
}

resources_are_true() {
	local all mr

	all=$(for kind in ctx pd cq mr qp; do rdma -j resource show $kind; done |
		jq -s 'add | map(select(.ifname == "near" and .comm == "hold_objects"))')
	jq -c '.[]' <<<"$all"
	jq -e --argjson pid "$(pidof -s hold_objects)" '
		def having(key): map(select(has(key)));
		all(.pid == $pid) and
		(having("mrn") | map(.mrlen) == [12345, 12345]) and
		(having("lqpn") | sort_by(.lqpn) |
			length == 6 and .[0].rqpn == .[1].lqpn and .[0]["sq-psn"] == 1234) and
		(having("mrn") | map(.pdn)) == (having("ctxn") | having("pdn") | map(.pdn)) and
		(having("cqn") | map(.ctxn) | unique | length == 2)' <<<"$all"
	mr=$(jq 'map(.mrn | numbers)[1]' <<<"$all")
	matches "$(rdma resource show mr dev near mrn "$mr")" "^dev near mrn $mr rkey [^"$'\n'"]*\$"
	[[ $(setpriv --reuid 1000 rdma resource show mr) != *key* ]]
	[[ $(far rdma resource show mr dev near) != *key* ]]
	matches "$(rdma resource show qp link near/1 lqpn 1)" 'type GSI state RTS .*comm \[ib_core\]'
	matches "$(rdma resource show near)" ' qp 7 cm_id 0 mr 2 ctx 2 srq 1'
}

resources_come_and_go() {
	local before

	before=$(rdma resource)
	holding near 3 resources_are_true
	same "$(rdma resource)" "$before"
}

cm_ids_are_listed() {
	rping -s -a 192.0.2.1 -p 7000 &
	eventually sh -c 'rdma resource show cm_id | grep -q LISTEN'
	matches "$(rdma resource show cm_id link near/1 src-port 7000)" \
		"^link near/1 cm-idn [0-9]+ state LISTEN ps TCP pid $! comm rping src-addr 192.0.2.1:7000"
	same "$(rdma resource show cm_id src-port 7001)" ''
}

statistic_agrees_with_sysfs() {
	same "$(rdma -j statistic show link near/1 |
		jq -r '.[0] | del(.ifname, .port) | to_entries[] | "\(.key):\(.value)"' | sort)" \
		"$(cd $class/near/ports/1/hw_counters && grep '' -- * | grep -v ^lifespan | sort)"
}

the_node_exporter_reads_the_counters() {
	local counters=$class/near/ports/1/counters label='\{device="near",port="1"\}' metrics

	"$SOFTHCA_TOP/build/unpacked/usr/bin/prometheus-node-exporter" --collector.disable-defaults \
		--collector.infiniband --web.disable-exporter-metrics --web.listen-address 127.0.0.1:9100 &
	eventually listening 9100
	metrics=$(busybox wget -qO- http://127.0.0.1:9100/metrics)
	matches "$metrics" 'node_scrape_collector_success\{collector="infiniband"\} 1'
	matches "$metrics" "port_data_transmitted_bytes_total$label $(($(<$counters/port_xmit_data) * 4))"
	matches "$metrics" "port_packets_received_total$label $(<$counters/port_rcv_packets)"
	matches "$metrics" "port_discards_transmitted_total$label [1-9]"
	matches "$metrics" "link_downed_total$label 1"
	matches "$metrics" "state_id$label 4"
}

all_is_well() {
	matches "$(softhca status)" "Core: $1.*Adapter near: active, on va, 192.0.2.1 at GID index [0-9].*Nothing would stop"
}

status_names_a_missing_adapter_and_rxe() {
	unload_modules
	refused 'Core: not loaded.*no adapter.*Fix: rdma link add' softhca status
	test ! -e /sys/module/ib_core
	modprobe rdma_rxe
	# Newer ones take the port with their first device.
	! grep -q :12B7 /proc/net/udp ||
		refused 'port 4791 is taken.*by rdma_rxe.*Fix: rmmod rdma_rxe' softhca status
	rmmod rdma_rxe
}

status_names_a_bad_link() {
	ip link add "it's" type veth peer name other
	rdma link add bad type softhca netdev "it's"
	refused "bad is down.*Fix: ip link set 'it'.''s' up.*bad has no address" softhca status
	ip link set "it's" up
	refused "it's has no carrier" softhca status
	rdma link delete bad
}

status_names_what_a_user_lacks() {
	local node

	node=/dev/infiniband/$(ls $class/near/device/infiniband_verbs)
	chmod 600 "$node"
	ulimit -l 64
	matches "$(softhca status)" 'Locked memory: unlimited'
	refused "may not open $node.*Fix: chmod.*only 64 KiB.*limits.conf" \
		setpriv --reuid 1000 softhca status
	chmod 666 "$node"
	refused "$node, which near needs, is missing.*rdma_cm, which librdmacm needs" \
		unshare --mount sh -c 'mount -t tmpfs none /dev/infiniband && softhca status'
	refused 'no provider for near.*tools_install.*rdma dev set near name rxe_near' \
		unshare --mount sh -c 'mount -t tmpfs none /etc/libibverbs.d && softhca status'
}

status_names_a_port_that_is_taken() {
	ip netns add box
	ip -n box link add tunnel up type vxlan id 1 dstport 4791
	ip link add link va name eth0 netns box type macvlan
	ip -n box address add 192.0.2.9/24 dev eth0
	eventually ip netns exec box sh -c 'softhca gids | grep -q 192.0.2.9'
	refused 'port 4791 is taken.*take eth0 down and up' ip netns exec box softhca status
	ip -n box link delete tunnel
	ip -n box link set eth0 up
	ip netns exec box softhca status
	ip netns delete box
}

plug_in() {
	modprobe -a softhca rdma_ucm
	adapter near va
	far adapter away vb
}

solo
check "rxe has the same resources on our core as on the stock one" \
	rxe_has_the_same_resources_on_both_cores
check "softhca status: no adapter, and rxe holds the port" status_names_a_missing_adapter_and_rxe

mount_cgroups
far_cable
plug_in
check "resources are true, and go with their process" resources_come_and_go
check "CM ids are listed" cm_ids_are_listed
cases operation operation near 3 away 3
check "rdma statistic agrees with sysfs" statistic_agrees_with_sysfs
check "the node exporter reads the counters" the_node_exporter_reads_the_counters
check "softhca status: all is well" all_is_well "softhca's"
check "softhca status: a bad link" status_names_a_bad_link
check "softhca status: nodes, memlock and the provider" status_names_what_a_user_lacks
check "softhca status: port 4791 is taken in a container" status_names_a_port_that_is_taken

if thorough; then
	use_core stock
	plug_in
	cases "stock core" operation near "$(gid_index near 192.0.2.1)" \
		away@far "$(gid_index away 192.0.2.2)"
	check "stock core: the node exporter reads the counters" the_node_exporter_reads_the_counters
	check "stock core: softhca status" all_is_well "the kernel's own"
fi
