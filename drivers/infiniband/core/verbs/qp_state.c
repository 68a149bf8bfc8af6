// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Which attributes each transition of a QP requires and allows. The rules speak
 * of all attributes; for a given QP, only those that its type has count.
 */

#include <rdma/ib_verbs.h>

#define IB_TRANSPORT	(IB_QP_CUR_STATE | IB_QP_PKEY_INDEX | IB_QP_SQ_PSN | \
			 IB_QP_EN_SQD_ASYNC_NOTIFY)
#define PEER		(IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN)
#define MIGRATION	(IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE)
#define PROTECTION	(IB_QP_QKEY | IB_QP_ACCESS_FLAGS)
#define REQUESTER	(IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | \
			 IB_QP_MAX_QP_RD_ATOMIC)
#define RESPONDER	(IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER)
#define CONNECTED	(IB_TRANSPORT | IB_QP_PORT | IB_QP_ACCESS_FLAGS | PEER | MIGRATION)
#define UNDER_TRAFFIC	(IB_QP_CUR_STATE | PROTECTION | MIGRATION | IB_QP_MIN_RNR_TIMER)

static const u32 attributes_of_type[IB_QPT_MAX] = {
	[IB_QPT_SMI] = IB_TRANSPORT | IB_QP_QKEY,
	[IB_QPT_GSI] = IB_TRANSPORT | IB_QP_QKEY,
	[IB_QPT_UD] = IB_TRANSPORT | IB_QP_QKEY | IB_QP_PORT,
	[IB_QPT_UC] = CONNECTED,
	[IB_QPT_RC] = CONNECTED | REQUESTER | RESPONDER,
	[IB_QPT_XRC_INI] = CONNECTED | REQUESTER,
	[IB_QPT_XRC_TGT] = CONNECTED | IB_QP_TIMEOUT | RESPONDER,
	[IB_QPT_RAW_PACKET] = IB_QP_PORT | IB_QP_RATE_LIMIT,
};

#define RELIABLE_TYPES	(BIT(IB_QPT_RC) | BIT(IB_QPT_XRC_INI) | BIT(IB_QPT_XRC_TGT))

/* All but those to the reset and error states, which take no attribute. */
static const struct transition {
	enum ib_qp_state from, to;
	u32 required, optional;
	/* These types do not have these options after all. */
	u16 narrow_types;
	u32 withheld;
} transitions[] = {
	{ IB_QPS_RESET, IB_QPS_INIT, .required = IB_QP_PKEY_INDEX | IB_QP_PORT | PROTECTION },
	{ IB_QPS_INIT, IB_QPS_INIT, .optional = IB_QP_PKEY_INDEX | IB_QP_PORT | PROTECTION,
	  .narrow_types = BIT(IB_QPT_RAW_PACKET), .withheld = IB_QP_PORT },
	{ IB_QPS_INIT, IB_QPS_RTR, .required = PEER | RESPONDER,
	  .optional = IB_QP_PKEY_INDEX | PROTECTION | IB_QP_ALT_PATH },
	{ IB_QPS_RTR, IB_QPS_RTS, .required = IB_QP_SQ_PSN | REQUESTER,
	  .optional = UNDER_TRAFFIC | IB_QP_RATE_LIMIT },
	{ IB_QPS_RTS, IB_QPS_RTS, .optional = UNDER_TRAFFIC | IB_QP_RATE_LIMIT },
	{ IB_QPS_RTS, IB_QPS_SQD, .optional = IB_QP_EN_SQD_ASYNC_NOTIFY },
	{ IB_QPS_SQD, IB_QPS_RTS, .optional = UNDER_TRAFFIC },
	{ IB_QPS_SQD, IB_QPS_SQD,
	  .optional = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_AV | PROTECTION | MIGRATION |
		      REQUESTER | RESPONDER,
	  .narrow_types = (u16)~RELIABLE_TYPES, .withheld = IB_QP_PORT },
	{ IB_QPS_SQE, IB_QPS_RTS, .optional = IB_QP_CUR_STATE | PROTECTION,
	  .narrow_types = RELIABLE_TYPES, .withheld = IB_QP_CUR_STATE | PROTECTION },
};

static bool transition_takes(const struct transition *rule, enum ib_qp_type type, u32 given)
{
	u32 required = rule->required & attributes_of_type[type];
	u32 optional = rule->optional & attributes_of_type[type];

	if (rule->narrow_types & BIT(type))
		optional &= ~rule->withheld;
	return (given & ~optional) == required;
}

bool ib_modify_qp_is_ok(enum ib_qp_state cur_state, enum ib_qp_state next_state,
			enum ib_qp_type type, enum ib_qp_attr_mask mask)
{
	u32 given = mask & ~IB_QP_STATE;

	if (cur_state > IB_QPS_ERR || type >= IB_QPT_MAX)
		return false;
	if (next_state == IB_QPS_RESET)
		return !given;
	if (next_state == IB_QPS_ERR)
		return !given && cur_state != IB_QPS_RESET;

	for (size_t i = 0; i < ARRAY_SIZE(transitions); i++)
		if (transitions[i].from == cur_state && transitions[i].to == next_state)
			return transition_takes(&transitions[i], type, given);
	return false;
}
EXPORT_SYMBOL(ib_modify_qp_is_ok);
