/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The parts of libfuzz.so, which is preloaded into programs. */
#ifndef FUZZ_PRELOAD_H
#define FUZZ_PRELOAD_H

#include "engine.h"

enum node { NO_NODE, UVERBS, UMAD, UCM, UCMA };

enum node node_of(int fd);
/* Some processes change most of their calls, and others get far before they change one. */
bool takes_this_turn(void);
/* Comes before each doorbell, which is the write() of @message. */
void fuzz_rings(int fd, const void *message, size_t length);

#endif
