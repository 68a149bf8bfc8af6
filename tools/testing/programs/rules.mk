# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Each C file here is a program that suites run in the guest. One named NAME_abi.c
# is also built for 32 bits, as NAME_abi-m32, with the harness and libc alone.

TEST_PROGRAMS := $(basename $(call objects,testing/programs))
TEST_PROGRAMS += $(addsuffix -m32,$(filter %_abi,$(TEST_PROGRAMS)))
TEST_LIBRARY := $(O)/testing/programs/libtest.a

$(TEST_LIBRARY): $(call objects,testing/programs/lib)
	rm -f $@
	$(AR) rcs $@ $^

# Only gcc-multilib, which conflicts with cross compilers, would show -m32 <asm/*.h>.
$(O)/testing/programs/%-m32: testing/programs/%.c $(wildcard testing/programs/lib/*.h) \
		testing/programs/lib/harness.c
	$(CC) $(CPPFLAGS) $(CFLAGS) -m32 -idirafter /usr/include/x86_64-linux-gnu \
		-o $@ $(filter %.c,$^) -pthread

$(O)/testing/programs/%: $(O)/testing/programs/%.o $(TEST_LIBRARY) $(LIBIBCM)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed -libverbs -lrdmacm -libumad -lz -pthread

$(filter %/mpi_job %/mpi_bench,$(TEST_PROGRAMS)): $(O)/%: %.c
	@mkdir -p $(@D)
	mpicc.openmpi $(CFLAGS) $(LDFLAGS) -o $@ $<

install-tests: $(TEST_PROGRAMS)
	$(if $^,install -D -t $(DESTDIR)/usr/lib/softhca/tests $^)

.PHONY: install-tests
