// SPDX-License-Identifier: GPL-2.0-only
/* A peer's request for a path: whether it stands, and what has to give way. */
#include <linux/slab.h>

#include "connection.h"
#include "framing.h"
#include "handshake.h"
#include "link.h"
#include "path.h"
#include "session.h"

/*
 * If both ends have sent a request, that of the higher session id stands.
 * Both see the same two numbers, so exactly one request survives.
 */
static enum drdma_refusal judge_against(const struct drdma_link *rival,
					const struct drdma_hello *hello)
{
	if (!rival || rival->state == DRDMA_LINK_DEAD)
		return DRDMA_ACCEPTED;
	if (!rival->dialled || rival->state > DRDMA_LINK_DIALLING)
		return DRDMA_REFUSED_BUSY;
	if (rival->state == DRDMA_LINK_DIALLING && rival->conn->session > hello->session)
		return DRDMA_REFUSED_CROSSED;
	return DRDMA_ACCEPTED;
}

/* All paths compete to start a session. */
static enum drdma_refusal judge_start(struct drdma_path *path, const struct drdma_hello *hello)
{
	struct drdma_conn *conn = path->conn;

	if (hello->session == conn->session)
		return DRDMA_REFUSED_SESSION;
	if (conn->state != DRDMA_CONN_OPENING || path->stopping || conn->next_opener)
		return DRDMA_REFUSED_BUSY;
	/* LINBIT's transport may accept our request on another path, and count it first. */
	if (drdma_hello_is_implied(hello) && conn->opener && conn->opener->path != path &&
	    conn->opener->state == DRDMA_LINK_DIALLING)
		return DRDMA_REFUSED_BUSY;
	return judge_against(conn->opener, hello);
}

static enum drdma_refusal judge_join(struct drdma_path *path, const struct drdma_hello *hello)
{
	struct drdma_conn *conn = path->conn;
	enum drdma_refusal refusal;

	/* The peer can be up before we are. We dial as soon as we are, too. */
	if (!conn->was_up)
		return hello->joins == conn->session ? DRDMA_REFUSED_BUSY : DRDMA_REFUSED_SESSION;
	refusal = drdma_session_admits(conn, hello);
	if (refusal)
		return refusal;
	if (!drdma_path_wants_link(path) || path->incoming)
		return DRDMA_REFUSED_BUSY;
	/* Either the request is late, or the peer has given this link up. */
	if (path->link && path->link->state == DRDMA_LINK_UP)
		drdma_probe(path->link);
	return judge_against(path->link, hello);
}

/* The offer() of a path's acceptor */
enum drdma_refusal drdma_path_offer(struct drdma_acceptor *acceptor, struct drdma_request *request)
{
	struct drdma_path *path = container_of(acceptor, struct drdma_path, acceptor);
	const struct drdma_hello *hello = &request->hello;
	struct drdma_link *link = drdma_link_alloc(path);
	struct drdma_conn *conn = path->conn;
	enum drdma_refusal refusal;

	if (!link)
		return DRDMA_REFUSED_RESOURCES;

	spin_lock_bh(&conn->lock);
	link->joins = drdma_hello_is_implied(hello) ? conn->was_up : hello->joins;
	refusal = link->joins ? judge_join(path, hello) : judge_start(path, hello);
	if (!refusal) {
		if (!link->joins) {
			if (conn->opener)
				drdma_link_cancel_locked(conn->opener);
			conn->next_opener = link;
		}
		drdma_path_cancel_links(path);
		drdma_handshake_adopt(link, request);
		path->incoming = link;
	}
	spin_unlock_bh(&conn->lock);

	if (refusal)
		kfree(link);
	return refusal;
}

/**
 * drdma_conn_give_way() - settle between a socket's dial and a request of its peer
 * @conn: the socket's connection, opened
 * @request: as passed to a server's callback
 *
 * Does not sleep.
 *
 * Return: true if the request stands; the dial has then failed, with -ECANCELED
 * unless it had before.
 */
bool drdma_conn_give_way(struct drdma_conn *conn, const struct drdma_request *request)
{
	bool gives_way;

	spin_lock_bh(&conn->lock);
	gives_way = !conn->was_up && !judge_against(conn->opener, &request->hello);
	if (gives_way)
		drdma_session_cancel(conn);
	spin_unlock_bh(&conn->lock);
	return gives_way;
}
EXPORT_SYMBOL_GPL(drdma_conn_give_way);
