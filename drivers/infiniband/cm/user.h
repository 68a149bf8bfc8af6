/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What ib_ucm, rdma_cm and rdma_ucm need beyond <rdma/ib_cm.h>. */
#ifndef IBC_CM_USER_H
#define IBC_CM_USER_H

#include <linux/uidgid.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_user_sa.h>

/* The service ids of rdma_cm's port space for IPoIB. */
#define IBC_IPOIB_SERVICES	cpu_to_be64(0x20000)
#define IBC_IPOIB_SERVICES_MASK	cpu_to_be64(~0xffffULL)

/**
 * struct ibc_cm_user - the process behind an id; a listener's requests inherit it
 * @net: the id hears only requests to addresses of this namespace, which the
 *	caller keeps alive
 * @uid: the id cannot name a QP that is in a connection of another user or of
 *	the kernel (-EADDRINUSE): the peer would end that connection as stale
 */
struct ibc_cm_user {
	struct net *net;
	kuid_t uid;
};

enum ibc_cm_counter {
	IBC_CM_RX_DROPPED,
	IBC_CM_TX_FAILED,
	IBC_CM_TX_REPEATED,
	IBC_CM_COUNTERS
};

/* Whether some service id matches both pairs. */
static inline bool ibc_cm_services_overlap(__be64 id_a, __be64 mask_a, __be64 id_b, __be64 mask_b)
{
	return !((id_a ^ id_b) & mask_a & mask_b);
}

struct ib_cm_id *ibc_cm_create_user_id(struct ib_device *device, const struct ibc_cm_user *user,
				       ib_cm_handler handler, void *context);
/* In the handler of a request: the new id is not for the user of its listener. */
void ibc_cm_set_user(struct ib_cm_id *id, const struct ibc_cm_user *user);
/*
 * Before a REQ is sent. Either end may still hold a connection with a QP whose number
 * was used again, and ends it on learning so. The id then repeats its REQ for some
 * seconds before it reports a rejection.
 */
void ibc_cm_outlast_stale(struct ib_cm_id *id);
/* In a handler: the way to the peer, to be released with rdma_destroy_ah_attr(). */
void ibc_cm_query_route(struct ib_cm_id *id, struct rdma_ah_attr *attr);

/*
 * Propose an alternate path, which sleeps, and answer a proposal. From either on,
 * ib_cm_init_qp_attr() for the RTS state gives what loads that path into the QP.
 */
int ibc_cm_send_lap(struct ib_cm_id *id, struct sa_path_rec *path, const void *data, u8 length);
int ibc_cm_send_apr(struct ib_cm_id *id, enum ib_cm_apr_status status, const void *info,
		    u8 info_length, const void *data, u8 length);

/* Listens on every id that equals @service_id in the bits of @service_mask. */
int ibc_cm_listen_masked(struct ib_cm_id *id, __be64 service_id, __be64 service_mask);
__be64 ibc_cm_service_mask(struct ib_cm_id *id);

/*
 * Takes a reference on the entry of @gid and @type, on any port. On RoCE its
 * interface must be in @net. Fails with -EINVAL.
 */
const struct ib_gid_attr *ibc_cm_find_gid(struct ib_device *device, const union ib_gid *gid,
					  enum sa_path_rec_type type, const struct net *net);

unsigned long ibc_cm_read_counter(struct ib_device *device, enum ibc_cm_counter counter);

void ibc_cm_export_path(struct ib_user_path_rec *record, struct sa_path_rec *path);
void ibc_cm_export_address(struct ib_uverbs_ah_attr *record, const struct rdma_ah_attr *attr);
void ibc_cm_export_qp_attr(struct ib_uverbs_qp_attr *record, const struct ib_qp_attr *attr,
			   int mask);

#endif
