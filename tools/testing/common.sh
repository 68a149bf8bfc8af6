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
# What was given to the make that called us is not meant for the kernel's.
unset MAKEFLAGS MFLAGS MAKELEVEL

# The lines of a kernel's console that fail a run.
kernel_warning='WARNING:|BUG[: ]|Oops|blocked for more than|detected stall|Kernel panic'
kernel_warning+='|general protection fault,|waiting for .* to become free'

say() {
	printf '==> %s\n' "$*" >&2
}

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

# Prints the calling script's opening comment, and fails.
usage() {
	sed -n '4,/^[^#]/s/^# \?//p' "$0" >&2
	exit 2
}

# Holds the cache's lock NAME until the calling shell exits.
lock_cache() {
	local fd

	mkdir -p "$cache"
	exec {fd}>"$cache/$1.lock"
	flock -w 30 "$fd" && return
	say "Waiting for another run to finish with $cache/$1"
	flock "$fd"
}

# cached_apt apt-get|apt-cache ARGUMENT...: apt with package lists of our own,
# which need no root to be brought up to date.
cached_apt() {
	mkdir -p "$cache/apt/lists/partial"
	"$1" -q -o Dir::State::Lists="$cache/apt/lists" -o Dir::Cache="$cache/apt" \
		-o APT::Sandbox::User="$(id -un)" "${@:2}"
}

update_cached_apt() (
	lock_cache apt
	# A source that fails may be none that we need.
	cached_apt apt-get -q update || true
)

# Shows a kernel build's "CC file" lines as a dot for every ten files.
show_progress() {
	local line files=0

	while IFS= read -r line; do
		case $line in
		'  CC '*) ((++files % 10)) || printf . ;;
		'  '[A-Z][A-Z]* | 'Skipping BTF generation'*) ;;
		*) printf '%s\n' "$line" ;;
		esac
	done >&2
	((files < 10)) || echo >&2
}

# kbuild KERNEL_DIRECTORY ARGUMENT...: with the compiler of the kernel's own system.
kbuild() {
	in_system "$(readlink "${1%/*}/system")" \
		make --no-print-directory -j"$(nproc)" -C "$@" 2>&1 | show_progress
}

# Kbuild writes beside the source, so each build has a DIRECTORY of links to it.
link_sources() {
	local file

	mkdir -p "$1"
	find "$1" -xtype l -delete
	(cd "$top" && find Kbuild dkms.conf scripts include drivers tools/testing -type f \
		\( -name '*.[ch]' ! -name '*.mod.c' -o -name 'Kbuild*' -o -name '*.mk' \
		-o -name dkms.conf -o -path 'scripts/*' \) -print0) |
		while IFS= read -rd '' file; do
			[ "$1/$file" -ef "$top/$file" ] && continue
			mkdir -p "$1/$(dirname "$file")"
			ln -sf "$top/$file" "$1/$file"
		done
}

# Unpacks Debian's kernel source into the cache, and prints the folder.
linux_source() (
	set -e
	package=linux-source-6.12 dir=$cache/linux-source
	lock_cache linux-source
	if [ ! -d "$dir" ]; then
		say "Downloading and unpacking $package (once)"
		rm -rf "$dir.new"
		mkdir "$dir.new"
		cd "$dir.new"
		update_cached_apt
		cached_apt apt-get download $package
		dpkg-deb --fsys-tarfile ./*.deb | tar -xO ./usr/src/$package.tar.xz |
			tar -xJ --strip-components=1
		rm ./*.deb
		mv "$dir.new" "$dir"
	fi >&2
	echo "$dir"
)

# configure_kernel DIRECTORY CONFIG: those options, and no others than they need.
configure_kernel() {
	make -s -C "$(linux_source)" O="$1" KCONFIG_ALLCONFIG="$2" allnoconfig
	if grep ^CONFIG_ "$2" | grep -vxFf "$1/.config"; then
		die "the kernel refused these options"
	fi
}

# release_in ROOT VERSION: the release of that system's Linux VERSION.
release_in() {
	basename "$(compgen -G "$1/lib/modules/$2.*")"
}

# as_root COMMAND...: with mounts of its own; for an ordinary user, in a user namespace.
as_root() {
	if [ "$EUID" = 0 ]; then
		unshare --mount "$@"
	else
		unshare --map-auto --map-root-user --mount "$@"
	fi
}

# in_system ROOT COMMAND...: runs in another system, which sees the checkout and the
# cache where we do. ROOT is one of guest/debian's, or empty for this machine.
in_system() {
	[ "$1" ] || {
		"${@:2}"
		return
	}
	# shellcheck disable=SC2016
	as_root bash -ec 'root=$1
		for dir in /dev /proc "$2" "$3"; do
			mount --rbind --mkdir "$dir" "$root$dir"
		done
		exec chroot "$root" env LC_ALL=C TMPDIR=/tmp "${@:4}"' - "$1" "$top" "$cache" "${@:2}"
}
