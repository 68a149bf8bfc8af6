// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The format is in the writer's byte order, which its first block shows. */

#include <linux/if_ether.h>
#include <pcap/dlt.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "pcapng.h"

enum block_type {
	INTERFACE_BLOCK = 1,
	STATISTICS_BLOCK = 5,
	PACKET_BLOCK = 6,
	SECTION_BLOCK = 0x0a0d0d0a,
};

enum option_code {
	END_OF_OPTIONS = 0,
	IF_NAME = 2,
	IF_TSRESOL = 9,
	IF_FCSLEN = 13,
	ISB_IFRECV = 4,
	ISB_FILTERACCEPT = 6,
	ISB_OSDROP = 7,
};

#define BYTE_ORDER_MAGIC	0x1a2b3c4d
#define NANOSECOND_DIGITS	9

/* Every piece of a block is padded to whole words. */
struct piece {
	const void *bytes;
	size_t size;
	/* An option begins with its code and its size. */
	bool is_option;
	uint16_t code;
};

#define PIECE(object)		{ .bytes = &(object), .size = sizeof(object) }
#define OPTION(code, bytes, size) { bytes, size, true, code }
#define NUMBER(code, object)	OPTION(code, &(object), sizeof(object))
#define END			OPTION(END_OF_OPTIONS, "", 0)

static void write_block(FILE *file, uint32_t type, const struct piece *pieces, size_t count)
{
	uint32_t length = sizeof(type) + 2 * sizeof(length), zeros = 0;

	for (size_t i = 0; i < count; i++)
		length += roundup(pieces[i].size, sizeof(zeros)) +
			  (pieces[i].is_option ? 2 * sizeof(uint16_t) : 0);

	fwrite_unlocked(&type, sizeof(type), 1, file);
	fwrite_unlocked(&length, sizeof(length), 1, file);
	for (size_t i = 0; i < count; i++) {
		uint16_t head[] = { pieces[i].code, pieces[i].size };

		fwrite_unlocked(head, sizeof(head), pieces[i].is_option, file);
		fwrite_unlocked(pieces[i].bytes, 1, pieces[i].size, file);
		fwrite_unlocked(&zeros, 1, -pieces[i].size % sizeof(zeros), file);
	}
	fwrite_unlocked(&length, sizeof(length), 1, file);
}

#define WRITE_BLOCK(file, type, ...) do {					\
	const struct piece pieces[] = { __VA_ARGS__ };				\
										\
	write_block(file, type, pieces, sizeof(pieces) / sizeof(*pieces));	\
} while (0)

void pcapng_begin(FILE *file, const char *interface, uint32_t snap_length)
{
	uint8_t resolution = NANOSECOND_DIGITS, fcs_length = ETH_FCS_LEN;
	uint16_t version[] = { 1, 0 }, link_type[] = { DLT_EN10MB, 0 };
	uint32_t magic = BYTE_ORDER_MAGIC;
	size_t name_length = strlen(interface);
	int64_t unknown_length = -1;

	WRITE_BLOCK(file, SECTION_BLOCK, PIECE(magic), PIECE(version), PIECE(unknown_length));
	WRITE_BLOCK(file, INTERFACE_BLOCK, PIECE(link_type), PIECE(snap_length),
		    OPTION(IF_NAME, interface, name_length), NUMBER(IF_TSRESOL, resolution),
		    NUMBER(IF_FCSLEN, fcs_length), END);
}

/* This block and the next begin with the number of the interface. */
void pcapng_add(FILE *file, uint64_t time, const void *frame, uint32_t captured, uint32_t length)
{
	uint32_t head[] = { 0, time >> 32, time, captured, length };

	WRITE_BLOCK(file, PACKET_BLOCK, PIECE(head), { .bytes = frame, .size = captured });
}

void pcapng_end(FILE *file, uint64_t time, const struct pcapng_totals *totals)
{
	uint32_t head[] = { 0, time >> 32, time };

	WRITE_BLOCK(file, STATISTICS_BLOCK, PIECE(head), NUMBER(ISB_IFRECV, totals->received),
		    NUMBER(ISB_FILTERACCEPT, totals->accepted), NUMBER(ISB_OSDROP, totals->dropped),
		    END);
}
