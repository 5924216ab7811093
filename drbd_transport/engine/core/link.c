// SPDX-License-Identifier: GPL-2.0-only
/* Links: their states, deadlines and failures. Under conn->lock, but for alloc and wait. */
#include <linux/slab.h>

#include "allocation.h"
#include "drbd_rdma_compat.h"
#include "path.h"
#include "protocol.h"
#include "trace.h"

static const struct {
	const char *name;
	unsigned int follows; /* the states from which it can be entered */
	enum drdma_cause overdue; /* set if it has a deadline */
} states[] = {
	[DRDMA_LINK_NEW] = { "new" },
	[DRDMA_LINK_RESOLVING_ADDRESS] = { "resolving-address", BIT(DRDMA_LINK_NEW),
					   DRDMA_CAUSE_ADDRESS_TIMEOUT },
	[DRDMA_LINK_RESOLVING_ROUTE] = { "resolving-route", BIT(DRDMA_LINK_RESOLVING_ADDRESS),
					 DRDMA_CAUSE_ROUTE_TIMEOUT },
	[DRDMA_LINK_PREPARING] = { "preparing",
				   BIT(DRDMA_LINK_NEW) | BIT(DRDMA_LINK_RESOLVING_ROUTE),
				   DRDMA_CAUSE_QUEUES_TIMEOUT },
	[DRDMA_LINK_CONNECTING] = { "connecting", BIT(DRDMA_LINK_PREPARING),
				    DRDMA_CAUSE_REPLY_TIMEOUT },
	[DRDMA_LINK_CONNECTED] = { "connected",
				   BIT(DRDMA_LINK_PREPARING) | BIT(DRDMA_LINK_CONNECTING),
				   DRDMA_CAUSE_FRAME_TIMEOUT },
	[DRDMA_LINK_UP] = { "up", BIT(DRDMA_LINK_CONNECTED) },
	[DRDMA_LINK_DEAD] = { "dead", BIT(DRDMA_LINK_DEAD) - 1 },
};

const char *drdma_link_state_name(enum drdma_link_state state)
{
	return states[state].name;
}

static void drdma_link_step_timer(struct timer_list *timer)
{
	struct drdma_link *link = container_of(timer, struct drdma_link, step_timer);

	spin_lock_bh(&link->conn->lock);
	/* If it is pending again, the step ended while we waited for the lock. */
	if (!timer_pending(timer) && states[link->state].overdue)
		drdma_link_fail(link, states[link->state].overdue, -ETIMEDOUT, NULL);
	spin_unlock_bh(&link->conn->lock);
}

/* For a path that is running. Until the link leaves DRDMA_LINK_NEW, kfree() is its teardown. */
struct drdma_link *drdma_link_alloc(struct drdma_path *path)
{
	struct drdma_link *link = kzalloc(sizeof(*link) + drdma_protocol_limits.link_size,
					  DRDMA_GFP);

	if (!link)
		return NULL;
	link->conn = path->conn;
	link->path = path;
	link->session = path->conn->session;
	link->path_id = path->entry.id;
	snprintf(link->name, sizeof(link->name), "%pISpc to %pISpc", &path->local, &path->peer);
	timer_setup(&link->step_timer, drdma_link_step_timer, 0);
	drdma_endpoint_init(&link->ep);
	return link;
}

void drdma_link_set_joins(struct drdma_link *link, bool joins)
{
	link->joins = joins;
}

void drdma_link_set_peer(struct drdma_link *link, const struct drdma_protocol *protocol,
			 const struct drdma_hello *hello)
{
	link->protocol = protocol;
	link->peer = *hello;
}

/* It is dead. Its handlers may outlast the path, the session and the front end. */
void drdma_link_leave_path(struct drdma_link *link)
{
	link->path = NULL;
	link->session = NULL;
}

/*
 * Every change of a link's state, and what follows from it for the session.
 * Return: false if it is not legal now, as after the link has died.
 */
bool drdma_link_set_state(struct drdma_link *link, enum drdma_link_state state)
{
	struct drdma_conn *conn = link->conn;

	lockdep_assert_held(&conn->lock);
	if (!(states[state].follows & BIT(link->state)))
		return false;
	WRITE_ONCE(link->state, state);
	link->state_since = jiffies;
	trace_drbd_rdma_link_state(link, states[state].name);

	/* A request may have to wait out the grace of the connect that it displaces. */
	if (states[state].overdue)
		mod_timer(&link->step_timer,
			  jiffies + max(conn->params.connect_interval, 2 * DRDMA_CONNECT_GRACE));
	else
		timer_delete(&link->step_timer);

	if (state == DRDMA_LINK_UP) {
		link->was_up = true;
		drdma_count(&link->counters, DRDMA_CONNECTS, 1);
		drdma_session_add_link(link);
	} else if (state == DRDMA_LINK_DEAD && link->was_up) {
		drdma_session_remove_link(link);
	}
	drdma_registry_update(conn);
	wake_up_all(&conn->state_wait);
	return true;
}

/* The step timer bounds this. Return: false if the link has died. */
bool drdma_link_wait(struct drdma_link *link, enum drdma_link_state state)
{
	bool alive;

	wait_event_idle(link->conn->state_wait, READ_ONCE(link->state) >= state);
	/* The lock also makes visible what came with the change. */
	spin_lock_bh(&link->conn->lock);
	alive = link->state != DRDMA_LINK_DEAD;
	spin_unlock_bh(&link->conn->lock);
	return alive;
}

/* Only the first failure counts; the path's thread logs it and cleans up. @detail is static. */
void drdma_link_fail(struct drdma_link *link, enum drdma_cause cause, int error, const char *detail)
{
	if (link->state == DRDMA_LINK_DEAD)
		return;
	link->failure = (struct drdma_failure){ cause, error, detail };
	if (cause)
		drdma_entry_set_failure(&link->path->entry, &link->failure);
	drdma_link_set_state(link, DRDMA_LINK_DEAD);
	drdma_endpoint_abort(&link->ep);
}

/* @link, unless it is NULL, is no longer wanted. */
void drdma_link_cancel(struct drdma_link *link)
{
	if (link)
		drdma_link_fail(link, DRDMA_CAUSE_NONE, -ECANCELED, NULL);
}

static bool loss_is_expected(const struct drdma_link *link)
{
	if (link->session->closing)
		return true;
	if (link->was_up)
		return link->session->streams[DRDMA_DATA].in.ended;
	/* The peer's one attempt may give way to ours when its request is already out. */
	return !link->ep.active && link->conn->options.single_attempt;
}

/* The link is gone, by the peer's doing or the device's. */
void drdma_link_lost(struct drdma_link *link, enum drdma_cause cause)
{
	if (link->state != DRDMA_LINK_DEAD)
		drdma_link_fail(link, loss_is_expected(link) ? DRDMA_CAUSE_NONE : cause,
				-ECONNRESET, NULL);
}

void drdma_link_post_failed(struct drdma_link *link, int err)
{
	if (err == -ENOTCONN) /* Soft-iWARP, while the peer disconnects */
		drdma_link_lost(link, DRDMA_CAUSE_DISCONNECTED);
	else
		drdma_link_fail(link, DRDMA_CAUSE_POST, err, NULL);
}

void drdma_link_completion_failed(struct drdma_link *link, enum ib_wc_status status)
{
	if (status != IB_WC_WR_FLUSH_ERR)
		drdma_link_fail(link, DRDMA_CAUSE_COMPLETION, -EIO, ib_wc_status_msg(status));
	/* A rejection flushes the receives before rdma_cm tells its reason. */
	else if (link->state != DRDMA_LINK_CONNECTING)
		drdma_link_lost(link, DRDMA_CAUSE_FLUSHED);
}
