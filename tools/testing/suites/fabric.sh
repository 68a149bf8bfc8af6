# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# An InfiniBand subnet as its manager and the diagnostics see it.
# unpack: opensm

# shellcheck source=tools/testing/guest/fabric.sh
. "$SOFTHCA_TOP/tools/testing/guest/fabric.sh"

adapters=(softib{0..7})
# The diagnostics' own limit is too short for a busy machine.
patient=(-t 20000)

no_errors_were_logged() {
	same "$(grep -E 'ERR [0-9A-F]{4}' "/run/sm/$1/log" || true)" ''
}

waits_for_its_manager() {
	end_subnet
	softhca fabric up --fat-tree 8
	in_state INIT "${adapters[@]}"
	matches "$(ibstat softib3)" 'State: Initializing.*LinkUp.*Rate: 100.*Base lid: 0.*InfiniBand'
	same "$(port_file softib3 gid_attrs/types/0)" 'IB/RoCE v1'
	same "$(ibnetdiscover "${patient[@]}" -l | cut -d ' ' -f 1 | sort | uniq -c | xargs)" \
		'8 Ca 6 Switch'
}

# routes_with ENGINE [OPTION]...
routes_with() {
	end_subnet
	softhca fabric up --fat-tree 8
	softhca fabric show | awk '/spine/ { print $2 }' >roots
	manage softib0 -R "$1,no_fallback" "${@:2}"
	manager_says softib0 "$1 tables configured on all switches"
	no_errors_were_logged softib0
	in_state ACTIVE "${adapters[@]}"
	same "$(ibtracert "${patient[@]}" "$(lid_of softib1)" "$(lid_of softib6)" |
		grep -oE '"[a-z]+[0-9]"' | tr -d '"\n' | sed 's/spine./spine/')" \
		host2leaf1spineleaf4host7host7
}

# switch_lid NAME
switch_lid() {
	softhca fabric show | awk -v name="$1" '$7 == name { print $4 }'
}

# field NAME COMMAND...: the value that a diagnostic prints for it.
field() {
	"${@:2}" "${patient[@]}" | sed -n "s/^\s*$1:\?\.\.*//p"
}

smpquery_reads_every_attribute() {
	local leaf host

	leaf=$(switch_lid leaf4) host=$(lid_of softib7)
	same "$(field 'Node Description' smpquery nodedesc "$host")" host8
	same "$(field PortGuid smpquery nodeinfo "$host")" "$(guid_of softib7)"
	same "$(field NumPorts smpquery -c nodeinfo "$leaf" 0,3)" 4
	same "$(field SMLid smpquery portinfo "$host" 1)" "$(lid_of softib0)"
	same "$(field LinkSpeedExtActive smpquery portinfo "$leaf" 2)" '25.78125 Gbps'
	same "$(field PartEnforceInb smpquery portinfo "$leaf" 2)" 1
	same "$(field LinearFdbTop smpquery switchinfo "$leaf")" 14
	matches "$(smpquery "${patient[@]}" pkeys "$host")" '0: 0xffff 0x0000.*64 pkeys'
	matches "$(smpquery "${patient[@]}" sl2vl "$leaf" 1)" 'in +4, out +1: (\| +0)+'
	matches "$(smpquery "${patient[@]}" vlarb "$leaf" 1)" 'LowCap 8 HighCap 8'
}

tables_and_links_are_shown() {
	matches "$(ibroute "${patient[@]}" "$(switch_lid leaf4)")" \
		"$(printf '0x%04x 002 [^\n]*host8' "$(lid_of softib7)").*14 valid lids"
	same "$(iblinkinfo "${patient[@]}" -l | grep -c '4X *25.78125 Gbps *Active/ *LinkUp')" 32
	matches "$(sminfo "${patient[@]}")" "sm guid $(printf %#x "$(guid_of softib0)"),.*SMINFO_MASTER"
}

the_administrator_answers() {
	local ask=(saquery -C softib5 "${patient[@]}")

	same "$("${ask[@]}" -N | grep -c 'NodeRecord dump')" 14
	same "$("${ask[@]}" LR | grep -c 'LinkRecord dump')" 32
	same "$("${ask[@]}" -p | grep -c 'PathRecord dump')" 196
	matches "$("${ask[@]}" GIR "$(lid_of softib7)")" "GUID 0\.+$(guid_of softib7)"
	matches "$("${ask[@]}" -g)" 'ff12:401b:ffff::ffff:ffff'
}

ibping_is_answered() {
	ibping -S -C softib7 &
	eventually ibping -C softib1 -c 1 "$(lid_of softib7)"
	matches "$(ibping "${patient[@]}" -C softib1 -f -c 5 "$(lid_of softib7)")" '5 received'
}

errors_are_counted_found_and_cleared() {
	local spine

	spine=$(switch_lid spine2)
	matches "$(ibqueryerrors "${patient[@]}")" '14 nodes checked, 0 bad'
	softhca fabric inject spine2:3 SymbolErrorCounter=70000 linkerrorrecoverycounter=3
	softhca fabric inject softib2 PortXmitWait=5
	same "$(port_file softib2 counters/port_xmit_wait)" 5
	same "$(field SymbolErrorCounter perfquery "$spine" 3)" 65535
	same "$(field LinkErrorRecoveryCounter perfquery -a "$spine")" 3
	refused 'spine2.*port 3: \[SymbolErrorCounter == 65535.*2 bad nodes' \
		ibqueryerrors "${patient[@]}" -k
	matches "$(ibqueryerrors "${patient[@]}")" '0 bad nodes'

	test "$(field PortRcvData perfquery -x "$spine" 4)" -gt 0
	perfquery "${patient[@]}" -x -R "$spine" 4
	same "$(field PortRcvData perfquery -x "$spine" 4)" 0
}

ibportstate_changes_a_link() {
	local leaf

	leaf=$(switch_lid leaf4)
	ibportstate "${patient[@]}" "$leaf" 2 disable
	in_state DOWN softib7
	same "$(field PhysLinkState smpquery portinfo "$leaf" 2)" Disabled
	ibportstate "${patient[@]}" "$leaf" 2 width 1 espeed 30 speed 3
	ibportstate "${patient[@]}" "$leaf" 2 enable
	eventually in_state ACTIVE softib7
	same "$(port_file softib7 rate)" '5 Gb/sec (1X DDR)'
	same "$(port_file softib7 counters/link_downed)" 1
}

administrator_knows() {
	saquery "${patient[@]}" -N | grep -F "$1"
}

a_new_description_is_announced() {
	echo -n 'node five' >/sys/class/infiniband/softib4/node_desc
	eventually administrator_knows 'node five'
}

a_late_adapter_joins() {
	softhca fabric add adapter late 2
	softhca fabric pull host7
	softhca fabric plug late:2 leaf4:1 1xQDR
	softhca fabric attach late extra0
	eventually in_state ACTIVE extra0:2
	in_state DOWN extra0:1 softib6
	same "$(port_file extra0:2 rate)" '10 Gb/sec (1X QDR)'
	rdma link delete extra0
	softhca fabric attach late
	in_state ACTIVE softib8:2
}

options_of_the_manager_take_effect() {
	echo 'Default=0x7fff, ipoib : ALL=limited, SELF=full;' >partitions
	echo "blue=0x12 : $(guid_of softib1)=full, $(guid_of softib2);" >>partitions
	printf '%s\n' 'm_key 0x42' 'm_key_protection_level 2' 'subnet_prefix 0xfec0000000000001' >options
	end_subnet
	softhca fabric up --fat-tree 8
	manage softib0 -F options --lmc 2 --qos -P partitions
	no_errors_were_logged softib0
	same "$(port_file softib1 lid_mask_count) $(port_file softib1 pkeys/0)" '2 0x7fff'
	same "$(port_file softib1 pkeys/1) $(port_file softib2 pkeys/1)" '0x8012 0x0012'
	matches "$(port_file softib1 gids/0)" ^fec0:0000:0000:0001:
	refused '' smpquery -t 100 nodedesc "$(lid_of softib1)"
	same "$(field 'Node Description' smpquery -y 0x42 nodedesc $(($(lid_of softib1) + 3)))" host2
	matches "$(smpquery "${patient[@]}" -y 0x42 sl2vl "$(lid_of softib1)")" '\| 0\| 1\| 2\| 3\|'
}

# With poisoned slabs, which cost more than plain ones.
a_large_fat_tree_comes_up() {
	local before middle

	end_subnet
	before=$(kernel_memory)
	same "$(softhca fabric up --fat-tree 648)" \
		'adapters: 648 (2 attached), switches: 54, cables: 1296'
	PATIENCE=300 manage softib0 -R ftree,no_fallback
	no_errors_were_logged softib0
	same "$(softhca fabric show | awk '{ active += $6 } END { print active }')" 2592
	same "$(saquery -C softib1 "${patient[@]}" -N | grep -c 'NodeRecord dump')" 702
	kill_manager softib0
	softhca fabric detach softib0
	softhca fabric detach softib1
	! instrumented || return 0
	middle=$(kernel_memory)
	echo "$(((middle - before) / 702)) KiB a node"
	test $((middle - before)) -le $((702 * 64))

	for adapter in {1..8}; do
		softhca fabric add adapter "dual$adapter" 2
		softhca fabric attach "dual$adapter"
	done
	echo "$((($(kernel_memory) - middle) / 8)) KiB an adapter of two ports"
	test $(($(kernel_memory) - middle)) -le $((8 * 2048))
}

modprobe -a softhca ib_umad
cases "agents" fabric_agents ours
cases "netlink" fabric_netlink
check "ports wait in Init for a manager" waits_for_its_manager
check "opensm routes with updn" routes_with updn -a roots
check "opensm routes with ftree" routes_with ftree
check "opensm routes with minhop" routes_with minhop
check "smpquery reads every attribute" smpquery_reads_every_attribute
check "ibroute, iblinkinfo and sminfo" tables_and_links_are_shown
check "saquery" the_administrator_answers
check "ibping" ibping_is_answered
check "perfquery and ibqueryerrors" errors_are_counted_found_and_cleared
check "ibportstate" ibportstate_changes_a_link
check "a new description reaches the manager" a_new_description_is_announced
check "an adapter is added to a running subnet" a_late_adapter_joins
check "partitions, LMC, QoS, a prefix and an M_Key" options_of_the_manager_take_effect
check "a fat tree of 648 adapters comes up in little memory" a_large_fat_tree_comes_up
end_subnet

use_core stock
modprobe -a softhca ib_umad
check "stock core: opensm routes with minhop" routes_with minhop
check "stock core: smpquery reads every attribute" smpquery_reads_every_attribute
check "stock core: saquery" the_administrator_answers
kill_manager softib0
! thorough || cases "stock core, agents" fabric_agents stock
