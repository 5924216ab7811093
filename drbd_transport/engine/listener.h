/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_LISTENER_H
#define DRDMA_LISTENER_H

#include <rdma/rdma_cm.h>

#include "address.h"
#include "hello.h"

struct drdma_listener;

/* A connect request with a valid hello; it lives for one call of an acceptor. */
struct drdma_request {
	struct rdma_cm_id *cm_id;
	union drdma_address local;
	union drdma_address peer;
	struct drdma_hello hello;
	pid_t thread; /* that has set up the server */
};

/**
 * struct drdma_acceptor - one of the parties that share a listener
 * @node: in the listener's list
 * @listener: NULL while not listening
 * @peer: whose requests it wants, or NULL for anyone's
 * @service: of those requests
 * @offer: returns DRDMA_ACCEPTED if it has taken over the request's cm id.
 *	Runs in a CM handler: it may sleep briefly, and must destroy no cm id.
 * @leave: optional; the namespace has been deleted, so its links have to go
 */
struct drdma_acceptor {
	struct list_head node;
	struct drdma_listener *listener;
	const union drdma_address *peer;
	enum drdma_service service;
	enum drdma_refusal (*offer)(struct drdma_acceptor *acceptor, struct drdma_request *request);
	void (*leave)(struct drdma_acceptor *acceptor);
};

int drdma_listen(struct drdma_acceptor *acceptor, struct net *net,
		 const union drdma_address *local);
void drdma_unlisten(struct drdma_acceptor *acceptor);
void drdma_listeners_leave(struct net *net);
void drdma_refuse(struct rdma_cm_id *cm_id, enum drdma_refusal refusal);

#endif
