/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The data path cannot wait for a page. It leaves a fault to a worker and gives up
 * for now; the worker brings in the pages and has the QP try again.
 */
#ifndef SHCA_FAULT_H
#define SHCA_FAULT_H

#include "softhca/device.h"

struct shca_fault;
struct shca_pager;

/* Who reaches for memory: one half of a QP, or a work queue. Under its owner's lock. */
struct shca_accessor {
	u32 qpn;
	struct shca_fault *fault;
};

/*
 * Asks for the page at @address, and for some of the @length bytes from there.
 * Returns -EAGAIN, or -EACCES if that page was asked for last and cannot be had.
 */
int shca_fault_raise(struct shca_accessor *accessor, struct shca_device *dev,
		     struct shca_pager *pager, unsigned long address, u32 length, bool write);
bool shca_fault_pending(const struct shca_accessor *accessor);
void shca_fault_forget(struct shca_accessor *accessor);

int shca_fault_init(void);
void shca_fault_exit(void);

#endif
