# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# UCX, Open MPI, libfabric and fio.

# shellcheck source=tools/testing/guest/programs.sh
. "$SOFTHCA_TOP/tools/testing/guest/programs.sh"

# libfabric ENDPOINT_TYPE SIZE
libfabric() {
	local domain=''

	[ "$1" != dgram ] || domain=-dgram
	carried $((20 * $2)) converse tcp 47592 "-d $server$domain" "-d $client$domain $host" \
		fi_pingpong -p verbs -e "$1" -S "$2" -I 20 -c
	said 2 '^[0-9.]+k? +20 +=20 '
}

# fio_moves VERB SERVER_OPTIONS CLIENT_OPTIONS: 2 MiB. fio allows no retry after an RNR
# NAK, so the server posts all its receives at once.
fio_moves() {
	converse cm 8998 "--rw=read --iodepth=32 $2" \
		"--rw=write --iodepth=8 --hostname=$host --verb=$1 $3" \
		fio --name=rdma --ioengine=rdma --port=8998 --bs=64k --size=2m
}

fio_verifies() {
	carried $((2 << 20)) fio_moves send --verify=crc32c "--verify=crc32c --do_verify=0"
	said 2 '(READ|WRITE): .* io=2048KiB'
}

fio_notices_other_data() {
	refused 'verify: bad' fio_moves send --verify=crc32c ""
}

# The server takes no part, so nothing can be verified.
fio_one_sided() {
	carried $((2 << 20)) fio_moves "$1" "" ""
	said 1 'WRITE: .* io=2048KiB'
}

all_middleware() {
	local test type

	for test in "rc tag_lat 8" "rc tag_bw 100000" "rc ucp_put_bw 100000" "rc ucp_get 100000" \
		"rc ucp_fadd 8" "ud tag_lat 8" "ud tag_bw 100000"; do
		# shellcheck disable=SC2086
		check "$label: ucx_perftest over $test" ucx $test
	done
	check "$label: Open MPI over rc" mpi rc,self 1
	! thorough || check "$label: Open MPI over ud" mpi ud,self 1

	for type in msg rdm; do
		check "$label: fi_pingpong, $type" libfabric $type 65536
	done
	check "$label: fi_pingpong, dgram" libfabric dgram 512

	check "$label: fio verifies what it is sent" fio_verifies
	! thorough || check "$label: fio notices other data" fio_notices_other_data
	check "$label: fio writes" fio_one_sided write
	check "$label: fio reads" fio_one_sided read
}

hostname near
everywhere all_middleware
