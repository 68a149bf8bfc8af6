// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Before Linux 6.14 only the crypto API reaches the accelerated CRC-32. */

#include <crypto/hash.h>
#include <linux/module.h>

#include "crc32.h"

#ifndef HAVE_ARCH_CRC32

/* Below this, saving the vector registers costs more than they gain. */
#define ACCELERATED_FROM 128

static struct crypto_shash *algorithm __read_mostly;

u32 shca_crc32(u32 crc, const void *data, size_t length)
{
	u8 space[sizeof(struct shash_desc) + sizeof(crc)] __aligned(ARCH_SLAB_MINALIGN);
	struct shash_desc *desc = (struct shash_desc *)space;
	u32 *state = shash_desc_ctx(desc);

	if (length < ACCELERATED_FROM)
		return crc32_le(crc, data, length);

	desc->tfm = algorithm;
	*state = crc;
	crypto_shash_update(desc, data, length);
	return *state;
}

int shca_crc32_init(void)
{
	algorithm = crypto_alloc_shash("crc32", 0, 0);
	if (IS_ERR(algorithm))
		return PTR_ERR(algorithm);

	/* The state has to be the bare CRC register. */
	if (crypto_shash_descsize(algorithm) != sizeof(u32)) {
		crypto_free_shash(algorithm);
		return -EOPNOTSUPP;
	}
	return 0;
}

void shca_crc32_exit(void)
{
	crypto_free_shash(algorithm);
}

MODULE_SOFTDEP("pre: crc32");

#endif
