# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Raw frames on the cable, beside AF_PACKET with a mapped ring.

# raw_frames SECONDS softhca|af-packet send|receive|host SIZE [fcs] [rules=N]
# Prints "- k/s VALUE". programs/bench_raw.c says what the words mean.
raw_frames() {
	local adapter=- rate

	[ "$2" != softhca ] || adapter=softhca_va
	rate=$(timeout $((20 + $1)) /usr/lib/softhca/tests/bench_raw "$1" $adapter va vb "${@:3}") ||
		rate="none the program failed"
	echo "- k/s $rate"
}
