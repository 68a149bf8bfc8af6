# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# User space. Each part's rules.mk adds to "all" and "install"; what is built
# goes under $(O).

TOP := $(abspath ..)
O ?= $(TOP)/build/tools

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
UNITDIR ?= $(PREFIX)/lib/systemd/system

CFLAGS ?= -O2 -g
override CFLAGS += -std=gnu11 -fPIC -Wall -Wextra -Wno-unused-parameter -Wmissing-prototypes
override CPPFLAGS += -D_GNU_SOURCE -I$(TOP)/include/uapi -I$(TOP)/tools/libibcm/include

# $(call objects,DIRECTORY) names the objects of a directory's C files.
objects = $(patsubst %.c,$(O)/%.o,$(wildcard $(1)/*.c))

all:
install: all

include provider/rules.mk libibcm/rules.mk softhca/rules.mk testing/programs/rules.mk testing/fuzz/rules.mk

$(O)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(wildcard $(O)/*/*.d $(O)/*/*/*.d $(O)/*/*/*/*.d)

.PHONY: all install
.SECONDARY:
