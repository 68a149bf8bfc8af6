// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Where RoCE packets come in: UDP port 4791 in each namespace where an adapter serves
 * an interface, and the Ethernet type of RoCE v1. Finds the adapter that each is for.
 */

#include <linux/inetdevice.h>
#include <net/addrconf.h>
#include <net/netns/generic.h>
#include <net/udp_tunnel.h>

#include "softhca/counters.h"
#include "interface.h"
#include "lane.h"
#include "roce.h"

enum { SOCKET_IPV4, SOCKET_IPV6, SOCKETS };

struct shca_net {
	/* Under RTNL. The sockets are open while there is one. */
	unsigned int users;
	struct socket *sockets[SOCKETS];
	/* CPUs share a socket, so one may take out a packet that another put in. */
	spinlock_t dequeue_lock;
};

static unsigned int net_id __read_mostly;

static struct shca_net *shca_net(const struct net *net)
{
	return net_generic(net, net_id);
}

/* The address decides, not the way in: another adapter of this host sends by lo. */
static struct net_device *addressee(struct net *net, const struct sk_buff *skb, bool ipv4)
{
	struct net_device *way_in;

	if (ipv4 && !ipv4_is_multicast(ip_hdr(skb)->daddr))
		return __ip_dev_find(net, ip_hdr(skb)->daddr, false);

	way_in = dev_get_by_index_rcu(net, skb->skb_iif);
	if (ipv4 || !IS_ENABLED(CONFIG_IPV6) || ipv6_addr_is_multicast(&ipv6_hdr(skb)->daddr))
		return way_in;
	return ipv6_dev_find(net, &ipv6_hdr(skb)->daddr, way_in);
}

/* 0, which is no interface's, if no adapter ever served @ndev. */
static u32 number_of(const struct net_device *ndev)
{
	struct shca_interface *interface = ndev ? shca_interface_of(ndev) : NULL;

	return interface ? interface->number : 0;
}

static struct shca_lane *enter_lane(struct sock *sk, struct sk_buff *skb)
{
	bool ipv4 = sk->sk_family == AF_INET;
	__be32 source = ipv4 ? ip_hdr(skb)->saddr : ipv6_hdr(skb)->saddr.s6_addr32[3];

	/* The two directions of a connection share their UDP port, so the address counts too. */
	return shca_lane_enter(skb, ntohl(source) << 16 | ntohs(udp_hdr(skb)->source),
			       ipv4 ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6,
			       number_of(addressee(sock_net(sk), skb, ipv4)));
}

/* The UDP checksum goes unread: the ICRC covers more. */
static void data_ready(struct sock *sk)
{
	struct shca_net *sn = shca_net(sock_net(sk));
	struct shca_lane *lane;
	struct sk_buff *skb;
	int err;

	do {
		spin_lock(&sn->dequeue_lock);
		skb = skb_recv_udp(sk, MSG_DONTWAIT, &err);
		lane = skb ? enter_lane(sk, skb) : NULL;
		spin_unlock(&sn->dequeue_lock);
		if (lane)
			shca_lane_receive(lane);
	} while (!skb_queue_empty_lockless(&udp_sk(sk)->reader_queue) ||
		 !skb_queue_empty_lockless(&sk->sk_receive_queue));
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
	*opened = socket;
	return 0;
}

static void close_sockets(struct shca_net *sn)
{
	int i;

	for (i = 0; i < SOCKETS; i++) {
		if (sn->sockets[i])
			sock_release(sn->sockets[i]);
		sn->sockets[i] = NULL;
	}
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

static int receive_v1(struct sk_buff *skb, struct net_device *ndev, struct packet_type *type,
		      struct net_device *original)
{
	struct shca_interface *interface = shca_interface_of(ndev);
	struct shca_device *dev = interface ? rcu_dereference(interface->dev) : NULL;
	struct shca_lane *lane;

	if (!dev || (skb->pkt_type != PACKET_HOST && skb->pkt_type != PACKET_MULTICAST)) {
		kfree_skb(skb);
		return NET_RX_DROP;
	}

	skb = skb_share_check(skb, GFP_ATOMIC);
	if (!skb)
		return NET_RX_DROP;
	if (!take_grh(skb)) {
		shca_count(dev, SHCA_DROP_MALFORMED, 1);
		kfree_skb(skb);
		return NET_RX_DROP;
	}

	skb_orphan(skb);
	skb_dst_drop(skb);
	skb->dev = NULL;
	lane = shca_lane_enter(skb, ntohl(ipv6_hdr(skb)->saddr.s6_addr32[3]), RDMA_NETWORK_ROCE_V1,
			       interface->number);
	if (lane)
		shca_lane_receive(lane);
	return NET_RX_SUCCESS;
}

static struct packet_type roce_v1 __read_mostly = {
	.type = htons(ETH_P_IBOE),
	.func = receive_v1,
};

static int __net_init net_init(struct net *net)
{
	spin_lock_init(&shca_net(net)->dequeue_lock);
	return 0;
}

static struct pernet_operations net_ops = {
	.init = net_init,
	.id = &net_id,
	.size = sizeof(struct shca_net),
};

int shca_roce_init(void)
{
	int err = shca_lanes_init();

	if (err)
		return err;

	err = register_pernet_subsys(&net_ops);
	if (err)
		shca_lanes_exit();
	else
		dev_add_pack(&roce_v1);
	return err;
}

void shca_roce_exit(void)
{
	dev_remove_pack(&roce_v1);
	unregister_pernet_subsys(&net_ops);
	shca_lanes_exit();
}
