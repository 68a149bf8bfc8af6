// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Flow rules, and the hook that applies them. The hook is registered exactly while
 * the adapter has its interface and at least one rule.
 */

#include <linux/netfilter.h>
#include <linux/rtnetlink.h>

#include "softhca/qp.h"
#include "raw.h"
#include "receive.h"

/* Each frame is compared with every rule before its own. */
#define MAX_FLOWS	4096

struct shca_flow {
	/* In the adapter's list, by priority and then by age. */
	struct hlist_node node;
	union shca_flow_key value;
	union shca_flow_key mask;
	const struct shca_raw_qp *qp;
	u16 priority;
	struct ib_flow ibflow;
	struct rcu_head rcu;
};

static bool matches(const struct shca_flow *flow, const union shca_flow_key *key)
{
	for (int i = 0; i < ARRAY_SIZE(key->words); i++)
		if ((key->words[i] ^ flow->value.words[i]) & flow->mask.words[i])
			return false;
	return true;
}

static unsigned int steer(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	const struct shca_device *dev = priv;
	const struct shca_flow *flow;
	struct shca_headers headers;

	if (!shca_read_headers(skb, &headers) || shca_headers_are_roce(&headers))
		return NF_ACCEPT;

	hlist_for_each_entry_rcu(flow, &dev->flows, node) {
		if (matches(flow, &headers.key)) {
			shca_raw_qp_receive(flow->qp, skb, &headers);
			return NF_STOLEN;
		}
	}
	return NF_ACCEPT;
}

static int hook_interface(struct shca_device *dev)
{
	dev->ingress = (struct nf_hook_ops){
		.hook = steer,
		.priv = dev,
		.dev = dev->ndev,
		.pf = NFPROTO_NETDEV,
		.hooknum = NF_NETDEV_INGRESS,
		/* Hardware takes its frames before the host's filters see them. */
		.priority = INT_MIN,
	};
	return nf_register_net_hook(dev->net, &dev->ingress);
}

static int add_flow(struct shca_device *dev, struct shca_flow *flow)
{
	struct shca_flow *other, *before = NULL;
	int err;

	ASSERT_RTNL();

	if (!dev->attached)
		return -ENODEV;
	/* The interface may have moved since the caller's right was checked. */
	if (!shca_raw_permitted(dev))
		return -EPERM;
	if (dev->flow_count == MAX_FLOWS)
		return -ENOMEM;
	err = dev->flow_count ? 0 : hook_interface(dev);
	if (err)
		return err;

	hlist_for_each_entry(other, &dev->flows, node) {
		if (other->priority > flow->priority)
			break;
		before = other;
	}
	if (before)
		hlist_add_behind_rcu(&flow->node, &before->node);
	else
		hlist_add_head_rcu(&flow->node, &dev->flows);
	dev->flow_count++;
	return 0;
}

static void set_key(union shca_flow_key *key, const struct ib_flow_eth_filter *filter)
{
	memcpy(key->dst_mac, filter->dst_mac, ETH_ALEN);
	memcpy(key->src_mac, filter->src_mac, ETH_ALEN);
	key->ether_type = filter->ether_type;
	key->vlan_tag = filter->vlan_tag;
}

/* A rule without a specification matches every frame. */
static int parse_flow(struct shca_flow *flow, const struct ib_flow_attr *attr)
{
	const struct ib_flow_spec_eth *eth = &attr->flows[0].eth;

	if (attr->type != IB_FLOW_ATTR_NORMAL || attr->flags || attr->num_of_specs > 1)
		return -EOPNOTSUPP;

	flow->priority = attr->priority;
	if (!attr->num_of_specs)
		return 0;
	if (eth->type != IB_FLOW_SPEC_ETH)
		return -EOPNOTSUPP;

	set_key(&flow->value, &eth->val);
	set_key(&flow->mask, &eth->mask);
	/* Otherwise a rule for VLAN 0 would take untagged frames too. */
	flow->value.tagged = true;
	flow->mask.tagged = !!eth->mask.vlan_tag;
	return 0;
}

static struct ib_flow *shca_create_flow(struct ib_qp *ibqp, struct ib_flow_attr *attr,
					struct ib_udata *udata)
{
	struct shca_device *dev = to_shca(ibqp->device);
	struct shca_raw_qp *qp;
	struct shca_flow *flow;
	int err;

	if (!shca_raw_permitted(dev))
		return ERR_PTR(-EPERM);
	if (ibqp->qp_type != IB_QPT_RAW_PACKET)
		return ERR_PTR(-EOPNOTSUPP);

	flow = kzalloc(sizeof(*flow), GFP_KERNEL_ACCOUNT);
	if (!flow)
		return ERR_PTR(-ENOMEM);

	qp = to_shca_ibqp(ibqp)->raw;
	flow->qp = qp;
	err = parse_flow(flow, attr);
	if (!err) {
		rtnl_lock();
		qp->had_rule = true;
		err = add_flow(dev, flow);
		rtnl_unlock();
	}
	if (err) {
		kfree(flow);
		return ERR_PTR(err);
	}
	return &flow->ibflow;
}

static void remove_flow(struct shca_device *dev, struct shca_flow *flow)
{
	ASSERT_RTNL();

	if (hlist_unhashed(&flow->node))
		return;
	hlist_del_init_rcu(&flow->node);
	if (!--dev->flow_count)
		nf_unregister_net_hook(dev->net, &dev->ingress);
}

static int shca_destroy_flow(struct ib_flow *ibflow)
{
	struct shca_flow *flow = container_of(ibflow, struct shca_flow, ibflow);
	struct shca_device *dev = to_shca(ibflow->device);

	rtnl_lock();
	remove_flow(dev, flow);
	rtnl_unlock();

	kfree_rcu(flow, rcu);
	return 0;
}

void shca_raw_detach(struct shca_device *dev)
{
	while (dev->flow_count)
		remove_flow(dev, hlist_entry(dev->flows.first, struct shca_flow, node));
}

const struct ib_device_ops shca_flow_ops = {
	.create_flow = shca_create_flow,
	.destroy_flow = shca_destroy_flow,
};
