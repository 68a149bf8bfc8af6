/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The fabric in the kernel. The commands return 0 or an errno. */
#ifndef SOFTHCA_FABRIC_KERNEL_H
#define SOFTHCA_FABRIC_KERNEL_H

#include "topology.h"

/* Has no nodes if no fabric is up. */
struct topology *kernel_topology(void);

int kernel_add_node(const struct node *node);
/* Without @peer it plugs the pulled cable in again. */
int kernel_plug(const struct node_port *port, const struct node_port *peer, struct rate rate);
int kernel_pull(const struct node_port *port);
/* @device may be null. */
int kernel_attach(const struct node *node, const char *device);
int kernel_detach(const struct node *node);
int kernel_set_loss(const struct node_port *port, uint32_t loss);
int kernel_add_errors(const struct node_port *port, enum softhca_port_counter counter,
		      uint32_t amount);
int kernel_destroy(void);

#endif
