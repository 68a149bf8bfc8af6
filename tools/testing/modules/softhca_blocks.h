/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef SOFTHCA_BLOCKS_H
#define SOFTHCA_BLOCKS_H

/* Takes the place of __sanitizer_cov_trace_pc(). */
void softhca_block_reached(void);

#endif
