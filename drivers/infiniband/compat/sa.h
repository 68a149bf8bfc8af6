/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef COMPAT_SA_H
#define COMPAT_SA_H

#include <rdma/ib_sa.h>

#ifdef HAVE_UNSIGNED_PATH_COUNT
typedef void sa_path_callback(int status, struct sa_path_rec *path, unsigned int count,
			      void *context);
#else
typedef void sa_path_callback(int status, struct sa_path_rec *path, int count, void *context);
#endif

#endif
