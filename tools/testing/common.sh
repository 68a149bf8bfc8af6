# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Shared by the scripts that run on the host.

top=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
top=${top%/tools/testing}
# shellcheck disable=SC2034
testing=$top/tools/testing
cache=${SOFTHCA_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/softhca}
# depmod and modprobe are not on an ordinary user's path.
PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '==> %s\n' "$*" >&2
}

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

# Holds the cache's lock NAME until the calling shell exits.
lock_cache() {
	local fd

	mkdir -p "$cache"
	exec {fd}>"$cache/$1.lock"
	flock "$fd"
}
