# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The libibverbs provider, on both cores.

solo
for core in ours stock; do
	use_core $core
	adapter s0 solo
	eventually gid_index s0 198.51.100.1
	gid=$(gid_index s0 198.51.100.1)
	# Its last test removes the adapter.
	cases "$core core" provider_posting s0 "$gid" s0 "$gid"
done
