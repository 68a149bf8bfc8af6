// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The way of a frame through the rules. All of it runs under RCU, with softirqs off. */

#include "softhca/counters.h"
#include "frame.h"
#include "offload.h"
#include "packet_qp.h"
#include "steering.h"

struct lookup {
	struct shca_steering *steering;
	struct sk_buff *skb;
	/* Of a frame that loops back. */
	const struct shca_raw_qp *sender;
	struct shca_headers headers;
};

static bool begin(struct lookup *lookup, struct shca_steering *steering, struct sk_buff *skb,
		  bool received)
{
	bool has_fcs = received && READ_ONCE(skb->dev->features) & NETIF_F_RXFCS &&
		       !skb_is_gso(skb);

	lookup->steering = steering;
	lookup->skb = skb;
	lookup->sender = NULL;
	/* The host's own multicasts come back like this, without having been on the wire. */
	return skb->pkt_type != PACKET_LOOPBACK &&
	       shca_read_headers(skb, has_fcs, &lookup->headers);
}

/* A QP that forwards all that it receives must not receive all that it sends. */
static bool hears_itself(const struct shca_rule *rule)
{
	return shca_rule_names_address(rule) &&
	       !(is_multicast_ether_addr(rule->value.outer.dst_mac) &&
		 rule->qp->create_flags & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK);
}

static bool matches(const struct shca_rule *rule, const struct shca_shape *shape,
		    const struct lookup *lookup)
{
	if (rule->shape != shape)
		return false;

	for (int i = 0; i < shape->count; i++) {
		u8 word = shape->words[i];

		if ((lookup->headers.key.words[word] & shape->mask.words[word]) !=
		    rule->value.words[word])
			return false;
	}
	return rule->qp != lookup->sender || hears_itself(rule);
}

static struct hlist_head *bucket_of(struct lookup *lookup, const struct shca_shape *shape)
{
	if (shape->has_tunnel && !lookup->headers.tunnel_is_read)
		shca_read_tunnel(lookup->skb, &lookup->headers);
	return shca_bucket(lookup->steering, shape, &lookup->headers.key);
}

static void tally(const struct shca_rule *rule, enum softhca_flow_counter counter, u32 amount)
{
	if (rule->tally)
		this_cpu_add(rule->tally->value[counter], amount);
}

/* Consumes a reference to the skb. */
static void apply(const struct shca_rule *rule, const struct lookup *lookup)
{
	struct shca_arrival arrival = { .flow_tag = rule->tag, .has_fcs = lookup->headers.has_fcs };
	struct shca_raw_queue *queue = NULL;
	struct sk_buff *skb = lookup->skb, *frames = skb, *next;

	if (!rule->drops) {
		queue = shca_raw_qp_queue(rule->qp, &lookup->headers);
		arrival.checksums_hold = shca_checksums_hold(skb, &lookup->headers);
	}
	if (!rule->drops || rule->tally)
		frames = shca_frame_undo_offloads(skb);
	if (!frames) {
		shca_count(lookup->steering->dev, SHCA_DROP_MALFORMED, 1);
		tally(rule, SOFTHCA_FLOW_LOST, 1);
	}

	skb_list_walk_safe(frames, skb, next) {
		/* First, so that whoever has seen the completion finds the frame counted. */
		if (rule->tally) {
			tally(rule, SOFTHCA_FLOW_PACKETS, 1);
			tally(rule, SOFTHCA_FLOW_BYTES, shca_frame_length(skb, arrival.has_fcs));
		}
		if (!rule->drops && !queue)
			shca_count(lookup->steering->dev, SHCA_DROP_NO_BUFFER, 1);
		if (!rule->drops && !(queue && shca_raw_queue_put(queue, skb, &arrival)))
			tally(rule, SOFTHCA_FLOW_LOST, 1);
		napi_consume_skb(skb, 1);
	}
}

/* The skb is shared, and so is cloned only if its offloads have to be undone. */
static void apply_to_copy(const struct shca_rule *rule, const struct lookup *lookup)
{
	skb_get(lookup->skb);
	apply(rule, lookup);
}

/* Serves all matching rules of @kind, or those that come before @taker if there is one. */
static void give_copies(struct lookup *lookup, enum shca_rule_kind kind,
			const struct shca_rule *taker)
{
	const struct shca_shape *shape;
	const struct shca_rule *rule;

	hlist_for_each_entry_rcu(shape, &lookup->steering->shapes[kind], node) {
		struct hlist_head *bucket = bucket_of(lookup, shape);

		hlist_for_each_entry_rcu(rule, bucket, node) {
			if (taker && !shca_rule_precedes(rule, taker))
				break;
			if (matches(rule, shape, lookup))
				apply_to_copy(rule, lookup);
		}
	}
}

/* Serves the rules that do not trap, and returns the one that takes the frame, if any. */
static const struct shca_rule *steer(struct lookup *lookup)
{
	const struct shca_rule *rule, *taker = NULL;
	const struct shca_shape *shape;

	if (shca_headers_are_roce(&lookup->headers))
		return NULL;

	hlist_for_each_entry_rcu(shape, &lookup->steering->shapes[SHCA_RULE_TAKES], node) {
		struct hlist_head *bucket = bucket_of(lookup, shape);

		hlist_for_each_entry_rcu(rule, bucket, node) {
			if (taker && !shca_rule_precedes(rule, taker))
				break;
			if (matches(rule, shape, lookup)) {
				taker = rule;
				break;
			}
		}
	}
	give_copies(lookup, SHCA_RULE_COPIES, taker);
	return taker;
}

unsigned int shca_steering_ingress(void *priv, struct sk_buff *skb,
				   const struct nf_hook_state *state)
{
	const struct shca_rule *taker;
	struct lookup lookup;

	taker = begin(&lookup, priv, skb, true) ? steer(&lookup) : NULL;
	if (!taker)
		return NF_ACCEPT;

	apply(taker, &lookup);
	return NF_STOLEN;
}

int shca_steering_tap(struct sk_buff *skb, struct net_device *ndev, struct packet_type *tap,
		      struct net_device *first_ndev)
{
	bool received = skb->pkt_type != PACKET_OUTGOING;
	struct lookup lookup;

	/* The loopback interface would show each frame twice. */
	if ((received || !(ndev->flags & IFF_LOOPBACK)) &&
	    begin(&lookup, container_of(tap, struct shca_steering, tap), skb, received))
		give_copies(&lookup, SHCA_RULE_SNIFFS, NULL);
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

void shca_steering_loop_back(const struct shca_raw_qp *sender, struct sk_buff *skb)
{
	struct shca_steering *steering = rcu_dereference(sender->dev->steering);
	const struct shca_rule *taker;
	struct lookup lookup;

	/* The loopback interface brings the frame back by itself. */
	if (!steering || skb->dev->flags & IFF_LOOPBACK || !begin(&lookup, steering, skb, false))
		return;

	lookup.sender = sender;
	taker = steer(&lookup);
	if (taker)
		apply_to_copy(taker, &lookup);
}
