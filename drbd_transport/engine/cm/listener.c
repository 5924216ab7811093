// SPDX-License-Identifier: GPL-2.0-only
/*
 * Listeners: one per local address and port, shared by all who wait there.
 *
 * A listener without a device or an address keeps trying to bind, so that
 * neither is an error to its users.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "listener.h"
#include "namespace.h"

#define BACKLOG 64
#define BIND_INTERVAL HZ

struct drdma_listener {
	struct list_head list; /* under listeners_lock */
	const struct drdma_listener_ops *ops;
	struct net *net;
	union drdma_address local;

	struct mutex lock; /* guards the next two; the CM handler holds it */
	struct list_head acceptors; /* empty once the listener is closing */
	bool stale; /* @cm_id has lost its device, address or namespace */

	struct delayed_work bind_work; /* owns the rest */
	struct rdma_cm_id *cm_id;
	int logged_error;
};

/* Held while cm ids are destroyed, so no CM handler may take it. */
static DEFINE_MUTEX(listeners_lock);
static LIST_HEAD(listeners);

static int handle_request(struct drdma_listener *listener, struct rdma_cm_id *cm_id,
			  const struct rdma_conn_param *param)
{
	struct drdma_cm_request request = {
		.cm_id = cm_id,
		.local = listener->local,
		.data = param->private_data,
		.len = param->private_data_len,
	};

	drdma_address_set(&request.peer, (struct sockaddr *)&cm_id->route.addr.dst_addr);
	/* On an error, rdma_cm destroys the id. */
	return listener->ops->request(&listener->acceptors, &request) ? 0 : -ECONNREFUSED;
}

static void bind_again(struct drdma_listener *listener)
{
	lockdep_assert_held(&listener->lock);
	listener->stale = true;
	if (!list_empty(&listener->acceptors))
		mod_delayed_work(drdma_cm_queue, &listener->bind_work, 0);
}

static int listener_event(struct rdma_cm_id *cm_id, struct rdma_cm_event *event)
{
	struct drdma_listener *listener = cm_id->context;
	unsigned int noio = memalloc_noio_save();
	int err = 0;

	mutex_lock(&listener->lock);
	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		err = handle_request(listener, cm_id, &event->param.conn);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		bind_again(listener);
		break;
	default:
		break;
	}
	mutex_unlock(&listener->lock);
	memalloc_noio_restore(noio);
	return err;
}

static int bind_and_listen(struct drdma_listener *listener)
{
	int traffic_class = listener->ops->traffic_class(drdma_address_port(&listener->local));
	struct rdma_cm_id *cm_id;
	int err;

	cm_id = drdma_cm_id_create(listener->net, listener_event, listener);
	if (IS_ERR(cm_id))
		return PTR_ERR(cm_id);
	/* On iWARP, what an accepted connection sends has its listener's class. */
	if (traffic_class >= 0)
		rdma_set_service_type(cm_id, traffic_class);
	err = rdma_set_afonly(cm_id, 1);
	if (!err)
		err = rdma_bind_addr(cm_id, &listener->local.sa);
	if (!err)
		err = rdma_listen(cm_id, BACKLOG);
	if (err)
		drdma_cm_id_destroy(cm_id);
	else
		listener->cm_id = cm_id;
	return err;
}

static const char *bind_error_text(int err)
{
	switch (err) {
	case -ENODEV:
		return "no RDMA device is behind this address";
	case -EADDRNOTAVAIL:
		return "this node does not have the address";
	case -EADDRINUSE:
		return "the port is in use";
	case -ENONET:
		return DRDMA_NAMESPACE_DELETED;
	default:
		return "rdma_cm failed";
	}
}

static void listener_bind(struct work_struct *work)
{
	struct drdma_listener *listener = container_of(work, struct drdma_listener, bind_work.work);
	unsigned int noio = memalloc_noio_save();
	bool stale;
	int err;

	mutex_lock(&listener->lock);
	stale = listener->stale;
	listener->stale = false;
	mutex_unlock(&listener->lock);

	if (stale && listener->cm_id) {
		drdma_cm_id_destroy(listener->cm_id);
		listener->cm_id = NULL;
	}
	err = listener->cm_id ? 0 : bind_and_listen(listener);
	if (err && err != listener->logged_error)
		pr_warn_ratelimited("%pISpc: cannot listen, will keep trying: %s (%pe)\n",
				    &listener->local, bind_error_text(err), ERR_PTR(err));
	listener->logged_error = err;
	if (err)
		queue_delayed_work(drdma_cm_queue, &listener->bind_work, BIND_INTERVAL);
	memalloc_noio_restore(noio);
}

static struct drdma_listener *find_or_create(const struct drdma_listener_ops *ops, struct net *net,
					     const union drdma_address *local)
{
	struct drdma_listener *listener;

	list_for_each_entry(listener, &listeners, list)
		if (net_eq(listener->net, net) && drdma_same_endpoint(&listener->local, local))
			return listener;

	listener = kzalloc(sizeof(*listener), GFP_NOIO);
	if (!listener)
		return NULL;
	listener->ops = ops;
	listener->net = net;
	listener->local = *local;
	mutex_init(&listener->lock);
	INIT_LIST_HEAD(&listener->acceptors);
	INIT_DELAYED_WORK(&listener->bind_work, listener_bind);
	list_add(&listener->list, &listeners);
	return listener;
}

/* If the address can be bound now, it is on return. Unlisten before @net has exited. */
int drdma_listen(struct drdma_acceptor *acceptor, const struct drdma_listener_ops *ops,
		 struct net *net, const union drdma_address *local)
{
	struct drdma_listener *listener;

	mutex_lock(&listeners_lock);
	listener = find_or_create(ops, net, local);
	if (listener) {
		acceptor->listener = listener;
		mutex_lock(&listener->lock);
		list_add_tail(&acceptor->list, &listener->acceptors);
		mutex_unlock(&listener->lock);
	}
	mutex_unlock(&listeners_lock);
	if (!listener)
		return -ENOMEM;

	mod_delayed_work(drdma_cm_queue, &listener->bind_work, 0);
	flush_delayed_work(&listener->bind_work);
	return 0;
}

/* No offer runs or starts after this. Harmless if not listening. */
void drdma_unlisten(struct drdma_acceptor *acceptor)
{
	struct drdma_listener *listener = acceptor->listener;
	bool last;

	if (!listener)
		return;
	acceptor->listener = NULL;

	mutex_lock(&listeners_lock);
	mutex_lock(&listener->lock);
	list_del(&acceptor->list);
	last = list_empty(&listener->acceptors);
	mutex_unlock(&listener->lock);
	if (last) {
		list_del(&listener->list);
		cancel_delayed_work_sync(&listener->bind_work);
		if (listener->cm_id)
			drdma_cm_id_destroy(listener->cm_id);
		kfree(listener);
	}
	mutex_unlock(&listeners_lock);
}

/* Give up the cm ids in a deleted namespace. No new one can be made there. */
void drdma_listeners_leave(struct net *net)
{
	struct drdma_listener *listener;
	struct drdma_acceptor *acceptor;

	mutex_lock(&listeners_lock);
	list_for_each_entry(listener, &listeners, list) {
		if (!net_eq(listener->net, net))
			continue;
		mutex_lock(&listener->lock);
		bind_again(listener);
		list_for_each_entry(acceptor, &listener->acceptors, list)
			listener->ops->leave(acceptor);
		mutex_unlock(&listener->lock);
	}
	mutex_unlock(&listeners_lock);
}
