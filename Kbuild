# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# CORE=stock builds the driver alone. TEST_MODULES=m adds what only tests load.

include $(src)/drivers/infiniband/compat/Kbuild.include

subdir-ccflags-y += -I$(src)/include -I$(src)/drivers/infiniband
# Our exports borrow the kernel's symbol CRCs, which is honest only while the
# compiler checks each definition against the kernel's own declaration.
subdir-ccflags-y += -Werror=missing-prototypes

export SOFTHCA_ROOT := $(src)

# Built into a kernel, as for KUnit, the parts start in this order.
ifneq ($(CORE),stock)
obj-m += $(addprefix drivers/infiniband/,core/ uverbs/ umad/ cm/ ucm/ cma/ ucma/)
endif
obj-m += drivers/infiniband/softhca/

obj-$(TEST_MODULES) += tools/testing/modules/
obj-$(KUNIT_SUITES) += tools/testing/kunit/
