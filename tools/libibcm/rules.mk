# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

LIBIBCM := $(O)/libibcm/libibcm.so.1

all: $(LIBIBCM)

$(LIBIBCM): $(call objects,libibcm) libibcm/libibcm.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,defs,-soname,$(@F) \
		-Wl,--version-script,libibcm/libibcm.map -o $@ $(filter %.o,$^) -pthread

install: install-libibcm
install-libibcm: $(LIBIBCM)
	install -D -m 644 -t $(DESTDIR)$(LIBDIR) $<
	ln -sf $(<F) $(DESTDIR)$(LIBDIR)/libibcm.so
	install -D -m 644 -t $(DESTDIR)$(INCLUDEDIR)/infiniband libibcm/include/infiniband/cm.h
	install -D -m 644 -t $(DESTDIR)$(INCLUDEDIR)/rdma $(TOP)/include/uapi/rdma/ib_user_cm.h
	sed 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|' libibcm/libibcm.pc.in | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(LIBDIR)/pkgconfig/libibcm.pc
	install -D -m 644 -t $(DESTDIR)$(MANDIR)/man7 libibcm/man/libibcm.7
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/doc/softhca/examples examples/cm_hello.c
	$(if $(DESTDIR),,-ldconfig)

.PHONY: install-libibcm
