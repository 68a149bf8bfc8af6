// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Receive-side scaling: the Toeplitz hash of a frame's addresses and ports. */
#include "headers.h"

struct toeplitz {
	/* The key from the bit that goes with the next bit of input. */
	const __be16 *key;
	u32 hash;
};

/* Each set bit of input adds the 32 bits of key that begin at its position. */
static void toeplitz_add(struct toeplitz *state, const void *input, unsigned int halfwords)
{
	for (const __be16 *next = input; halfwords--; next++) {
		const __be16 *key = state->key++;
		u64 window = (u64)ntohs(key[0]) << 32 | (u64)ntohs(key[1]) << 16 | ntohs(key[2]);

		for (unsigned long bits = be16_to_cpup(next); bits; bits &= bits - 1)
			state->hash ^= window >> (__ffs(bits) + 1);
	}
}

/* @fields has the source in bit 0 and the destination in bit 1, as @pair has them. */
static void toeplitz_add_pair(struct toeplitz *state, u32 fields, const void *pair,
			      unsigned int halfwords)
{
	if (fields & BIT(0))
		toeplitz_add(state, pair, halfwords);
	if (fields & BIT(1))
		toeplitz_add(state, pair + 2 * halfwords, halfwords);
}

/* The input is the chosen fields that the frame has, so a frame without any hashes to 0. */
u32 shca_rss_hash(const struct softhca_create_rss_qp *rss, const struct shca_headers *headers)
{
	const struct shca_layers *layers = &headers->key.outer;
	bool v4 = layers->present & SHCA_HAS_IPV4;
	u32 address = v4 ? SOFTHCA_HASH_SRC_IPV4 : SOFTHCA_HASH_SRC_IPV6;
	u32 port = layers->protocol == IPPROTO_TCP ? SOFTHCA_HASH_SRC_PORT_TCP :
						     SOFTHCA_HASH_SRC_PORT_UDP;
	struct toeplitz state = { .key = (const __be16 *)rss->toeplitz_key };

	/* The last 32 bits of key begin at the last bit of the longest input. */
	BUILD_BUG_ON(sizeof(layers->addresses) + sizeof(layers->ports) + sizeof(u32) >
		     SOFTHCA_HASH_KEY_SIZE);

	/* The addresses of a frame without IP are 0, and add nothing. */
	toeplitz_add_pair(&state, rss->hash_fields >> __ffs(address), layers->addresses,
			  v4 ? 2 : 8);
	/* All fragments of a datagram must reach the same queue. */
	if (layers->present & SHCA_HAS_PORTS && !headers->fragment)
		toeplitz_add_pair(&state, rss->hash_fields >> __ffs(port), layers->ports, 1);
	return state.hash;
}
