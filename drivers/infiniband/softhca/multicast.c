// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <linux/igmp.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <net/ipv6.h>

#include "link/interface.h"
#include "multicast.h"
#include "qp.h"

struct group {
	struct rhash_head node;
	struct in6_addr address;
	struct hlist_head members;
	unsigned int count;
	struct rcu_head rcu;
};

static const struct rhashtable_params table_params = {
	.head_offset = offsetof(struct group, node),
	.key_offset = offsetof(struct group, address),
	.key_len = sizeof(struct in6_addr),
	.automatic_shrinking = true,
};

int shca_groups_init(struct shca_device *dev)
{
	mutex_init(&dev->groups_lock);
	return rhashtable_init(&dev->groups, &table_params);
}

void shca_groups_destroy(struct shca_device *dev)
{
	rhashtable_destroy(&dev->groups);
}

/* Programs name an IPv4 group as ::ffff:a.b.c.d or as ff0e::ffff:a.b.c.d. */
static struct in6_addr group_address(const union ib_gid *mgid)
{
	struct in6_addr address;

	memcpy(&address, mgid, sizeof(address));
	if (address.s6_addr32[0] == htonl(0xff0e0000) && !address.s6_addr32[1] &&
	    address.s6_addr32[2] == htonl(0xffff) && ipv4_is_multicast(address.s6_addr32[3]))
		address.s6_addr32[0] = 0;
	return address;
}

static struct group *find_group(struct shca_device *dev, const union ib_gid *mgid)
{
	struct in6_addr address = group_address(mgid);

	return rhashtable_lookup_fast(&dev->groups, &address, table_params);
}

const struct hlist_head *shca_group_members(struct shca_device *dev, const union ib_gid *mgid)
{
	struct group *group = find_group(dev, mgid);

	return group ? &group->members : NULL;
}

/* Makes the host and its switches let the group's packets in, of both RoCE versions. */
static int join_on(struct net_device *ndev, const struct in6_addr *group)
{
	struct in_device *ipv4 = __in_dev_get_rtnl(ndev);
	char v1_mac[ETH_ALEN];
	int err;

	ipv6_eth_mc_map(group, v1_mac);
	err = dev_mc_add(ndev, (u8 *)v1_mac);
	if (err)
		return err;
	if (ipv6_addr_v4mapped(group) && ipv4)
		ip_mc_inc_group(ipv4, group->s6_addr32[3]);
	else if (IS_ENABLED(CONFIG_IPV6) && !ipv6_addr_v4mapped(group) && __in6_dev_get(ndev))
		err = ipv6_dev_mc_inc(ndev, group);
	if (err)
		dev_mc_del(ndev, (u8 *)v1_mac);
	return err;
}

static void leave_on(struct net_device *ndev, const struct in6_addr *group)
{
	struct in_device *ipv4 = __in_dev_get_rtnl(ndev);
	char v1_mac[ETH_ALEN];

	if (ipv6_addr_v4mapped(group) && ipv4)
		ip_mc_dec_group(ipv4, group->s6_addr32[3]);
	else if (IS_ENABLED(CONFIG_IPV6) && !ipv6_addr_v4mapped(group))
		ipv6_dev_mc_dec(ndev, group);
	ipv6_eth_mc_map(group, v1_mac);
	dev_mc_del(ndev, (u8 *)v1_mac);
}

static int join(struct shca_member *member, const union ib_gid *mgid)
{
	u64 net = to_shca_pd(member->qp->ibqp->pd)->net;
	struct in6_addr address = group_address(mgid);
	struct shca_interface *interface;

	/* On the fabric it is for the subnet manager to let a group's packets in. */
	if (member->qp->dev->node)
		return 0;

	interface = shca_interface_in(member->qp->dev, net);
	if (!interface)
		return -ENETUNREACH;
	member->interface = interface->number;
	member->net = interface->net;
	return join_on(interface->ndev, &address);
}

/* An interface that has gone, or left its namespace, has left its groups too. */
static void leave(const struct shca_member *member, const union ib_gid *mgid)
{
	struct in6_addr address = group_address(mgid);
	struct shca_interface *interface;

	if (member->qp->dev->node)
		return;
	interface = shca_interface_by_number(member->interface);
	if (interface)
		leave_on(interface->ndev, &address);
}

static struct group *new_group(struct shca_device *dev, const union ib_gid *mgid)
{
	struct group *group;
	int err;

	if (atomic_read(&dev->groups.nelems) >= SHCA_MAX_GROUPS)
		return ERR_PTR(-ENOMEM);

	group = kzalloc(sizeof(*group), GFP_KERNEL_ACCOUNT);
	if (!group)
		return ERR_PTR(-ENOMEM);

	group->address = group_address(mgid);
	err = rhashtable_insert_fast(&dev->groups, &group->node, table_params);
	if (err) {
		kfree(group);
		return ERR_PTR(err);
	}
	return group;
}

static struct shca_member *find_member(const struct group *group, const struct shca_qp *qp)
{
	struct shca_member *member;

	hlist_for_each_entry(member, &group->members, node)
		if (member->qp == qp)
			return member;
	return NULL;
}

static int attach(struct shca_qp *qp, const union ib_gid *mgid)
{
	struct group *group = find_group(qp->dev, mgid);
	struct shca_member *member = group ? find_member(group, qp) : NULL;
	int err;

	/* The core counts each attachment, but the QP gets one copy. */
	if (member) {
		member->attachments++;
		return 0;
	}
	if (group && group->count == SHCA_MAX_GROUP_QPS)
		return -ENOMEM;

	member = kzalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	if (!member)
		return -ENOMEM;

	member->qp = qp;
	err = join(member, mgid);
	if (err)
		goto free_member;
	group = group ?: new_group(qp->dev, mgid);
	err = PTR_ERR_OR_ZERO(group);
	if (err)
		goto leave_group;

	member->attachments = 1;
	group->count++;
	hlist_add_head_rcu(&member->node, &group->members);
	return 0;

leave_group:
	leave(member, mgid);
free_member:
	kfree(member);
	return err;
}

static int detach(struct shca_qp *qp, const union ib_gid *mgid)
{
	struct group *group = find_group(qp->dev, mgid);
	struct shca_member *member = group ? find_member(group, qp) : NULL;

	if (!member)
		return -EINVAL;
	if (--member->attachments)
		return 0;

	leave(member, mgid);
	hlist_del_rcu(&member->node);
	kfree_rcu(member, rcu);
	if (!--group->count) {
		rhashtable_remove_fast(&qp->dev->groups, &group->node, table_params);
		kfree_rcu(group, rcu);
	}
	return 0;
}

/* The core lets only UD QPs come here, and destroys none that is attached. */
static int change_membership(struct ib_qp *ibqp, const union ib_gid *mgid,
			     int (*change)(struct shca_qp *qp, const union ib_gid *mgid))
{
	struct shca_qp *qp = to_shca_ibqp(ibqp)->qp;
	int err;

	/* The fabric has no use for RTNL, and IPoIB may come here with it. */
	if (!qp->dev->node)
		rtnl_lock();
	mutex_lock(&qp->dev->groups_lock);
	err = change(qp, mgid);
	mutex_unlock(&qp->dev->groups_lock);
	if (!qp->dev->node)
		rtnl_unlock();
	return err;
}

static int shca_attach_mcast(struct ib_qp *ibqp, union ib_gid *mgid, u16 mlid)
{
	return change_membership(ibqp, mgid, attach);
}

static int shca_detach_mcast(struct ib_qp *ibqp, union ib_gid *mgid, u16 mlid)
{
	return change_membership(ibqp, mgid, detach);
}

const struct ib_device_ops shca_multicast_ops = {
	.attach_mcast = shca_attach_mcast,
	.detach_mcast = shca_detach_mcast,
};
