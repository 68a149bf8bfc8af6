// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Adding and removing flow rules, with the hooks that they need; and their counters. */

#include <linux/rtnetlink.h>

#include "softhca/qp.h"
#include "packet_qp.h"
#include "raw.h"
#include "steering.h"

#define MAX_RULES	BIT(SHCA_BUCKET_BITS)

static struct shca_steering *get_steering(struct shca_device *dev)
{
	struct shca_steering *steering = rtnl_dereference(dev->steering);

	if (steering)
		return steering;
	steering = kvzalloc(sizeof(*steering), GFP_KERNEL_ACCOUNT);
	if (!steering)
		return NULL;

	steering->dev = dev;
	steering->ingress = (struct nf_hook_ops){
		.hook = shca_steering_ingress,
		.priv = steering,
		.dev = dev->ndev,
		.pf = NFPROTO_NETDEV,
		.hooknum = NF_NETDEV_INGRESS,
		/* Hardware takes its frames before the host's filters see them. */
		.priority = INT_MIN,
	};
	steering->tap = (struct packet_type){
		.func = shca_steering_tap,
		.type = htons(ETH_P_ALL),
		.dev = dev->ndev,
	};
	rcu_assign_pointer(dev->steering, steering);
	return steering;
}

static void put_steering(struct shca_steering *steering)
{
	if (steering->rules)
		return;

	RCU_INIT_POINTER(steering->dev->steering, NULL);
	kvfree_rcu(steering, rcu);
}

static struct shca_shape *get_shape(struct shca_steering *steering, const struct shca_rule *rule)
{
	struct shca_shape *shape;

	hlist_for_each_entry(shape, &steering->shapes[rule->kind], node) {
		if (!memcmp(&shape->mask, &rule->mask, sizeof(shape->mask))) {
			shape->users++;
			return shape;
		}
	}

	shape = kzalloc(sizeof(*shape), GFP_KERNEL_ACCOUNT);
	if (!shape)
		return NULL;

	shape->users = 1;
	shape->mask = rule->mask;
	shape->has_tunnel = rule->mask.inner.present;
	for (int word = 0; word < ARRAY_SIZE(shape->words); word++)
		if (shape->mask.words[word])
			shape->words[shape->count++] = word;
	hlist_add_head_rcu(&shape->node, &steering->shapes[rule->kind]);
	return shape;
}

static void put_shape(struct shca_shape *shape)
{
	if (--shape->users)
		return;

	hlist_del_rcu(&shape->node);
	kfree_rcu(shape, rcu);
}

/* Has the interface bring the rule's frames. Only a tap sees those that it sends. */
static int connect_rule(struct shca_steering *steering, struct shca_rule *rule)
{
	struct shca_device *dev = steering->dev;
	int err = shca_filter_add(rule, dev->ndev);

	if (err)
		return err;

	if (rule->kind == SHCA_RULE_SNIFFS) {
		if (!steering->sniffers++)
			dev_add_pack(&steering->tap);
		return 0;
	}

	err = steering->steerers ? 0 : nf_register_net_hook(dev->net, &steering->ingress);
	if (err)
		shca_filter_remove(rule, dev->ndev);
	else
		steering->steerers++;
	return err;
}

static void disconnect_rule(struct shca_steering *steering, const struct shca_rule *rule)
{
	if (rule->kind == SHCA_RULE_SNIFFS) {
		if (!--steering->sniffers)
			dev_remove_pack(&steering->tap);
	} else if (!--steering->steerers) {
		nf_unregister_net_hook(steering->dev->net, &steering->ingress);
	}
	shca_filter_remove(rule, steering->dev->ndev);
}

static void publish_rule(struct shca_steering *steering, struct shca_rule *rule)
{
	struct hlist_head *bucket = shca_bucket(steering, rule->shape, &rule->value);
	struct shca_rule *other, *before = NULL;

	rule->age = steering->next_age++;
	rule->qp->had_rule = true;
	hlist_for_each_entry(other, bucket, node) {
		if (shca_rule_precedes(rule, other))
			break;
		before = other;
	}
	if (before)
		hlist_add_behind_rcu(&rule->node, &before->node);
	else
		hlist_add_head_rcu(&rule->node, bucket);
	steering->rules++;
}

static int add_rule(struct shca_device *dev, struct shca_rule *rule)
{
	struct shca_steering *steering;
	int err = -ENOMEM;

	if (!dev->attached)
		return -ENODEV;
	/* The interface may have moved since the caller's right was checked. */
	if (!shca_raw_permitted(dev))
		return -EPERM;
	steering = get_steering(dev);
	if (!steering || steering->rules == MAX_RULES)
		return -ENOMEM;

	rule->shape = get_shape(steering, rule);
	if (!rule->shape)
		goto put_steering;
	err = connect_rule(steering, rule);
	if (err)
		goto put_shape;

	publish_rule(steering, rule);
	return 0;

put_shape:
	put_shape(rule->shape);
put_steering:
	put_steering(steering);
	return err;
}

static struct ib_flow *shca_create_flow(struct ib_qp *ibqp, struct ib_flow_attr *attr,
					struct ib_udata *udata)
{
	struct shca_device *dev = to_shca(ibqp->device);
	struct shca_rule *rule;
	int err;

	if (!shca_raw_permitted(dev))
		return ERR_PTR(-EPERM);
	if (ibqp->qp_type != IB_QPT_RAW_PACKET)
		return ERR_PTR(-EOPNOTSUPP);

	rule = kzalloc(sizeof(*rule), GFP_KERNEL_ACCOUNT);
	if (!rule)
		return ERR_PTR(-ENOMEM);

	rule->qp = to_shca_ibqp(ibqp)->raw;
	err = attr->port == SHCA_PORT ? shca_rule_parse(rule, attr) : -EINVAL;
	if (!err) {
		rtnl_lock();
		err = add_rule(dev, rule);
		rtnl_unlock();
	}
	if (err) {
		kfree(rule);
		return ERR_PTR(err);
	}
	return &rule->ibflow;
}

static void remove_rule(struct shca_steering *steering, struct shca_rule *rule)
{
	hlist_del_init_rcu(&rule->node);
	steering->rules--;
	disconnect_rule(steering, rule);
	put_shape(rule->shape);
}

static int shca_destroy_flow(struct ib_flow *ibflow)
{
	struct shca_rule *rule = container_of(ibflow, struct shca_rule, ibflow);
	struct shca_steering *steering;

	rtnl_lock();
	if (!hlist_unhashed(&rule->node)) {
		steering = rtnl_dereference(rule->qp->dev->steering);
		remove_rule(steering, rule);
		put_steering(steering);
	}
	rtnl_unlock();

	kfree_rcu(rule, rcu);
	return 0;
}

void shca_raw_detach(struct shca_device *dev)
{
	struct shca_steering *steering = rtnl_dereference(dev->steering);
	struct hlist_node *next;
	struct shca_rule *rule;

	if (!steering)
		return;

	for (int i = 0; i < ARRAY_SIZE(steering->buckets); i++)
		hlist_for_each_entry_safe(rule, next, &steering->buckets[i], node)
			remove_rule(steering, rule);
	put_steering(steering);
}

static int shca_create_counters(struct ib_counters *ibcounters, struct uverbs_attr_bundle *attrs)
{
	struct shca_flow_counters *counters = to_shca_counters(ibcounters);
	struct shca_device *dev = to_shca(ibcounters->device);

	if (shca_object_charge(dev, SHCA_FLOW_COUNTERS))
		return -ENOMEM;

	counters->tally = alloc_percpu_gfp(struct shca_tally, GFP_KERNEL_ACCOUNT);
	if (counters->tally)
		return 0;

	shca_object_uncharge(dev, SHCA_FLOW_COUNTERS);
	return -ENOMEM;
}

static int shca_read_counters(struct ib_counters *ibcounters, struct ib_counters_read_attr *attr,
			      struct uverbs_attr_bundle *attrs)
{
	struct shca_tally __percpu *tally = to_shca_counters(ibcounters)->tally;
	int cpu;

	/* The core has zeroed the buffer. */
	for (u32 i = 0; i < min_t(u32, attr->ncounters, SOFTHCA_FLOW_COUNTERS); i++)
		for_each_possible_cpu(cpu)
			attr->counters_buff[i] += READ_ONCE(per_cpu_ptr(tally, cpu)->value[i]);
	return 0;
}

static int shca_destroy_counters(struct ib_counters *ibcounters)
{
	struct shca_flow_counters *counters = to_shca_counters(ibcounters);

	if (counters->had_rule)
		synchronize_net();
	free_percpu(counters->tally);
	shca_object_uncharge(to_shca(ibcounters->device), SHCA_FLOW_COUNTERS);
	return 0;
}

const struct ib_device_ops shca_flow_ops = {
	.create_counters = shca_create_counters,
	.create_flow = shca_create_flow,
	.destroy_counters = shca_destroy_counters,
	.destroy_flow = shca_destroy_flow,
	.read_counters = shca_read_counters,

	INIT_RDMA_OBJ_SIZE(ib_counters, shca_flow_counters, ibcounters),
};
