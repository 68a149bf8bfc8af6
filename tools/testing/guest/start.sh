# shellcheck shell=bash disable=SC2154
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The rest of the guest's first process: installs what was built, runs the
# script and powers off. guest/boot sets top, version and interactive.

export PATH=/usr/sbin:/usr/bin:/usr/lib/softhca/tests HOME=/root LC_ALL=C
export SOFTHCA_TOP=$top SOFTHCA_BUILD=$top/build/$version
ulimit -l unlimited
ip link set lo up
cp -r --remove-destination "$top/build/root/." /
mount --bind "$SOFTHCA_BUILD/ours/lib/modules" /lib/modules
cd /run || exit

if [ "$interactive" ]; then
	setsid --ctty --wait bash /run/script <>/dev/ttyS1 >&0 2>&0
else
	stty -F /dev/ttyS1 -onlcr
	bash /run/script </dev/null >/dev/ttyS1 2>&1
fi
echo "guest-status $?"

sync
# Setting a terminal waits until its output has left.
stty -F /dev/ttyS1 onlcr
stty -F /dev/ttyS0 onlcr
echo o >/proc/sysrq-trigger
sleep infinity
