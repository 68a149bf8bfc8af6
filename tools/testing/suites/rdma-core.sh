# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# rdma-core's own test suite, as Debian packages it.
# unpack: rdma-core python3-pyverbs
# unpack: opensm

# shellcheck source=tools/testing/guest/programs.sh
. "$SOFTHCA_TOP/tools/testing/guest/programs.sh"
# shellcheck source=tools/testing/guest/fabric.sh
. "$SOFTHCA_TOP/tools/testing/guest/fabric.sh"

# Debian 13 has release 56's; the count of tests and the manual's skips are those of 44.
theirs=/opt/rdma-core-tests release=56
if [ ! -d $theirs ]; then
	theirs=/run/rdma-core-tests release=44
	mkdir $theirs
	ln -s "$SOFTHCA_TOP/build/unpacked/usr/lib/python3/dist-packages/pyverbs" $theirs
	cp -r "$SOFTHCA_TOP/build/unpacked/usr/share/doc/rdma-core/tests" $theirs
	# These are for one vendor's adapters.
	rm $theirs/tests/test_{mlx5,efa}*
	gunzip -r $theirs/tests
fi
export PYTHONPATH=$theirs:$theirs/tests

# Prints the skipped tests that no pattern in the first column of the manual's tables matches.
unexplained_skips() {
	local patterns

	# shellcheck disable=SC2016
	patterns=$(sed "/^## $1/q" "$SOFTHCA_TOP/Documentation/rdma-core-tests.md" |
		cut -sd '|' -f 2 | grep -o '`test_[^`]*`' | sed 's/`//g; s/\./\\./g; s/\*/.*/g')
	awk '/^skip / { sub(/^[^:]*: /, ""); print $1 }' results | grep -vxE "$patterns" || true
}

# run_their_suite LABEL AT_LEAST SECTION OPTION...: the manual explains skips up to that section.
run_their_suite() {
	/usr/bin/python3 "$SOFTHCA_TOP/tools/testing/suites/rdma-core.py" "$1" "${@:4}" | tee results
	[ ! "$TEST_ONLY" ] || return 0

	check "$1: at least $2 passed" test "$(grep -c '^ok ' results)" -ge "$2"
	[ $release = 44 ] || return 0
	check "$1: all 171 tests ran" same "$(grep -cE '^(ok|not ok|skip) ' results)" 171
	check "$1: the manual explains each skip" same "$(unexplained_skips "$3")" ""
}

# on_ethernet STACK AT_LEAST SECTION
on_ethernet() {
	use_stack "$1"
	adapter "${prefix}0" solo
	eventually gid_index "${prefix}0" 198.51.100.1
	run_their_suite "$@" --dev "${prefix}0" --gid "$(gid_index "${prefix}0" 198.51.100.1)"
}

# Their tests of rdma_cm want an address, which IPoIB gives.
on_infiniband() {
	local interface

	use_stack softhca
	modprobe -a ib_umad ib_ipoib
	subnet --star 2
	interface=$(ipoib_of softib0)
	interface_up "$interface" 192.0.2.1/24
	eventually grep -q 1 "/sys/class/net/$interface/carrier"
	run_their_suite InfiniBand 144 "With the stock" --dev softib0
	end_subnet
}

# passed_by_rxe ours|stock
passed_by_rxe() {
	use_core "$1"
	modprobe -a rdma_rxe rdma_ucm
	adapter rxe0 solo rxe
	eventually gid_index rxe0 198.51.100.1
	/usr/bin/python3 "$SOFTHCA_TOP/tools/testing/suites/rdma-core.py" rxe --dev rxe0 \
		--gid "$(gid_index rxe0 198.51.100.1)" | grep '^ok' | sort >"$1"
	echo "# on $1 core rxe passes $(wc -l <"$1")"
}

solo
echo 16 >/proc/sys/vm/nr_hugepages
on_ethernet softhca 156 "On InfiniBand"
on_infiniband
if thorough; then
	on_ethernet "stock core" 156 "On InfiniBand"
	OUT_OF_REACH=test_rss_traffic on_ethernet "stock provider" 110 Running
	passed_by_rxe stock
	passed_by_rxe ours
	check "rxe passes on our core all that it passes on its own" same "$(comm -23 stock ours)" ''
fi
