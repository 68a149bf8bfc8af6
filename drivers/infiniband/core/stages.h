/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The parts of ib_core, in the order in which main.c starts them. It stops them
 * in reverse, when no device is left.
 *
 * A part that keeps state for each device registers an ib_client, as any other
 * module would, and finds that state with ib_get_client_data(). Clients are told
 * of a new device in the order of their registration, and of its removal in
 * reverse. Ports, GIDs, P_Keys and events work throughout both callbacks.
 */
#ifndef IBC_STAGES_H
#define IBC_STAGES_H

int ibc_namespaces_init(void);
void ibc_namespaces_exit(void);

int ibc_devices_init(void);
void ibc_devices_exit(void);

int ibc_gid_trackers_init(void);
void ibc_gid_trackers_exit(void);

int ibc_security_init(void);
void ibc_security_exit(void);

int ibc_verbs_init(void);
void ibc_verbs_exit(void);

int ibc_mad_init(void);
void ibc_mad_exit(void);

int ibc_sa_init(void);
void ibc_sa_exit(void);

int ibc_netlink_init(void);
void ibc_netlink_exit(void);

#endif
