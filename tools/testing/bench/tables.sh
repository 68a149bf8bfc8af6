# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# What can be timed. A row begins with its name.
# shellcheck disable=SC2034

# The kind, the core, the module, the type for "rdma link add", and the cells that
# it runs unless it is asked for by name. rxe-provider is softhca under the stock
# rxe provider.
drivers='
softhca		rdma	ours	softhca		softhca	.
rxe		rdma	stock	rdma_rxe	rxe	^[^umrh]|^(u[cd]-|mad|re)
siw		rdma	stock	siw		siw	^(write|read|send|both|events|scatter|perftest)
rxe-provider	rdma	ours	softhca		softhca	^(write-(300|64k)|send-(64k|lat))$
softhca-stock	rdma	stock	softhca		softhca	^(open|register|create|connect|mad|gids)
rxe-ours	rdma	ours	rdma_rxe	rxe	^$
tcp		tcp	-	-		-	.
ibsim		ibsim	-	-		-	.
af-packet	packet	-	-		-	.
machine		machine	-	-		-	.
'

# The interface and address of the client and of the server, then how the cable is
# set: MTU, offloads, and any words for netem. Ends on one interface share an adapter.
paths='
solo	solo	198.51.100.1	solo	198.51.100.1
cable	va	192.0.2.1	vb	192.0.2.2	1500	on
jumbo	va	192.0.2.1	vb	192.0.2.2	9000	on
wire	va	192.0.2.1	vb	192.0.2.2	1500	off
lossy	va	192.0.2.1	vb	192.0.2.2	1500	on	loss 1%
distant	va	192.0.2.1	vb	192.0.2.2	1500	on	delay 1ms
'

# The kinds of driver and the paths that it is for, then a function of work.sh and
# its words. "clean" stands for the paths without netem.
cells='
write-64k	rdma,tcp	clean,lossy,distant	traffic write 65536 counts
read-64k	rdma		clean,lossy,distant	traffic read 65536
send-64k	rdma		clean,lossy,distant	traffic send 65536
write-8		rdma		clean		traffic write 8 counts
write-300	rdma		clean		traffic write 300
read-300	rdma		clean		traffic read 300
send-300	rdma		clean		traffic send 300
write-4k	rdma		clean		traffic write 4096
scatter-20k	rdma		clean		traffic write 20011 scattered
write-1m	rdma		clean		traffic write 1000000
read-1m		rdma		clean		traffic read 1000000
send-1m		rdma		clean		traffic send 1000000
write-8m	rdma		clean		traffic write 8388608
add-8		rdma		clean		traffic add 8
uc-64k		rdma		clean		traffic send 65536 uc
ud-1000		rdma		clean		traffic send 1000 ud
both-64k	rdma		clean		traffic write 65536 both
events-64k	rdma		clean		traffic send 65536 events
write-16qp	rdma		solo,cable	traffic write 16384 qps=16
write-1000qp	rdma		solo,cable	traffic write 16384 qps=1000
send-lat	rdma,tcp	clean,distant	traffic send 8 latency
write-lat	rdma		clean		traffic write 8 latency
read-lat	rdma		clean,distant	traffic read 8 latency
add-lat		rdma		clean		traffic add 8 latency
ud-lat		rdma		clean		traffic send 8 ud latency
send-4k-lat	rdma		clean		traffic send 4096 latency
events-lat	rdma		clean		traffic send 8 events latency
perftest-64k	rdma		solo,cable	perftest ib_write_bw 65536
perftest-lat	rdma		solo,cable	perftest ib_send_lat 8
ucx-64k		rdma,tcp	solo,cable	ucx tag_bw 65536 1000
ucx-lat		rdma,tcp	solo,cable	ucx tag_lat 8 3000
mpi		rdma,tcp	solo,cable	mpi
nvme		rdma		cable		nvme_reads
raw-rx-64	rdma,packet	cable		raw_frames receive 64
raw-rx-1500	rdma,packet	cable		raw_frames receive 1500
raw-tx-64	rdma,packet	cable		raw_frames send 64
raw-tx-1500	rdma,packet	cable		raw_frames send 1500
raw-rx-fcs	rdma		cable		raw_frames receive 1500 fcs
raw-rx-rules	rdma		cable		raw_frames receive 64 rules=1000
host-udp	rdma,packet	cable		raw_frames host 64
fabric-64k	rdma		solo		through_switches write 65536
sweep		rdma,ibsim	solo		first_sweep
open		rdma		solo		control open
register-4k	rdma		solo		control register 4096
register-1g	rdma		solo		control register 1073741824
create-qp	rdma		solo		control create-qp
connect		rdma		cable		connections 200
mad		rdma		solo		mad_round_trip
gids		rdma		solo		many_gids 1000
ten-times	rdma		solo		scale
many-qps	rdma		solo		control many-qps
memcpy		machine		solo		control memcpy
crc32		machine		solo		control crc32
'

# The drivers, paths and cells of "run -q".
quick='softhca,rxe,siw,tcp,machine solo,cable write-64k,read-64k,send-300,send-lat,memcpy,crc32'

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
