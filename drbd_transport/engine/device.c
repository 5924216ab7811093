// SPDX-License-Identifier: GPL-2.0-only
/* RDMA devices: their arrival, events and removal, and what their links share. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpu.h>
#include <linux/cpumask.h>
#include <linux/slab.h>

#include "connection.h"
#include "device.h"
#include "driver.h"
#include "framing.h"
#include "link.h"
#include "path.h"
#include "settings.h"

/* Guards the list, and each device's links and vectors. Precedes conn->lock. */
static DEFINE_MUTEX(devices_lock);
static LIST_HEAD(devices);
static struct ib_client client;

static void device_free(struct kref *kref)
{
	struct drdma_device *device = container_of(kref, struct drdma_device, kref);

	drdma_vectors_destroy(&device->vectors);
	kfree(device);
}

static void release_vector(struct drdma_path *path)
{
	if (!path->device)
		return;
	drdma_vector_release(&path->device->vectors, &path->claim);
	kref_put(&path->device->kref, device_free);
	path->device = NULL;
}

void drdma_device_release_vector(struct drdma_path *path)
{
	mutex_lock(&devices_lock);
	release_vector(path);
	mutex_unlock(&devices_lock);
}

/* A path keeps its vector for as long as it suits, and its links use the same device. */
static void claim_vector(struct drdma_path *path, struct drdma_device *device,
			 const struct drdma_vector_wish *wish)
{
	if (path->device == device &&
	    drdma_vector_suits(&device->vectors, wish, path->claim.vector))
		return;
	release_vector(path);
	kref_get(&device->kref);
	path->device = device;
	drdma_vector_claim(&device->vectors, &path->claim, wish);
	if (wish->allowed && !drdma_vector_any_allowed(&device->vectors, wish))
		pr_warn_ratelimited("%pISpc: %s has none of the allowed vectors; taking %u\n",
				    &path->local, device->ib->name, path->claim.vector);
}

static void place(struct drdma_link *link)
{
	struct drdma_vector_wish wish = { .cpus = num_online_cpus() };
	struct drdma_settings settings;

	drdma_settings_get(link->path->claim.port, &settings);
	link->node = settings.node;
	if (link->node == NUMA_NO_NODE || !node_online(link->node))
		link->node = ibdev_to_node(link->device->ib);
	wish.node = link->node;
	if (!bitmap_empty(settings.vectors, DRDMA_MAX_VECTORS))
		wish.allowed = settings.vectors;
	claim_vector(link->path, link->device, &wish);
	link->vector = link->path->claim.vector;
}

/* Join the device that the link's cm id is bound to, and get a vector and a NUMA node. */
int drdma_device_attach(struct drdma_link *link)
{
	struct drdma_device *device;
	int err = -ENODEV;

	mutex_lock(&devices_lock);
	list_for_each_entry(device, &devices, node) {
		if (device->ib != link->cm_id->device)
			continue;
		list_add(&link->device_node, &device->links);
		link->device = device;
		place(link);
		err = 0;
		break;
	}
	mutex_unlock(&devices_lock);
	return err;
}

/* The link has no queue and no mapping left. */
void drdma_device_detach(struct drdma_link *link)
{
	struct drdma_device *device = link->device;

	if (!device)
		return;
	mutex_lock(&devices_lock);
	list_del(&link->device_node);
	if (device->removing && list_empty(&device->links))
		complete(&device->unused);
	mutex_unlock(&devices_lock);
}

/* Instead of detaching from a device that is being removed: the link is never freed. */
void drdma_device_strand(struct drdma_link *link)
{
	kref_get(&link->device->kref);
	WRITE_ONCE(link->device->stranded, true);
	drdma_device_detach(link);
}

/*
 * A queue pair can outlive its port being down, or a new subnet manager, and
 * dropping it would cost a resync. So test the links, and let the fabric's
 * retries tell. The core calls this from a workqueue.
 */
static void device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct drdma_device *device = container_of(handler, struct drdma_device, events);
	struct drdma_link *link;

	mutex_lock(&devices_lock);
	list_for_each_entry(link, &device->links, device_node) {
		spin_lock_bh(&link->conn->lock);
		if (event->event == IB_EVENT_DEVICE_FATAL)
			drdma_link_fail_because(link, -EIO, "the RDMA device has failed",
						ib_event_msg(event->event));
		else if (link->state == DRDMA_LINK_UP)
			drdma_probe(link);
		spin_unlock_bh(&link->conn->lock);
	}
	mutex_unlock(&devices_lock);
}

/*
 * Have @visit see each vector of each device, from @cursor on.
 * Return: 0, or its first error; @cursor is then where to go on.
 */
int drdma_devices_walk(struct drdma_vector_cursor *cursor, drdma_vector_fn visit, void *data)
{
	struct drdma_device *device;
	int err = 0;

	mutex_lock(&devices_lock);
	list_for_each_entry(device, &devices, node) {
		if (device->serial < cursor->serial)
			continue;
		if (device->serial > cursor->serial)
			*cursor = (struct drdma_vector_cursor){ .serial = device->serial };
		while (!err && cursor->vector < device->vectors.count) {
			err = visit(device, cursor->vector, data);
			cursor->vector += !err;
		}
		if (err)
			break;
	}
	mutex_unlock(&devices_lock);
	return err;
}

/* Verbs cannot tell where a vector interrupts, so this takes a driver whose rule is known. */
static void locate_vectors(struct drdma_device *device)
{
	int node = ibdev_to_node(device->ib);
	unsigned int i;

	if (node == NUMA_NO_NODE || !drdma_driver_spreads_locally(drdma_driver_id(device->ib)))
		return;
	cpus_read_lock();
	for (i = 0; i < device->vectors.count; i++)
		device->vectors.nodes[i] = cpu_to_node(cpumask_local_spread(i, node));
	cpus_read_unlock();
}

static int add_device(struct ib_device *ib)
{
	static unsigned long last_serial;
	struct drdma_device *device;
	int err;

	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return -ENOMEM;
	kref_init(&device->kref);
	INIT_LIST_HEAD(&device->links);
	init_completion(&device->unused);
	device->ib = ib;
	device->ignores_vectors = drdma_driver_ignores_vectors(drdma_driver_id(ib));
	device->mapping_failed_at = jiffies - DRDMA_MAPPING_SHORTAGE;
	err = drdma_vectors_init(&device->vectors, ib->num_comp_vectors);
	if (err)
		goto err_put;
	locate_vectors(device);
	device->pd = ib_alloc_pd(ib, 0);
	if (IS_ERR(device->pd)) {
		err = PTR_ERR(device->pd);
		goto err_put;
	}

	INIT_IB_EVENT_HANDLER(&device->events, ib, device_event);
	ib_register_event_handler(&device->events);
	ib_set_client_data(ib, &client, device);
	mutex_lock(&devices_lock);
	device->serial = ++last_serial;
	list_add_tail(&device->node, &devices);
	mutex_unlock(&devices_lock);
	return 0;

err_put:
	ibdev_warn(ib, "drbd_rdma cannot use this device: %pe\n", ERR_PTR(err));
	kref_put(&device->kref, device_free);
	return err;
}

/* The paths' threads take the links down, without waiting for DRBD. */
static void remove_device(struct ib_device *ib, void *client_data)
{
	struct drdma_device *device = client_data;
	struct drdma_link *link;

	ib_unregister_event_handler(&device->events);
	mutex_lock(&devices_lock);
	list_del(&device->node);
	WRITE_ONCE(device->removing, true);
	list_for_each_entry(link, &device->links, device_node)
		drdma_link_fail(link, -ENODEV, "the RDMA device is being removed");
	if (list_empty(&device->links))
		complete(&device->unused);
	mutex_unlock(&devices_lock);

	wait_for_completion(&device->unused);
	if (!device->stranded)
		ib_dealloc_pd(device->pd);
	kref_put(&device->kref, device_free);
}

static struct ib_client client = {
	.name = "drbd_rdma",
	.add = add_device,
	.remove = remove_device,
};

int __init drdma_devices_init(void)
{
	return ib_register_client(&client);
}

void drdma_devices_exit(void)
{
	ib_unregister_client(&client);
}
