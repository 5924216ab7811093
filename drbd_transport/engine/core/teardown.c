// SPDX-License-Identifier: GPL-2.0-only
/* The one teardown of a dead link, however far its set-up got. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <rdma/ib_cm.h>

#include "drbd_rdma_compat.h"
#include "link.h"

#define DESTROY_INTERVAL HZ

/* Not drdma_cm_queue: a bind is not to queue behind links that wait for a peer or a device. */
static struct workqueue_struct *abandon_queue;

void drdma_reject(struct rdma_cm_id *cm_id, enum drdma_reject_reason reason)
{
	struct drdma_hello hello = { .reject_reason = reason };
	struct drdma_wire_hello wire;

	drdma_hello_encode(&wire, &hello);
	rdma_reject(cm_id, &wire, sizeof(wire), IB_CM_REJ_CONSUMER_DEFINED);
}

/* Each step removes one source of callbacks. Return: as drdma_qp_destroy(). */
static int stop_callbacks(struct drdma_link *link)
{
	timer_delete_sync(&link->step_timer);
	drdma_endpoint_disconnect(&link->ep);
	if (!link->ep.active && !link->ep.need_disconnect)
		drdma_reject(link->ep.cm_id, drdma_failure_reject_reason(&link->failure));
	drdma_qp_flush(&link->qp);
	drdma_endpoint_destroy(&link->ep);
	return drdma_qp_destroy(&link->qp);
}

/*
 * The first half, in the path's thread. It waits neither for the peer nor for a device that
 * keeps its queue pair. iWARP cannot take back a request, and holds up teardown until the
 * peer answers or the provider gives up. Return: what to pass to drdma_link_free().
 */
int drdma_link_stop(struct drdma_link *link)
{
	struct drdma_endpoint *ep = &link->ep;

	if (ep->active && ep->need_disconnect && !link->was_up && !READ_ONCE(ep->established))
		return -EINPROGRESS;
	return stop_callbacks(link) ? -EBUSY : 0;
}

/*
 * The device may still use the link's memory, and call its handlers. If it is
 * removed before it lets go, the link and the module have to stay for good.
 * Return: whether the queue pair is gone.
 */
static bool retry_destroying(struct drdma_link *link)
{
	/* That fails only while unloading, which then waits for this worker. */
	bool pinned = try_module_get(THIS_MODULE), last;
	int err;

	pr_warn_ratelimited("%s: cannot destroy a queue pair; will keep trying\n", link->name);
	do {
		last = READ_ONCE(link->qp.user.device->removing);
		schedule_timeout_idle(last ? 0 : DESTROY_INTERVAL);
		err = drdma_qp_destroy(&link->qp);
	} while (err && !last);

	if (err) {
		pr_err("%s keeps a queue pair, so the module cannot be unloaded (%pe)\n",
		       drdma_qp_ib(&link->qp)->name, ERR_PTR(err));
		drdma_device_strand(&link->qp.user);
		while (!pinned)
			schedule_timeout_idle(MAX_SCHEDULE_TIMEOUT);
	} else if (pinned) {
		module_put(THIS_MODULE);
	}
	return !err;
}

static void finish_abandoned(struct work_struct *work, bool stopped)
{
	struct drdma_link *link = container_of(work, struct drdma_link, abandon_work);
	unsigned int noio = memalloc_noio_save();

	if ((!stopped && !stop_callbacks(link)) || retry_destroying(link)) {
		drdma_qp_free(&link->qp);
		drdma_conn_put(link->conn);
		kfree(link);
	}
	memalloc_noio_restore(noio);
}

static void drdma_stop_work(struct work_struct *work)
{
	finish_abandoned(work, false);
}

static void drdma_destroy_work(struct work_struct *work)
{
	finish_abandoned(work, true);
}

/*
 * The second half, once the link has left its path. A link that could not be stopped
 * is abandoned to a worker, for which only device removal and unloading wait.
 */
void drdma_link_free(struct drdma_link *link, int stop_err)
{
	if (!stop_err) {
		drdma_qp_free(&link->qp);
		kfree(link);
		return;
	}
	kref_get(&link->conn->kref);
	drdma_rq_detach_held(&link->qp);
	INIT_WORK(&link->abandon_work, stop_err == -EBUSY ? drdma_destroy_work : drdma_stop_work);
	queue_work(abandon_queue, &link->abandon_work);
}

int drdma_teardown_init(void)
{
	abandon_queue = alloc_workqueue("drbd_rdma_abandon", WQ_UNBOUND, 0);
	return abandon_queue ? 0 : -ENOMEM;
}

void drdma_teardown_exit(void)
{
	destroy_workqueue(abandon_queue);
}
