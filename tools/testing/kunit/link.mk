# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Follows the top Kbuild in a UML build. Links our code into the finished kernel
# with the kernel's own script, which spares a walk through its whole tree. We
# come last, so the network stack is up when our parts start. The script would
# run make only to renew the time stamp.

always-y += linux

$(obj)/linux: export KBUILD_LDS := arch/um/kernel/vmlinux.lds
$(obj)/linux: export KBUILD_VMLINUX_LIBS := -Wl,--whole-archive $(obj)/built-in.a \
	-Wl,--no-whole-archive lib/lib.a
$(obj)/linux: $(obj)/built-in.a vmlinux.a
	$(Q)MAKE=true $(srctree)/scripts/link-vmlinux.sh "$(LD)" "$(KBUILD_LDFLAGS)" ""
	$(Q)mv vmlinux $@
