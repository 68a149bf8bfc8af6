// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Counts the basic blocks that our modules have reached, for the fuzzer. They are built
 * for KCOV, and linked to this in its place: KCOV sees one task's system calls, while
 * packets and MADs are parsed in softirqs and workers.
 */
#include <linux/module.h>
#include <linux/sizes.h>

#include "softhca_blocks.h"

/* More than all our code, so that no two blocks share a bit. */
#define SPAN SZ_32M

static DECLARE_BITMAP(seen, SPAN / 4);
static atomic_t reached;
module_param_named(reached, reached.counter, int, 0444);
MODULE_PARM_DESC(reached, "How many blocks have run");

void notrace __no_sanitize_address softhca_block_reached(void)
{
	unsigned long bit = _RET_IP_ % SPAN / 4;

	if (!(seen[BIT_WORD(bit)] & BIT_MASK(bit)) && !arch_test_and_set_bit(bit, seen))
		arch_atomic_inc(&reached);
}
EXPORT_SYMBOL_GPL(softhca_block_reached);

MODULE_DESCRIPTION("Coverage for the fuzzer");
MODULE_LICENSE("Dual BSD/GPL");
