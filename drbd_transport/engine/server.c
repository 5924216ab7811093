// SPDX-License-Identifier: GPL-2.0-only
/* Servers: listening for sockets, where each request becomes a new connection. */
#include <linux/slab.h>

#include "connection.h"
#include "listener.h"
#include "path.h"

struct drdma_server {
	struct drdma_acceptor acceptor;
	union drdma_address local;
	struct drdma_report report;
	drdma_incoming_fn incoming;
	void *owner;
};

static enum drdma_refusal server_offer(struct drdma_acceptor *acceptor,
				       struct drdma_request *request)
{
	struct drdma_server *server = container_of(acceptor, struct drdma_server, acceptor);
	int err;

	request->thread = server->report.thread;
	err = server->incoming(server->owner, request);
	if (err == -EALREADY)
		return DRDMA_REFUSED_CROSSED;
	if (err == -EPERM)
		return DRDMA_REFUSED_ADDRESS;
	return err ? DRDMA_REFUSED_RESOURCES : DRDMA_ACCEPTED;
}

/**
 * drdma_server_create() - listen for connections of DRDMA_SERVICE_SOCKET
 * @net: the namespace, which the caller keeps alive
 * @local: an IPv4 or IPv6 address and port; it need not be usable yet
 * @incoming: passes the request to drdma_conn_accept() and returns its result,
 *	or returns an error: -EALREADY if a dial of its own stands instead, or
 *	-EPERM for a stranger. It may sleep briefly, but must not close any
 *	connection that has been opened or has accepted.
 * @owner: passed to @incoming
 *
 * Return: the server, or an error pointer.
 */
struct drdma_server *drdma_server_create(struct net *net, const struct sockaddr *local,
					 drdma_incoming_fn incoming, void *owner)
{
	struct drdma_server *server;
	union drdma_address address;
	int err;

	err = drdma_address_set(&address, local);
	if (err)
		return ERR_PTR(err);
	server = kzalloc(sizeof(*server), GFP_NOIO);
	if (!server)
		return ERR_PTR(-ENOMEM);
	server->acceptor.service = DRDMA_SERVICE_SOCKET;
	server->acceptor.offer = server_offer;
	server->incoming = incoming;
	server->owner = owner;
	server->local = address;
	server->report.local = &server->local;
	server->report.thread = task_pid_nr(current);

	err = drdma_report_add(&server->report) ?: drdma_listen(&server->acceptor, net, &address);
	if (err) {
		drdma_report_remove(&server->report);
		kfree(server);
		return ERR_PTR(err);
	}
	return server;
}
EXPORT_SYMBOL_GPL(drdma_server_create);

/* Its connections live on. */
void drdma_server_destroy(struct drdma_server *server)
{
	drdma_unlisten(&server->acceptor);
	drdma_report_remove(&server->report);
	kfree(server);
}
EXPORT_SYMBOL_GPL(drdma_server_destroy);

/* A socket that has dialled in vain is soon gone, so have the server show why. */
void drdma_server_note_dial(struct drdma_server *server, struct drdma_conn *conn)
{
	struct drdma_failure failure = {};
	struct drdma_path *path;

	spin_lock_bh(&conn->lock);
	list_for_each_entry(path, &conn->paths, node)
		failure = path->report.failure;
	spin_unlock_bh(&conn->lock);
	if (failure.cause)
		drdma_report_server_failure(&server->report, &failure);
}
EXPORT_SYMBOL_GPL(drdma_server_note_dial);

const struct sockaddr *drdma_request_peer(const struct drdma_request *request)
{
	return &request->peer.sa;
}
EXPORT_SYMBOL_GPL(drdma_request_peer);
