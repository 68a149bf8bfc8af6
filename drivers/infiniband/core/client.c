// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Clients: the modules that are told of every device. */

#include <linux/slab.h>

#include "device.h"

struct attachment {
	struct list_head entry;
	struct ib_client *client;
};

/*
 * Held for reading by the one task that registers or unregisters a device, which
 * may then change that device's attachments; held for writing by all others.
 */
static DECLARE_RWSEM(clients_lock);
/* By client_id, which rises: a client comes after those that it is built upon. */
static DEFINE_XARRAY_ALLOC(clients);

/*
 * A client that declines a device, or fails on it, hears no more of it. They decline with
 * all sorts of errors, so only a lack of memory is passed on.
 */
static int attach(struct ib_device *ibdev, struct ib_client *client)
{
	struct attachment *attachment;
	int err;

	lockdep_assert_held(&clients_lock);
	if (!ibdev->kverbs_provider && !client->no_kverbs_req)
		return 0;

	/* The reservation lets ib_set_client_data() succeed. */
	attachment = kmalloc(sizeof(*attachment), GFP_KERNEL);
	err = attachment ? xa_reserve(&ibdev->client_data, client->client_id, GFP_KERNEL) : -ENOMEM;
	if (!err && client->add)
		err = client->add(ibdev);
	if (err) {
		xa_erase(&ibdev->client_data, client->client_id);
		kfree(attachment);
		return err == -ENOMEM ? err : 0;
	}
	attachment->client = client;
	list_add(&attachment->entry, &ibc_device(ibdev)->attachments);
	return 0;
}

/* Detaches one client, or all if @only is null. */
static void detach(struct ib_device *ibdev, const struct ib_client *only)
{
	struct attachment *attachment, *next;

	lockdep_assert_held(&clients_lock);
	list_for_each_entry_safe(attachment, next, &ibc_device(ibdev)->attachments, entry) {
		struct ib_client *client = attachment->client;

		if (only && client != only)
			continue;
		if (client->remove)
			client->remove(ibdev, ib_get_client_data(ibdev, client));
		xa_erase(&ibdev->client_data, client->client_id);
		list_del(&attachment->entry);
		kfree(attachment);
	}
}

/* After a failure the clients before it stay attached. */
int ibc_clients_attach(struct ib_device *ibdev)
{
	struct ib_client *client;
	unsigned long id;
	int err = 0;

	down_read(&clients_lock);
	xa_for_each(&clients, id, client)
		err = err ?: attach(ibdev, client);
	xa_set_mark(&ibc_devices, ibdev->index, IBC_DEVICE_VISIBLE);
	up_read(&clients_lock);
	return err;
}

void ibc_clients_detach(struct ib_device *ibdev)
{
	down_read(&clients_lock);
	xa_clear_mark(&ibc_devices, ibdev->index, IBC_DEVICE_VISIBLE);
	detach(ibdev, NULL);
	up_read(&clients_lock);
}

void ibc_clients_rename(struct ib_device *ibdev)
{
	struct attachment *attachment;

	down_write(&clients_lock);
	list_for_each_entry_reverse(attachment, &ibc_device(ibdev)->attachments, entry) {
		struct ib_client *client = attachment->client;

		if (client->rename)
			client->rename(ibdev, ib_get_client_data(ibdev, client));
	}
	up_write(&clients_lock);
}

static void remove_client(const struct ib_client *client)
{
	struct ib_device *ibdev;
	unsigned long index;

	xa_for_each_marked(&ibc_devices, index, ibdev, IBC_DEVICE_VISIBLE)
		detach(ibdev, client);
	xa_erase(&clients, client->client_id);
}

int ib_register_client(struct ib_client *client)
{
	struct ib_device *ibdev;
	static u32 next_id;
	unsigned long index;
	int err;

	down_write(&clients_lock);
	err = xa_alloc_cyclic(&clients, &client->client_id, client, xa_limit_31b, &next_id,
			      GFP_KERNEL);
	if (err >= 0) {
		err = 0;
		xa_for_each_marked(&ibc_devices, index, ibdev, IBC_DEVICE_VISIBLE)
			err = err ?: attach(ibdev, client);
		if (err)
			remove_client(client);
	}
	up_write(&clients_lock);
	return err;
}
EXPORT_SYMBOL(ib_register_client);

void ib_unregister_client(struct ib_client *client)
{
	down_write(&clients_lock);
	remove_client(client);
	up_write(&clients_lock);
}
EXPORT_SYMBOL(ib_unregister_client);

void ib_set_client_data(struct ib_device *device, struct ib_client *client, void *data)
{
	WARN_ON(xa_err(xa_store(&device->client_data, client->client_id, data, GFP_KERNEL)));
}
EXPORT_SYMBOL(ib_set_client_data);
