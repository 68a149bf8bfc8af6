# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# softhca fabric: topology files as people save them, and what the command says.
# unpack: ibsim-utils

# shellcheck source=tools/testing/guest/fabric.sh
. "$SOFTHCA_TOP/tools/testing/guest/fabric.sh"

examples=/usr/share/doc/ibsim-utils/net-examples
[ -d $examples ] || examples=$SOFTHCA_TOP/build/unpacked$examples

# As ibnetdiscover -g -f prints it, with odd names, mixed rates, a router and a spare port.
cp "$SOFTHCA_TOP/tools/testing/suites/cluster.topology" cluster

# discovered ARGUMENT...: what ibnetdiscover finds in that fabric, but for the date.
discovered() {
	softhca fabric down
	softhca fabric up "$@" >/dev/null
	ibnetdiscover -t 20000 | sed /generated/d
}

a_real_cluster_is_replayed() {
	discovered cluster >found
	matches "$(<found)" 'devid=0xc738.sysimgguid=0x8f10400411a0f.switchguid=0x8f10400411a08'
	grep -F '"MF0;core "A":SX6036/U1" enhanced port 0' found
	grep -E '^\[1\].*"H-0002c90300aabb00"\[2\]\(2c90300aabb02\).*"node01 HCA-1" .*4xFDR10' found
	grep -E '^\[7\].*\(ec0d9a0300c0ffee\).*2xHDR' found
	grep -E '^\[35\].*\[36\].*12xDDR' found
	grep -E '^Rt.*gateway' found
	same "$(</sys/class/infiniband/softib0/sys_image_guid)" 0002:c903:00aa:bb03
	same "$(port_file softib1 rate)" '100 Gb/sec (2X HDR)'
}

# loads_back ARGUMENT...
loads_back() {
	local start

	discovered "$@" >first
	start=$(sed -n 's/^# Initiated from node \([0-9a-f]*\).*/\1/p' first)
	same "$(discovered first --attach "$start")" "$(<first)"
}

saved_in_any_way_it_is_the_same() {
	local clean edit

	clean=$(discovered cluster -a 'node01 HCA-1')
	# shellcheck disable=SC2016
	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' G 's/^\[/# a remark\n\n  [/; s/\t/  /g' \
		's/[-x(][0-9a-f]\{5,\}/\U&/g' '/^\[[12]\](/d' 's/$/ \t/'; do
		echo "with $edit"
		same "$(sed "$edit" cluster | discovered - -a 'node01 HCA-1')" "$clean"
	done
	same "$(tr '\n' '\r' <cluster | discovered - -a 'node01 HCA-1')" "$clean"
	same "$(head -c -1 cluster | discovered - -a 'node01 HCA-1')" "$clean"
}

examples_of_ibsim_load() {
	local file

	for file in "$examples"/net*; do
		same "$(discovered "$file" | grep -cE '^(Ca|Switch)')" "$(grep -cE '^(Hca|Switch)' "$file")"
	done
	matches "$(printf 'Hca 1 "a"\n[1] "b"[1] w=12 s=2\nHca 1 "b"' | discovered -)" 12xDDR
}

# is_wrong TEXT MESSAGE
is_wrong() {
	# shellcheck disable=SC2059
	printf "$1" >wrong
	refused "^softhca: wrong: $2" softhca fabric up wrong
	refused 'no fabric is up' softhca fabric show
}

faults_are_named_with_their_line() {
	local two='Hca 1 "a"\nSwitch 2 "s"\n'

	softhca fabric down
	is_wrong '# nothing\n' 'the file defines no node'
	is_wrong '\n[1] "a"[1]' 'line 2: a port comes before'
	is_wrong 'Hub 1 "a"' "line 1: expected a Switch, a Ca, .*not 'Hub"
	is_wrong 'Switch 255 "s"' 'line 1: the number of ports must be from 1 to 254, not 255'
	is_wrong 'Hca 1 “a”' 'line 1: expected a node.s name in double quotes.*typographic'
	is_wrong 'Hca 1 "a' 'line 1: a name lacks its closing quote'
	is_wrong "$two"'Hca 2 "a"' 'line 3: "a" was defined in line 1 already'
	is_wrong "$two"'[3] "a"[1]' "line 3: this node's port must be from 1 to 2, not 3"
	is_wrong "$two"'[1] "a"[2]' 'line 3: "a" has ports 1 to 1, not 2'
	is_wrong "$two"'[1] "b"[1]\n\n' 'line 3: the file defines no node "b"'
	is_wrong "$two"'[1] "s"[1]' 'line 3: port 1 is cabled to itself'
	is_wrong "$two"'[1] "a"[1]\n[1] "a"[1]' 'line 4: port 1 was given in line 3'
	is_wrong "$two"'[1] "a"[1]\n[2] "a"[1]' 'line 4: "a"\[1\] is cabled to "s"\[1\] in line 3'
	is_wrong "$two"'[1] "a"[1' "line 3: expected ']'.*but the line ends"
	is_wrong 'caguid=0x5\nCa 1 "a"\ncaguid=0X5\nCa 1 "b"' 'line 4: another node has the GUID'
	is_wrong 'caguid=0x12345678901234567' 'line 1: caguid must be from'
	is_wrong 'include other' "line 1: ibsim's includes"
	is_wrong '\xff\xfeH\0c\0a\0' 'line 1: .*UTF-16'
	is_wrong '\033[32mHca 1 "a"' 'line 1: .*colour code'
	is_wrong '%5000s' 'line 1: a line has at most 4096 bytes'
	seq -f 'Hca 1 "%g"' 32769 >wrong
	refused 'line 32769: a fabric has at most 32768 nodes' softhca fabric up wrong
	refused 'cannot open missing' softhca fabric up missing
	refused 'cannot read /run: Is a directory' softhca fabric up /run
}

a_late_failure_leaves_nothing() {
	softhca fabric down
	refused 'cannot attach switch1: it is not an adapter' \
		softhca fabric up --star 2 -a host1 -a switch1
	refused 'no fabric is up' softhca fabric show
	same "$(ls /sys/class/infiniband)" ''
}

commands_explain_refusals() {
	softhca fabric down
	softhca fabric up --star 3 -a host1
	refused 'a fabric is up already' softhca fabric up --pair
	refused 'needs root' setpriv --reuid 65534 softhca fabric down
	refused "no node 'host4'" softhca fabric pull host4
	refused 'has several ports' softhca fabric pull switch1
	refused 'switch1 has ports 1 to 3, not 4' softhca fabric pull switch1:4
	refused 'so already' softhca fabric plug host1
	refused 'has a cable already' softhca fabric plug host1 host2
	refused 'another device has that name' softhca fabric attach host2 softib0
	refused "a device's name" softhca fabric attach host2 a/b
	refused 'from 0 to 100 percent' softhca fabric inject host1 SymbolErrorCounter=1 loss=101
	same "$(port_file softib0 counters/symbol_error)" 0
	refused 'neither loss=PERCENT nor' softhca fabric inject host1 Symbols=1
	refused 'from 1 to 254 adapters' softhca fabric generate --star 255
	refused usage softhca fabric pull
	matches "$(setpriv --reuid 65534 softhca fabric show)" 'adapter +0x0653484300000010 softib0'
}

graphviz_draws_it() {
	softhca fabric down
	softhca fabric up cluster
	softhca fabric pull gateway
	softhca fabric graph | dot -Tjson >drawn
	same "$(jq -r '.objects[]._ldraw_[] | .text // empty' drawn)" \
		"$(printf '%s\n' 'MF0;core "A":SX6036/U1' 'node01 HCA-1' softib0 'a\b & <c>' softib1 gateway)"
	same "$(jq -c '[.edges[].style] | sort' drawn)" '[null,null,null,"dashed"]'
	same "$(softhca fabric graph --fat-tree 8 | grep -c ' -- ')" 16
	matches "$(printf 'Hca 1 "\xe9\033"' | softhca fabric graph -)" 'label="\?\?"'
}

a_small_fabric_is_attached_whole() {
	softhca fabric down
	matches "$(softhca fabric up --star 32)" '32 attached'
	same "$(ibstat -l | wc -l)" 32
	softhca fabric down
	matches "$(softhca fabric up --star 33)" '33 \(2 attached'
}

check "the command loads the driver" softhca fabric down
modprobe ib_umad
check "a real cluster is replayed" a_real_cluster_is_replayed
check "ibnetdiscover's output of it loads back" loads_back cluster
check "ibnetdiscover's output of a fat tree loads back" loads_back --fat-tree 18 -a host5
check "ibnetdiscover's output of a pair loads back" loads_back --pair
check "a file saved in any way gives the same fabric" saved_in_any_way_it_is_the_same
check "ibsim's examples load" examples_of_ibsim_load
check "faults are named with their line" faults_are_named_with_their_line
check "a late failure leaves nothing" a_late_failure_leaves_nothing
check "commands explain refusals" commands_explain_refusals
check "Graphviz draws it, and names stay text" graphviz_draws_it
check "a small fabric is attached whole" a_small_fabric_is_attached_whole
