// SPDX-License-Identifier: GPL-2.0-only
/* What rdma_cm's events mean for a link. Under conn->lock, but for the handler's start. */
#include <rdma/ib_cm.h>

#include "path.h"
#include "protocol.h"

/* Until it has the CM's last message, an end disconnects by rejecting. */
static bool peer_has_withdrawn(struct drdma_link *link, int status)
{
	if (link->ep.active && link->state <= DRDMA_LINK_CONNECTING)
		return false;
	return drdma_endpoint_is_iwarp(&link->ep) || status == IB_CM_REJ_CONSUMER_DEFINED ||
	       status == IB_CM_REJ_TIMEOUT;
}

static enum drdma_cause reject_cause(enum drdma_reject_reason reason)
{
	if (reason == DRDMA_REJECT_SESSION || reason == DRDMA_REJECT_ADDRESS)
		return DRDMA_CAUSE_PEER_UNAWARE;
	return reason == DRDMA_REJECT_BUSY ? DRDMA_CAUSE_PEER_BUSY : DRDMA_CAUSE_PEER_REJECT;
}

static void on_rejected(struct drdma_link *link, const struct rdma_cm_event *event)
{
	int closed = drdma_endpoint_is_iwarp(&link->ep) ? -ECONNREFUSED :
							  IB_CM_REJ_INVALID_SERVICE_ID;
	const struct rdma_conn_param *param = &event->param.conn;
	enum drdma_reject_reason reason;
	struct drdma_hello hello;

	if (peer_has_withdrawn(link, event->status)) {
		drdma_link_lost(link, link->state > DRDMA_LINK_CONNECTING ?
					      DRDMA_CAUSE_DISCONNECTED :
					      DRDMA_CAUSE_NONE);
		return;
	}
	reason = drdma_hello_decode(&hello, param->private_data, param->private_data_len);
	if (reason == DRDMA_REJECT_MALFORMED && event->status != closed) {
		drdma_link_fail(link, DRDMA_CAUSE_CM_REJECT, -ECONNREFUSED,
				rdma_reject_msg(link->ep.cm_id, event->status));
		return;
	}
	reason = reason == DRDMA_REJECT_MALFORMED ? DRDMA_ACCEPTED : reason ?: hello.reject_reason;
	if (!reason)
		drdma_link_fail(link, DRDMA_CAUSE_NO_LISTENER, -ECONNREFUSED, NULL);
	else if (reason == DRDMA_REJECT_CROSSED)
		drdma_link_cancel(link);
	else
		drdma_link_fail(link, reject_cause(reason), -ECONNREFUSED,
				drdma_reject_text(reason));
}

static void on_reply(struct drdma_link *link, const void *data, size_t len)
{
	const struct drdma_protocol *protocol;
	enum drdma_reject_reason reason;
	struct drdma_hello hello;

	protocol = drdma_protocol_parse(link->ep.cm_id, data, len, &hello, &reason);
	reason = reason ?: drdma_arbiter_judge_reply(link, protocol, &hello);
	if (reason) {
		drdma_link_fail(link, DRDMA_CAUSE_PROTOCOL, -EPROTO, drdma_reject_text(reason));
		return;
	}
	drdma_link_set_peer(link, protocol, &hello);
	drdma_link_set_state(link, DRDMA_LINK_CONNECTED);
	protocol->link_init(link);
}

/* The status is an errno, or a code of the InfiniBand CM. */
static void fail_by_event(struct drdma_link *link, const struct rdma_cm_event *event,
			  enum drdma_cause cause, int error)
{
	drdma_link_fail(link, cause, event->status < 0 ? event->status : error,
			rdma_event_msg(event->event));
}

static bool protocol_ends_link(struct drdma_link *link)
{
	bool up;

	spin_lock_bh(&link->conn->lock);
	up = link->state == DRDMA_LINK_UP;
	spin_unlock_bh(&link->conn->lock);
	return up && link->protocol->disconnected && link->protocol->disconnected(link);
}

/* rdma_cm's queues are shared by all its users, so the work is left to the path's thread. */
void drdma_link_cm_event(struct drdma_endpoint *ep, const struct rdma_cm_event *event)
{
	struct drdma_link *link = container_of(ep, struct drdma_link, ep);
	const struct rdma_conn_param *param = &event->param.conn;

	if (event->event == RDMA_CM_EVENT_DISCONNECTED && protocol_ends_link(link))
		return;

	spin_lock_bh(&link->conn->lock);
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		drdma_link_set_state(link, DRDMA_LINK_RESOLVING_ROUTE);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		drdma_link_set_state(link, DRDMA_LINK_PREPARING);
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
	case RDMA_CM_EVENT_ESTABLISHED:
		if (link->state == DRDMA_LINK_CONNECTING)
			on_reply(link, param->private_data, param->private_data_len);
		break;
	case RDMA_CM_EVENT_REJECTED:
		on_rejected(link, event);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		drdma_link_disconnected(link);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
		fail_by_event(link, event, DRDMA_CAUSE_ADDRESS, -EHOSTUNREACH);
		break;
	case RDMA_CM_EVENT_ROUTE_ERROR:
		fail_by_event(link, event, DRDMA_CAUSE_ROUTE, -EHOSTUNREACH);
		break;
	case RDMA_CM_EVENT_CONNECT_ERROR:
		fail_by_event(link, event, DRDMA_CAUSE_CONNECT_EVENT, -EHOSTUNREACH);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
		/* On a link that is up, the next hop has a new MAC. The old one may still work. */
		if (link->state == DRDMA_LINK_UP)
			link->protocol->probe(link);
		else
			fail_by_event(link, event, DRDMA_CAUSE_UNREACHABLE, -EHOSTUNREACH);
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		/* A bond has failed over. Under RoCE, the queue pair can survive that. */
		if (link->state == DRDMA_LINK_UP)
			link->protocol->probe(link);
		else
			fail_by_event(link, event, DRDMA_CAUSE_INTERFACE, -ENODEV);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		fail_by_event(link, event, DRDMA_CAUSE_DEVICE_REMOVAL, -ENODEV);
		break;
	default:
		break;
	}
	spin_unlock_bh(&link->conn->lock);
}
