# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

include $(src)/drivers/infiniband/compat/Kbuild.include

subdir-ccflags-y += -I$(src)/include -I$(src)/drivers/infiniband
# Our exports borrow the kernel's symbol CRCs, which is honest only while the
# compiler checks each definition against the kernel's own declaration.
subdir-ccflags-y += -Werror=missing-prototypes

export SOFTHCA_ROOT := $(src)

parts := softhca
ifneq ($(CORE),stock)
parts += core uverbs umad cm ucm
endif

obj-m += $(foreach part,$(parts),$(if $(wildcard $(src)/drivers/infiniband/$(part)/Kbuild),drivers/infiniband/$(part)/))
