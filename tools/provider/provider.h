/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The libibverbs provider for softhca adapters.
 *
 * Each ring has a spin lock that makes its threads one producer, or for a CQ one
 * consumer, unless the application has promised to use one thread. The locks never
 * nest, and a doorbell rings after its lock is dropped.
 * The application must not destroy an object that another thread still uses.
 */
#ifndef PROVIDER_H
#define PROVIDER_H

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

#include "command.h"
#include "release.h"
#include "ring.h"

struct lock {
	pthread_spinlock_t spin;
	bool needed;
};

static inline void lock_init(struct lock *lock, bool single_threaded)
{
	pthread_spin_init(&lock->spin, PTHREAD_PROCESS_PRIVATE);
	lock->needed = !single_threaded;
}

static inline void lock_take(struct lock *lock)
{
	if (lock->needed)
		pthread_spin_lock(&lock->spin);
}

static inline void lock_drop(struct lock *lock)
{
	if (lock->needed)
		pthread_spin_unlock(&lock->spin);
}

/* Our objects begin with the library's, so a cast leads from one to the other. */
struct xrcd {
	struct ibv_xrcd ibv;
	uint32_t handle;
};

struct ah {
	struct ibv_ah ibv;
	uint32_t number;
};

struct recv_queue {
	struct ring ring;
	struct lock lock;
	uint32_t max_sge;
};

struct send_queue {
	struct ring ring;
	struct lock lock;
	uint32_t max_sge;
	uint32_t max_inline;
	/* One bit for each opcode that the QP has. */
	uint32_t opcodes;

	/* The batch that the holder of the lock is building. */
	uint32_t next_index;
	struct softhca_send_wqe *wqe;
	int error;
};

struct qp {
	union {
		struct ibv_qp ibv;
		struct library_qp library;
	};
	/* Of an XRC receive QP, which has no queues. */
	struct xrcd *xrcd;
	struct send_queue sq;
	struct recv_queue rq;
};

static inline struct qp *to_qp(struct ibv_qp *ibqp)
{
	return (struct qp *)ibqp;
}

static inline struct xrcd *to_xrcd(struct ibv_xrcd *ibxrcd)
{
	return (struct xrcd *)ibxrcd;
}

static inline void store_sges(struct softhca_wqe_data *data, const struct ibv_sge *list,
			      uint32_t count)
{
	struct ibv_sge *stored = (struct ibv_sge *)(data + 1);

	data->num_sge = count;
	/* Most lists have one entry, which is not worth a call. */
	if (count == 1)
		*stored = *list;
	else if (count)
		memcpy(stored, list, count * sizeof(*list));
}

/* How a verb that returns an object fails. */
static inline void *fail(int err)
{
	errno = err;
	return NULL;
}

/* How one ends that has allocated its object: @err decides whether that is freed. */
static inline void *made(void *object, int err)
{
	if (!err)
		return object;

	free(object);
	return fail(err);
}

/* An address has three layouts between the library and the kernel, with these names in each. */
#define COPY_ROUTE(to, from) do {				\
	__auto_type route = (to);				\
	__auto_type source = (from);				\
								\
	memcpy(&route->dgid, &source->dgid, sizeof(route->dgid)); \
	route->sgid_index = source->sgid_index;			\
	route->traffic_class = source->traffic_class;		\
	route->flow_label = source->flow_label;			\
	route->hop_limit = source->hop_limit;			\
} while (0)

#define COPY_PATH(to, from) do {				\
	__auto_type path = (to);				\
	__auto_type source = (from);				\
								\
	path->port_num = source->port_num;			\
	path->is_global = source->is_global;			\
	path->dlid = source->dlid;				\
	path->src_path_bits = source->src_path_bits;		\
	path->sl = source->sl;					\
	path->static_rate = source->static_rate;		\
} while (0)

/* device.c */
int softhca_get_context(struct ibv_context *context);
int softhca_join_context(struct ibv_context *context);
int softhca_query_device_ex(struct ibv_context *context,
			    const struct ibv_query_device_ex_input *input,
			    struct ibv_device_attr_ex *attr, size_t attr_size);
int softhca_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr);
int softhca_query_rt_values(struct ibv_context *context, struct ibv_values_ex *values);

/* domain.c */
struct ibv_pd *softhca_alloc_pd(struct ibv_context *context);
struct ibv_pd *softhca_alloc_parent_domain(struct ibv_context *context,
					   struct ibv_parent_domain_init_attr *attr);
int softhca_dealloc_pd(struct ibv_pd *ibpd);
struct ibv_pd *softhca_import_pd(struct ibv_context *context, uint32_t handle);
void softhca_unimport_pd(struct ibv_pd *ibpd);
bool is_single_threaded(struct ibv_pd *ibpd);
struct ibv_td *softhca_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr);
int softhca_dealloc_td(struct ibv_td *ibtd);
struct ibv_xrcd *softhca_open_xrcd(struct ibv_context *context, struct ibv_xrcd_init_attr *attr);
int softhca_close_xrcd(struct ibv_xrcd *ibxrcd);

/* address.c */
struct ibv_ah *softhca_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int softhca_destroy_ah(struct ibv_ah *ah);
int softhca_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);
int softhca_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid, uint16_t lid);

/* memory.c */
struct ibv_mr *softhca_reg_mr(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
			      int access);
int softhca_rereg_mr(struct library_mr *mr, int flags, struct ibv_pd *pd, void *addr,
		     size_t length, int access);
struct ibv_mr *softhca_reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
				 size_t length, unsigned int access);
int softhca_dereg_mr(struct ibv_mr *mr);
struct ibv_mr *softhca_import_mr(struct ibv_pd *pd, uint32_t handle);
void softhca_unimport_mr(struct ibv_mr *mr);
int softhca_advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice, uint32_t flags,
		      struct ibv_sge *list, uint32_t count);
struct ibv_mw *softhca_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int softhca_dealloc_mw(struct ibv_mw *mw);

/* dm.c */
struct ibv_dm *softhca_alloc_dm(struct ibv_context *context, struct ibv_alloc_dm_attr *attr);
int softhca_free_dm(struct ibv_dm *ibdm);
struct ibv_dm *softhca_import_dm(struct ibv_context *context, uint32_t handle);
void softhca_unimport_dm(struct ibv_dm *ibdm);

/* cq.c */
struct ibv_cq *softhca_create_cq(struct ibv_context *context, int cqe,
				 struct ibv_comp_channel *channel, int comp_vector);
struct ibv_cq_ex *softhca_create_cq_ex(struct ibv_context *context,
				       struct ibv_cq_init_attr_ex *attr);
int softhca_resize_cq(struct ibv_cq *ibcq, int cqe);
int softhca_modify_cq(struct ibv_cq *ibcq, struct ibv_modify_cq_attr *attr);
int softhca_destroy_cq(struct ibv_cq *ibcq);
int softhca_poll_cq(struct ibv_cq *ibcq, int wanted, struct ibv_wc *wc);
int softhca_req_notify_cq(struct ibv_cq *ibcq, int solicited_only);
void cq_get(struct ibv_cq *ibcq);
void cq_put(struct ibv_cq *ibcq);
void cq_forget_qp(struct ibv_cq *ibcq, uint32_t qp_num);

/* qp.c */
struct ibv_qp *softhca_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
struct ibv_qp *softhca_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
struct ibv_qp *softhca_open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr);
int softhca_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask);
int softhca_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
		     struct ibv_qp_init_attr *init);
int softhca_destroy_qp(struct ibv_qp *ibqp);

/* srq.c */
struct ibv_srq *softhca_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
struct ibv_srq *softhca_create_srq_ex(struct ibv_context *context,
				      struct ibv_srq_init_attr_ex *attr);
int softhca_modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr, int mask);
int softhca_query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr);
int softhca_get_srq_num(struct ibv_srq *ibsrq, uint32_t *number);
int softhca_destroy_srq(struct ibv_srq *ibsrq);
int softhca_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr,
			  struct ibv_recv_wr **bad_wr);

/* send.c */
uint32_t send_opcodes(enum ibv_qp_type type);
int softhca_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int softhca_bind_mw(struct ibv_qp *ibqp, struct ibv_mw *mw, struct ibv_mw_bind *bind);

/* builders.c */
int offer_builders(struct qp *qp, uint64_t wanted);

/* recv.c */
int recv_queue_post(struct recv_queue *rq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr,
		    bool *flushing);
int softhca_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

/* raw.c */
struct ibv_wq *softhca_create_wq(struct ibv_context *context, struct ibv_wq_init_attr *attr);
int softhca_modify_wq(struct ibv_wq *ibwq, const struct ibv_wq_attr *attr);
int softhca_destroy_wq(struct ibv_wq *ibwq);
struct ibv_rwq_ind_table *softhca_create_rwq_ind_table(struct ibv_context *context,
						       struct ibv_rwq_ind_table_init_attr *attr);
int softhca_destroy_rwq_ind_table(struct ibv_rwq_ind_table *table);

/* flow.c */
struct ibv_flow *softhca_create_flow(struct ibv_qp *qp, struct ibv_flow_attr *attr);
int softhca_destroy_flow(struct ibv_flow *ibflow);
struct ibv_counters *softhca_create_counters(struct ibv_context *context,
					     struct ibv_counters_init_attr *attr);
int softhca_attach_counters_point_flow(struct ibv_counters *ibcounters,
				       struct ibv_counter_attach_attr *attr, struct ibv_flow *flow);
int softhca_read_counters(struct ibv_counters *ibcounters, uint64_t *values, uint32_t count,
			  uint32_t flags);
int softhca_destroy_counters(struct ibv_counters *ibcounters);

#endif
