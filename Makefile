# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

KDIR ?= /lib/modules/$(shell uname -r)/build

# The kernels of guests and checks; then, for make test, the suites (all) and how many run at once.
ALL_KERNELS := 6.12 6.1
KERNELS ?= 6.12
SUITES ?=
# A guest has two CPUs, which wait for each other: sharing them costs more than it gains.
GUESTS ?= $(shell n=$$(($$(nproc) / 2)); echo $$((n < 1 ? 1 : n > 4 ? 4 : n)))
# For make bench: options of tools/testing/bench/run.
BENCH ?=

modules:
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

# A kernel that our core does not build for still gets the driver.
dkms_modules:
	$(MAKE) modules || $(MAKE) CORE=stock modules

# The driver alone. Our core has the stock core's module names, and needs the rules
# that DKMS installs.
modules_install:
	$(MAKE) -C $(KDIR) M=$(CURDIR) CORE=stock modules
	$(MAKE) -C $(KDIR) M=$(CURDIR) CORE=stock modules_install

tools:
	$(MAKE) -C tools

tools_install:
	$(MAKE) -C tools install DESTDIR=$(if $(DESTDIR),$(abspath $(DESTDIR)))

deb:
	@scripts/build-deb build/deb

dependencies:
	@tools/testing/dependencies

demo: dependencies
	@tools/testing/demo/run $(firstword $(KERNELS))

test-all: KERNELS = $(ALL_KERNELS) 7 debug kcsan fuzz
test test-all: dependencies
	@tools/testing/run $(if $(filter test-all,$@),-ac) -j $(GUESTS) $(addprefix -k ,$(KERNELS)) $(SUITES)

lint: KERNELS = $(ALL_KERNELS)
lint: dependencies
	@tools/testing/lint $(addprefix -k ,$(KERNELS))

shell: dependencies
	@tools/testing/shell $(firstword $(KERNELS))

bench: dependencies
	@tools/testing/bench/run -k $(firstword $(KERNELS)) $(BENCH)

clean:
	rm -rf build Module.symvers modules.order .*.cmd .module-common.o
	find drivers -type f \( -name '*.ko' -o -name '*.o' -o -name '*.mod' -o -name '*.mod.c' \
		-o -name '.*.cmd' -o -name modules.order \) -delete

.PHONY: modules dkms_modules modules_install tools tools_install deb
.PHONY: dependencies demo test test-all lint shell bench clean
