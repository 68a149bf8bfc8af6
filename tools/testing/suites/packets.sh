# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# What softhca puts on a cable, judged by scapy, zlib and tshark, and what it does
# with packets that it must not accept.

# requests ADDRESS FAR_ADDRESS TYPE: every kind of message, and so of answer.
requests() {
	cases "$1 $3" interop near0 "$(gid_index near0 "$1" "$3")" \
		far0 "$(gid_index far0 "$2" "$3")" 16384
}

all_sent_are_captured() {
	local sent

	sent=$(cat /sys/class/infiniband/{near0,far0}/ports/1/hw_counters/tx_packets | paste -sd+)
	same "$(tcpdump -r roce.pcap --count 2>/dev/null)" "$((sent)) packets"
}

# A line for each packet: its protocols, its opcode, and what tshark has against it.
# Left alone, tshark takes random payloads for malformed messages of other protocols.
decode() {
	local guesses=(ethertype fcoib infiniband.eoib infiniband_sdp iser lnet nvme-rdma rpcordma
		smb_direct smc)

	tshark -n -r roce.pcap "${guesses[@]/#/--disable-protocol=}" \
		-o ip.check_checksum:TRUE -o udp.check_checksum:TRUE \
		-T fields -e frame.protocols -e infiniband.bth.opcode -e _ws.expert.message \
		>decoded 2>tshark.log || cat tshark.log
}

# tshark_decodes PROTOCOLS
tshark_decodes() {
	# RC: each send, write, read, atomic and acknowledge. UC: sends and writes. UD: both sends.
	same "$(grep "^eth:ethertype:$1" decoded | cut -f2 | sort -nu | xargs)" \
		"$(seq -s ' ' 0 20) $(seq -s ' ' 32 39) 41 43 100 101"
	same "$(grep "^eth:ethertype:$1" decoded | cut -f3 | sort -u)" ''
}

# start_capture FILE
start_capture() {
	tcpdump -Z root -i va -B 16384 -s 2048 -U --immediate-mode -w "$1" \
		udp port 4791 or ether proto 0x8915 2>"$1.log" &
	eventually grep -q listening "$1.log"
}

# rxe has no XRC, and tshark knows only its opcodes. So we expect the UDP lengths of RC,
# with 4 bytes more in a request: a first SEND and WRITE, a READ and a middle response to
# it, a fetch and add and its answer.
tshark_decodes_xrc() {
	local packets expected

	packets=$(tshark -n -r xrc.pcap -T fields -E separator=: -e infiniband.bth.opcode -e udp.length)
	for expected in 160:1052 166:1068 172:44 174:1048 180:56 178:36; do
		grep -x $expected <<<"$packets" >/dev/null || { sort -u <<<"$packets" && false; }
	done
}

modprobe softhca
far_cable
# Trains are then split, and their checksums filled in, before the capture sees them.
ethtool -K va tx off gso off >/dev/null
far ethtool -K vb tx off gso off >/dev/null
adapter near0 va
far adapter far0 vb
eventually gid_index near0 2001:db8::1
eventually gid_index far0 2001:db8::2

start_capture roce.pcap
requests 192.0.2.1 192.0.2.2 v2
requests 2001:db8::1 2001:db8::2 v2
requests 192.0.2.1 192.0.2.2 v1
check "the capture has every packet sent" eventually all_sent_are_captured
kill $!

decode &
cases packets python3 "$SOFTHCA_TOP/tools/testing/suites/packets.py" roce.pcap \
	"$(far cat /sys/class/net/vb/address)"
wait $!
check "tshark decodes RoCE v2 over IPv4" tshark_decodes ip:udp:infiniband
check "tshark decodes RoCE v2 over IPv6" tshark_decodes ipv6:udp:infiniband
check "tshark decodes RoCE v1" tshark_decodes infiniband

TEST_ONLY=rc_read cases "after the bad packets" interop near0 "$(gid_index near0 192.0.2.1)" \
	far0 "$(gid_index far0 192.0.2.2)" 16384

if thorough; then
	start_capture xrc.pcap
	TEST_ONLY=every_operation cases XRC transport_xrc near0 "$(gid_index near0 192.0.2.1)" \
		far0 "$(gid_index far0 192.0.2.2)"
	kill $!
	wait
	check "tshark decodes XRC" tshark_decodes_xrc
fi
