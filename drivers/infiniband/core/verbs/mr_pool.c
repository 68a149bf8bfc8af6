// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A QP's stock of regions for fast registration. Its mr_lock guards the lists. */

#include <rdma/mr_pool.h>

static void dereg_all(struct list_head *regions)
{
	struct ib_mr *mr, *next;

	list_for_each_entry_safe(mr, next, regions, qp_entry)
		ib_dereg_mr(mr);
}

static void move_all(struct ib_qp *qp, struct list_head *from, struct list_head *to)
{
	unsigned long flags;

	spin_lock_irqsave(&qp->mr_lock, flags);
	list_splice_tail_init(from, to);
	spin_unlock_irqrestore(&qp->mr_lock, flags);
}

int ib_mr_pool_init(struct ib_qp *qp, struct list_head *list, int nr, enum ib_mr_type type,
		    u32 max_num_sg, u32 max_num_meta_sg)
{
	LIST_HEAD(fresh);

	while (nr-- > 0) {
		struct ib_mr *mr = type == IB_MR_TYPE_INTEGRITY ?
				   ib_alloc_mr_integrity(qp->pd, max_num_sg, max_num_meta_sg) :
				   ib_alloc_mr(qp->pd, type, max_num_sg);

		if (IS_ERR(mr)) {
			dereg_all(&fresh);
			return PTR_ERR(mr);
		}
		list_add_tail(&mr->qp_entry, &fresh);
	}
	move_all(qp, &fresh, list);
	return 0;
}
EXPORT_SYMBOL(ib_mr_pool_init);

void ib_mr_pool_destroy(struct ib_qp *qp, struct list_head *list)
{
	LIST_HEAD(idle);

	move_all(qp, list, &idle);
	dereg_all(&idle);
}
EXPORT_SYMBOL(ib_mr_pool_destroy);

struct ib_mr *ib_mr_pool_get(struct ib_qp *qp, struct list_head *list)
{
	struct ib_mr *mr = NULL;
	unsigned long flags;

	spin_lock_irqsave(&qp->mr_lock, flags);
	if (!list_empty(list)) {
		qp->mrs_used++;
		mr = list_first_entry(list, struct ib_mr, qp_entry);
		list_del(&mr->qp_entry);
	}
	spin_unlock_irqrestore(&qp->mr_lock, flags);
	return mr;
}
EXPORT_SYMBOL(ib_mr_pool_get);

/* The latest region is handed out next, while it is still in the cache. */
void ib_mr_pool_put(struct ib_qp *qp, struct list_head *list, struct ib_mr *mr)
{
	unsigned long flags;

	spin_lock_irqsave(&qp->mr_lock, flags);
	qp->mrs_used--;
	list_add(&mr->qp_entry, list);
	spin_unlock_irqrestore(&qp->mr_lock, flags);
}
EXPORT_SYMBOL(ib_mr_pool_put);
