// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Cables, and the links that come up over them. */

#include "fabric.h"

static_assert(IB_SPEED_FDR10 == BIT(SOFTHCA_SPEED_FDR10) && IB_SPEED_NDR == BIT(SOFTHCA_SPEED_NDR));

/* Narrowest first. */
static const u8 all_widths[] = { IB_WIDTH_1X, IB_WIDTH_2X, IB_WIDTH_4X, IB_WIDTH_8X, IB_WIDTH_12X };

/* Has no widths unless @lanes is one. */
struct fabric_rates fabric_rates_up_to(u8 lanes, enum softhca_link_speed speed)
{
	struct fabric_rates rates = { .speeds = (GENMASK(speed, 0) & ~IB_SPEED_FDR10) | BIT(speed) };

	for (int i = 0; i < ARRAY_SIZE(all_widths); i++)
		if (ib_width_enum_to_int(all_widths[i]) == lanes)
			rates.widths = all_widths[i] | IB_WIDTH_1X | (lanes > 4 ? IB_WIDTH_4X : 0);
	return rates;
}

u8 fabric_best_width(u8 widths)
{
	for (int i = ARRAY_SIZE(all_widths) - 1; i >= 0; i--)
		if (widths & all_widths[i])
			return all_widths[i];
	return 0;
}

u8 fabric_physical_state(const struct fabric_port *port)
{
	if (port->state != IB_PORT_DOWN)
		return IB_PORT_PHYS_STATE_LINK_UP;
	return port->disabled ? IB_PORT_PHYS_STATE_DISABLED : IB_PORT_PHYS_STATE_POLLING;
}

void fabric_set_state(struct fabric_port *port, enum ib_port_state state)
{
	enum ib_port_state former = port->state;

	lockdep_assert_held(&fabric_lock);

	if (state == former)
		return;
	WRITE_ONCE(port->state, state);
	if (state == IB_PORT_ACTIVE || former == IB_PORT_ACTIVE)
		fabric_announce(port, state == IB_PORT_ACTIVE ? IB_EVENT_PORT_ACTIVE :
								IB_EVENT_PORT_ERR);
	if (state == IB_PORT_DOWN)
		fabric_count(port, SOFTHCA_LINK_DOWNED, 1);
	if (fabric_is_switch(port->node) && (state == IB_PORT_DOWN || former == IB_PORT_DOWN)) {
		port->node->port_state_changed = true;
		fabric_raise_trap(fabric_end_port(port), FABRIC_TRAP_LINK);
	}
}

/* Takes the port's link down, and up again if both ends now agree on a rate. */
void fabric_train(struct fabric_port *port)
{
	struct fabric_port *peer = port->peer;
	u8 widths, speeds;

	if (!peer)
		return;
	fabric_set_state(port, IB_PORT_DOWN);
	fabric_set_state(peer, IB_PORT_DOWN);

	widths = port->enabled.widths & peer->enabled.widths;
	speeds = port->enabled.speeds & peer->enabled.speeds;
	if (port->pulled || port->disabled || peer->disabled || !widths || !speeds)
		return;
	port->active = (struct fabric_rates){ fabric_best_width(widths), BIT(__fls(speeds)) };
	peer->active = port->active;
	fabric_set_state(port, IB_PORT_INIT);
	fabric_set_state(peer, IB_PORT_INIT);
}

/* A pulled cable that the port had is forgotten. */
static void connect_end(struct fabric_port *port, struct fabric_port *peer, struct fabric_rates rates)
{
	if (port->peer && port->peer != peer) {
		port->peer->pulled = false;
		WRITE_ONCE(port->peer->peer, NULL);
	}
	port->pulled = false;
	port->supported = rates;
	port->enabled = rates;
	WRITE_ONCE(port->peer, peer);
}

static bool is_taken(const struct fabric_port *port)
{
	return port->peer && !port->pulled;
}

int fabric_plug(struct fabric_port *port, struct fabric_port *peer, struct fabric_rates rates)
{
	if (is_taken(port) || is_taken(peer))
		return -EBUSY;

	spin_lock_irq(&fabric_lock);
	connect_end(port, peer, rates);
	connect_end(peer, port, rates);
	fabric_train(port);
	spin_unlock_irq(&fabric_lock);
	return 0;
}

int fabric_set_pulled(struct fabric_port *port, bool pulled)
{
	if (!port->peer)
		return -ENOLINK;
	if (port->pulled == pulled)
		return -EALREADY;

	spin_lock_irq(&fabric_lock);
	port->pulled = pulled;
	port->peer->pulled = pulled;
	fabric_train(port);
	spin_unlock_irq(&fabric_lock);
	return 0;
}
