// SPDX-License-Identifier: GPL-2.0-only
/* Links: their states, their deadlines, and their failures. */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "allocation.h"
#include "connection.h"
#include "drbd_rdma_compat.h"
#include "framing.h"
#include "link.h"
#include "path.h"
#include "session.h"
#include "trace.h"

static const struct {
	const char *name;
	unsigned int follows; /* the states from which it can be entered */
	const char *overdue; /* set if it has a deadline */
} states[] = {
	[DRDMA_LINK_NEW] = { "new" },
	[DRDMA_LINK_RESOLVING_ADDRESS] = { "resolving-address", BIT(DRDMA_LINK_NEW),
					   "the peer's address did not resolve in time" },
	[DRDMA_LINK_RESOLVING_ROUTE] = { "resolving-route", BIT(DRDMA_LINK_RESOLVING_ADDRESS),
					 "no route to the peer was found in time" },
	[DRDMA_LINK_PREPARING] = { "preparing",
				   BIT(DRDMA_LINK_NEW) | BIT(DRDMA_LINK_RESOLVING_ROUTE),
				   "the queues were not ready in time" },
	[DRDMA_LINK_DIALLING] = { "dialling", BIT(DRDMA_LINK_PREPARING),
				  "the peer did not answer in time" },
	[DRDMA_LINK_GREETING] = { "greeting", BIT(DRDMA_LINK_PREPARING) | BIT(DRDMA_LINK_DIALLING),
				  "the peer's first frame did not arrive in time" },
	[DRDMA_LINK_UP] = { "up", BIT(DRDMA_LINK_GREETING) },
	[DRDMA_LINK_DEAD] = { "dead", BIT(DRDMA_LINK_DEAD) - 1 },
};

const char *drdma_link_state_name(enum drdma_link_state state)
{
	return states[state].name;
}

static void step_overdue(struct timer_list *timer)
{
	struct drdma_link *link = container_of(timer, struct drdma_link, step_timer);

	spin_lock_bh(&link->conn->lock);
	/* If it is pending again, the step ended while we waited for the lock. */
	if (!timer_pending(timer)) {
		if (states[link->state].overdue)
			drdma_link_fail_locked(link, -ETIMEDOUT, states[link->state].overdue);
		else if (link->blocked)
			send_sig(SIGINT, link->blocked, 1);
	}
	spin_unlock_bh(&link->conn->lock);
}

/* Until it leaves DRDMA_LINK_NEW, kfree() is all the teardown that it needs. */
struct drdma_link *drdma_link_alloc(struct drdma_path *path)
{
	struct drdma_link *link = kzalloc(struct_size(link, pages_on_node, nr_node_ids), DRDMA_GFP);

	if (!link)
		return NULL;
	link->conn = path->conn;
	link->path = path;
	link->path_id = path->report.id;
	link->local = path->local;
	link->remote = path->peer;
	link->traffic_class = -1;
	link->dialled = true;
	link->framing = &drdma_native_framing;
	drdma_credits_init(&link->credits);
	drdma_health_init(&link->health, jiffies);
	INIT_LIST_HEAD(&link->free_slots);
	INIT_LIST_HEAD(&link->buffers);
	timer_setup(&link->step_timer, step_overdue, 0);
	return link;
}

/*
 * Every change of a link's state, and what follows from it for the connection.
 * Return: false if it is not legal now, as after the link has died.
 */
bool drdma_link_set_state(struct drdma_link *link, enum drdma_link_state state)
{
	struct drdma_conn *conn = link->conn;

	lockdep_assert_held(&conn->lock);
	if (!(states[state].follows & BIT(link->state)))
		return false;
	WRITE_ONCE(link->state, state);
	trace_drbd_rdma_link_state(link);

	/* A request may have to wait out the grace of the dial that it displaces. */
	if (states[state].overdue)
		mod_timer(&link->step_timer,
			  jiffies + max(conn->params.connect_interval, 2 * DRDMA_CONNECT_GRACE));
	else
		timer_delete(&link->step_timer);

	if (state == DRDMA_LINK_UP) {
		link->was_up = true;
		link->path->connects++;
		drdma_session_add_link(link);
	} else if (state == DRDMA_LINK_DEAD && link->was_up) {
		drdma_session_remove_link(link);
	}
	drdma_report_changes(conn);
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

/* Under conn->lock. Only the first failure counts; the path's thread logs it and cleans up. */
void drdma_link_fail_because(struct drdma_link *link, int error, const char *cause,
			     const char *reason)
{
	if (link->state == DRDMA_LINK_DEAD)
		return;
	link->error = error;
	link->cause = cause;
	link->reason = reason;
	if (cause)
		drdma_report_failure(&link->path->report, cause, reason, error);
	drdma_link_set_state(link, DRDMA_LINK_DEAD);
	if (link->blocked)
		mod_timer(&link->step_timer, jiffies + DRDMA_CONNECT_GRACE);
}

void drdma_link_fail(struct drdma_link *link, int error, const char *cause)
{
	spin_lock_bh(&link->conn->lock);
	drdma_link_fail_locked(link, error, cause);
	spin_unlock_bh(&link->conn->lock);
}

static bool loss_is_expected(const struct drdma_link *link)
{
	const struct drdma_conn *conn = link->conn;

	if (conn->closing)
		return true;
	if (link->was_up)
		return conn->streams[DRDMA_DATA].in.ended;
	/* A socket's dial may give way to ours when its request is already out. */
	return !link->dialled && drdma_conn_is_socket(conn);
}

/* The link is gone, by the peer's doing or the device's. */
void drdma_link_lost(struct drdma_link *link, const char *cause)
{
	/* A dead one may have outlived the front end, and so conn->ops. */
	if (link->state != DRDMA_LINK_DEAD)
		drdma_link_fail_locked(link, -ECONNRESET, loss_is_expected(link) ? NULL : cause);
}
