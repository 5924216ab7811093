// SPDX-License-Identifier: GPL-2.0-only
/*
 * Paths: a pair of addresses, and the thread that owns their link.
 *
 * Only that thread sets a link up and takes it down; handlers and timers change
 * its state and wake the thread. It is a thread rather than a work item because
 * on iWARP rdma_connect() and rdma_accept() can block for long unless they are
 * signalled, and because teardown must not have to wait for a worker when memory is short.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kthread.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "connection.h"
#include "device.h"
#include "framing.h"
#include "handshake.h"
#include "link.h"
#include "namespace.h"
#include "path.h"
#include "session.h"

/* The least pause, as after an attempt that only lost a race */
#define QUICK_REDIAL (HZ / 5)

/* Under conn->lock, like the next */
bool drdma_path_wants_link(const struct drdma_path *path)
{
	return !path->stopping &&
	       (path->conn->state == DRDMA_CONN_OPENING || drdma_session_wants_links(path->conn));
}

void drdma_path_cancel_links(struct drdma_path *path)
{
	if (path->link)
		drdma_link_cancel_locked(path->link);
	if (path->incoming)
		drdma_link_cancel_locked(path->incoming);
}

static void leave_namespace(struct drdma_acceptor *acceptor)
{
	struct drdma_path *path = container_of(acceptor, struct drdma_path, acceptor);

	spin_lock_bh(&path->conn->lock);
	if (path->link)
		drdma_link_fail_locked(path->link, -ENONET, drdma_namespace_deleted);
	drdma_path_cancel_links(path);
	spin_unlock_bh(&path->conn->lock);
}

/* That another path has come up shows that the peer is there. */
static bool has_news(struct drdma_path *path)
{
	bool news;

	spin_lock_bh(&path->conn->lock);
	news = path->incoming || !drdma_path_wants_link(path) ||
	       (path->conn->was_up && !path->tried_joining);
	spin_unlock_bh(&path->conn->lock);
	return news;
}

/*
 * Wait for a request, or dial after @pause.
 * Return: the link; NULL if the path needs none any more; or an error pointer.
 */
static struct drdma_link *next_link(struct drdma_path *path, unsigned long pause)
{
	struct drdma_conn *conn = path->conn;
	struct drdma_link *link, *own;

	wait_event_idle_timeout(conn->state_wait, has_news(path), pause);
	own = drdma_link_alloc(path);

	spin_lock_bh(&conn->lock);
	if (own)
		own->joins = conn->was_up;
	if (path->incoming)
		link = path->incoming;
	else
		link = drdma_path_wants_link(path) ? own ?: ERR_PTR(-ENOMEM) : NULL;
	if (!IS_ERR(link))
		path->link = link;
	path->incoming = NULL;
	path->tried_joining = conn->was_up;
	spin_unlock_bh(&conn->lock);

	if (link != own)
		kfree(own);
	return link;
}

/* A cause that repeats is logged once; a link that came up starts afresh. */
static void log_failure(struct drdma_path *path, const struct drdma_link *link)
{
	char text[DRDMA_CAUSE_SIZE];

	if (link->was_up)
		path->logged_cause = NULL;
	if (!link->cause ||
	    (link->cause == path->logged_cause && link->reason == path->logged_reason))
		return;
	path->logged_cause = link->cause;
	path->logged_reason = link->reason;
	if (link->was_up ||
	    (!link->routine && !(link->dialled && drdma_conn_is_socket(path->conn))))
		pr_warn_ratelimited("%pISpc to %pISpc: %s: %s (%pe)\n", &path->local, &path->peer,
				    link->was_up ? "link lost" : "cannot connect",
				    drdma_cause_text(text, link->cause, link->reason),
				    ERR_PTR(link->error));
}

static void report_path(struct drdma_path *path, bool up)
{
	if (path->conn->ops->path_changed)
		path->conn->ops->path_changed(path->owner, up);
}

/* A socket has one attempt. Of a session's threads, the first here tells of its end. */
static void report_break(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;
	bool report;

	spin_lock_bh(&conn->lock);
	if (conn->state == DRDMA_CONN_OPENING && drdma_conn_is_socket(conn)) {
		conn->cause = link->routine ? NULL : link->cause;
		conn->reason = link->reason;
		drdma_conn_set_state(conn, DRDMA_CONN_BROKEN, link->error);
	}
	report = conn->state == DRDMA_CONN_BROKEN && !conn->closing && !conn->break_reported;
	conn->break_reported |= report;
	spin_unlock_bh(&conn->lock);

	if (report && conn->ops->broken)
		conn->ops->broken(conn->owner);
}

/* Return: the pause before the next dial. */
static unsigned long run_link(struct drdma_path *path, struct drdma_link *link)
{
	unsigned long pause = READ_ONCE(path->conn->params.connect_interval), began = jiffies;

	drdma_handshake(link);
	if (link->was_up) {
		report_path(path, true);
		link->framing->tend(link);
	}
	log_failure(path, link);
	if (link->was_up)
		report_path(path, false);
	report_break(link);

	/* A peer that speaks another protocol will dial when that has changed. */
	if (link->error == -EPROTONOSUPPORT)
		pause = MAX_SCHEDULE_TIMEOUT;
	/* A peer that we have heard from is there, and an attempt that we gave up says nothing. */
	else if (link->was_up || !link->dialled || link->error == -ECANCELED)
		pause = 0;
	else if (link->joins) /* it keeps no other path from dialling */
		pause -= min(pause, jiffies - began);
	drdma_link_destroy(link);
	return pause;
}

static int path_thread(void *data)
{
	struct drdma_path *path = data;
	unsigned int noio = memalloc_noio_save();
	unsigned long pause = 0;
	struct drdma_link *link;

	allow_kernel_signal(SIGINT);
	while ((link = next_link(path, pause))) {
		pause = IS_ERR(link) ? 0 : run_link(path, link);
		pause = max_t(unsigned long, pause, QUICK_REDIAL);
		/* So that two nodes do not stay in step */
		if (pause != MAX_SCHEDULE_TIMEOUT)
			pause -= get_random_u32() % (pause / 4 + 1);
	}
	memalloc_noio_restore(noio);
	kthread_complete_and_exit(&path->thread_exited, 0);
}

static struct task_struct *create_thread(struct drdma_path *path)
{
	reinit_completion(&path->thread_exited);
	return kthread_create(path_thread, path, "drbd_rdma/%u", drdma_address_port(&path->local));
}

/* Dial, and unless it is a socket's, listen too. */
int drdma_path_start(struct drdma_path *path)
{
	struct task_struct *thread = create_thread(path);
	int err = 0;

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	/* Listen first: if the peer refuses our dial, its own is certain to find us. */
	if (!drdma_conn_is_socket(path->conn))
		err = drdma_listen(&path->acceptor, path->net, &path->local);
	if (err) {
		kthread_stop(thread);
		return err;
	}
	path->running = true;
	wake_up_process(thread);
	return 0;
}

/* Answer @request instead of dialling. On an error the request stays the caller's. */
int drdma_path_start_passive(struct drdma_path *path, struct drdma_request *request)
{
	struct task_struct *thread = create_thread(path);

	if (IS_ERR(thread))
		return PTR_ERR(thread);
	if (drdma_path_offer(&path->acceptor, request)) {
		kthread_stop(thread);
		return -ENOMEM;
	}
	path->running = true;
	wake_up_process(thread);
	return 0;
}

/* On return the path has no link, no listener and no thread. */
void drdma_path_stop(struct drdma_path *path)
{
	struct drdma_conn *conn = path->conn;

	if (!path->running)
		return;

	spin_lock_bh(&conn->lock);
	path->stopping = true;
	drdma_path_cancel_links(path);
	wake_up_all(&conn->state_wait);
	spin_unlock_bh(&conn->lock);

	drdma_unlisten(&path->acceptor);
	wait_for_completion(&path->thread_exited);
	path->running = false;
	path->stopping = false;
}

/**
 * drdma_path_add() - give a connection a pair of addresses
 * @conn: the connection; if it is open, the path joins in at once
 * @net: the namespace; the caller closes the connection when it exits, at the latest
 * @local: IPv4 or IPv6, with the port that this end listens on
 * @peer: of the same family
 * @path_owner: for ops->path_changed()
 *
 * Return: the path, or an error pointer: -E2BIG past DRDMA_MAX_PATHS.
 */
struct drdma_path *drdma_path_add(struct drdma_conn *conn, struct net *net,
				  const struct sockaddr *local, const struct sockaddr *peer,
				  void *path_owner)
{
	struct drdma_path *path;
	unsigned int count = 0;
	bool open;
	int err;

	drdma_paths_reap(conn);
	list_for_each_entry(path, &conn->paths, node)
		if (++count == DRDMA_MAX_PATHS)
			return ERR_PTR(-E2BIG);
	path = kzalloc(sizeof(*path), GFP_NOIO);
	if (!path)
		return ERR_PTR(-ENOMEM);
	if (local->sa_family != peer->sa_family || drdma_address_set(&path->local, local) ||
	    drdma_address_set(&path->peer, peer)) {
		kfree(path);
		return ERR_PTR(-EAFNOSUPPORT);
	}
	path->conn = conn;
	path->owner = path_owner;
	path->net = net;
	path->acceptor.peer = &path->peer;
	path->acceptor.service = conn->ops->service;
	path->acceptor.offer = drdma_path_offer;
	path->acceptor.leave = leave_namespace;
	path->claim.port = drdma_address_port(&path->local);
	path->claim.shared = drdma_conn_is_socket(conn);
	path->report.path = path;
	path->report.local = &path->local;
	path->report.thread = conn->thread;
	init_completion(&path->thread_exited);
	err = drdma_report_add(&path->report);
	if (err) {
		kfree(path);
		return ERR_PTR(err);
	}

	spin_lock_bh(&conn->lock);
	list_add_tail(&path->node, &conn->paths);
	drdma_session_apply_policy(conn);
	drdma_report_changes(conn);
	open = drdma_path_wants_link(path);
	spin_unlock_bh(&conn->lock);

	err = open ? drdma_path_start(path) : 0;
	if (err) {
		drdma_path_remove(path);
		return ERR_PTR(err);
	}
	return path;
}
EXPORT_SYMBOL_GPL(drdma_path_add);

/* Would the session break, or stall, without this path? Does not sleep. */
bool drdma_path_is_needed(struct drdma_path *path)
{
	struct drdma_conn *conn = path->conn;
	struct drdma_link *link;
	bool needed;

	spin_lock_bh(&conn->lock);
	link = path->link;
	needed = link && link->state == DRDMA_LINK_UP &&
		 (!(conn->usable_links & ~link->bit) || drdma_session_ends_with(link));
	spin_unlock_bh(&conn->lock);
	return needed;
}
EXPORT_SYMBOL_GPL(drdma_path_is_needed);

/*
 * For a path of a closed connection, instead of drdma_path_remove(). It is never
 * used again, and is freed later. Does not sleep, and needs no serialization.
 */
void drdma_path_disown(struct drdma_path *path)
{
	WRITE_ONCE(path->disowned, true);
}
EXPORT_SYMBOL_GPL(drdma_path_disown);

void drdma_paths_reap(struct drdma_conn *conn)
{
	struct drdma_path *path, *next;

	list_for_each_entry_safe(path, next, &conn->paths, node)
		if (READ_ONCE(path->disowned))
			drdma_path_remove(path);
}

/* What it had under way takes the other paths. If there are none, the session breaks. */
void drdma_path_remove(struct drdma_path *path)
{
	drdma_path_stop(path);
	spin_lock_bh(&path->conn->lock);
	list_del(&path->node);
	drdma_session_apply_policy(path->conn);
	spin_unlock_bh(&path->conn->lock);
	drdma_report_remove(&path->report);
	drdma_device_release_vector(path);
	kfree(path);
}
EXPORT_SYMBOL_GPL(drdma_path_remove);
