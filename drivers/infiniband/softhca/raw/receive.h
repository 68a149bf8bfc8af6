/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The way of a frame from its rule on. These calls consume the skb. */
#ifndef SHCA_RAW_RECEIVE_H
#define SHCA_RAW_RECEIVE_H

#include "softhca/device.h"
#include "headers.h"

struct shca_raw_qp {
	struct ib_qp *ibqp;
	enum ib_qp_state state;
	/* Whether a frame may ever have been led here. */
	bool had_rule;
	struct softhca_create_rss_qp rss;
};

/* Whether the caller may take frames from the adapter's interface. */
bool shca_raw_permitted(const struct shca_device *dev);

void shca_raw_qp_receive(const struct shca_raw_qp *qp, struct sk_buff *skb,
			 const struct shca_headers *headers);
void shca_wq_receive(struct ib_wq *ibwq, struct sk_buff *skb, bool has_fcs);

#endif
