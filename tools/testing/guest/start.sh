# shellcheck shell=bash disable=SC2154
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The rest of the guest's first process: installs what was built, runs the
# script and powers off. guest/boot sets top, version, shared and interactive.

export PATH=/usr/sbin:/usr/bin:/usr/lib/softhca/tests HOME=/run LC_ALL=C
export SOFTHCA_TOP=$top SOFTHCA_BUILD=$top/build/$version
ulimit -l unlimited
ip link set lo up
cp -r --remove-destination "$top/build/root/." /
mount --bind "$SOFTHCA_BUILD/ours/lib/modules" /lib/modules
[ ! "$shared" ] || mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000 shared /mnt
cd /run || exit

if [ "$interactive" ]; then
	setsid --ctty --wait bash /run/script <>/dev/ttyS1 >&0 2>&0
else
	stty -F /dev/ttyS1 -onlcr
	bash /run/script </dev/null >/dev/ttyS1 2>&1
fi
echo "guest-status $?"
# A script may have silenced the console: B, D, W and L among the taints still tell.
((!($(</proc/sys/kernel/tainted) & 0x42a0))) || echo "WARNING: the kernel is tainted by a fault"

sync
# Setting a terminal waits until its output has left.
stty -F /dev/ttyS1 onlcr
stty -F /dev/ttyS0 onlcr
echo o >/proc/sysrq-trigger
# The root file system is going away, so no program can be started.
while true; do
	read -r </dev/ttyS0
done
