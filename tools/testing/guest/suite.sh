# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# What a suite in ../suites can call, besides lib.sh. A suite runs under
# "set -e" and reports each result as a line: "ok", "not ok" or "skip", and a name.

# shellcheck source=tools/testing/guest/lib.sh
. "$SOFTHCA_TOP/tools/testing/guest/lib.sh"

DEBUG=/sys/kernel/debug

# check NAME COMMAND...: one test. A function runs in a subshell, where any
# failing command fails the test. Its output is shown only then.
check() {
	local name=$1 log status

	shift
	[[ $name =~ ${CHECK_ONLY-} ]] || return 0
	log=$(mktemp -p /run)
	set +e
	(
		set -eE -o pipefail
		shopt -s inherit_errexit
		trap 'echo "failed: $BASH_COMMAND" >&2' ERR
		trap 'jobs -p | xargs -r kill 2>/dev/null || true' EXIT
		"$@"
	) >"$log" 2>&1
	status=$?
	set -e
	if [ $status = 0 ]; then
		echo "ok $name"
	else
		sed 's/^/# /' "$log"
		echo "not ok $name (status $status)"
	fi
}

# cases LABEL COMMAND...: runs a program of ../programs, which reports its own tests.
cases() {
	local label=$1

	shift
	TEST_LABEL=$label "$@" || echo "not ok $label: $* exited with status $?"
}

# Whether this run has time for slow repeats, as "make test-all" has.
thorough() {
	[ "${TEST_THOROUGH-}" ]
}

# Whether this kernel was built with checks, which cost much time and memory.
instrumented() {
	[[ $SOFTHCA_BUILD == */@(debug|fuzz|kcsan) ]]
}

skip() {
	echo "skip $1 ($2)"
}

# same ACTUAL EXPECTED
same() {
	[ "$1" = "$2" ] && return
	printf 'expected: %s\n     got: %s\n' "$2" "$1" >&2
	return 1
}

# matches TEXT REGEX
matches() {
	[[ $1 =~ $2 ]] && return
	printf 'no match for: %s\n          in: %s\n' "$2" "$1" >&2
	return 1
}

# refused REGEX COMMAND...: the command fails, and says so in these words.
refused() {
	local pattern=$1 output

	shift
	if output=$("$@" 2>&1); then
		echo "succeeded: $*" >&2
		return 1
	fi
	matches "$output" "$pattern"
}

# use_rdma_core PREFIX: its libraries and programs replace Debian's. Our provider stays.
use_rdma_core() {
	export PATH=$1/bin:$PATH LD_LIBRARY_PATH=$1/lib
	rm -r "$1/etc/libibverbs.d"
	ln -s /etc/libibverbs.d "$1/etc"
	# Debian's other providers are not for this release.
	find /etc/libibverbs.d -type f ! -name softhca.driver ! -name rxe.driver -delete
	check "programs use $(basename "$(realpath "$1/lib/libibverbs.so.1")")" \
		matches "$(ldd /usr/lib/softhca/tests/provider_posting)" "$1/lib/libibverbs"
}

# Memory counts as leaked once it is five seconds old, and has not changed between two scans.
nothing_leaked() {
	echo scan >$DEBUG/kmemleak
	sleep 5
	echo scan >$DEBUG/kmemleak
	same "$(head -n 60 $DEBUG/kmemleak)" ''
}

# As one file, since each costs a debug kernel much time. tar cannot read debugfs itself.
save_counts() {
	cp -r --sparse=never "$DEBUG/gcov$SOFTHCA_BUILD/src/drivers" /run
	tar -cf /mnt/counts.tar -C /run --exclude='*.gcno' drivers
}

run_suite() {
	set -e
	! instrumented || mount -t debugfs debug $DEBUG
	[ ! -e $DEBUG/kmemleak ] || echo scan=off >$DEBUG/kmemleak
	[ ! -e $DEBUG/kcsan ] || echo on >$DEBUG/kcsan
	trap 'echo "# the suite stopped before its end"; exit 1' EXIT
	# shellcheck source=/dev/null
	. "$1"
	trap - EXIT
	check "every module unloads" unload_modules
	[ ! "${SOFTHCA_TWO_GUESTS-}" ] || check "every module unloads in the far guest" far unload_modules
	[ ! -e $DEBUG/kmemleak ] || check "no memory has leaked" nothing_leaked
	[ ! -d "$DEBUG/gcov$SOFTHCA_BUILD" ] || ! mountpoint -q /mnt || save_counts
}
