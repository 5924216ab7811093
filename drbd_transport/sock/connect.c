// SPDX-License-Identifier: GPL-2.0-only
/*
 * Connecting. DRBD does it in the thread that has opened the resource's listener,
 * which is how the two sockets find each other.
 */
#include <linux/list.h>
#include <linux/sched.h>

#include "socket.h"

static DEFINE_MUTEX(listening_lock);
static LIST_HEAD(listening);

/* From now on, the calling thread's connects belong with @listener. */
void rdma_sock_add_listener(struct rdma_sock *listener)
{
	listener->listening_task = current;
	mutex_lock(&listening_lock);
	list_add(&listener->listening_node, &listening);
	mutex_unlock(&listening_lock);
}

void rdma_sock_remove_listener(struct rdma_sock *listener)
{
	mutex_lock(&listening_lock);
	list_del_init(&listener->listening_node);
	mutex_unlock(&listening_lock);
}

/* Return: NULL, or the listener with a reference. */
static struct rdma_sock *hold_own_listener(void)
{
	struct rdma_sock *rs, *found = NULL;

	mutex_lock(&listening_lock);
	list_for_each_entry(rs, &listening, listening_node) {
		if (rs->listening_task != current)
			continue;
		sock_hold(sk_of(rs));
		found = rs;
		break;
	}
	mutex_unlock(&listening_lock);
	return found;
}

static void report_failure(struct rdma_sock *listener, struct drdma_conn *conn)
{
	mutex_lock(&listening_lock);
	/* One that has left the list has no server any more. */
	drdma_conn_report_failure(conn,
				  list_empty(&listener->listening_node) ? NULL : listener->server);
	mutex_unlock(&listening_lock);
}

/* The engine's steps have the socket's timeout as their deadline. */
static int await_outcome(struct drdma_conn *conn)
{
	return drdma_conn_wait(conn, MAX_SCHEDULE_TIMEOUT);
}

static int connect_beside(struct rdma_sock *listener, struct drdma_conn *conn,
			  const struct sockaddr_in *peer)
{
	int err = rdma_sock_begin_connect(listener, conn, peer);

	if (err)
		return err;
	err = await_outcome(conn);
	rdma_sock_end_connect(listener);
	return err;
}

int rdma_sock_open(struct rdma_sock *rs, struct drdma_conn *conn)
{
	struct rdma_sock *listener = hold_own_listener();
	struct sockaddr_in local = rs->local;
	struct drdma_path *path;
	int err;

	/* Both sockets of a resource name the same port, and so share a vector. */
	local.sin_port = listener ? listener->local.sin_port : rs->peer.sin_port;
	path = drdma_path_add(conn, sock_net(sk_of(rs)), (struct sockaddr *)&local,
			      (struct sockaddr *)&rs->peer, NULL);
	err = PTR_ERR_OR_ZERO(path);
	if (listener) {
		err = err ?: connect_beside(listener, conn, &rs->peer);
		report_failure(listener, conn);
		err = err ?: drdma_path_listen(path);
		sock_put(sk_of(listener));
	} else {
		err = err ?: drdma_conn_open(conn) ?: await_outcome(conn);
		drdma_conn_report_failure(conn, NULL);
	}
	return err;
}
