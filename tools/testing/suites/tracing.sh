# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The driver's tracepoints.

tracing=/sys/kernel/tracing

# traced EVENT FIELDS: how many such events there were.
traced() {
	grep -cE "$1: device=soft0 $2" $tracing/trace
}

# pingpong TYPE OPTION...: each end sends 10 messages.
pingpong() {
	local command=("ibv_$1_pingpong" -d soft0 -g "$(gid_index soft0 198.51.100.1)" -n 10 -e "${@:2}")

	: >$tracing/trace
	timeout 60 "${command[@]}" &
	eventually listening 18515
	timeout 60 "${command[@]}" 127.0.0.1
	wait $!
}

posts_and_completions() {
	pingpong rc -s 777
	same "$(traced softhca_post_send 'qpn=[0-9]+ wr_id=0x2 opcode=2 flags=0x2 length=777 ')" 20
	same "$(traced softhca_post_recv 'qpn=[0-9]+ wr_id=0x1 length=777')" 20
	same "$(traced softhca_completion '.* wr_id=0x2 opcode=0 status=0 length=777')" 20
	same "$(traced softhca_completion '.* wr_id=0x1 opcode=128 status=0 length=777')" 20
}

drops() {
	echo -n abc >/dev/udp/198.51.100.1/4791
	eventually traced softhca_drop 'counter=drop_malformed packets=1'
}

solo
adapter soft0 solo
mount -t tracefs tracefs $tracing
echo 1 >$tracing/events/softhca/enable
check "posts and completions are traced" posts_and_completions
check "drops are traced" drops
echo 0 >$tracing/events/softhca/enable
