// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ids, and the commands that send nothing. */

#include <stdlib.h>

#include "library.h"

struct counted_id *id_alloc(struct ib_cm_device *device)
{
	struct counted_id *id = calloc(1, sizeof(*id));

	if (!id)
		return NULL;
	id->id.device = device;
	pthread_mutex_init(&id->lock, NULL);
	pthread_cond_init(&id->acked, NULL);
	return id;
}

void id_free(struct counted_id *id)
{
	if (!id)
		return;
	pthread_cond_destroy(&id->acked);
	pthread_mutex_destroy(&id->lock);
	free(id);
}

int ib_cm_create_id(struct ib_cm_device *device, struct ib_cm_id **id, void *context)
{
	struct counted_id *made = id_alloc(device);
	struct ib_ucm_create_id_resp response = {};
	struct ib_ucm_create_id body = { .uid = (uintptr_t)made, .response = (uintptr_t)&response };

	if (!made || EXECUTE(device, CREATE_ID, &body, sizeof(response))) {
		id_free(made);
		return -1;
	}
	made->id.handle = response.id;
	made->id.context = context;
	*id = &made->id;
	return 0;
}

int ib_cm_destroy_id(struct ib_cm_id *id)
{
	struct ib_ucm_destroy_id_resp response = {};
	struct ib_ucm_destroy_id body = { .id = id->handle, .response = (uintptr_t)&response };
	struct counted_id *dying = counted(id);

	if (EXECUTE(id->device, DESTROY_ID, &body, sizeof(response)))
		return -1;

	/* Other threads may still hold events that point to it. */
	pthread_mutex_lock(&dying->lock);
	while (dying->events_acked != response.events_reported)
		pthread_cond_wait(&dying->acked, &dying->lock);
	pthread_mutex_unlock(&dying->lock);
	id_free(dying);
	return 0;
}

int ib_cm_attr_id(struct ib_cm_id *id, struct ib_cm_attr_param *attr)
{
	struct ib_ucm_attr_id_resp response = {};
	struct ib_ucm_attr_id body = { .id = id->handle, .response = (uintptr_t)&response };

	if (!attr)
		return fail(EINVAL);
	if (EXECUTE(id->device, ATTR_ID, &body, sizeof(response)))
		return -1;
	*attr = (struct ib_cm_attr_param){
		.service_id = response.service_id,
		.service_mask = response.service_mask,
		.local_id = response.local_id,
		.remote_id = response.remote_id,
	};
	return 0;
}

int ib_cm_listen(struct ib_cm_id *id, __be64 service_id, __be64 service_mask)
{
	struct ib_ucm_listen body = {
		.id = id->handle,
		.service_id = service_id,
		.service_mask = service_mask,
	};

	return EXECUTE(id->device, LISTEN, &body, 0);
}

int ib_cm_notify(struct ib_cm_id *id, enum ibv_event_type event)
{
	struct ib_ucm_notify body = { .id = id->handle, .event = event };

	return EXECUTE(id->device, NOTIFY, &body, 0);
}

int ib_cm_init_qp_attr(struct ib_cm_id *id, struct ibv_qp_attr *attr, int *mask)
{
	struct ib_uverbs_qp_attr response = {};
	struct ib_ucm_init_qp_attr body = { .id = id->handle, .response = (uintptr_t)&response };

	if (!attr || !mask)
		return fail(EINVAL);
	body.qp_state = attr->qp_state;
	if (EXECUTE(id->device, INIT_QP_ATTR, &body, sizeof(response)))
		return -1;
	qp_attr_from_kernel(attr, &response);
	*mask = response.qp_attr_mask;
	return 0;
}
