# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

FUZZ := $(O)/testing/fuzz
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all

$(FUZZ)/libfuzz.so: $(addprefix $(FUZZ)/,calls.o rings.o engine.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^ -pthread

$(FUZZ)/fuzz_wire: $(FUZZ)/wire.o $(FUZZ)/engine.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lz -pthread

$(FUZZ)/reader/%.o: softhca/fabric/%.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -fsanitize-coverage=trace-pc -ffunction-sections \
		-MMD -MP -c -o $@ $<

$(FUZZ)/fuzz_topology: $(addprefix $(FUZZ)/,topology.o engine.o reader/file.o reader/topology.o \
		reader/print.o)
	$(CC) $(CFLAGS) $(LDFLAGS) $(SANITIZE) -Wl,--gc-sections,--wrap=errx -o $@ $^

install-tests: $(addprefix $(FUZZ)/,libfuzz.so fuzz_wire fuzz_topology)
