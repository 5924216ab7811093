// SPDX-License-Identifier: GPL-2.0-only
/* The rdma_cm half of connecting and accepting. Private data is opaque here. */
#include <linux/log2.h>
#include <linux/sched/signal.h>

#include "drbd_rdma_compat.h"
#include "endpoint.h"
#include "namespace.h"
#include "route.h"

static void drdma_endpoint_interrupt(struct timer_list *timer)
{
	struct drdma_endpoint *ep = container_of(timer, struct drdma_endpoint, interrupt_timer);

	spin_lock_bh(&ep->lock);
	if (ep->blocked)
		send_sig(SIGINT, ep->blocked, 1);
	spin_unlock_bh(&ep->lock);
}

/* @ep is zeroed, and needs no teardown until it has a cm id. */
void drdma_endpoint_init(struct drdma_endpoint *ep)
{
	ep->active = true;
	ep->traffic_class = -1;
	spin_lock_init(&ep->lock);
	timer_setup(&ep->interrupt_timer, drdma_endpoint_interrupt, 0);
}

static int drdma_endpoint_event(struct rdma_cm_id *cm_id, struct rdma_cm_event *event)
{
	struct drdma_endpoint *ep = cm_id->context;

	if (event->event == RDMA_CM_EVENT_ESTABLISHED)
		WRITE_ONCE(ep->established, true);
	ep->event(ep, event);
	return 0;
}

/* For the active side. Return: 0, -ENONET if @net has been deleted, or another error. */
int drdma_endpoint_create(struct drdma_endpoint *ep, struct net *net, drdma_endpoint_fn event)
{
	struct rdma_cm_id *cm_id = drdma_cm_id_create(net, drdma_endpoint_event, ep);

	if (IS_ERR(cm_id))
		return PTR_ERR(cm_id);
	ep->event = event;
	ep->cm_id = cm_id;
	return 0;
}

/* For the passive side: take over a request's cm id, in its CM handler. Does not sleep. */
void drdma_endpoint_adopt(struct drdma_endpoint *ep, struct rdma_cm_id *cm_id,
			  drdma_endpoint_fn event)
{
	const struct sa_path_rec *route = cm_id->route.path_rec;

	if (route && route->traffic_class && rdma_protocol_roce(cm_id->device, cm_id->port_num))
		ep->traffic_class = route->traffic_class;
	ep->active = false;
	ep->event = event;
	ep->cm_id = cm_id;
	drdma_cm_id_adopt(cm_id);
	cm_id->context = ep;
	cm_id->event_handler = drdma_endpoint_event;
}

/* Each try of a send waits 4.096 us times a power of two, and no longer than @timeout. */
void drdma_endpoint_set_ack_timeout(struct drdma_endpoint *ep, unsigned long timeout)
{
	rdma_set_ack_timeout(ep->cm_id, ilog2(div_u64(jiffies_to_nsecs(timeout), 4096) | 1));
}

/* The route chooses the device. The port of @local is not used: it may be a listener's. */
int drdma_endpoint_resolve_addr(struct drdma_endpoint *ep, union drdma_address local,
				union drdma_address peer, unsigned long timeout)
{
	struct rdma_dev_addr *dev_addr = &ep->cm_id->route.addr.dev_addr;

	dev_addr->bound_dev_if = drdma_route_find(dev_addr->net, &local, &peer).ifindex;
	local.v4.sin_port = 0;
	return rdma_resolve_addr(ep->cm_id, &local.sa, &peer.sa, jiffies_to_msecs(timeout));
}

/* On RoCE the request carries the class, for both directions. On InfiniBand it would be QoS. */
int drdma_endpoint_resolve_route(struct drdma_endpoint *ep, int traffic_class,
				 unsigned long timeout)
{
	if (traffic_class >= 0 && !rdma_protocol_ib(ep->cm_id->device, ep->cm_id->port_num)) {
		rdma_set_service_type(ep->cm_id, traffic_class);
		ep->traffic_class = traffic_class;
	}
	return rdma_resolve_route(ep->cm_id, jiffies_to_msecs(timeout));
}

/* Return: false if the endpoint has been aborted. */
static bool set_blocked(struct drdma_endpoint *ep, struct task_struct *task)
{
	bool alive;

	spin_lock_bh(&ep->lock);
	alive = !ep->aborted;
	ep->blocked = alive ? task : NULL;
	spin_unlock_bh(&ep->lock);
	return alive;
}

/*
 * Send the request, or on the passive side the reply, for the queue pair @qp_num.
 * On iWARP this can block for long, so the caller is a thread that allows SIGINT. Other
 * drivers get no signal, as some would abandon a command to their device. irdma takes the
 * signal for success.
 */
int drdma_endpoint_connect(struct drdma_endpoint *ep, u32 qp_num, const void *data, u8 len)
{
	const struct ib_device_attr *attr = &ep->cm_id->device->attrs;
	struct rdma_conn_param param = {
		.private_data = data,
		.private_data_len = len,
		/* We never READ, but an iWARP card may open with an empty one. */
		.responder_resources = min_t(u32, attr->max_qp_rd_atom, 1),
		.initiator_depth = min_t(u32, attr->max_qp_init_rd_atom, 1),
		.qp_num = qp_num,
		.retry_count = DRDMA_QP_TRIES - 1,
		/* Credits are exact; a miscount is to fail here as it would on iWARP. */
		.rnr_retry_count = 0,
	};
	int err;

	if (!set_blocked(ep, drdma_endpoint_is_iwarp(ep) ? current : NULL))
		return -ECANCELED;
	if (ep->active) {
		err = rdma_connect(ep->cm_id, &param);
	} else {
		rdma_lock_handler(ep->cm_id);
		err = rdma_accept(ep->cm_id, &param);
		rdma_unlock_handler(ep->cm_id);
	}
	set_blocked(ep, NULL);
	flush_signals(current);
	/* A failed rdma_accept() has rejected the request itself. */
	ep->need_disconnect = !err || !ep->active;
	return err;
}

/* On the active side, confirm RDMA_CM_EVENT_CONNECT_RESPONSE, once the queue pair is ready. */
int drdma_endpoint_establish(struct drdma_endpoint *ep)
{
	int err;

	if (READ_ONCE(ep->established))
		return 0;
	WRITE_ONCE(ep->established, true);
	rdma_lock_handler(ep->cm_id);
	err = rdma_accept(ep->cm_id, NULL);
	rdma_unlock_handler(ep->cm_id);
	return err;
}

/* Have drdma_endpoint_connect() return soon, or not begin. Does not sleep. */
void drdma_endpoint_abort(struct drdma_endpoint *ep)
{
	spin_lock_bh(&ep->lock);
	ep->aborted = true;
	if (ep->blocked)
		mod_timer(&ep->interrupt_timer, jiffies + DRDMA_CONNECT_GRACE);
	spin_unlock_bh(&ep->lock);
}

/* The first step of teardown. The owner rejects a request that it has not answered. */
void drdma_endpoint_disconnect(struct drdma_endpoint *ep)
{
	timer_delete_sync(&ep->interrupt_timer);
	if (ep->need_disconnect)
		rdma_disconnect(ep->cm_id);
}

/* No event follows. Before the queue pair, which rdma_cm uses for as long as the id lives. */
void drdma_endpoint_destroy(struct drdma_endpoint *ep)
{
	if (ep->cm_id)
		drdma_cm_id_destroy(ep->cm_id);
}
