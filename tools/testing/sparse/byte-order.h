/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Shown to sparse before each user-space file: the C library's conversions know
 * nothing of __be32 and its kin. htons() and htonl() stay plain, as the socket
 * structures that they fill are.
 */
#include <endian.h>
#include <linux/types.h>

#undef htobe16
#undef htobe32
#undef htobe64
#undef be16toh
#undef be32toh
#undef be64toh
#undef htole16
#undef htole32
#undef htole64
#undef le16toh
#undef le32toh
#undef le64toh

#define TO_ORDER(type, value)		((__attribute__((force)) type)((value) + 0U))
#define FROM_ORDER(type, plain, value)	((__attribute__((force)) plain)(type) { value })

#define htobe16(value) TO_ORDER(__be16, value)
#define htobe32(value) TO_ORDER(__be32, value)
#define htobe64(value) TO_ORDER(__be64, value)
#define be16toh(value) FROM_ORDER(__be16, __u16, value)
#define be32toh(value) FROM_ORDER(__be32, __u32, value)
#define be64toh(value) FROM_ORDER(__be64, __u64, value)
#define htole16(value) TO_ORDER(__le16, value)
#define htole32(value) TO_ORDER(__le32, value)
#define htole64(value) TO_ORDER(__le64, value)
#define le16toh(value) FROM_ORDER(__le16, __u16, value)
#define le32toh(value) FROM_ORDER(__le32, __u32, value)
#define le64toh(value) FROM_ORDER(__le64, __u64, value)
