// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Flow rules and their counters. Both the ABI and the driver's ib_flow_attr hold a run
 * of specifications, each with its own size, but they lay them out differently.
 */

#include "command.h"

/* No specification of the ABI is longer. */
#define MAX_SPEC_SIZE sizeof(struct ib_uverbs_flow_spec_ipv6)

/* A filter is a value and then a mask. Its members lie alike on both sides. */
#define FILTER(spec_type, member) {						\
	.type = IB_FLOW_SPEC_##spec_type,					\
	.size = sizeof_field(union ib_flow_spec, member),			\
	.value = offsetof(union ib_flow_spec, member.val),			\
	.mask = offsetof(union ib_flow_spec, member.mask),			\
	.length = sizeof_field(union ib_flow_spec, member.val),			\
}

static const struct filter_layout {
	u16 type, size, value, mask, length;
} filters[] = {
	FILTER(ETH, eth),
	FILTER(IPV4, ipv4),
	FILTER(IPV6, ipv6),
	FILTER(TCP, tcp_udp),
	FILTER(UDP, tcp_udp),
	FILTER(VXLAN_TUNNEL, tunnel),
	FILTER(ESP, esp),
	FILTER(GRE, gre),
	FILTER(MPLS, mpls),
};

/* Flow labels and VXLAN ids do not fill their members. */
static bool is_in_range(const union ib_flow_spec *spec)
{
	if ((spec->type & ~IB_FLOW_SPEC_INNER) == IB_FLOW_SPEC_IPV6)
		return ntohl(spec->ipv6.val.flow_label | spec->ipv6.mask.flow_label) < BIT(20);
	if (spec->type == IB_FLOW_SPEC_VXLAN_TUNNEL)
		return ntohl(spec->tunnel.val.tunnel_id | spec->tunnel.mask.tunnel_id) < BIT(24);
	return spec->type != (IB_FLOW_SPEC_VXLAN_TUNNEL | IB_FLOW_SPEC_INNER);
}

/* A filter may be shorter than ours, or longer if it does not match on the rest. */
static int convert_filter(union ib_flow_spec *spec, const u8 *body, size_t body_size)
{
	const struct filter_layout *layout = filters;
	size_t length = body_size / 2, known;

	while (layout->type != (spec->type & ~IB_FLOW_SPEC_INNER))
		if (++layout == filters + ARRAY_SIZE(filters))
			return -EINVAL;
	known = min_t(size_t, length, layout->length);
	if (!length || memchr_inv(body + length + known, 0, length - known))
		return -EINVAL;

	spec->size = layout->size;
	memcpy((u8 *)spec + layout->value, body, known);
	memcpy((u8 *)spec + layout->mask, body + length, known);
	return is_in_range(spec) ? 0 : -EINVAL;
}

/* The call holds the counters, of which a rule has one set at most. */
static int convert_count(struct uverbs_call *call, union ib_flow_spec *spec,
			 const struct ib_uverbs_flow_spec_action_count *user)
{
	struct ib_counters *counters;

	if (user->size != sizeof(*user) || call->new_object->flow_counters)
		return -EINVAL;
	counters = uverbs_hold_verbs(call, UVERBS_COUNTERS, user->handle);
	if (IS_ERR(counters))
		return PTR_ERR(counters);

	spec->size = sizeof(spec->flow_count);
	spec->flow_count.counters = counters;
	call->new_object->flow_counters = counters;
	return 0;
}

static int convert_spec(struct uverbs_call *call, union ib_flow_spec *spec,
			const struct ib_uverbs_flow_spec_hdr *user)
{
	const struct ib_uverbs_flow_spec_action_tag *tag = (const void *)user;

	spec->type = user->type;
	switch (user->type) {
	case IB_FLOW_SPEC_ACTION_TAG:
		if (user->size != sizeof(*tag))
			return -EINVAL;
		spec->size = sizeof(spec->flow_tag);
		spec->flow_tag.tag_id = tag->tag_id;
		return 0;
	case IB_FLOW_SPEC_ACTION_DROP:
		spec->size = sizeof(spec->drop);
		return user->size == sizeof(*user) ? 0 : -EINVAL;
	case IB_FLOW_SPEC_ACTION_COUNT:
		return convert_count(call, spec, (const void *)user);
	case IB_FLOW_SPEC_IB:
	case IB_FLOW_SPEC_ACTION_HANDLE:
		return -EOPNOTSUPP;
	default:
		return convert_filter(spec, (const u8 *)(user + 1), user->size - sizeof(*user));
	}
}

static int convert_specs(struct uverbs_call *call, struct ib_flow_attr *attr, const void *specs,
			 size_t left)
{
	for (int i = 0; i < attr->num_of_specs; i++) {
		const struct ib_uverbs_flow_spec_hdr *user = specs;
		union ib_flow_spec spec;
		int err;

		if (left < sizeof(*user) || user->size < sizeof(*user) || user->size > left ||
		    !IS_ALIGNED(user->size, sizeof(u64)) || user->reserved)
			return -EINVAL;
		memset(&spec, 0, sizeof(spec));
		err = convert_spec(call, &spec, user);
		if (err)
			return err;

		memcpy((void *)attr + attr->size, &spec, spec.size);
		attr->size += spec.size;
		specs += user->size;
		left -= user->size;
	}
	return left ? -EINVAL : 0;
}

static bool is_well_formed(struct ib_device *device, const struct ib_uverbs_flow_attr *rule)
{
	bool is_default = rule->type == IB_FLOW_ATTR_ALL_DEFAULT ||
			  rule->type == IB_FLOW_ATTR_MC_DEFAULT;

	return rule->type <= IB_FLOW_ATTR_SNIFFER && rule->flags < IB_FLOW_ATTR_FLAGS_RESERVED &&
	       !(is_default && rule->flags & IB_FLOW_ATTR_FLAGS_DONT_TRAP) &&
	       rule->num_of_specs <= IB_FLOW_SPEC_SUPPORT_LAYERS &&
	       rule->size <= rule->num_of_specs * MAX_SPEC_SIZE &&
	       !memchr_inv(rule->reserved, 0, sizeof(rule->reserved)) &&
	       rdma_is_port_valid(device, rule->port);
}

static struct ib_flow *add_rule(struct uverbs_call *call, struct ib_qp *qp,
				const struct ib_uverbs_flow_attr *rule)
{
	struct ib_flow_attr *attr = kzalloc(struct_size(attr, flows, rule->num_of_specs),
					    GFP_KERNEL);
	void *specs = kmalloc(rule->size, GFP_KERNEL);
	struct ib_flow *flow = ERR_PTR(-ENOMEM);
	int err;

	if (attr && specs) {
		*attr = (struct ib_flow_attr){
			.size = sizeof(*attr),
			.type = rule->type,
			.flags = rule->flags,
			.priority = rule->priority,
			.port = rule->port,
			.num_of_specs = rule->num_of_specs,
		};
		err = uverbs_read_tail(call, specs, rule->size) ?:
		      convert_specs(call, attr, specs, rule->size);
		flow = err ? ERR_PTR(err) :
			     qp->device->ops.create_flow(qp, attr, uverbs_udata(call));
	}
	kfree(specs);
	kfree(attr);
	return flow;
}

int uverbs_create_flow(struct uverbs_call *call)
{
	const struct ib_uverbs_create_flow *request = &call->request.create_flow;
	struct uverbs_object *object;
	struct ib_qp *qp;

	if (!uverbs_may_use_raw_packets())
		return -EPERM;
	if (request->comp_mask || !is_well_formed(call->device, &request->flow_attr))
		return -EINVAL;
	qp = uverbs_hold_verbs(call, UVERBS_QP, request->qp_handle);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	if (qp->qp_type != IB_QPT_RAW_PACKET && qp->qp_type != IB_QPT_UD)
		return -EINVAL;
	object = uverbs_create(call, UVERBS_FLOW);
	if (IS_ERR(object))
		return PTR_ERR(object);

	object->flow = add_rule(call, qp, &request->flow_attr);
	if (IS_ERR(object->flow))
		return PTR_ERR(object->flow);
	object->flow->device = qp->device;
	object->flow->qp = qp;
	atomic_inc(&qp->usecnt);
	if (object->flow_counters)
		atomic_inc(&object->flow_counters->usecnt);
	call->response.create_flow.flow_handle = object->handle;
	return 0;
}

int uverbs_destroy_flow(struct uverbs_object *object)
{
	/* The driver frees the flow. */
	struct ib_qp *qp = object->flow->qp;
	int err = qp->device->ops.destroy_flow(object->flow);

	if (err)
		return err;
	if (object->flow_counters)
		atomic_dec(&object->flow_counters->usecnt);
	atomic_dec(&qp->usecnt);
	return 0;
}

int uverbs_create_counters(struct uverbs_call *call)
{
	struct uverbs_object *object = uverbs_create(call, UVERBS_COUNTERS);
	struct ib_counters *counters;
	int err;

	if (IS_ERR(object))
		return PTR_ERR(object);
	counters = rdma_zalloc_drv_obj_gfp(call->device, ib_counters, GFP_KERNEL_ACCOUNT);
	if (!counters)
		return -ENOMEM;

	counters->device = call->device;
	err = call->device->ops.create_counters(counters, &call->bundle);
	if (err) {
		kfree(counters);
		return err;
	}
	object->counters = counters;
	call->response.number = object->handle;
	return 0;
}

int uverbs_read_counters(struct uverbs_call *call)
{
	struct ib_counters *counters = uverbs_hold_verbs(call, UVERBS_COUNTERS,
							 call->request.read_counters.handle);
	struct ib_counters_read_attr attr = {
		.ncounters = call->buffers.outlen / sizeof(u64),
		.flags = call->request.read_counters.flags,
	};
	int err;

	if (IS_ERR(counters))
		return PTR_ERR(counters);
	/* They have values only while a rule counts in them. */
	if (!atomic_read(&counters->usecnt))
		return -EINVAL;
	attr.counters_buff = kvcalloc(attr.ncounters, sizeof(u64), GFP_KERNEL);
	if (!attr.counters_buff)
		return -ENOMEM;

	err = call->device->ops.read_counters(counters, &attr, &call->bundle) ?:
	      uverbs_copy_out(call->buffers.outbuf, call->buffers.outlen, attr.counters_buff,
			      attr.ncounters * sizeof(u64));
	kvfree(attr.counters_buff);
	return err;
}

int uverbs_destroy_counters(struct ib_counters *counters)
{
	int err = -EBUSY;

	if (!atomic_read(&counters->usecnt))
		err = counters->device->ops.destroy_counters(counters);
	if (!err)
		kfree(counters);
	return err;
}
