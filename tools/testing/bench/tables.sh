# shellcheck shell=bash disable=SC2034
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# What can be timed. A row begins with its name.

# The core, the module, the type for "rdma link add", and any options for perftest.
drivers='
softhca		ours	softhca		softhca
rxe		stock	rdma_rxe	rxe
softhca-stock	stock	softhca		softhca
rxe-ours	ours	rdma_rxe	rxe
'

# The function of guest/lib.sh that makes the network, then the interface and
# address of the client and of the server. Ends on one interface share an adapter.
paths='
solo	solo	solo	198.51.100.1	solo	198.51.100.1
cable	cable	va	192.0.2.1	vb	192.0.2.2
'

# The program, the message size, and its options. A shorter queue of large
# messages leaves fewer of them in flight, and so uncounted, when time is up.
cells='
write-64k	ib_write_bw	65536
read-64k	ib_read_bw	65536
send-64k	ib_send_bw	65536
write-300	ib_write_bw	300
read-300	ib_read_bw	300
send-300	ib_send_bw	300
write-1m	ib_write_bw	1000000	--tx-depth=4
read-1m		ib_read_bw	1000000	--tx-depth=4
send-1m		ib_send_bw	1000000	--tx-depth=4 --rx-depth=16
ud-1000		ib_send_bw	1000	--connection=UD
send-lat	ib_send_lat	2
write-lat	ib_write_lat	2
read-lat	ib_read_lat	2
ud-lat		ib_send_lat	2	--connection=UD
'

# A driver, a peer, a path and a cell, and how many times better the driver must be.
targets='
softhca	rxe	solo	write-64k	8
softhca	rxe	solo	read-64k	8
softhca	rxe	solo	send-lat	4
softhca	rxe	cable	write-64k	3
softhca	rxe	cable	read-64k	3
softhca	rxe	cable	send-lat	2
'

# row TABLE NAME: prints the rest of that row.
row() {
	local name rest

	while read -r name rest; do
		[ "$name" != "$2" ] || { echo "$rest" && return; }
	done <<<"${!1}"
	return 1
}

# names TABLE
names() {
	awk 'NF { printf "%s%s", n++ ? " " : "", $1 }' <<<"${!1}"
}
