// SPDX-License-Identifier: GPL-2.0-only
/*
 * Network namespaces: letting go of one that has been deleted.
 *
 * Our users end their connections when a namespace exits. But unlike a kernel socket,
 * a cm id holds a reference, which would put that off for ever. Nothing announces
 * a deletion, so we count our ids, and look now and then whether they are all that
 * is left. Upstream would refuse this polling of a reference count, so it is all here.
 */
#include <linux/workqueue.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "drbd_rdma_compat.h"
#include "listener.h"
#include "namespace.h"

#define WATCH_INTERVAL (2 * HZ)

struct drdma_namespace {
	struct net *net;
	spinlock_t lock; /* guards the next two; nests within any other lock */
	unsigned int cm_ids; /* never more than there are */
	bool deleted;
	struct delayed_work watch_work; /* requeues itself while @cm_ids is not 0 */
};

struct workqueue_struct *drdma_cm_queue;

static unsigned int namespace_id __read_mostly;

/* Return: NULL for the initial namespace, which stays. */
static struct drdma_namespace *namespace_of(struct net *net)
{
	return net_eq(net, &init_net) ? NULL : net_generic(net, namespace_id);
}

/* The answer is kept: an id that is being destroyed looks like someone else's reference. */
static bool is_deleted(struct drdma_namespace *ns)
{
	bool deleted;

	spin_lock_bh(&ns->lock);
	ns->deleted |= compat_net_references(ns->net) <= ns->cm_ids;
	deleted = ns->deleted;
	spin_unlock_bh(&ns->lock);
	return deleted;
}

static void namespace_watch(struct work_struct *work)
{
	struct drdma_namespace *ns = container_of(work, struct drdma_namespace, watch_work.work);

	if (!READ_ONCE(ns->cm_ids))
		return;
	if (is_deleted(ns))
		drdma_listeners_leave(ns->net);
	queue_delayed_work(drdma_cm_queue, &ns->watch_work, WATCH_INTERVAL);
}

/* For an id that rdma_cm has made for a request. Does not sleep. */
void drdma_cm_id_adopt(struct rdma_cm_id *cm_id)
{
	struct drdma_namespace *ns = namespace_of(cm_id->route.addr.dev_addr.net);

	if (!ns)
		return;
	spin_lock_bh(&ns->lock);
	WRITE_ONCE(ns->cm_ids, ns->cm_ids + 1);
	spin_unlock_bh(&ns->lock);
	queue_delayed_work(drdma_cm_queue, &ns->watch_work, WATCH_INTERVAL);
}

/* @net may be exiting. Return: the id, or an error pointer: -ENONET if @net is deleted. */
struct rdma_cm_id *drdma_cm_id_create(struct net *net, rdma_cm_event_handler handler, void *context)
{
	struct drdma_namespace *ns = namespace_of(net);
	struct rdma_cm_id *cm_id;

	if ((ns && is_deleted(ns)) || !maybe_get_net(net))
		return ERR_PTR(-ENONET);
	cm_id = rdma_create_id(net, handler, context, RDMA_PS_TCP, IB_QPT_RC);
	if (!IS_ERR(cm_id))
		drdma_cm_id_adopt(cm_id);
	put_net(net);
	return cm_id;
}

void drdma_cm_id_destroy(struct rdma_cm_id *cm_id)
{
	struct drdma_namespace *ns = namespace_of(cm_id->route.addr.dev_addr.net);
	struct ib_device *ib = READ_ONCE(cm_id->device);
	bool held;

	if (ns) {
		spin_lock_bh(&ns->lock);
		WRITE_ONCE(ns->cm_ids, ns->cm_ids - 1);
		spin_unlock_bh(&ns->lock);
	}
	/*
	 * rdma_cm lets go of the device before it puts the id's GID entry. A device
	 * that is being removed could free the GID table in between.
	 */
	held = ib && ib_device_try_get(ib);
	rdma_destroy_id(cm_id);
	if (held)
		ib_device_put(ib);
}

static int __net_init namespace_init(struct net *net)
{
	struct drdma_namespace *ns = net_generic(net, namespace_id);

	ns->net = net;
	spin_lock_init(&ns->lock);
	INIT_DELAYED_WORK(&ns->watch_work, namespace_watch);
	return 0;
}

static void __net_exit namespace_exit(struct net *net)
{
	struct drdma_namespace *ns = net_generic(net, namespace_id);

	cancel_delayed_work_sync(&ns->watch_work);
}

static struct pernet_operations namespace_ops = {
	.init = namespace_init,
	.exit = namespace_exit,
	.id = &namespace_id,
	.size = sizeof(struct drdma_namespace),
};

int drdma_cm_init(void)
{
	int err;

	drdma_cm_queue = alloc_workqueue("drbd_rdma_cm", WQ_UNBOUND, 0);
	if (!drdma_cm_queue)
		return -ENOMEM;
	/* A subsystem outlasts our users' exit handlers, which are devices'. */
	err = register_pernet_subsys(&namespace_ops);
	if (err)
		destroy_workqueue(drdma_cm_queue);
	return err;
}

void drdma_cm_exit(void)
{
	unregister_pernet_subsys(&namespace_ops);
	drdma_listeners_exit();
	destroy_workqueue(drdma_cm_queue);
}
