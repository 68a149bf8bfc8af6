# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Traffic on an InfiniBand subnet: verbs, MADs, the CM, rdma_cm, IPoIB and SRP.
# unpack: opensm

# shellcheck source=tools/testing/guest/fabric.sh
. "$SOFTHCA_TOP/tools/testing/guest/fabric.sh"
# shellcheck source=tools/testing/guest/programs.sh
. "$SOFTHCA_TOP/tools/testing/guest/programs.sh"
# shellcheck source=tools/testing/guest/storage.sh
. "$SOFTHCA_TOP/tools/testing/guest/storage.sh"

ends=(softib0 0 softib7 0)

# by_lid CLIENT SERVER: for the functions of programs.sh.
by_lid() {
	label='by LID' here=near client=$1 there=near server=$2 host=127.0.0.1
	client_gid='' server_gid=''
}

gid_of() {
	port_file "$1" gids/0
}

the_example_connects() {
	cc -o cm_hello "$SOFTHCA_TOP/tools/examples/cm_hello.c" -libcm -libverbs
	./cm_hello softib7 >heard &
	eventually grep -q listening heard
	timeout 60 ./cm_hello softib0 "$(gid_of softib0)" "$(gid_of softib7)" "$(lid_of softib7)"
	wait $!
	grep -x 'received: hello' heard
}

our_commands_find_a_port_by_lid_and_gid() {
	softhca cm listen -d softib7 -c 2 0x1234 >heard &
	eventually grep -q listening heard
	softhca cm connect -d softib1 "$(lid_of softib7)" 0x1234
	softhca cm connect -d softib1 "$(gid_of softib7)" 0x1234
	wait $!
	refused 'knows no path' softhca cm connect -d softib1 999 0x1234
}

# The ping compares what comes back.
rmpp_survives_loss() {
	softhca mad serve -d softib7 >heard &
	eventually grep -q serving heard
	softhca mad ping -d softib1 -c 1 -t 20000 "$(lid_of softib7)"
	softhca fabric inject host8 loss=0.5
	softhca fabric inject leaf4:2 loss=0.5
	softhca mad ping -d softib1 -c 1 -t 50 -r 1000 -s 1048576 "$(lid_of softib7)"
	softhca fabric inject host8 loss=0
	softhca fabric inject leaf4:2 loss=0
	test "$(port_file softib7 counters/port_rcv_errors)" -gt 0
	grep "1048576 bytes from LID $(lid_of softib1) " heard
}

spine_between() {
	ibtracert -t 20000 "$(lid_of "$1")" "$(lid_of "$2")" | grep -o 'spine.'
}

has_received() {
	[ "$(port_file softib7 counters/port_rcv_data)" -gt "$1" ]
}

a_transfer_survives_a_pulled_cable() {
	local spine before

	spine=$(spine_between softib0 softib7) before=$(port_file softib7 counters/port_rcv_data)
	transport_soak "${ends[@]}" 3000 >said &
	eventually has_received $((before + 250000))
	softhca fabric pull "$spine:4"
	wait $!
	matches "$(<said)" '^ok'
	test "$(spine_between softib0 softib7)" != "$spine"
	test "$(port_file softib0 hw_counters/retransmitted_packets)" -gt 0
	softhca fabric plug "$spine:4"
}

# ipoib_up datagram|connected: the near end is softib1's, and the far one softib7's.
ipoib_up() {
	ip link set ia down
	far ip link set ib down
	echo "$1" >/sys/class/net/ia/mode
	far sh -c "echo $1 >/sys/class/net/ib/mode"
	if [ "$1" = connected ]; then
		ip link set ia mtu 65520
		far ip link set ib mtu 65520
	fi
	ip link set ia up
	far ip link set ib up
	eventually busybox ping -c 1 -W 1 192.0.2.2
}

tcp_arrives() {
	head -c 8000000 /dev/urandom >sent
	far busybox nc -l -p 5000 -e /bin/dd of=received status=none &
	far eventually listening 5000
	cat sent >/dev/tcp/192.0.2.2/5000
	wait $!
	cmp sent received
}

# carries_tcp datagram|connected
carries_tcp() {
	ipoib_up "$1"
	by_lid softib1 softib7
	carried 8000000 tcp_arrives
	[ "$1" = datagram ] || matches "$(rdma resource show qp link softib1)" 'type RC state RTS'
}

# over_ipoib SERVER_WORDS CLIENT_WORDS PORT COMMAND...
over_ipoib() {
	here=near there=far converse cm "$3" "$1" "$2" "${@:4}"
}

rping_to() {
	over_ipoib "-s -a $1" "-c -a $1 -v" 7174 rping -V -C 3 -S 5000
	said 3 '^ping data'
}

# Listeners of AF_IB are counted, but not shown.
# by_gid COMMAND...
by_gid() {
	timeout 60 "$@" -f gid -b "$(gid_of softib6)" &
	eventually eval 'rdma resource show softib6 | grep "cm_id 1 "'
	timeout 60 "$@" -f gid -s "$(gid_of softib6)"
	wait $!
}

mckey_reaches() {
	far timeout 60 mckey -m 239.1.2.3 -b 192.0.2.2 "$@" &
	timeout 60 mckey -s -m 239.1.2.3 -b 192.0.2.1 "$@"
	wait $!
}

srp_finds_its_target_by_gid() {
	local guid

	modprobe brd rd_nr=2 rd_size=$((DISK_MB << 10))
	modprobe -a ib_srp ib_srpt
	guid=$(</sys/module/ib_srpt/parameters/srpt_service_guid)
	start_srp_target softib7 "$(srp_name softib1)"
	srp_login softib1 "dgid=$(gid_of softib7 | tr -d :),pkey=ffff,service_id=$guid" "$guid"
	write_and_verify "$(scsi_disk)"
	same "$(checksum "$(scsi_disk)")" "$(checksum /dev/ram1)"
	srp_logout
	stop_srp_target softib7
	rmmod ib_srp ib_srpt
}

an_unknown_port_has_no_path() {
	refused 'ROUTE_ERROR' timeout 60 ucmatose -f gid -P ib -s fe80::1234
}

managed_by() {
	[ "$(($(port_file softib7 sm_lid)))" = "$(lid_of "$1")" ]
}

members_of_the_broadcast_group() {
	[ "$(saquery -C softib3 --smkey 1 -t 20000 MCMR | grep -c 'MGID.*ff12:401b:ffff::ffff:ffff')" \
		-ge "$1" ]
}

a_standby_takes_over() {
	printf '%s\n' 'sminfo_polling_timeout 500' 'polling_retry_number 3' >options
	start_manager softib3 -F options -p 0
	manager_says softib3 'Entering STANDBY'
	managed_by softib0
	kill_manager softib0
	manager_says softib3 'SUBNET UP'
	eventually managed_by softib3
	matches "$(sminfo -t 20000 -C softib5)" "sm lid $(lid_of softib3) .*SMINFO_MASTER"

	# The new master knows no members until they have registered again.
	eventually members_of_the_broadcast_group 2
	ip neigh flush dev ia
	rping_to 192.0.2.2
}

modprobe -a softhca ib_umad ib_ucm rdma_ucm
softhca fabric up --fat-tree 8
manage softib0 -p 1 -t 500

for program in transport_{data,atomics,srq,xrc,windows,odp,states}; do
	cases "${program#*_}" "$program" "${ends[@]}"
done
cases "MADs" umad_abi "${ends[@]}"
cases "libibumad" umad_library "${ends[@]}"
check "a megabyte of RMPP survives loss both ways" rmpp_survives_loss
cases "CM" cm_library softib0 "$(gid_of softib0)" softib7 "$(gid_of softib7)"
check "libibcm's example connects" the_example_connects
check "softhca cm finds a port by LID and by GID" our_commands_find_a_port_by_lid_and_gid

by_lid softib1 softib6
for type in rc uc ud srq xsrq; do
	check "by LID: ibv_${type}_pingpong" pingpong "$type"
done
perftests "" ib_{send,write,read,atomic}_bw ib_send_lat
! thorough || perftests "" ib_{write,read,atomic}_lat
perftests "-c UD" ib_send_bw
check "a transfer survives a pulled cable" a_transfer_survives_a_pulled_cable
softhca fabric inject host8 loss=5
cases "a noisy link" transport_soak "${ends[@]}" 200
softhca fabric inject host8 loss=0

there=near here=near
check "rping to 127.0.0.1" converse cm 7174 -s '-c -a 127.0.0.1' rping -V -C 3
check "ucmatose by GID" by_gid ucmatose -P ib
check "udaddy by GID" by_gid udaddy
check "an unknown port has no path" an_unknown_port_has_no_path
check "SRP finds its target by GID" srp_finds_its_target_by_gid

modprobe ib_ipoib
ip netns add far
ip link set "$(ipoib_of softib1)" name ia
ip link set "$(ipoib_of softib7)" name ib netns far
ip address add 192.0.2.1/24 dev ia
far ip address add 192.0.2.2/24 dev ib
far ip link set lo up
check "IPoIB carries TCP in connected mode" carries_tcp connected
check "IPoIB carries TCP in datagram mode" carries_tcp datagram
ip address add 2001:db8::1/64 dev ia nodad
far ip address add 2001:db8::2/64 dev ib nodad
check "rping over IPoIB's addresses" rping_to 192.0.2.2
check "rping over IPv6" rping_to 2001:db8::2
check "udaddy" over_ipoib '' '-s 192.0.2.2' 7174 udaddy
check "udaddy in IPoIB's port space" over_ipoib '' '-s 192.0.2.2' 7174 udaddy -p 2
check "mckey" mckey_reaches
check "a standby takes over, and members register again" a_standby_takes_over

kill_manager softib3
cases "paths" fabric_paths "${ends[@]}"

subnet - <<'END'
Hca 2 "near"
[1] "switch"[1]
[2] "switch"[2]
Hca 2 "far"
[1] "switch"[3]
[2] "switch"[4]
Switch 4 "switch"
END
cases "alternate paths" cm_alternate softib0 "$(gid_of softib0)" softib1 "$(gid_of softib1)"
kill_manager softib0
