# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Allocations and copies that fail. Needs the debug kernel, which also finds what leaks.

injectors=("$DEBUG"/fail{slab,_page_alloc,_usercopy})

# set_injectors FILE VALUE
set_injectors() {
	local injector

	for injector in "${injectors[@]}"; do
		[ ! -e "$injector/$1" ] || echo "$2" >"$injector/$1"
	done
}

# Faults come only beneath modules that are loaded from now on, so not from the root file system.
spare_the_rest() {
	local size address end=0

	while read -r _ size _ _ _ address _; do
		((address + size < end && end)) || end=$((address + size))
	done </proc/modules
	set_injectors require-start "$(printf %#x $end)"
	set_injectors require-end 0xffffffffff000000
	set_injectors ignore-gfp-wait N
	set_injectors min-order 0
	set_injectors verbose 0
	set_injectors times -1
}

# What workers and softirqs allocate is out of fail-nth's reach. The programs may fail.
under_random_failures() {
	local program before

	set_injectors times 1000000
	echo 3 >"$DEBUG/failslab/probability"
	for program in "transport_data ${ends[*]}" "transport_odp ${ends[*]}" "umad_abi ${ends[*]}" \
		"cm_library a 192.0.2.1 b 192.0.2.2" "churn ${ends[*]} vb 20" "raw_send a va vb"; do
		# shellcheck disable=SC2086
		FUZZ_STATE=state FUZZ_PATIENCE_MS=3000 LD_PRELOAD=/usr/lib/softhca/tests/libfuzz.so \
			timeout 60 $program >/dev/null || true
	done
	echo 0 >"$DEBUG/failslab/probability"
	before=$(<"$DEBUG/failslab/times")
	echo "# $((1000000 - before)) allocations failed"
	test "$before" -lt 999900
}

if [ ! -d "${injectors[0]}" ]; then
	skip "failing allocations" "this kernel has no fault injection; use KERNELS=debug"
	return
fi

mount_cgroups
cable
solo
modprobe -a configfs crc32_generic udp_tunnel ip6_udp_tunnel 2>/dev/null || true
spare_the_rest
# So near the top of the stack are the allocations of what we call, but not those of sysfs.
set_injectors stacktrace-depth 7
TEST_ONLY=module cases faults faults \
	"/lib/modules/$(uname -r)"/updates/{ib_{core,uverbs,umad,cm,ucm},rdma_{cm,ucm},softhca}.ko --

adapter a va
adapter b vb
ends=(a "$(gid_index a 192.0.2.1)" b "$(gid_index b 192.0.2.2)")
TEST_ONLY=adapter cases "our own allocations" faults "${ends[@]}" solo
set_injectors stacktrace-depth 32
TEST_ONLY=object cases faults faults "${ends[@]}"
TEST_ONLY=adapter cases "those of sysfs too" faults "${ends[@]}" solo

check "workers and softirqs lack memory at random" under_random_failures
# One may have gone, or come without a part.
rdma link delete b || true
adapter b vb
cases afterwards transport_soak "${ends[@]}" 50
