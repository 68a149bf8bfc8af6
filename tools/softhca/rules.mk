# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

all: $(O)/softhca/softhca

$(O)/softhca/softhca: $(call objects,softhca) $(call objects,softhca/fabric) $(LIBIBCM)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -libverbs -libumad -ljson-c -lpcap -lnl-genl-3 -lnl-3

$(O)/softhca/fabric/kernel.o: override CPPFLAGS += -isystem /usr/include/libnl3

install: install-command
install-command: $(O)/softhca/softhca
	install -D -t $(DESTDIR)$(BINDIR) $<
	install -D -m 644 -t $(DESTDIR)$(MANDIR)/man1 $(wildcard softhca/man/*.1)
	install -D -m 644 -t $(DESTDIR)$(MANDIR)/man7 $(wildcard softhca/man/*.7)
	install -D -m 644 -t $(DESTDIR)$(UNITDIR) softhca/softhca@.service

.PHONY: install-command
