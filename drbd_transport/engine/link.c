// SPDX-License-Identifier: GPL-2.0-only
/* Links: their states, their deadlines, and their one teardown. */
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "allocation.h"
#include "connection.h"
#include "device.h"
#include "drbd_rdma_compat.h"
#include "framing.h"
#include "link.h"
#include "main.h"
#include "namespace.h"
#include "path.h"
#include "queue_pair.h"
#include "receive.h"
#include "send.h"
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
		else if (link->dialler)
			send_sig(SIGINT, link->dialler, 1);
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

/* Only the first failure counts; the path's thread logs it and cleans up. */
void drdma_link_fail_locked(struct drdma_link *link, int error, const char *cause)
{
	if (link->state == DRDMA_LINK_DEAD)
		return;
	link->error = error;
	link->cause = cause;
	if (cause)
		drdma_report_failure(&link->path->report, cause, error);
	drdma_link_set_state(link, DRDMA_LINK_DEAD);
	if (link->dialler)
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
	drdma_link_fail_locked(link, -ECONNRESET, loss_is_expected(link) ? NULL : cause);
}

/*
 * Take a dead link apart, however far its set-up got. Each step removes one
 * source of callbacks.
 */
static void dismantle(struct drdma_link *link)
{
	timer_delete_sync(&link->step_timer);

	if (link->answered)
		rdma_disconnect(link->cm_id);
	else if (!link->dialled)
		drdma_refuse(link->cm_id,
			     link->cause ? DRDMA_REFUSED_RESOURCES : DRDMA_REFUSED_BUSY);
	drdma_qp_flush(link);
	/* The id goes first: rdma_cm uses the queue pair for as long as it lives. */
	if (link->cm_id)
		drdma_cm_id_destroy(link->cm_id);
	drdma_qp_destroy(link);

	drdma_slots_destroy(link);
	drdma_buffers_destroy(link);
	drdma_device_detach(link);
}

static void leave_connection(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;

	spin_lock_bh(&conn->lock);
	drdma_traffic_add(&link->path->past_traffic, &link->traffic);
	link->path->link = NULL;
	link->path = NULL;
	if (conn->opener == link)
		conn->opener = NULL;
	if (conn->next_opener == link)
		conn->next_opener = NULL;
	wake_up_all(&conn->state_wait);
	spin_unlock_bh(&conn->lock);
}

static void abandon_work(struct work_struct *work)
{
	struct drdma_link *link = container_of(work, struct drdma_link, abandon_work);
	unsigned int noio = memalloc_noio_save();

	dismantle(link);
	drdma_conn_put(link->conn);
	kfree(link);
	memalloc_noio_restore(noio);
}

/*
 * The end of a dead link; it does not wait for the peer. iWARP cannot take back
 * a request, and holds up teardown until the peer answers or the provider gives
 * up. A link in that state has never touched the streams, so it is left to a
 * worker, for which only device removal and unloading wait.
 */
void drdma_link_destroy(struct drdma_link *link)
{
	if (link->dialled && link->answered && !link->was_up && !READ_ONCE(link->established)) {
		kref_get(&link->conn->kref);
		leave_connection(link);
		INIT_WORK(&link->abandon_work, abandon_work);
		queue_work(drdma_abandon_queue, &link->abandon_work);
	} else {
		dismantle(link);
		leave_connection(link);
		kfree(link);
	}
}
