# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

KDIR ?= /lib/modules/$(shell uname -r)/build

# The guest kernels that make test covers, and the suites that it runs (all).
KERNELS ?= 6.12 6.1
SUITES ?=

modules:
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

modules_install:
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules_install

tools:
	$(MAKE) -C tools

tools_install:
	$(MAKE) -C tools install DESTDIR=$(if $(DESTDIR),$(abspath $(DESTDIR)))

test:
	@tools/testing/run $(addprefix -k ,$(KERNELS)) $(SUITES)

clean:
	rm -rf build Module.symvers modules.order .*.cmd .module-common.o
	find drivers -type f \( -name '*.ko' -o -name '*.o' -o -name '*.mod' -o -name '*.mod.c' \
		-o -name '.*.cmd' -o -name modules.order \) -delete

.PHONY: modules modules_install tools tools_install test clean
