# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Teardown, revoked access, limits and a bad network.

# on_cable LABEL PROGRAM [ARGUMENT]...
on_cable() {
	cases "$1" "$2" near "$(gid_index near 192.0.2.1)" away "$(gid_index away 192.0.2.2)" "${@:3}"
}

# removed_by COMMAND all|verbs
removed_by() {
	local limit=2000 there=far

	! instrumented || limit=20000
	if [ "$core" = stock ]; then
		# That core shows all GIDs, so the program could not tell an adapter's namespace.
		cable && there=near
	else
		modprobe -a ib_umad ib_ucm rdma_ucm
		far_cable
	fi
	adapter near va
	$there adapter away vb
	on_cable "$core core, $1" teardown "$1" $limit "$2"
	ip link delete va 2>/dev/null || true
	ip netns delete far 2>/dev/null || true
	eventually test ! -e /sys/class/infiniband/near
}

cycles_cost_no_memory() {
	local before

	before=$(kernel_memory)
	matches "$(TEST_ONLY=again on_cable cycles churn vb 1000)" '^ok'
	echo "$(($(kernel_memory) - before)) KiB more"
	eventually eval "[ \$((\$(kernel_memory) - $before)) -lt 1000 ]"
}

mount_cgroups
for core in stock ours; do
	use_core $core
	[ $core = ours ] && kinds=all || kinds=verbs
	removed_by "rdma link delete away" "$kinds"
	removed_by "ip link delete va" "$kinds"
	removed_by "rmmod softhca" "$kinds"
done
removed_by "ip netns delete far" verbs

modprobe softhca
cable
solo
adapter near va
adapter away vb
adapter one solo
within=(one "$(gid_index one 198.51.100.1)")

on_cable churn churn vb "$(thorough && echo 100 || echo 15)"
! thorough || instrumented || check "1,000 cycles cost no memory" cycles_cost_no_memory

cases "one adapter" isolation "${within[@]}" "${within[@]}"
for interface in va vb; do
	tc qdisc add dev $interface root netem delay 2ms limit 10000
done
on_cable "queued packets" isolation
for interface in va vb; do
	tc qdisc del dev $interface root
done

if instrumented; then
	TEST_ONLY=starves on_cable limits limits
else
	on_cable limits limits
fi
TEST_ONLY=endless cases "one adapter" limits "${within[@]}" "${within[@]}"

# 76,000 operations each way are more than 1 GiB.
damage va 10
damage vb 10
on_cable "10% loss" transport_soak "$(thorough && ! instrumented && echo 76000 || echo 300)"
