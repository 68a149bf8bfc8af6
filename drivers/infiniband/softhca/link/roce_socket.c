// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Where RoCE packets come in: UDP port 4791 in each namespace where an adapter serves
 * an interface, and the Ethernet type of RoCE v1. Finds the adapter that each is for.
 */

#include <linux/hash.h>
#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/netns/generic.h>
#include <net/udp_tunnel.h>

#include "softhca/counters.h"
#include "interface.h"
#include "roce.h"

#define LANE_BITS 6

enum { SOCKET_IPV4, SOCKET_IPV6, SOCKETS };

struct shca_net {
	/* Under RTNL. The sockets are open while there is one. */
	unsigned int users;
	struct socket *sockets[SOCKETS];
	/* Held from taking a packet out of a socket until its lane is locked. */
	spinlock_t dequeue_lock;
	struct work_struct drain_work;
};

static unsigned int net_id __read_mostly;

/*
 * CPUs share a socket, so one may take out a packet that another put in. Lanes
 * keep each flow in order all the same, while different flows run side by side.
 */
static struct lane {
	/* Held while one of the lane's packets is received. */
	spinlock_t lock;
} ____cacheline_aligned_in_smp lanes[BIT(LANE_BITS)];

static struct shca_net *shca_net(const struct net *net)
{
	return net_generic(net, net_id);
}

/* The adapter that serves @ndev, if any, and the number by which @from then calls it. */
static struct shca_device *adapter_of(const struct net_device *ndev, struct shca_path *from)
{
	struct shca_interface *interface = ndev ? shca_interface_of(ndev) : NULL;

	if (!interface)
		return NULL;
	from->interface = interface->number;
	return rcu_dereference(interface->dev);
}

/* What an adapter sends to a group, its own members have already been given. */
static bool is_echo(struct shca_device *dev, const struct shca_path *from, struct net_device *ndev)
{
	return shca_path_is_multicast(from) &&
	       shca_has_gid(dev, &from->sgid, ib_network_to_gid_type(from->network), ndev);
}

/* The address decides, not the way in: another adapter of this host sends by lo. */
static struct net_device *addressee(struct net *net, const struct sk_buff *skb,
				    const struct shca_path *from)
{
	if (shca_path_is_multicast(from))
		return dev_get_by_index_rcu(net, skb->skb_iif);
	if (from->network == RDMA_NETWORK_IPV4)
		return __ip_dev_find(net, ip_hdr(skb)->daddr, false);
	return ipv6_dev_find(net, &ipv6_hdr(skb)->daddr, dev_get_by_index_rcu(net, skb->skb_iif));
}

static void receive_v2(struct net *net, struct sk_buff *skb)
{
	struct shca_path from = {
		.network = skb->protocol == htons(ETH_P_IP) ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6,
	};
	struct shca_device *dev;
	struct net_device *ndev;

	shca_path_read_header(&from, skb_network_header(skb));
	ndev = addressee(net, skb, &from);
	dev = adapter_of(ndev, &from);
	if (!dev || is_echo(dev, &from, ndev))
		return;

	/* RoCE has no IP options or extension headers. */
	if (skb_network_header_len(skb) != shca_network_size(from.network))
		shca_count(dev, SHCA_DROP_MALFORMED, 1);
	else
		shca_roce_receive(dev, skb, &from);
}

/* The two directions of a connection share their UDP port, so the address counts too. */
static struct lane *lane_of(const struct sk_buff *skb)
{
	__be32 source = skb->protocol == htons(ETH_P_IP) ? ip_hdr(skb)->saddr :
							   ipv6_hdr(skb)->saddr.s6_addr32[3];

	return &lanes[hash_32(ntohl(source) << 16 | ntohs(udp_hdr(skb)->source), LANE_BITS)];
}

static void drain_socket(struct sock *sk)
{
	struct shca_net *sn = shca_net(sock_net(sk));

	do {
		struct sk_buff *skb;
		struct lane *lane;
		int err;

		spin_lock(&sn->dequeue_lock);
		skb = skb_recv_udp(sk, MSG_DONTWAIT, &err);
		if (!skb) {
			spin_unlock(&sn->dequeue_lock);
			return;
		}
		lane = lane_of(skb);
		spin_lock(&lane->lock);
		spin_unlock(&sn->dequeue_lock);

		/* The UDP checksum goes unread: the ICRC covers more. */
		rcu_read_lock();
		receive_v2(sock_net(sk), skb);
		rcu_read_unlock();
		spin_unlock(&lane->lock);
		consume_skb(skb);
	} while (!skb_queue_empty_lockless(&udp_sk(sk)->reader_queue) ||
		 !skb_queue_empty_lockless(&sk->sk_receive_queue));
}

static void drain_work(struct work_struct *work)
{
	struct shca_net *sn = container_of(work, struct shca_net, drain_work);
	int i;

	local_bh_disable();
	for (i = 0; i < SOCKETS; i++) {
		struct socket *socket = READ_ONCE(sn->sockets[i]);

		if (socket)
			drain_socket(socket->sk);
	}
	local_bh_enable();
}

static void data_ready(struct sock *sk)
{
	if (__this_cpu_read(shca_transmitting))
		queue_work(shca_wq, &shca_net(sock_net(sk))->drain_work);
	else
		drain_socket(sk);
}

/* Linux splits a train before it calls a tunnel's encap_rcv, so this is a plain socket. */
static int open_socket(struct net *net, u8 family, struct socket **opened)
{
	struct udp_port_cfg config = {
		.family = family,
		.local_udp_port = htons(ROCE_V2_UDP_DPORT),
		.ipv6_v6only = true,
	};
	struct socket *socket;
	int err, on = 1;

	err = udp_sock_create(net, &config, &socket);
	if (err)
		return err;

	err = socket->ops->setsockopt(socket, SOL_UDP, UDP_GRO, KERNEL_SOCKPTR(&on), sizeof(on));
	if (err) {
		sock_release(socket);
		return err;
	}

	sock_set_rcvbuf(socket->sk, SZ_32M);
	WRITE_ONCE(socket->sk->sk_data_ready, data_ready);
	WRITE_ONCE(*opened, socket);
	return 0;
}

static void close_sockets(struct shca_net *sn)
{
	struct socket *closing[SOCKETS];
	int i;

	for (i = 0; i < SOCKETS; i++)
		closing[i] = xchg(&sn->sockets[i], NULL);
	/* The work may be using them; from here on it finds none. */
	flush_work(&sn->drain_work);
	for (i = 0; i < SOCKETS; i++)
		if (closing[i])
			sock_release(closing[i]);
}

static int open_sockets(struct net *net)
{
	struct shca_net *sn = shca_net(net);
	int err;

	err = open_socket(net, AF_INET, &sn->sockets[SOCKET_IPV4]);
	if (!err && ipv6_mod_enabled())
		err = open_socket(net, AF_INET6, &sn->sockets[SOCKET_IPV6]);
	if (err)
		close_sockets(sn);
	if (err == -EADDRINUSE)
		pr_err_ratelimited("UDP port %d is taken in network namespace %u; rdma_rxe holds it in the first one while it is loaded\n",
				   ROCE_V2_UDP_DPORT, net->ns.inum);
	return err;
}

int shca_roce_listen(struct net *net)
{
	struct shca_net *sn = shca_net(net);
	int err;

	ASSERT_RTNL();

	err = sn->users ? 0 : open_sockets(net);
	sn->users += !err;
	return err;
}

void shca_roce_unlisten(struct net *net)
{
	struct shca_net *sn = shca_net(net);

	ASSERT_RTNL();

	if (!--sn->users)
		close_sockets(sn);
}

static bool take_grh(struct sk_buff *skb)
{
	const struct ipv6hdr *grh;
	u32 length;

	if (!pskb_may_pull(skb, sizeof(*grh)))
		return false;

	grh = ipv6_hdr(skb);
	length = ntohs(grh->payload_len);
	if (grh->version != 6 || grh->nexthdr != SHCA_ROCE_V1_NEXT_HEADER || skb_is_gso(skb))
		return false;

	skb_pull(skb, sizeof(*grh));
	return length <= skb->len && !pskb_trim(skb, length);
}

static void receive_grh(struct shca_device *dev, struct sk_buff *skb, struct shca_path *from,
			struct net_device *ndev)
{
	shca_path_read_header(from, skb_network_header(skb));
	if (!shca_path_is_multicast(from) &&
	    !shca_has_gid(dev, &from->dgid, IB_GID_TYPE_ROCE, ndev))
		shca_count(dev, SHCA_DROP_WRONG_PEER, 1);
	else if (!is_echo(dev, from, ndev))
		shca_roce_receive(dev, skb, from);
}

static int receive_v1(struct sk_buff *skb, struct net_device *ndev, struct packet_type *type,
		      struct net_device *original)
{
	struct shca_path from = { .network = RDMA_NETWORK_ROCE_V1 };
	struct shca_device *dev = adapter_of(ndev, &from);

	if (!dev || (skb->pkt_type != PACKET_HOST && skb->pkt_type != PACKET_MULTICAST)) {
		kfree_skb(skb);
		return NET_RX_DROP;
	}

	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb)
		return NET_RX_DROP;
	if (__this_cpu_read(shca_transmitting))
		return netif_rx(skb);

	if (take_grh(skb))
		receive_grh(dev, skb, &from, ndev);
	else
		shca_count(dev, SHCA_DROP_MALFORMED, 1);
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

static struct packet_type roce_v1 __read_mostly = {
	.type = htons(ETH_P_IBOE),
	.func = receive_v1,
};

static int __net_init net_init(struct net *net)
{
	struct shca_net *sn = shca_net(net);

	spin_lock_init(&sn->dequeue_lock);
	INIT_WORK(&sn->drain_work, drain_work);
	return 0;
}

/* The sockets went with the namespace's interfaces, but a late packet may have asked for this. */
static void __net_exit net_exit(struct net *net)
{
	cancel_work_sync(&shca_net(net)->drain_work);
}

static struct pernet_operations net_ops = {
	.init = net_init,
	.exit = net_exit,
	.id = &net_id,
	.size = sizeof(struct shca_net),
};

int shca_roce_init(void)
{
	int i, err;

	for (i = 0; i < ARRAY_SIZE(lanes); i++)
		spin_lock_init(&lanes[i].lock);

	err = register_pernet_subsys(&net_ops);
	if (!err)
		dev_add_pack(&roce_v1);
	return err;
}

void shca_roce_exit(void)
{
	dev_remove_pack(&roce_v1);
	unregister_pernet_subsys(&net_ops);
}
