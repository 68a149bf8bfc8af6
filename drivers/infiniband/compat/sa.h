/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef COMPAT_SA_H
#define COMPAT_SA_H

#include <rdma/ib_sa.h>

#ifdef HAVE_UNSIGNED_PATH_COUNT
#define sa_path_count unsigned int
#else
#define sa_path_count int
#endif

typedef void sa_path_callback(int status, struct sa_path_rec *path, sa_path_count count,
			      void *context);

#endif
