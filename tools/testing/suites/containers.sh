# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Adapters in network namespaces, and lent to them.

export class=/sys/class/infiniband

# at NAMESPACE COMMAND...: with that namespace's sysfs.
at() {
	ip netns exec "$@"
}

# configure NAMESPACE INTERFACE ADDRESS
configure() {
	ip -n "$1" -batch - <<<"address add $3/24 dev $2"$'\n'"link set $2 up"
}

# index_of NAMESPACE DEVICE ADDRESS [v1]: waits for the GID of an IPv4 address.
index_of() {
	local bytes gid slots

	IFS=. read -ra bytes <<<"$3"
	printf -v gid 'ffff:%02x%02x:%02x%02x' "${bytes[@]}"
	for _ in {1..50}; do
		mapfile -t slots < <(at "$1" grep -ls "$gid" \
			"$class/$2"/ports/1/gids/{0..39})
		if [ ${#slots[@]} = 2 ]; then
			[ "${4-}" ] || slots[0]=${slots[1]}
			echo "${slots[0]##*/}"
			return
		fi
		sleep 0.1
	done
	return 1
}

# talk NAMESPACE DEVICE ADDRESS NAMESPACE DEVICE ADDRESS [v1]: checked traffic both ways.
talk() {
	local one other

	one=$(index_of "$1" "$2" "$3" "${7-}")
	other=$(index_of "$4" "$5" "$6" "${7-}")
	matches "$(transport_soak "$2@$1" "$one" "$5@$4" "$other" 4)" '^ok '
}

# rpings NAMESPACE NAMESPACE ADDRESS: the second listens on that address.
rpings() {
	at "$2" timeout 60 rping -s -a "$3" -C 2 -V &
	eventually at "$2" sh -c "rdma resource show cm_id | grep -q 'LISTEN.*$3:7174'"
	same "$(rdma resource show cm_id)" ''
	at "$1" timeout 60 rping -c -a "$3" -C 2 -V
	wait $!
}

devices_are() {
	local found=("$class"/*)

	same "${found[*]##*/}" "$*"
}

# A cable from va in this namespace, also called "host", to the adapter "peer" in far.
start() {
	ip netns attach host $$
	far_cable
	far ip link add link vb name vb.7 type vlan id 7
	configure far vb.7 203.0.113.2
	far rdma link add peer type softhca netdev vb
}

stop() {
	ip link delete va 2>/dev/null || true
	ip -all netns delete
	eventually devices_are '*'
}

# inside KIND: an adapter that is added in a new namespace, on that kind of interface.
inside() {
	local own=192.0.2.9 peer=(far peer 192.0.2.2)

	ip netns add "$1"
	case $1 in
	veth | bridge | bond)
		ip -n "$1" link add port type veth peer name "to-$1" netns far
		own=10.1.0.1 peer=(far "to-$1" 10.1.0.2)
		configure far "to-$1" "${peer[2]}"
		far rdma link add "to-$1" type softhca netdev "to-$1"
		if [ "$1" = veth ]; then
			ip -n "$1" link set port name eth0
		else
			ip -n "$1" link add eth0 type "$1"
			ip -n "$1" link set port master eth0
			ip -n "$1" link set port up
		fi
		;;
	vlan)
		ip link add link va name eth0 netns "$1" type vlan id 7
		own=203.0.113.9 peer[2]=203.0.113.2
		;;
	macvlan)
		ip link add link va name eth0 netns "$1" type macvlan
		;;
	ipvlan)
		ip link add link va name eth0 netns "$1" type ipvlan mode l2
		own=192.0.2.10
		;;
	dummy)
		ip -n "$1" link add eth0 type dummy
		peer=("$1" "$1" "$own")
		;;
	loopback)
		ip -n "$1" link set lo name eth0
		own=127.0.0.1 peer=("$1" "$1" 127.0.0.1)
		;;
	esac
	configure "$1" eth0 $own
	at "$1" rdma link add "$1" type softhca netdev eth0
	talk "$1" "$1" $own "${peer[@]}"
	ip netns delete "$1"
	eventually devices_are peer
}

# lent KIND ADDRESS PEER TYPE...: the host's adapter serves an interface in a namespace.
lent() {
	ip netns add "$1"
	ip link add link va name eth0 netns "$1" type "${@:4}"
	configure "$1" eth0 "$2"
	talk "$1" near "$2" far peer "$3"
	[ "$1" = ipvlan ] || talk "$1" near "$2" far peer "$3" v1
	rpings far "$1" "$2"
	at "$1" ip link delete eth0
	same "$(at "$1" grep -c :12B7 /proc/net/udp)" 0
	ip netns delete "$1"
}

# Nothing answers ARP for such an interface, so its peers need a route, as for any traffic.
lent_by_routing() {
	far ip route add 192.0.2.9 via 192.0.2.1
	lent ipvlan 192.0.2.9 192.0.2.2 ipvlan mode l3
}

lent_over_a_vlan() {
	ip link add link va name va.7 up type vlan id 7
	ip netns add deep
	ip link add link va.7 name eth0 netns deep type macvlan
	configure deep eth0 203.0.113.8
	index_of deep near 203.0.113.8
	rpings far deep 203.0.113.8
	ip link delete va.7
	ip netns delete deep
}

addresses_in() {
	at "$1" softhca gids | awk '$6 == "v2" && $8 !~ /:/ { print $1, $7, $8 }'
}

each_sees_its_own_gids() {
	for n in 1 2; do
		ip netns add "box$n"
		ip link add link va name eth0 netns "box$n" type macvlan mode bridge
		configure "box$n" eth0 "192.0.2.1$n"
	done
	talk box1 near 192.0.2.11 box2 near 192.0.2.12
	same "$(addresses_in box1)" 'near eth0 192.0.2.11'
	same "$(addresses_in host)" 'near va 192.0.2.1'
	same "$(at box1 ls $class)" $'near\npeer'
	matches "$(far rdma link)" 'peer/1 .* netdev vb.*near/1 .*LINK_UP $'
}

an_adapter_of_its_own_takes_over() {
	at box1 rdma link add own type softhca netdev eth0
	[ "$(<$class/own/node_guid)" != "$(<$class/near/node_guid)" ]
	talk box1 own 192.0.2.11 far peer 192.0.2.2
	eventually at box1 sh -c '! softhca gids near | grep -q eth0'
	at box1 rdma link delete own
	talk box1 near 192.0.2.11 far peer 192.0.2.2
}

guids_differ_where_macs_do_not() {
	rdma link add lo0 type softhca netdev lo
	at box1 rdma link add lo1 type softhca netdev lo
	[ "$(<$class/lo0/node_guid)" != "$(<$class/lo1/node_guid)" ]
	rdma link delete lo0
	rdma link delete lo1
}

only_the_stock_provider() {
	rdma dev set near name rxe0
	mkdir -p providers
	echo 'driver rxe' >providers/rxe.driver
	rdma dev set peer name rxe1
	unshare --mount bash -ec "$(declare -f)
		mount --bind providers /etc/libibverbs.d
		talk box1 rxe0 192.0.2.11 far rxe1 192.0.2.2
		rpings far box1 192.0.2.11"
	rdma dev set rxe0 name near
	rdma dev set rxe1 name peer
}

root_changes_only_its_own() {
	refused 'not permitted' at box1 rdma link delete near
	refused 'not permitted' at box1 rdma dev set peer name mine
	refused 'File exists' at box1 rdma link add peer type softhca netdev eth0
	refused 'No such device' rdma link add wrong type softhca netdev vb
	refused 'There are other network namespaces' rdma system set netns exclusive
	refused 'shared by all' rdma dev set near netns far
}

as_a_users_root() {
	setpriv --reuid 1000 --regid 1000 --clear-groups unshare --user --map-root-user --net \
		bash -ec "$(declare -f); $1"
}

users_need_an_allowance() {
	local add='rdma link add mine type softhca netdev lo'

	as_a_users_root "refused 'not permitted' $add"
	echo 1 >/sys/module/ib_core/parameters/max_user_adapters
	as_a_users_root "ip link set lo up; ip link add other type dummy
		refused 'not permitted' rdma link add mine type rxe netdev lo
		refused 'not permitted' rdma link delete near
		$add
		refused 'quota exceeded' rdma link add more type softhca netdev other
		rdma dev set mine name renamed
		rdma link delete renamed
		$add
		matches \"\$(transport_soak mine 3 mine 3 2)\" '^ok '"
	refused 'not permitted' setpriv --reuid 1000 rdma link add mine type softhca netdev lo
	eventually devices_are near peer
}

# sees NAMESPACE DEVICE...: in sysfs, netlink and libibverbs alike.
sees() {
	local expected

	expected=$(printf '%s\n' "${@:2}")
	same "$(at "$1" ls $class)" "$expected"
	same "$(at "$1" rdma dev | awk -F': ' '{ print $2 }' | sort)" "$expected"
	same "$(at "$1" ibv_devices | awk 'NR > 2 { print $1 }' | sort)" "$expected"
}

the_mode_changes_under_an_adapter() {
	solo
	adapter early solo
	rdma system set netns exclusive
	matches "$(rdma system)" 'netns exclusive'
	matches "$(ibv_devinfo -d early)" PORT_ACTIVE
	rdma system set netns shared
	rdma system set netns exclusive
	same "$(<$class/early/ports/1/state)" '4: ACTIVE'
	ip link delete solo
	eventually devices_are '*'
}

each_has_its_own_devices() {
	adapter near va
	sees host near
	sees far peer
	talk host near 192.0.2.1 far peer 192.0.2.2
	refused 'not permitted' far cat "/dev/infiniband/$(ls $class/near/device/infiniband_verbs)"
	refused 'File exists' far rdma dev set peer name near
	refused 'There are other network namespaces' rdma system set netns shared
}

a_lent_device_comes_back() {
	ip netns add box
	ip link add link va name eth0 netns box type macvlan
	configure box eth0 192.0.2.11
	sees box
	rdma dev set near netns box
	sees box near
	sees host
	talk box near 192.0.2.11 far peer 192.0.2.2
	rpings far box 192.0.2.11
	ip netns delete box
	eventually devices_are near
	talk host near 192.0.2.1 far peer 192.0.2.2
}

moving_cuts_users_loose() {
	ip netns add box
	matches "$(teardown peer@far 3 near 3 'rdma dev set near netns box' 20000 verbs)" '^ok '
}

a_device_moves_with_its_interface() {
	ip link set va netns box name eth0
	configure box eth0 192.0.2.1
	same "$(at box ls $class/near/device/net)" eth0
	talk box near 192.0.2.1 far peer 192.0.2.2
	ip netns delete box
	eventually far test ! -e $class/peer
	eventually sh -c '! ls -d /sys/devices/softhca.*'
}

modprobe -a softhca rdma_ucm
start
for kind in veth vlan macvlan ipvlan bridge bond dummy loopback; do
	check "an adapter in a namespace, on $kind" inside $kind
done

adapter near va
check "the host's adapter serves a macvlan" lent macvlan 192.0.2.7 192.0.2.2 macvlan
check "the host's adapter serves an ipvlan" lent ipvlan 192.0.2.8 192.0.2.2 ipvlan mode l2
check "the host's adapter serves an ipvlan in L3 mode" lent_by_routing
check "the host's adapter serves a VLAN" lent vlan 203.0.113.7 203.0.113.2 vlan id 7
check "the host's adapter serves a macvlan on a VLAN" lent_over_a_vlan
check "each namespace sees its own GIDs" each_sees_its_own_gids
cases "a shared adapter" foreign_gid near@box1 "$(index_of box1 near 192.0.2.11)" \
	near@box2 "$(index_of box2 near 192.0.2.12)"
check "an interface's own adapter takes over" an_adapter_of_its_own_takes_over
check "GUIDs differ where MAC addresses do not" guids_differ_where_macs_do_not
check "a container with only the stock rxe provider" only_the_stock_provider
check "a container's root changes only its own adapters" root_changes_only_its_own
check "user namespaces need an allowance" users_need_an_allowance
stop

check "the mode changes under an adapter" the_mode_changes_under_an_adapter
start
check "exclusive: each namespace has its own devices" each_has_its_own_devices
check "exclusive: a lent device comes back" a_lent_device_comes_back
check "exclusive: moving cuts users loose" moving_cuts_users_loose
check "exclusive: a device moves with its interface" a_device_moves_with_its_interface
stop

if thorough; then
	use_core stock
	modprobe softhca
	start
	for kind in macvlan bond loopback; do
		check "stock core: an adapter in a namespace, on $kind" inside $kind
	done
	stop
fi
