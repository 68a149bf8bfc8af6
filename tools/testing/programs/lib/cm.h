/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Two ends for tests of libibcm. The program's arguments are a device and its
 * address for the active end, then the same for the passive end.
 */
#ifndef TEST_CM_H
#define TEST_CM_H

#include <infiniband/cm.h>
#include <unistd.h>

#include "verbs.h"

/* Each test has its own, so that it hears no late request of the one before. */
#define SERVICE		(0x1122334400000000 + 256 * getpid())
/* Exponents of 4.096 us: no test waits as long as the first, and the second is 34 ms. */
#define PATIENT		24
#define HASTY		13

struct end {
	struct ibv_context *verbs;
	struct ib_cm_device *cm;
	struct ib_cm_id *id;
	union ibv_gid gid;
	/* To the other end. */
	struct ibv_sa_path_rec path;
};

extern struct end active, passive;
extern struct ib_cm_id *listener;
/* What request() and reply() send; a test may change them first. The QPs are made up. */
extern struct ib_cm_req_param req;
extern struct ib_cm_rep_param rep;

/* Opens both ends, gives the active one an id, and listens on SERVICE. */
void open_ends(void);
struct ib_cm_id *new_id(struct end *end);
/* Between the ports of this number. */
struct ibv_sa_path_rec path_between(struct end *from, struct end *to, int port);

/* The next event, which must be of this type, and for the end's id unless it brings one. */
struct ib_cm_event *expect(struct end *end, enum ib_cm_event_type type);
/* The same, acknowledged. */
void expect_ack(struct end *end, enum ib_cm_event_type type);
void expect_rej(struct end *end, enum ib_cm_rej_reason reason);
void expect_nothing(struct end *end, int ms);

/* Each sends its message and takes it at the other end. */
void request(void);
void reply(void);
/* All three messages. */
void establish(void);

struct queues {
	struct ibv_mr *mr;
	struct ibv_qp *qp;
};

struct ibv_qp_attr qp_attr(struct end *end, enum ibv_qp_state state, int *mask);
/* Establishes the connection with real QPs, for the active and the passive end. */
void connect_queues(struct queues *a, struct queues *p);
/* A send, a write and a read, all checked. */
void move_data(struct queues *from, struct queues *to, uint32_t seed);

#endif
