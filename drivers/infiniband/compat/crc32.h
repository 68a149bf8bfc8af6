/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* shca_crc32() is crc32_le() at the processor's full speed. */
#ifndef COMPAT_CRC32_H
#define COMPAT_CRC32_H

#include <linux/crc32.h>

#ifdef HAVE_ARCH_CRC32
#define shca_crc32 crc32_le
static inline int shca_crc32_init(void) { return 0; }
static inline void shca_crc32_exit(void) { }
#else
u32 shca_crc32(u32 crc, const void *data, size_t length);
int shca_crc32_init(void);
void shca_crc32_exit(void);
#endif

#endif
