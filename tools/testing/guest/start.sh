# shellcheck shell=bash disable=SC2154
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The rest of the guest's first process: installs what was built, runs the
# script and powers off. guest/boot sets the variables in lower case.

export PATH=/usr/sbin:/usr/bin:/usr/lib/softhca/tests HOME=/run LC_ALL=C
export SOFTHCA_TOP=$top SOFTHCA_BUILD=$top/build/$version
ulimit -l unlimited
if [ ! "$system" ]; then
	ip link set lo up
	[ -d "$SOFTHCA_BUILD/root" ] && built=$SOFTHCA_BUILD/root || built=$top/build/root
	cp -r --remove-destination "$built/." /
	mount --bind "$SOFTHCA_BUILD/ours/lib/modules" /lib/modules
elif [ $$ = 1 ]; then
	# systemd comes back to this file when it has booted.
	install -D -m 644 -t /run/systemd/system "$top/tools/testing/guest/script.service"
	exec /lib/systemd/systemd --unit=script.service --show-status=no
fi
[ ! "$shared" ] || mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000 shared /mnt
cd /run || exit

if [ "$two_guests" ]; then
	export SOFTHCA_TWO_GUESTS=y
	# shellcheck source=tools/testing/guest/lib.sh
	. "$top/tools/testing/guest/lib.sh"
	modprobe virtio_net
	if [ "$far_guest" ]; then
		hostname far
		ip link set eth0 name vb
		interface_up vb 192.0.2.2/24 2001:db8::2/64
		# Nothing but the first guest is on the cable.
		exec busybox nc -ll -p "$FAR_GUEST_PORT" -e /usr/bin/env --default-signal bash
	fi
	hostname near
	ip link set eth0 name va
	interface_up va 192.0.2.1/24 2001:db8::1/64
	until (far true) 2>/dev/null; do
		sleep 0.2
	done
fi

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
