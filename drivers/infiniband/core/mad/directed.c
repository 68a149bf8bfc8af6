// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Directed routes, at their two ends. Our ports are adapters', which pass nothing on.
 *
 * The hop pointer is 0 at the requester, 1 to hop_cnt on the links, and hop_cnt + 1 at
 * the responder. Where a route begins or ends with a stretch that goes by LID, a switch
 * takes the step that would be ours.
 */

#include <rdma/ib_smi.h>

#include "mad.h"

static bool is_sane(const struct ib_smp *smp)
{
	return smp->hop_cnt < IB_SMP_MAX_PATH_HOPS && smp->hop_ptr <= smp->hop_cnt + 1;
}

static u8 destination(struct ib_smp *smp)
{
	return ib_get_smp_direction(smp) ? 0 : smp->hop_cnt + 1;
}

static void step(struct ib_smp *smp)
{
	smp->hop_ptr += ib_get_smp_direction(smp) ? -1 : 1;
}

/* Readies an SMP for leaving @port. Returns 1 if it is for that port itself, 0, or -EINVAL. */
int mad_smp_depart(struct ib_smp *smp, u32 port)
{
	bool returning = ib_get_smp_direction(smp);
	__be16 near = returning ? smp->dr_dlid : smp->dr_slid;
	__be16 far = returning ? smp->dr_slid : smp->dr_dlid;

	if (!is_sane(smp))
		return -EINVAL;
	if (smp->hop_ptr == destination(smp))
		return 1;
	if (near != IB_LID_PERMISSIVE)
		return 0;
	if (smp->hop_ptr != (returning ? smp->hop_cnt + 1 : 0))
		return -EINVAL;

	step(smp);
	if (!smp->hop_cnt)
		return far == IB_LID_PERMISSIVE ? 1 : -EINVAL;
	return (returning ? smp->return_path : smp->initial_path)[smp->hop_ptr] == port ? 0 : -EINVAL;
}

/* Takes the last step of an SMP that has come to @port. False if it is not for us. */
bool mad_smp_arrive(struct ib_smp *smp, u32 port)
{
	bool returning = ib_get_smp_direction(smp);

	if (!is_sane(smp))
		return false;
	if (smp->hop_ptr == destination(smp))
		return true;
	if ((returning ? smp->dr_slid : smp->dr_dlid) != IB_LID_PERMISSIVE)
		return false;

	if (!returning && smp->hop_ptr)
		smp->return_path[smp->hop_ptr] = port;
	step(smp);
	return smp->hop_ptr == destination(smp);
}
