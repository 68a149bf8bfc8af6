/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the rest of the driver asks of regions and windows. */
#ifndef SHCA_MEMORY_H
#define SHCA_MEMORY_H

#include "softhca/device.h"

#define SHCA_MAX_FAST_PAGES	512
#define SHCA_MAX_DEVICE_MEMORY	SZ_1M

/* What a send queue does by itself. They need softirqs off, and return 0 or an errno. */
int shca_window_bind(const struct ib_pd *pd, u32 qpn, const struct softhca_send_wr *wr);
/* @wr->bind describes the region: its range, its rights, and in @rkey its new key. */
int shca_fast_register(const struct ib_pd *pd, const struct softhca_send_wr *wr);

/* Closes a fast region or a window of type 2. @peer_qpn is the QP that a peer asks through, or 0. */
int shca_invalidate(const struct ib_pd *pd, u32 peer_qpn, u32 value);

int shca_dm_mmap(struct ib_ucontext *context, struct vm_area_struct *vma);

extern const struct ib_device_ops shca_region_ops;
extern const struct ib_device_ops shca_fast_ops;
extern const struct ib_device_ops shca_window_ops;
extern const struct ib_device_ops shca_dm_ops;
extern const struct ib_device_ops shca_fault_ops;

#endif
