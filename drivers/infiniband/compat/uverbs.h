/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef COMPAT_UVERBS_H
#define COMPAT_UVERBS_H

#include <rdma/ib_umem_odp.h>

static inline void set_active_speed_ex(struct ib_uverbs_query_port_resp_ex *port, u32 speed)
{
#ifdef HAVE_ACTIVE_SPEED_EX
	port->active_speed_ex = speed;
#endif
}

/*
 * Older kernels pin a shared copy-on-write page, such as the zero page, which the
 * program's next store then leaves behind. A forced write makes it the program's own.
 */
#ifdef HAVE_SHARED_READ_ONLY_PINS
#define FOLL_READ_ONLY_PIN (FOLL_WRITE | FOLL_FORCE)
#else
#define FOLL_READ_ONLY_PIN 0
#endif

#ifndef HAVE_UMEM_CHECK_REREG
int ib_umem_check_rereg(struct ib_umem *umem, int flags, int new_access_flags);
#endif

/* Newer kernels reach it through ib_umem_get_attr_or_va() alone. */
#ifdef HAVE_UMEM_GET_VA
struct ib_umem *ib_umem_get(struct ib_device *device, unsigned long addr, size_t size, int access);
#endif

/* Only the rxe of kernels with this layout uses the core's on-demand paging. */
#if defined(HAVE_ODP_PFN_LIST) && defined(CONFIG_INFINIBAND_ON_DEMAND_PAGING)
#define HAVE_ODP_UMEM
#endif

/* Returns whether @umem was one of ib_umem_odp_get(). */
static inline bool release_odp_umem(struct ib_umem *umem)
{
#ifdef HAVE_ODP_UMEM
	if (umem->is_odp) {
		ib_umem_odp_release(to_ib_umem_odp(umem));
		return true;
	}
#endif
	return false;
}

#endif
