/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef COMPAT_UVERBS_H
#define COMPAT_UVERBS_H

#include <rdma/ib_umem.h>

static inline void set_active_speed_ex(struct ib_uverbs_query_port_resp_ex *port, u32 speed)
{
#ifdef HAVE_ACTIVE_SPEED_EX
	port->active_speed_ex = speed;
#endif
}

#ifndef HAVE_UMEM_CHECK_REREG
int ib_umem_check_rereg(struct ib_umem *umem, int flags, int new_access_flags);
#endif

#endif
