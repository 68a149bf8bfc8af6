// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include "softhca/fabric/link.h"
#include "softhca/qp.h"
#include "migration.h"

/* Sends both halves along @path, with the P_Key and the state that the attributes have. */
void shca_qp_aim(struct shca_qp *qp, const struct shca_path *path)
{
	struct shca_path aimed = *path;

	if (aimed.network == RDMA_NETWORK_IB) {
		aimed.ib.port = qp->attr.port_num;
		aimed.ib.pkey_index = qp->attr.pkey_index;
		aimed.ib.migrated = qp->attr.path_mig_state == IB_MIG_MIGRATED;
	}
	shca_outlet_aim(&qp->req.outlet, &aimed, qp->qpn, qp->attr.dest_qp_num);
	shca_outlet_aim(&qp->resp.outlet, &aimed, qp->qpn, qp->attr.dest_qp_num);
}

/* The attributes were checked when they were set. */
static struct shca_path alternate_path(const struct shca_qp *qp)
{
	struct shca_path path;

	shca_fabric_path_init(&path, qp->dev, &qp->attr.alt_ah_attr);
	path.ib.port = qp->attr.alt_port_num;
	path.ib.pkey_index = qp->attr.alt_pkey_index;
	path.ib.migrated = true;
	return path;
}

void shca_qp_migrate(struct shca_qp *qp)
{
	struct shca_path path = alternate_path(qp);
	struct ib_qp_attr *attr = &qp->attr;

	attr->ah_attr = attr->alt_ah_attr;
	attr->port_num = attr->alt_port_num;
	attr->pkey_index = attr->alt_pkey_index;
	attr->timeout = attr->alt_timeout;
	attr->alt_port_num = 0;
	attr->path_mig_state = IB_MIG_MIGRATED;
	qp->peer_migrated = false;
	shca_qp_aim(qp, &path);
	shca_recovery_init(&qp->req.recovery);
	shca_qp_raise(qp, IB_EVENT_PATH_MIG);
}

void shca_migration_follow(struct shca_qp *qp, const struct shca_path *from,
			   struct shca_outlet *outlet)
{
	bool armed = READ_ONCE(qp->attr.path_mig_state) == IB_MIG_ARMED;
	bool by_present_path = shca_path_is_reverse(from, &outlet->path);
	struct shca_path alternate;

	if (!from->ib.migrated) {
		if (by_present_path && !armed)
			WRITE_ONCE(qp->attr.path_mig_state, IB_MIG_ARMED);
		return;
	}

	/* Until it is armed, a QP may still hear of the peer's last migration. */
	alternate = alternate_path(qp);
	if (shca_path_is_reverse(from, &alternate) && (armed || !by_present_path)) {
		/* The other half's lock is out of reach here, so the worker sees to the rest. */
		outlet->path = alternate;
		WRITE_ONCE(qp->peer_migrated, true);
		shca_qp_schedule(qp);
	} else if (armed && !by_present_path) {
		shca_qp_raise(qp, IB_EVENT_PATH_MIG_ERR);
	}
}
