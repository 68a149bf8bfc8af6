# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

# libibverbs appends the number of its private ABI to a provider's name; see release.c.
PROVIDER := $(O)/provider/libsofthca-rdmav34.so
PROVIDER_LINKS := $(foreach abi,57 59 64 65,$(O)/provider/libsofthca-rdmav$(abi).so)
PROVIDERDIR ?= $(LIBDIR)/libibverbs
# Fixed when libibverbs was built, whatever our prefix is.
VERBSCONFDIR ?= /etc/libibverbs.d

all: $(PROVIDER) $(PROVIDER_LINKS)

# For tests: HAVE_WR_FLUSH and its like, for the builders that this release of rdma-core has.
VERBS_HEADER := $(filter %/infiniband/verbs.h, \
	$(shell $(CC) $(CPPFLAGS) -M -include infiniband/verbs.h -xc /dev/null))
BUILDERS := $(shell grep -owE 'wr_(flush|atomic_write)' $(VERBS_HEADER) </dev/null | \
	sort -u | tr a-z A-Z)
override CPPFLAGS += $(addprefix -DHAVE_,$(BUILDERS))

$(call objects,provider): override CFLAGS += -fvisibility=hidden

$(PROVIDER): $(call objects,provider)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs -o $@ $^ -libverbs -ldl -pthread

$(PROVIDER_LINKS): | $(PROVIDER)
	ln -sf $(notdir $(PROVIDER)) $@

install: install-provider
install-provider: $(PROVIDER) $(PROVIDER_LINKS)
	install -D -m 644 -t $(DESTDIR)$(PROVIDERDIR) $<
	cp -Pf -t $(DESTDIR)$(PROVIDERDIR) $(PROVIDER_LINKS)
	echo 'driver $(PROVIDERDIR)/libsofthca' | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(VERBSCONFDIR)/softhca.driver
	install -D -m 644 -t $(DESTDIR)$(MANDIR)/man7 provider/man/softhca.7

.PHONY: install-provider

# The example is installed both built and as source, to copy from.
all: $(O)/examples/fcs_receive

$(O)/examples/fcs_receive: $(O)/examples/fcs_receive.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -libverbs -lz

install: install-examples
install-examples: $(O)/examples/fcs_receive
	install -D $< $(DESTDIR)$(BINDIR)/softhca-fcs-receive
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/doc/softhca/examples examples/fcs_receive.c

.PHONY: install-examples
