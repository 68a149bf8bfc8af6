// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <net/if_inet6.h>
#include <net/ipv6.h>
#include <net/sock.h>

#include "multicast.h"
#include "qp.h"

struct group {
	struct rhash_head node;
	struct in6_addr address;
	struct hlist_head members;
	unsigned int count;
	/* Is a member of the IP group, so that the host and its switches let the packets in. */
	struct socket *socket;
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

static int join_ip_group(struct shca_device *dev, struct group *group)
{
	struct ip_mreqn ipv4 = {
		.imr_multiaddr.s_addr = group->address.s6_addr32[3],
		.imr_ifindex = dev->ndev->ifindex,
	};
	struct ipv6_mreq ipv6 = { group->address, dev->ndev->ifindex };
	bool is_ipv4 = ipv6_addr_v4mapped(&group->address);
	struct socket *socket;
	int err;

	/* Then only RoCE v1 can carry the group. */
	if (!is_ipv4 && !ipv6_mod_enabled())
		return 0;

	err = sock_create_kern(dev->net, is_ipv4 ? AF_INET : AF_INET6, SOCK_DGRAM, 0, &socket);
	if (err)
		return err;

	if (is_ipv4)
		err = socket->ops->setsockopt(socket, SOL_IP, IP_ADD_MEMBERSHIP,
					      KERNEL_SOCKPTR(&ipv4), sizeof(ipv4));
	else
		err = socket->ops->setsockopt(socket, SOL_IPV6, IPV6_ADD_MEMBERSHIP,
					      KERNEL_SOCKPTR(&ipv6), sizeof(ipv6));
	if (err)
		sock_release(socket);
	else
		group->socket = socket;
	return err;
}

/* RoCE v1 sends to this address, whichever family the group is of. */
static void v1_mac(const struct group *group, u8 *mac)
{
	ipv6_eth_mc_map(&group->address, (char *)mac);
}

static void free_group(struct shca_device *dev, struct group *group)
{
	u8 mac[ETH_ALEN];

	v1_mac(group, mac);
	dev_mc_del(dev->ndev, mac);
	if (group->socket)
		sock_release(group->socket);
	kfree_rcu(group, rcu);
}

static struct group *new_group(struct shca_device *dev, const union ib_gid *mgid)
{
	struct group *group;
	u8 mac[ETH_ALEN];
	int err;

	if (atomic_read(&dev->groups.nelems) >= SHCA_MAX_GROUPS)
		return ERR_PTR(-ENOMEM);

	group = kzalloc(sizeof(*group), GFP_KERNEL_ACCOUNT);
	if (!group)
		return ERR_PTR(-ENOMEM);

	group->address = group_address(mgid);
	v1_mac(group, mac);
	err = dev_mc_add(dev->ndev, mac);
	if (err) {
		kfree(group);
		return ERR_PTR(err);
	}

	err = join_ip_group(dev, group) ?:
	      rhashtable_insert_fast(&dev->groups, &group->node, table_params);
	if (err) {
		free_group(dev, group);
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

	group = group ?: new_group(qp->dev, mgid);
	if (IS_ERR(group)) {
		kfree(member);
		return PTR_ERR(group);
	}

	member->qp = qp;
	member->attachments = 1;
	group->count++;
	hlist_add_head_rcu(&member->node, &group->members);
	return 0;
}

static int detach(struct shca_qp *qp, const union ib_gid *mgid)
{
	struct group *group = find_group(qp->dev, mgid);
	struct shca_member *member = group ? find_member(group, qp) : NULL;

	if (!member)
		return -EINVAL;
	if (--member->attachments)
		return 0;

	hlist_del_rcu(&member->node);
	kfree_rcu(member, rcu);
	if (!--group->count) {
		rhashtable_remove_fast(&qp->dev->groups, &group->node, table_params);
		free_group(qp->dev, group);
	}
	return 0;
}

/* The core lets only UD QPs come here, and destroys none that is attached. */
static int change_membership(struct ib_qp *ibqp, const union ib_gid *mgid,
			     int (*change)(struct shca_qp *qp, const union ib_gid *mgid))
{
	struct shca_qp *qp = to_shca_ibqp(ibqp)->qp;
	int err;

	mutex_lock(&qp->dev->groups_lock);
	err = change(qp, mgid);
	mutex_unlock(&qp->dev->groups_lock);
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
