/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_ENDPOINT_H
#define DRDMA_ENDPOINT_H

#include <linux/timer.h>
#include <rdma/rdma_cm.h>

#include "address.h"

/*
 * A Soft-iWARP listener frees itself, and is used afterwards, if a connection is
 * closed before it has accepted it. So only a call that hangs is interrupted.
 */
#define DRDMA_CONNECT_GRACE (1UL * HZ)
/* Of a send: the most that is finite everywhere. Soft-RoCE takes 7 retries to mean for ever. */
#define DRDMA_QP_TRIES 7

struct drdma_endpoint;

/* In a CM handler, which must destroy no cm id */
typedef void (*drdma_endpoint_fn)(struct drdma_endpoint *ep, const struct rdma_cm_event *event);

/* One end of a connection. Its owner serializes all calls but drdma_endpoint_abort(). */
struct drdma_endpoint {
	struct rdma_cm_id *cm_id;
	drdma_endpoint_fn event;
	int traffic_class; /* negative unless the active side has set one */
	bool active; /* it connects, rather than accepts */
	bool need_disconnect; /* the request or the reply has gone out */
	bool established; /* the CM handler may set it */

	spinlock_t lock; /* guards the rest; nests within any other lock */
	bool aborted;
	struct task_struct *blocked; /* inside rdma_connect() or rdma_accept() */
	struct timer_list interrupt_timer; /* drdma_endpoint_disconnect() stops it */
};

static inline bool drdma_endpoint_is_iwarp(const struct drdma_endpoint *ep)
{
	return rdma_protocol_iwarp(ep->cm_id->device, ep->cm_id->port_num);
}

void drdma_endpoint_init(struct drdma_endpoint *ep);
int drdma_endpoint_create(struct drdma_endpoint *ep, struct net *net, drdma_endpoint_fn event);
void drdma_endpoint_adopt(struct drdma_endpoint *ep, struct rdma_cm_id *cm_id,
			  drdma_endpoint_fn event);
void drdma_endpoint_set_ack_timeout(struct drdma_endpoint *ep, unsigned long timeout);
int drdma_endpoint_resolve_addr(struct drdma_endpoint *ep, union drdma_address local,
				union drdma_address peer, unsigned long timeout);
int drdma_endpoint_resolve_route(struct drdma_endpoint *ep, int traffic_class,
				 unsigned long timeout);
int drdma_endpoint_connect(struct drdma_endpoint *ep, u32 qp_num, const void *data, u8 len);
int drdma_endpoint_establish(struct drdma_endpoint *ep);
void drdma_endpoint_abort(struct drdma_endpoint *ep);
void drdma_endpoint_disconnect(struct drdma_endpoint *ep);
void drdma_endpoint_destroy(struct drdma_endpoint *ep);

#endif
