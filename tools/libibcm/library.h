/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef LIBIBCM_LIBRARY_H
#define LIBIBCM_LIBRARY_H

#include <errno.h>
#include <infiniband/cm.h>
#include <pthread.h>
#include <rdma/ib_user_cm.h>
#include <rdma/ib_user_verbs.h>

/* Its address is its uid in the kernel. */
struct counted_id {
	struct ib_cm_id id;
	pthread_mutex_t lock;		/* guards @events_acked */
	pthread_cond_t acked;
	uint32_t events_acked;
};

static inline struct counted_id *counted(struct ib_cm_id *id)
{
	return (struct counted_id *)id;
}

static inline int fail(int error)
{
	errno = error;
	return -1;
}

int execute(struct ib_cm_device *device, uint32_t command, const void *body, size_t body_size,
	    size_t response_size);

#define EXECUTE(device, name, body, response_size) \
	execute(device, IB_USER_CM_CMD_##name, body, sizeof(*(body)), response_size)

struct counted_id *id_alloc(struct ib_cm_device *device);
void id_free(struct counted_id *id);

void path_to_kernel(struct ib_user_path_rec *to, const struct ibv_sa_path_rec *from);
void path_from_kernel(struct ibv_sa_path_rec *to, const struct ib_user_path_rec *from);
void qp_attr_from_kernel(struct ibv_qp_attr *to, const struct ib_uverbs_qp_attr *from);

#endif
