// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which link may start a session or join it, and what has to give way. The judge_*()
 * functions change nothing. All static ones run under conn->lock.
 */
#include "path.h"
#include "protocol.h"

/*
 * How long an unanswered request keeps the connection's other paths from
 * connecting. A healthy peer may first have to get out of a connect of its own.
 */
#define CONNECT_TURN (3 * DRDMA_CONNECT_GRACE)

/*
 * If both ends have sent a request, that of the higher session id stands.
 * Both see the same two numbers, so exactly one request survives.
 */
static enum drdma_reject_reason judge_crossing(const struct drdma_link *rival,
					       const struct drdma_hello *hello)
{
	if (!rival || rival->state == DRDMA_LINK_DEAD)
		return DRDMA_ACCEPTED;
	if (!rival->ep.active || rival->state > DRDMA_LINK_CONNECTING)
		return DRDMA_REJECT_BUSY;
	if (rival->state == DRDMA_LINK_CONNECTING && rival->session->id > hello->session)
		return DRDMA_REJECT_CROSSED;
	return DRDMA_ACCEPTED;
}

/* All paths compete to start a session. */
static enum drdma_reject_reason judge_start(const struct drdma_link *link,
					    const struct drdma_hello *hello)
{
	const struct drdma_arbiter *arbiter = &link->session->arbiter;

	if (hello->session == link->session->id)
		return DRDMA_REJECT_SESSION;
	if (link->conn->state != DRDMA_CONN_OPENING || link->path->stopping || arbiter->next_opener)
		return DRDMA_REJECT_BUSY;
	return judge_crossing(arbiter->opener, hello);
}

static bool is_of_session(const struct drdma_session *session,
			  const struct drdma_protocol *protocol, const struct drdma_hello *hello)
{
	return session->joinable && protocol == session->protocol &&
	       hello->session == session->peer_id && hello->joins == session->id;
}

static enum drdma_reject_reason judge_join(const struct drdma_link *link,
					   const struct drdma_request *request)
{
	const struct drdma_link *opener = link->session->arbiter.opener;

	/* The peer can be up before we are. We connect as soon as we are, too. */
	if (!link->session->was_up && request->hello.joins == link->session->id && opener &&
	    opener->state == DRDMA_LINK_CONNECTED && opener->peer.session == request->hello.session)
		return DRDMA_REJECT_BUSY;
	if (!is_of_session(link->session, request->protocol, &request->hello) ||
	    (link->session->resumable && link->conn->state == DRDMA_CONN_BROKEN))
		return DRDMA_REJECT_SESSION;
	if (!drdma_path_wants_link(link->path) || link->path->incoming)
		return DRDMA_REJECT_BUSY;
	return DRDMA_ACCEPTED;
}

static bool is_superseded(const struct drdma_link *rival)
{
	if (!rival || !rival->session->resumable)
		return false;
	/* The peer asks again, so our request has not reached it. A firewall may drop them all. */
	if (rival->state == DRDMA_LINK_CONNECTING)
		return rival->won_crossing;
	/* The peer gives up its attempts early, and its word may be lost. */
	return rival->state == DRDMA_LINK_CONNECTED &&
	       jiffies - rival->state_since > DRDMA_QUICK_RECONNECT;
}

/* For a new link. If the request stands, its rivals are cancelled. Under conn->lock. */
enum drdma_reject_reason drdma_arbiter_admit(struct drdma_link *link, struct drdma_request *request)
{
	struct drdma_session *session = link->session;
	struct drdma_link *opener = session->arbiter.opener, *rival = link->path->link;
	bool other_connects = opener && opener != rival && opener->state == DRDMA_LINK_CONNECTING;
	enum drdma_reject_reason reason = DRDMA_ACCEPTED;
	struct drdma_hello *hello = &request->hello;

	if (request->protocol->complete_hello)
		reason = request->protocol->complete_hello(hello, session->was_up ? session->id : 0,
							   other_connects);
	reason = reason ?: hello->joins ? judge_join(link, request) : judge_start(link, hello);
	if (!reason && hello->joins) {
		/* Either the request is late, or the peer has given this link up. */
		if (rival && rival->state == DRDMA_LINK_UP)
			rival->protocol->probe(rival);
		reason = is_superseded(rival) ? DRDMA_ACCEPTED : judge_crossing(rival, hello);
		if (reason == DRDMA_REJECT_CROSSED)
			rival->won_crossing = true;
	}
	if (reason)
		return reason;

	if (!hello->joins) {
		drdma_link_cancel(opener);
		session->arbiter.next_opener = link;
	}
	drdma_path_cancel_links(link->path);
	/* That may have been the last attempt that the session waited for. */
	return link->conn->state == DRDMA_CONN_BROKEN ? DRDMA_REJECT_SESSION : DRDMA_ACCEPTED;
}

/* Under conn->lock */
enum drdma_reject_reason drdma_arbiter_judge_reply(const struct drdma_link *link,
						   const struct drdma_protocol *protocol,
						   struct drdma_hello *hello)
{
	if (protocol->complete_hello)
		protocol->complete_hello(hello, link->joins ? link->session->id : 0, false);
	if (hello->version != DRDMA_VERSION)
		return DRDMA_REJECT_VERSION;
	if (hello->reject_reason || hello->service != link->conn->ops->service)
		return DRDMA_REJECT_MALFORMED;
	if (!link->joins)
		return hello->joins ? DRDMA_REJECT_MALFORMED : DRDMA_ACCEPTED;
	return is_of_session(link->session, protocol, hello) ? DRDMA_ACCEPTED :
							       DRDMA_REJECT_SESSION;
}

/* Return: whether the link is now the opener, or dead. */
static bool try_claim(struct drdma_link *link, struct drdma_arbiter *arbiter)
{
	struct drdma_link *rival = arbiter->opener;

	if (rival && rival->state == DRDMA_LINK_CONNECTING &&
	    time_after(jiffies, rival->state_since + CONNECT_TURN))
		drdma_link_fail(rival, DRDMA_CAUSE_TURN_OVER, -ETIMEDOUT, NULL);
	/* A connect gives way and is soon repeated. A request waits for the link it displaced. */
	if (link->conn->state != DRDMA_CONN_OPENING ||
	    (link->ep.active && (rival || arbiter->next_opener)))
		drdma_link_cancel(link);
	if (link->state != DRDMA_LINK_DEAD && !rival)
		*arbiter = (struct drdma_arbiter){ .opener = link };
	return link->state == DRDMA_LINK_DEAD || arbiter->opener == link;
}

/* In the path's thread: make the link the session's opener, or let it die. */
void drdma_arbiter_claim(struct drdma_link *link)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	struct drdma_conn *conn = link->conn;

	/* Not wait_event(): the condition itself wakes this queue when it cancels. */
	add_wait_queue(&conn->state_wait, &wait);
	spin_lock_bh(&conn->lock);
	while (!try_claim(link, &link->session->arbiter)) {
		spin_unlock_bh(&conn->lock);
		wait_woken(&wait, TASK_IDLE, MAX_SCHEDULE_TIMEOUT);
		spin_lock_bh(&conn->lock);
	}
	spin_unlock_bh(&conn->lock);
	remove_wait_queue(&conn->state_wait, &wait);
}

/* The link is dead, and done with the streams. Under conn->lock. */
void drdma_arbiter_release(struct drdma_link *link)
{
	struct drdma_arbiter *arbiter = &link->session->arbiter;

	if (arbiter->opener == link)
		arbiter->opener = NULL;
	if (arbiter->next_opener == link)
		arbiter->next_opener = NULL;
	wake_up_all(&link->conn->state_wait);
}

/**
 * drdma_conn_give_way() - settle between a socket's connect and a request of its peer
 * @conn: the socket's connection, opened
 * @request: as passed to a server's callback
 *
 * Does not sleep.
 *
 * Return: true if the request stands; the connect has then failed, with -ECANCELED
 * unless it had before.
 */
bool drdma_conn_give_way(struct drdma_conn *conn, const struct drdma_request *request)
{
	bool gives_way;

	spin_lock_bh(&conn->lock);
	gives_way = !conn->session->was_up &&
		    !judge_crossing(conn->session->arbiter.opener, &request->hello);
	if (gives_way)
		drdma_session_cancel(conn->session);
	spin_unlock_bh(&conn->lock);
	return gives_way;
}
EXPORT_SYMBOL_GPL(drdma_conn_give_way);
