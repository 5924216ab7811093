// SPDX-License-Identifier: GPL-2.0-only
/* The one teardown of a dead link, however far its set-up got. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "connection.h"
#include "device.h"
#include "drbd_rdma_compat.h"
#include "link.h"
#include "main.h"
#include "namespace.h"
#include "path.h"
#include "queue_pair.h"
#include "receive.h"
#include "send.h"

#define DESTROY_INTERVAL HZ

/* What the dialler is told of a request that was not accepted */
static enum drdma_refusal refusal_for(const struct drdma_link *link)
{
	if (!link->cause)
		return DRDMA_REFUSED_BUSY;
	switch (link->error) {
	case -EMSGSIZE:
		return DRDMA_REFUSED_FRAME_SIZE;
	case -ETIMEDOUT:
		return DRDMA_REFUSED_DEADLINE;
	case -ENONET:
		return DRDMA_REFUSED_NAMESPACE;
	case -ENOMEM: /* also how a device says that it has no more queues */
		return link->qp && !link->post_failed ? DRDMA_REFUSED_RESOURCES :
							DRDMA_REFUSED_DEVICE;
	default:
		return DRDMA_REFUSED_DEVICE;
	}
}

/* Each step removes one source of callbacks. Return: as drdma_qp_destroy(). */
static int stop(struct drdma_link *link)
{
	timer_delete_sync(&link->step_timer);

	if (link->answered)
		rdma_disconnect(link->cm_id);
	else if (!link->dialled)
		drdma_refuse(link->cm_id, refusal_for(link));
	drdma_qp_flush(link);
	/* The id goes first: rdma_cm uses the queue pair for as long as it lives. */
	if (link->cm_id)
		drdma_cm_id_destroy(link->cm_id);
	return drdma_qp_destroy(link);
}

/* Once the queue pair is gone */
static void free_resources(struct drdma_link *link)
{
	drdma_slots_destroy(link);
	drdma_buffers_destroy(link);
	drdma_device_detach(link);
}

static void leave_connection(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;

	spin_lock_bh(&conn->lock);
	drdma_traffic_add(&link->path->past_traffic, &link->traffic);
	link->path->link = NULL;
	link->path = NULL;
	if (conn->opener == link)
		conn->opener = NULL;
	if (conn->next_opener == link)
		conn->next_opener = NULL;
	wake_up_all(&conn->state_wait);
	spin_unlock_bh(&conn->lock);
}

/*
 * The device may still use the link's memory, and call its handlers. If it is
 * removed before it lets go, the link and the module have to stay for good.
 * Return: whether the queue pair is gone.
 */
static bool outwait_queue_pair(struct drdma_link *link)
{
	/* That fails only while unloading, which then waits for this worker. */
	bool pinned = try_module_get(THIS_MODULE), last;
	int err;

	pr_warn_ratelimited("%pISpc to %pISpc: cannot destroy a queue pair; will keep trying\n",
			    &link->local, &link->remote);
	do {
		last = READ_ONCE(link->device->removing);
		schedule_timeout_idle(last ? 0 : DESTROY_INTERVAL);
		err = drdma_qp_destroy(link);
	} while (err && !last);

	if (err) {
		pr_err("%s keeps a queue pair, so the module cannot be unloaded (%pe)\n",
		       link->device->ib->name, ERR_PTR(err));
		drdma_device_strand(link);
		while (!pinned)
			schedule_timeout_idle(MAX_SCHEDULE_TIMEOUT);
	} else if (pinned) {
		module_put(THIS_MODULE);
	}
	return !err;
}

static void finish_abandoned(struct drdma_link *link, bool has_queue_pair)
{
	if (has_queue_pair && !outwait_queue_pair(link))
		return;
	free_resources(link);
	drdma_conn_put(link->conn);
	kfree(link);
}

static void stop_work(struct work_struct *work)
{
	struct drdma_link *link = container_of(work, struct drdma_link, abandon_work);
	unsigned int noio = memalloc_noio_save();

	finish_abandoned(link, stop(link));
	memalloc_noio_restore(noio);
}

static void destroy_work(struct work_struct *work)
{
	unsigned int noio = memalloc_noio_save();

	finish_abandoned(container_of(work, struct drdma_link, abandon_work), true);
	memalloc_noio_restore(noio);
}

/* Only device removal and unloading wait for the worker. */
static void abandon(struct drdma_link *link, work_func_t rest)
{
	kref_get(&link->conn->kref);
	leave_connection(link);
	drdma_buffers_leave_held(link);
	INIT_WORK(&link->abandon_work, rest);
	queue_work(drdma_abandon_queue, &link->abandon_work);
}

/*
 * In the path's thread. This waits neither for the peer nor for a device that
 * keeps its queue pair. iWARP cannot take back a request, and holds up teardown
 * until the peer answers or the provider gives up.
 */
void drdma_link_destroy(struct drdma_link *link)
{
	if (link->dialled && link->answered && !link->was_up && !READ_ONCE(link->established)) {
		abandon(link, stop_work);
	} else if (stop(link)) {
		abandon(link, destroy_work);
	} else {
		free_resources(link);
		leave_connection(link);
		kfree(link);
	}
}
