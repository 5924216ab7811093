// SPDX-License-Identifier: GPL-2.0-only
/*
 * The links of a session. The first brings it up and settles its terms, others
 * join and leave, and it breaks when the last has gone. Under conn->lock.
 */
#include "connection.h"
#include "framing.h"
#include "link.h"
#include "path.h"
#include "session.h"
#include "settings.h"

bool drdma_session_wants_links(const struct drdma_conn *conn)
{
	return conn->state == DRDMA_CONN_UP && conn->terms.joinable && !conn->closing &&
	       !conn->streams[DRDMA_DATA].in.ended;
}

/* For the hello of a link that is to join. Any ids in it must be those of this session. */
enum drdma_refusal drdma_session_admits(const struct drdma_conn *conn,
					const struct drdma_hello *hello)
{
	if (!conn->terms.joinable || drdma_framing_of(hello) != conn->terms.framing ||
	    hello->session != conn->terms.peer_session ||
	    (!drdma_hello_is_implied(hello) && hello->joins != conn->session))
		return DRDMA_REFUSED_SESSION;
	return DRDMA_ACCEPTED;
}

/* Can it receive whatever the peer may send? The terms do not change, so this needs no lock. */
bool drdma_session_fits(const struct drdma_link *link)
{
	return link->frame_size >= link->conn->terms.least_frame_size;
}

static void settle_terms(struct drdma_link *link)
{
	bool mixed = link->peer.features & DRDMA_FEATURE_MIXED_FRAMES;
	struct drdma_conn *conn = link->conn;

	conn->terms = (struct drdma_terms){
		.framing = link->framing,
		.peer_session = link->peer.session,
		.least_frame_size = mixed ? 0 : link->frame_size,
		.joinable = link->peer.features & drdma_conn_features(conn) & DRDMA_FEATURE_JOIN,
	};
	if (link->framing->settle)
		link->framing->settle(link);
	conn->dialled = link->dialled;
	conn->was_up = true;
}

/* Towards LINBIT's transport the framing chooses for itself. */
static u32 choose_sending_links(const struct drdma_conn *conn)
{
	struct drdma_path *path;

	if (conn->policy == DRDMA_POLICY_STANDBY && conn->terms.framing == &drdma_native_framing)
		list_for_each_entry(path, &conn->paths, node)
			if (path->link && path->link->state == DRDMA_LINK_UP &&
			    conn->usable_links & path->link->bit)
				return path->link->bit;
	return conn->usable_links;
}

/* The caller then reports the changes. */
void drdma_session_set_usable(struct drdma_conn *conn, u32 usable)
{
	conn->usable_links = usable;
	conn->sending_links = choose_sending_links(conn);
}

/* After a change of the settings, or of which path is the first. */
void drdma_session_apply_policy(struct drdma_conn *conn)
{
	struct drdma_path *first = list_first_entry_or_null(&conn->paths, typeof(*first), node);
	struct drdma_settings settings;

	if (!first)
		return;
	drdma_settings_get(drdma_address_port(&first->local), &settings);
	if (conn->policy == settings.policy)
		return;
	conn->policy = settings.policy;
	drdma_session_set_usable(conn, conn->usable_links);
	drdma_report_changes(conn);
	drdma_transmit(conn);
}

/* The link has come up. The caller then transmits. */
void drdma_session_add_link(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;
	struct drdma_link *member;

	link->bit = BIT(ffz(conn->link_bits));
	link->next_control = conn->streams[DRDMA_CONTROL].out.acked.seq;
	conn->link_bits |= link->bit;
	list_add(&link->session_node, &conn->links);
	drdma_session_set_usable(conn, conn->usable_links | link->bit);
	if (link->joins) {
		list_for_each_entry(member, &conn->links, session_node)
			member->credits.striped = true;
	} else {
		settle_terms(link);
		drdma_conn_set_state(conn, DRDMA_CONN_UP, 0);
	}
	if (link->framing->links_changed)
		link->framing->links_changed(conn);
}

/* Return: NULL, or why the other links could not go on without this one. */
const char *drdma_session_ends_with(const struct drdma_link *link)
{
	return link->framing->needs_session_end(link);
}

/* A link that was up has died. */
void drdma_session_remove_link(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;
	const char *cause;

	list_del(&link->session_node);
	conn->link_bits &= ~link->bit;
	drdma_session_set_usable(conn, conn->usable_links & ~link->bit);
	if (conn->state != DRDMA_CONN_UP)
		return;
	cause = drdma_session_ends_with(link);
	if (cause || list_empty(&conn->links)) {
		drdma_session_end(conn, conn->closing ? NULL : cause);
		return;
	}
	if (link->framing->links_changed)
		link->framing->links_changed(conn);
	drdma_sendq_rewind(&conn->streams[DRDMA_DATA].out, link->bit);
	drdma_transmit_soon(conn);
}

/* Break a session that is up. If it still has a link, the static string @cause is logged. */
void drdma_session_end(struct drdma_conn *conn, const char *cause)
{
	struct drdma_link *link;

	drdma_conn_set_state(conn, DRDMA_CONN_BROKEN, -ECONNRESET);
	link = list_first_entry_or_null(&conn->links, struct drdma_link, session_node);
	if (link)
		drdma_link_fail_locked(link, -ECONNABORTED, cause);
	drdma_session_cancel(conn);
}

/* End the links that are up and those on their way, and so the session or its opening. */
void drdma_session_cancel(struct drdma_conn *conn)
{
	struct drdma_path *path;

	list_for_each_entry(path, &conn->paths, node)
		drdma_path_cancel_links(path);
	if (conn->state == DRDMA_CONN_OPENING)
		drdma_conn_set_state(conn, DRDMA_CONN_BROKEN, -ECANCELED);
}
