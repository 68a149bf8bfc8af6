// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* PortInfo: how a subnet manager gives a port its address and steps it to Active. */

#include <linux/bitfield.h>

#include "fabric.h"

/* Many bytes hold two fields. */
#define HIGH			GENMASK(7, 4)
#define LOW			GENMASK(3, 0)
#define MKEY_PROTECTION		GENMASK(7, 6)
#define LMC			GENMASK(2, 0)
#define CHECKS_PKEY_IN		BIT(3)
#define CHECKS_PKEY_OUT		BIT(2)
#define REREGISTER		BIT(7)
#define FIVE_BITS		GENMASK(4, 0)

/* Where the two kinds of speeds lie among IB_SPEED_*. FDR10 is neither. */
#define BASIC_SPEEDS		GENMASK(2, 0)
#define EXTENDED_SPEEDS		GENMASK(7, 4)

/* Beside these, a mask of 0 asks for no change. */
#define ALL_WIDTHS		255
#define ALL_BASIC_SPEEDS	15
#define NO_EXTENDED_SPEEDS	30
#define ALL_EXTENDED_SPEEDS	31

/* 4.096 us << 16 is about a quarter of a second. */
#define RESPONSE_TIME		16
#define VL_ARBITRATION_ENTRIES	8
/* The manager says with this bit of the modifier that it knows the extended speeds. */
#define KNOWS_EXTENDED_SPEEDS	BIT(31)

struct port_info {
	__be64 mkey;
	__be64 prefix;
	__be16 lid;
	__be16 sm_lid;
	__be32 capabilities;
	__be16 diagnosis;
	__be16 mkey_lease;
	u8 local_port;
	u8 widths_enabled;
	u8 widths_supported;
	u8 width_active;
	u8 speeds_supported_state;
	u8 physical_state_default;
	u8 protection_lmc;
	u8 speed_active_enabled;
	u8 mtu_sm_sl;
	u8 vl_cap_init_type;
	u8 vl_high_limit;
	u8 vl_arbitration_caps[2];
	u8 init_reply_mtu_cap;
	u8 head_of_queue;
	u8 vls_checks;
	__be16 mkey_violations;
	__be16 pkey_violations;
	__be16 qkey_violations;
	u8 guid_cap;
	u8 reregister_timeout;
	u8 response_time;
	u8 error_thresholds;
	u8 credits_latency[6];
	__be16 capabilities2;
	u8 extended_active_supported;
	u8 extended_enabled;
} __packed;

static_assert(sizeof(struct port_info) == IB_SMP_DATA_SIZE);

/* Mellanox's, which alone can tell of FDR10. Each field's lowest bit stands for that. */
struct vendor_port_info {
	__be32 reports_changes;
	__be32 supported;
	__be32 enabled;
	__be32 active;
} __packed;

static u8 halves(u8 high, u8 low)
{
	return FIELD_PREP(HIGH, high) | FIELD_PREP(LOW, low);
}

static void get_endpoint(const struct fabric_endpoint *end, struct port_info *info, bool stranger)
{
	info->mkey = stranger ? 0 : end->mkey;
	info->prefix = end->prefix;
	info->lid = cpu_to_be16(end->lid);
	info->sm_lid = cpu_to_be16(end->sm_lid);
	info->capabilities = cpu_to_be32(end->capabilities);
	info->capabilities2 = cpu_to_be16(FABRIC_CAPABILITIES2);
	info->mkey_lease = cpu_to_be16(end->mkey_lease);
	info->protection_lmc = FIELD_PREP(MKEY_PROTECTION, end->mkey_protection) | end->lmc;
	info->mtu_sm_sl |= end->sm_sl;
	info->mkey_violations = cpu_to_be16(end->mkey_violations);
	info->pkey_violations = cpu_to_be16(atomic_read(&end->pkey_violations));
	info->qkey_violations = cpu_to_be16(atomic_read(&end->qkey_violations));
	info->guid_cap = FABRIC_GUIDS;
	info->reregister_timeout = end->subnet_timeout;
	info->response_time = RESPONSE_TIME;
}

static void get_link(const struct fabric_port *port, struct port_info *info)
{
	const struct fabric_rates supported = port->supported, enabled = port->enabled;
	u8 speed = port->active.speeds;

	*info = (struct port_info){
		.widths_enabled = enabled.widths,
		.widths_supported = supported.widths,
		.width_active = port->active.widths,
		.speeds_supported_state = halves(supported.speeds & BASIC_SPEEDS, port->state),
		.physical_state_default = halves(fabric_physical_state(port), port->link_down_default),
		.speed_active_enabled = halves(speed & BASIC_SPEEDS ?: IB_SPEED_QDR,
					       enabled.speeds & BASIC_SPEEDS),
		.extended_active_supported = halves(FIELD_GET(EXTENDED_SPEEDS, speed),
						    FIELD_GET(EXTENDED_SPEEDS, supported.speeds)),
		.extended_enabled = FIELD_GET(EXTENDED_SPEEDS, enabled.speeds),
		.mtu_sm_sl = halves(port->mtu, 0),
		.vl_cap_init_type = halves(FABRIC_VL_CAP, 0),
		.vl_high_limit = port->vl_high_limit,
		.vl_arbitration_caps = { VL_ARBITRATION_ENTRIES, VL_ARBITRATION_ENTRIES },
		.init_reply_mtu_cap = halves(port->init_type_reply, IB_MTU_4096),
		.head_of_queue = port->head_of_queue,
		.vls_checks = halves(port->operational_vls, 0) |
			      FIELD_PREP(CHECKS_PKEY_IN, port->checks_pkey_in) |
			      FIELD_PREP(CHECKS_PKEY_OUT, port->checks_pkey_out),
		.error_thresholds = port->error_thresholds,
	};
}

/* Replaces @field of the enabled rates by @wanted. False if that is more than is supported. */
static bool choose(u8 *enabled, u8 supported, u8 field, u8 wanted, u8 all)
{
	u32 mask = wanted == all ? supported & field : (u32)wanted << __ffs(field);

	if (wanted)
		*enabled = (*enabled & ~field) | mask;
	return !(mask & ~(u32)(supported & field));
}

static bool choose_rates(const struct fabric_port *port, const struct port_info *given,
			 struct fabric_rates *enabled)
{
	u8 extended = given->extended_enabled & FIVE_BITS;

	*enabled = port->enabled;
	if (extended == NO_EXTENDED_SPEEDS) {
		enabled->speeds &= ~EXTENDED_SPEEDS;
		extended = 0;
	}
	return choose(&enabled->widths, port->supported.widths, U8_MAX, given->widths_enabled,
		      ALL_WIDTHS) &&
	       choose(&enabled->speeds, port->supported.speeds, BASIC_SPEEDS,
		      given->speed_active_enabled & LOW, ALL_BASIC_SPEEDS) &&
	       choose(&enabled->speeds, port->supported.speeds, EXTENDED_SPEEDS, extended,
		      ALL_EXTENDED_SPEEDS);
}

static bool is_valid(struct fabric_port *port, const struct port_info *given)
{
	u8 physical = FIELD_GET(HIGH, given->physical_state_default);
	u8 state = given->speeds_supported_state & LOW;

	if (port == fabric_end_port(port) && (be16_to_cpu(given->lid) >= FABRIC_MULTICAST_LID ||
					      be16_to_cpu(given->sm_lid) >= FABRIC_MULTICAST_LID))
		return false;
	if (state > IB_PORT_DOWN && state != port->state &&
	    (state != port->state + 1 || state < IB_PORT_ARMED || state > IB_PORT_ACTIVE))
		return false;
	if (physical > IB_PORT_PHYS_STATE_DISABLED && physical != fabric_physical_state(port))
		return false;
	return FIELD_GET(HIGH, given->mtu_sm_sl) <= IB_MTU_4096 &&
	       FIELD_GET(HIGH, given->vls_checks) <= FABRIC_VL_CAP &&
	       (given->physical_state_default & LOW) <= IB_PORT_PHYS_STATE_POLLING;
}

static void set_endpoint(struct fabric_port *port, const struct port_info *given)
{
	u16 lid = be16_to_cpu(given->lid), sm_lid = be16_to_cpu(given->sm_lid);
	u8 lmc = given->protection_lmc & LMC, sm_sl = given->mtu_sm_sl & LOW;
	struct fabric_endpoint *end = port->end;

	end->mkey = given->mkey;
	end->mkey_lease = be16_to_cpu(given->mkey_lease);
	end->mkey_protection = FIELD_GET(MKEY_PROTECTION, given->protection_lmc);
	end->subnet_timeout = given->reregister_timeout & FIVE_BITS;
	if (!given->mkey_violations)
		end->mkey_violations = 0;
	if (!given->pkey_violations)
		atomic_set(&end->pkey_violations, 0);
	if (!given->qkey_violations)
		atomic_set(&end->qkey_violations, 0);

	if (given->prefix != end->prefix) {
		WRITE_ONCE(end->prefix, given->prefix);
		fabric_announce(port, IB_EVENT_GID_CHANGE);
	}
	if (lid != end->lid || lmc != end->lmc) {
		WRITE_ONCE(end->lid, lid);
		WRITE_ONCE(end->lmc, lmc);
		fabric_announce(port, IB_EVENT_LID_CHANGE);
	}
	if (sm_lid != end->sm_lid || sm_sl != end->sm_sl) {
		end->sm_lid = sm_lid;
		end->sm_sl = sm_sl;
		fabric_announce(port, IB_EVENT_SM_CHANGE);
	}
	if (given->reregister_timeout & REREGISTER)
		fabric_announce(port, IB_EVENT_CLIENT_REREGISTER);
}

static void set_link(struct fabric_port *port, const struct port_info *given)
{
	WRITE_ONCE(port->mtu, FIELD_GET(HIGH, given->mtu_sm_sl) ?: port->mtu);
	WRITE_ONCE(port->operational_vls, FIELD_GET(HIGH, given->vls_checks) ?: port->operational_vls);
	if (port != fabric_end_port(port)) {
		WRITE_ONCE(port->checks_pkey_in, given->vls_checks & CHECKS_PKEY_IN);
		WRITE_ONCE(port->checks_pkey_out, given->vls_checks & CHECKS_PKEY_OUT);
	}
	port->link_down_default = given->physical_state_default & LOW ?: port->link_down_default;
	port->vl_high_limit = given->vl_high_limit;
	port->init_type_reply = FIELD_GET(HIGH, given->init_reply_mtu_cap);
	port->head_of_queue = given->head_of_queue;
	port->error_thresholds = given->error_thresholds;
}

/* A link that is told to go down, or to poll, trains anew at the rates now enabled. */
static void set_states(struct fabric_port *port, const struct port_info *given)
{
	u8 physical = FIELD_GET(HIGH, given->physical_state_default);
	u8 state = given->speeds_supported_state & LOW;
	bool commanded = physical && physical <= IB_PORT_PHYS_STATE_DISABLED;

	if (commanded && port->number)
		port->disabled = physical == IB_PORT_PHYS_STATE_DISABLED;
	if (commanded || state == IB_PORT_DOWN)
		fabric_train(port);
	else if (state)
		fabric_set_state(port, state);
}

/* On an adapter, port 0 is the one that the request came by. */
static struct fabric_port *asked_port(const struct fabric_request *request)
{
	u32 number = request->modifier & ~KNOWS_EXTENDED_SPEEDS;

	return number ? fabric_port(request->in->node, number) : fabric_end_port(request->in);
}

u16 fabric_port_info(const struct fabric_request *request)
{
	struct fabric_port *port = asked_port(request);
	const struct port_info *given = request->given;
	struct port_info *answer = request->answer;
	struct fabric_rates enabled;
	bool valid;

	if (!port)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;

	valid = !given || (is_valid(port, given) && choose_rates(port, given, &enabled));
	if (given && valid) {
		port->enabled = enabled;
		if (port == fabric_end_port(port))
			set_endpoint(port, given);
		set_link(port, given);
		set_states(port, given);
	}

	get_link(port, answer);
	answer->local_port = request->in->number;
	if (port == fabric_end_port(port))
		get_endpoint(port->end, answer, request->stranger);
	return valid ? 0 : IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
}

static __be32 has_fdr10(struct fabric_rates rates)
{
	return cpu_to_be32(!!(rates.speeds & IB_SPEED_FDR10));
}

u16 fabric_vendor_port_info(const struct fabric_request *request)
{
	const struct vendor_port_info *given = request->given;
	struct fabric_port *port = asked_port(request);

	if (!port)
		return IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;
	if (given) {
		port->enabled.speeds &= ~IB_SPEED_FDR10;
		if (given->enabled & has_fdr10(port->supported))
			port->enabled.speeds |= IB_SPEED_FDR10;
	}
	*(struct vendor_port_info *)request->answer = (struct vendor_port_info){
		.supported = has_fdr10(port->supported),
		.enabled = has_fdr10(port->enabled),
		.active = has_fdr10(port->active),
	};
	return 0;
}
