// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Asks the subnet administrator for the way to a port. */

#include <err.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <stdlib.h>
#include <string.h>

#include "port.h"

#define TIMEOUT_MS	1000
#define RETRIES		4

/* The fields of the record that a request gives. */
#define GIVES_DGID	(1 << 2)
#define GIVES_SGID	(1 << 3)
#define GIVES_DLID	(1 << 4)
#define GIVES_COUNT	(1 << 12)

void ask_for_path(struct route *route)
{
	const struct port *port = route->port;
	struct ibv_path_record *record;
	struct umad_sa_packet *mad;
	int fd, agent, size = sizeof(*mad);
	umad_port_t own;
	void *umad;

	fd = umad_open_port(port->device, port->number);
	agent = umad_register(fd, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, 0, NULL);
	umad = umad_alloc(1, umad_size() + size);
	if (agent < 0 || !umad || umad_get_port(port->device, port->number, &own))
		errx(EXIT_FAILURE, "cannot ask for a path on %s: that needs root and ib_umad",
		     port->device);
	if (!own.sm_lid)
		errx(EXIT_FAILURE, "%s knows of no subnet manager; start opensm", port->device);

	mad = umad_get_mad(umad);
	mad->mad_hdr = (struct umad_hdr){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_ADM,
		.class_version = UMAD_SA_CLASS_VERSION,
		.method = UMAD_METHOD_GET,
		.attr_id = htobe16(UMAD_SA_ATTR_PATH_REC),
	};
	mad->comp_mask = htobe64(GIVES_SGID | GIVES_COUNT | (route->lid ? GIVES_DLID : GIVES_DGID));
	record = (struct ibv_path_record *)mad->data;
	memcpy(&record->sgid, &route->source, sizeof(record->sgid));
	memcpy(&record->dgid, &route->destination, sizeof(record->dgid));
	record->dlid = htobe16(route->lid);
	record->reversible_numpath = 1;

	umad_set_addr(umad, own.sm_lid, 1, own.sm_sl, UMAD_QKEY);
	if (umad_send(fd, agent, umad, size, TIMEOUT_MS, RETRIES) ||
	    umad_recv(fd, umad, &size, (RETRIES + 2) * TIMEOUT_MS) < 0 || umad_status(umad))
		errx(EXIT_FAILURE, "the subnet manager of %s does not answer", port->device);
	if (mad->mad_hdr.status)
		errx(EXIT_FAILURE, "the subnet manager of %s knows no path there", port->device);

	route->path = *record;
	route->lid = be16toh(record->dlid);
	memcpy(&route->destination, &record->dgid, sizeof(route->destination));
	umad_free(umad);
	umad_release_port(&own);
	umad_close_port(fd);
}
