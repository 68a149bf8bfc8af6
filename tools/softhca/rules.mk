# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

all: $(O)/softhca/softhca

$(O)/softhca/softhca: $(call objects,softhca) $(LIBIBCM)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -libverbs -libumad -ljson-c -lpcap

install: install-command
install-command: $(O)/softhca/softhca
	install -D -t $(DESTDIR)$(BINDIR) $<
	install -D -m 644 -t $(DESTDIR)$(MANDIR)/man1 $(wildcard softhca/man/*.1)
	install -D -m 644 -t $(DESTDIR)$(MANDIR)/man7 $(wildcard softhca/man/*.7)
	install -D -m 644 -t $(DESTDIR)$(UNITDIR) softhca/softhca@.service

.PHONY: install-command
