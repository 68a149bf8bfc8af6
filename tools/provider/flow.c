// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Flow rules, and the counters that they count in. */
#include "provider.h"

/* The kernel takes no more in one rule. */
#define MAX_SPECS	10

/* The kernel has a fixed set of values. Which goes where in the program's array is kept here. */
struct counters {
	struct ibv_counters ibv;
	uint32_t handle;
	/* Guards the rest. */
	pthread_mutex_t mutex;
	unsigned int flows;
	size_t point_count;
	struct point {
		uint32_t index;
		enum softhca_flow_counter source;
	} *points;
};

struct flow {
	struct ibv_flow ibv;
	struct counters *counters;
};

/* The kernel's filter is a value and then a mask, each the library's or longer. */
#define FILTER(spec_type, ours, kernels) {					\
	IBV_FLOW_SPEC_##spec_type, sizeof(struct ibv_flow_spec_##ours),		\
	offsetof(struct ibv_flow_spec_##ours, val),				\
	offsetof(struct ibv_flow_spec_##ours, mask),				\
	sizeof(struct ib_uverbs_flow_##kernels##_filter)			\
}

static const struct filter_layout {
	uint16_t type, size, value, mask, kernel_length;
} filters[] = {
	FILTER(ETH, eth, eth),
	FILTER(IPV4, ipv4, ipv4),
	FILTER(IPV4_EXT, ipv4_ext, ipv4),
	FILTER(IPV6, ipv6, ipv6),
	FILTER(TCP, tcp_udp, tcp_udp),
	FILTER(UDP, tcp_udp, tcp_udp),
	FILTER(VXLAN_TUNNEL, tunnel, tunnel),
};

/* The longest is a filter for IPv6. */
union kernel_spec {
	struct ib_uverbs_flow_spec_hdr head;
	struct ib_uverbs_flow_spec_action_tag tag;
	struct ib_uverbs_flow_spec_action_count count;
	struct ib_uverbs_flow_spec_ipv6 ipv6;
};

static struct counters *to_counters(struct ibv_counters *ibcounters)
{
	return (struct counters *)ibcounters;
}

static int encode_filter(union kernel_spec *to, const struct ibv_flow_spec *from,
			 const struct filter_layout *layout)
{
	char *body = (char *)to + sizeof(to->head);
	size_t length = layout->mask - layout->value;

	if (from->hdr.size != layout->size)
		return EINVAL;

	to->head.size = sizeof(to->head) + 2 * layout->kernel_length;
	memcpy(body, (const char *)from + layout->value, length);
	memcpy(body + layout->kernel_length, (const char *)from + layout->mask, length);
	if (layout->type == IBV_FLOW_SPEC_IPV4_EXT)
		to->head.type = IBV_FLOW_SPEC_IPV4 | (from->hdr.type & IBV_FLOW_SPEC_INNER);
	/* That is padding in the library's, and may hold anything. */
	if (layout->type == IBV_FLOW_SPEC_IPV6) {
		to->ipv6.val.reserved = 0;
		to->ipv6.mask.reserved = 0;
	}
	return 0;
}

static int encode_spec(union kernel_spec *to, const struct ibv_flow_spec *from,
		       struct counters **counters)
{
	memset(to, 0, sizeof(*to));
	to->head.type = from->hdr.type;
	for (size_t i = 0; i < sizeof(filters) / sizeof(*filters); i++)
		if (filters[i].type == (from->hdr.type & ~IBV_FLOW_SPEC_INNER))
			return encode_filter(to, from, &filters[i]);

	switch ((uint32_t)from->hdr.type) {
	case IBV_FLOW_SPEC_ACTION_DROP:
		to->head.size = sizeof(to->head);
		return from->hdr.size == sizeof(from->drop) ? 0 : EINVAL;
	case IBV_FLOW_SPEC_ACTION_TAG:
		if (from->hdr.size != sizeof(from->flow_tag))
			return EINVAL;
		to->head.size = sizeof(to->tag);
		to->tag.tag_id = from->flow_tag.tag_id;
		return 0;
	case IBV_FLOW_SPEC_ACTION_COUNT:
		if (from->hdr.size != sizeof(from->flow_count) || !from->flow_count.counters)
			return EINVAL;
		*counters = to_counters(from->flow_count.counters);
		to->head.size = sizeof(to->count);
		to->count.handle = (*counters)->handle;
		return 0;
	case IBV_FLOW_SPEC_ESP:
	case IBV_FLOW_SPEC_ESP | IBV_FLOW_SPEC_INNER:
	case IBV_FLOW_SPEC_GRE:
	case IBV_FLOW_SPEC_MPLS:
	case IBV_FLOW_SPEC_MPLS | IBV_FLOW_SPEC_INNER:
	case IBV_FLOW_SPEC_ACTION_HANDLE:
		return EOPNOTSUPP;
	default:
		return EINVAL;
	}
}

/* Appends them to @rule. Programs leave @attr->size wrong, so only their own sizes count. */
static int encode_specs(struct ib_uverbs_flow_attr *rule, char *to,
			const struct ibv_flow_attr *attr, struct counters **counters)
{
	const char *next = (const char *)(attr + 1);

	for (; rule->num_of_specs < attr->num_of_specs; rule->num_of_specs++) {
		struct ibv_flow_spec from;
		union kernel_spec spec;
		int err;

		/* They follow one another without regard to alignment. */
		memcpy(&from, next, sizeof(from.hdr));
		if (from.hdr.size > sizeof(from))
			return EINVAL;
		memcpy(&from, next, from.hdr.size);
		err = encode_spec(&spec, &from, counters);
		if (err)
			return err;

		memcpy(to + rule->size, &spec, spec.head.size);
		rule->size += spec.head.size;
		next += from.hdr.size;
	}
	return 0;
}

static void count_flows(struct counters *counters, int change)
{
	if (!counters)
		return;

	pthread_mutex_lock(&counters->mutex);
	counters->flows += change;
	pthread_mutex_unlock(&counters->mutex);
}

struct ibv_flow *softhca_create_flow(struct ibv_qp *qp, struct ibv_flow_attr *attr)
{
	union {
		struct ib_uverbs_create_flow head;
		char room[sizeof(struct ib_uverbs_create_flow) +
			  MAX_SPECS * sizeof(union kernel_spec)];
	} in = { .head.qp_handle = qp->handle };
	struct ib_uverbs_flow_attr *rule = &in.head.flow_attr;
	struct ib_uverbs_create_flow_resp out = {};
	struct counters *counters = NULL;
	struct flow *flow;
	int err;

	if (attr->comp_mask)
		return fail(EOPNOTSUPP);
	if (attr->num_of_specs > MAX_SPECS)
		return fail(EINVAL);

	rule->type = attr->type;
	rule->port = attr->port;
	rule->priority = attr->priority;
	rule->flags = attr->flags;
	err = encode_specs(rule, in.room + sizeof(in.head), attr, &counters);
	if (err || (counters && counters->ibv.context != qp->context))
		return fail(err ?: EINVAL);

	flow = new_object(qp->context, sizeof(*flow), EXTENDED(CREATE_FLOW),
			  .in = { &in, sizeof(in.head) + rule->size }, .out = BUFFER(out));
	if (!flow)
		return NULL;

	flow->ibv.context = qp->context;
	flow->ibv.handle = out.flow_handle;
	flow->counters = counters;
	count_flows(counters, 1);
	return &flow->ibv;
}

int softhca_destroy_flow(struct ibv_flow *ibflow)
{
	struct ib_uverbs_destroy_flow in = { .flow_handle = ibflow->handle };
	struct counters *counters = ((struct flow *)ibflow)->counters;
	int err = free_object(ibflow->context, ibflow, EXTENDED(DESTROY_FLOW), .in = BUFFER(in));

	if (!err)
		count_flows(counters, -1);
	return err;
}

struct ibv_counters *softhca_create_counters(struct ibv_context *context,
					     struct ibv_counters_init_attr *attr)
{
	struct counters *counters;
	int err;

	if (attr->comp_mask)
		return fail(EOPNOTSUPP);
	counters = calloc(1, sizeof(*counters));
	if (!counters)
		return NULL;

	counters->ibv.context = context;
	pthread_mutex_init(&counters->mutex, NULL);
	err = call(context, COUNTERS, COUNTERS_CREATE,
		   NEW(CREATE_COUNTERS_HANDLE, counters->handle));
	return made(counters, err);
}

static int add_point(struct counters *counters, struct point point)
{
	struct point *points;

	if (counters->flows)
		return EBUSY;
	points = reallocarray(counters->points, counters->point_count + 1, sizeof(*points));
	if (!points)
		return ENOMEM;

	points[counters->point_count++] = point;
	counters->points = points;
	return 0;
}

int softhca_attach_counters_point_flow(struct ibv_counters *ibcounters,
				       struct ibv_counter_attach_attr *attr, struct ibv_flow *flow)
{
	struct point point = { attr->index, (enum softhca_flow_counter)attr->counter_desc };
	struct counters *counters = to_counters(ibcounters);
	int err;

	if (attr->comp_mask)
		return EINVAL;
	if ((uint32_t)attr->counter_desc == SOFTHCA_COUNTER_LOST)
		point.source = SOFTHCA_FLOW_LOST;
	else if (attr->counter_desc > IBV_COUNTER_BYTES)
		return EOPNOTSUPP;
	/* A rule names its counters when it is made. */
	if (flow)
		return EOPNOTSUPP;

	pthread_mutex_lock(&counters->mutex);
	err = add_point(counters, point);
	pthread_mutex_unlock(&counters->mutex);
	return err;
}

int softhca_read_counters(struct ibv_counters *ibcounters, uint64_t *values, uint32_t count,
			  uint32_t flags)
{
	struct counters *counters = to_counters(ibcounters);
	uint64_t sources[SOFTHCA_FLOW_COUNTERS];
	int err;

	err = call(ibcounters->context, COUNTERS, COUNTERS_READ,
		   HANDLE(READ_COUNTERS_HANDLE, counters->handle),
		   IN32(READ_COUNTERS_FLAGS, flags),
		   OUT(READ_COUNTERS_BUFF, sources));
	if (err)
		return err;

	memset(values, 0, count * sizeof(*values));
	pthread_mutex_lock(&counters->mutex);
	for (size_t i = 0; i < counters->point_count; i++)
		if (counters->points[i].index < count)
			values[counters->points[i].index] += sources[counters->points[i].source];
	pthread_mutex_unlock(&counters->mutex);
	return 0;
}

int softhca_destroy_counters(struct ibv_counters *ibcounters)
{
	struct counters *counters = to_counters(ibcounters);
	int err;

	/* Once the adapter is removed, the kernel no longer says so. */
	if (counters->flows)
		return EBUSY;
	err = call(ibcounters->context, COUNTERS, COUNTERS_DESTROY,
		   HANDLE(DESTROY_COUNTERS_HANDLE, counters->handle));
	if (unless_removed(err))
		return err;

	free(counters->points);
	free(counters);
	return 0;
}
