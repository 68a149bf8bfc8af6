// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Turns the specifications of a flow into one masked key, and its actions. */

#include <net/vxlan.h>

#include "rule.h"

#define MULTICAST_DEFAULT_LEVEL	BIT(16)
#define ALL_DEFAULT_LEVEL	BIT(17)

/* A rule has each of these once at most, and the first three once more inside a tunnel. */
enum part { LINK, NETWORK, TRANSPORT, TUNNEL, TAG, DROP, COUNT, PARTS };

struct parser {
	struct shca_rule *rule;
	/* Those of the rule's layers that the current specification is about. */
	struct shca_layers *layers;
	unsigned long parts;
	/* It has a part twice, or wants one bit both set and clear. */
	bool malformed;
};

static void claim(struct parser *parser, enum part part)
{
	bool inner = parser->layers == &parser->rule->value.inner;

	parser->malformed |= __test_and_set_bit(part + (inner ? PARTS : 0), &parser->parts);
}

/* Adds a condition on @field, which lies in the rule's value. */
static void match(struct parser *parser, void *field, const void *value, const void *mask,
		  size_t size)
{
	u8 *to = field, *known = (u8 *)&parser->rule->mask + (to - (u8 *)&parser->rule->value);
	const u8 *bits = value, *wanted = mask;

	for (size_t i = 0; i < size; i++) {
		parser->malformed |= (to[i] ^ bits[i]) & known[i] & wanted[i];
		to[i] |= bits[i] & wanted[i];
		known[i] |= wanted[i];
	}
}

#define MATCH(parser, field, spec, member) \
	match(parser, field, &(spec)->val.member, &(spec)->mask.member, sizeof((spec)->val.member))

static void need_bits(struct parser *parser, u8 *field, u8 bits)
{
	match(parser, field, &bits, &bits, sizeof(bits));
}

static void need_word(struct parser *parser, __be16 *field, u16 value)
{
	match(parser, field, &(__be16){ htons(value) }, "\xff\xff", sizeof(*field));
}

static void need_ports(struct parser *parser, struct shca_layers *layers, u8 protocol)
{
	need_bits(parser, &layers->present, SHCA_HAS_PORTS);
	match(parser, &layers->protocol, &protocol, "\xff", sizeof(protocol));
}

static void parse_ethernet(struct parser *parser, const struct ib_flow_spec_eth *spec)
{
	struct shca_layers *layers = parser->layers;

	claim(parser, LINK);
	MATCH(parser, layers->dst_mac, spec, dst_mac);
	MATCH(parser, layers->src_mac, spec, src_mac);
	MATCH(parser, &layers->ether_type, spec, ether_type);
	MATCH(parser, &layers->vlan_tag, spec, vlan_tag);
	/* Otherwise a rule for VLAN 0 would take untagged frames too. */
	if (spec->mask.vlan_tag)
		need_bits(parser, &layers->present, SHCA_HAS_TAG);
}

static void parse_ipv4(struct parser *parser, const struct ib_flow_spec_ipv4 *spec)
{
	struct shca_layers *layers = parser->layers;

	claim(parser, NETWORK);
	need_word(parser, &layers->ether_type, ETH_P_IP);
	need_bits(parser, &layers->present, SHCA_HAS_IPV4);
	MATCH(parser, &layers->addresses[0], spec, src_ip);
	MATCH(parser, &layers->addresses[1], spec, dst_ip);
	MATCH(parser, &layers->protocol, spec, proto);
	MATCH(parser, &layers->tos, spec, tos);
	MATCH(parser, &layers->ttl, spec, ttl);
	MATCH(parser, &layers->ipv4_flags, spec, flags);
}

static void parse_ipv6(struct parser *parser, const struct ib_flow_spec_ipv6 *spec)
{
	struct shca_layers *layers = parser->layers;

	claim(parser, NETWORK);
	need_word(parser, &layers->ether_type, ETH_P_IPV6);
	need_bits(parser, &layers->present, SHCA_HAS_IPV6);
	MATCH(parser, &layers->addresses[0], spec, src_ip);
	MATCH(parser, &layers->addresses[4], spec, dst_ip);
	MATCH(parser, &layers->flow_label, spec, flow_label);
	MATCH(parser, &layers->protocol, spec, next_hdr);
	MATCH(parser, &layers->tos, spec, traffic_class);
	MATCH(parser, &layers->ttl, spec, hop_limit);
}

static void parse_ports(struct parser *parser, const struct ib_flow_spec_tcp_udp *spec, u8 protocol)
{
	claim(parser, TRANSPORT);
	need_ports(parser, parser->layers, protocol);
	MATCH(parser, &parser->layers->ports[0], spec, src_port);
	MATCH(parser, &parser->layers->ports[1], spec, dst_port);
}

static int parse_spec(struct parser *parser, const union ib_flow_spec *spec)
{
	struct shca_rule *rule = parser->rule;

	parser->layers = spec->type & IB_FLOW_SPEC_INNER ? &rule->value.inner : &rule->value.outer;
	switch (spec->type & ~IB_FLOW_SPEC_INNER) {
	case IB_FLOW_SPEC_ETH:
		parse_ethernet(parser, &spec->eth);
		return 0;
	case IB_FLOW_SPEC_IPV4:
		parse_ipv4(parser, &spec->ipv4);
		return 0;
	case IB_FLOW_SPEC_IPV6:
		parse_ipv6(parser, &spec->ipv6);
		return 0;
	case IB_FLOW_SPEC_TCP:
		parse_ports(parser, &spec->tcp_udp, IPPROTO_TCP);
		return 0;
	case IB_FLOW_SPEC_UDP:
		parse_ports(parser, &spec->tcp_udp, IPPROTO_UDP);
		return 0;
	case IB_FLOW_SPEC_VXLAN_TUNNEL:
		claim(parser, TUNNEL);
		MATCH(parser, &rule->value.vni, &spec->tunnel, tunnel_id);
		return 0;
	case IB_FLOW_SPEC_ACTION_TAG:
		claim(parser, TAG);
		rule->tag = spec->flow_tag.tag_id;
		return 0;
	case IB_FLOW_SPEC_ACTION_DROP:
		claim(parser, DROP);
		rule->drops = true;
		return 0;
	case IB_FLOW_SPEC_ACTION_COUNT:
		claim(parser, COUNT);
		rule->tally = to_shca_counters(spec->flow_count.counters)->tally;
		to_shca_counters(spec->flow_count.counters)->had_rule = true;
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

/* VXLAN is on its own port, unless the rule names another. */
static void need_tunnel(struct parser *parser)
{
	union shca_flow_key *value = &parser->rule->value;

	need_bits(parser, &value->inner.present, SHCA_HAS_ETHERNET);
	need_ports(parser, &value->outer, IPPROTO_UDP);
	if (!parser->rule->mask.outer.ports[1])
		need_word(parser, &value->outer.ports[1], IANA_VXLAN_UDP_PORT);
}

static void parse_type(struct parser *parser, const struct ib_flow_attr *attr)
{
	struct shca_rule *rule = parser->rule;

	rule->level = attr->priority;
	if (attr->type == IB_FLOW_ATTR_SNIFFER) {
		rule->kind = SHCA_RULE_SNIFFS;
	} else if (attr->type == IB_FLOW_ATTR_ALL_DEFAULT) {
		rule->level += ALL_DEFAULT_LEVEL;
	} else if (attr->type == IB_FLOW_ATTR_MC_DEFAULT) {
		rule->level += MULTICAST_DEFAULT_LEVEL;
		need_bits(parser, rule->value.outer.dst_mac, 0x01);
	} else if (attr->type != IB_FLOW_ATTR_NORMAL) {
		parser->malformed = true;
	} else if (attr->flags & IB_FLOW_ATTR_FLAGS_DONT_TRAP) {
		rule->kind = SHCA_RULE_COPIES;
	}
}

/* A rule without a specification matches every frame. */
int shca_rule_parse(struct shca_rule *rule, const struct ib_flow_attr *attr)
{
	struct parser parser = { .rule = rule };
	const void *next = attr->flows;

	if (attr->flags & ~IB_FLOW_ATTR_FLAGS_DONT_TRAP)
		return -EOPNOTSUPP;
	parse_type(&parser, attr);

	for (int i = 0; i < attr->num_of_specs; i++) {
		union ib_flow_spec spec;
		int err;

		/* The core packs them, so that one may lack the alignment of its members. */
		memcpy(&spec, next, offsetofend(union ib_flow_spec, size));
		memcpy(&spec, next, min_t(size_t, spec.size, sizeof(spec)));
		err = parse_spec(&parser, &spec);
		if (err)
			return err;
		next += spec.size;
	}
	if (parser.parts & BIT(TUNNEL) || parser.parts >> PARTS)
		need_tunnel(&parser);

	return parser.malformed || (rule->drops && rule->kind != SHCA_RULE_TAKES) ? -EINVAL : 0;
}
