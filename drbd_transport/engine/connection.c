// SPDX-License-Identifier: GPL-2.0-only
/* Connections: the lasting owner of paths and streams, and its sessions. */
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "connection.h"
#include "debugfs.h"
#include "framing.h"
#include "link.h"
#include "path.h"
#include "receive.h"
#include "session.h"
#include "trace.h"

#define DEFAULT_BUFFER SZ_4M
#define CONTROL_BUFFER SZ_32K
#define CONTROL_WINDOW 64U
#define MIN_CONTROL_WINDOW 8U

struct drdma_conn *drdma_conn_create(const struct drdma_conn_ops *ops, void *owner)
{
	static const struct drdma_params defaults;
	static atomic_t last_id;
	struct drdma_conn *conn;
	unsigned int i;

	conn = kzalloc(sizeof(*conn), GFP_NOIO);
	if (!conn)
		return NULL;
	kref_init(&conn->kref);
	conn->ops = ops;
	conn->owner = owner;
	conn->id = atomic_inc_return(&last_id);
	if (drdma_conn_is_socket(conn))
		conn->thread = task_pid_nr(current);
	spin_lock_init(&conn->lock);
	INIT_LIST_HEAD(&conn->paths);
	INIT_LIST_HEAD(&conn->links);
	timer_setup(&conn->transmit_timer, drdma_transmit_timer, 0);
	init_waitqueue_head(&conn->state_wait);
	init_waitqueue_head(&conn->read_wait);
	init_waitqueue_head(&conn->write_wait);
	for (i = 0; i < DRDMA_NR_STREAMS; i++)
		drdma_recvq_init(&conn->streams[i].in, 0);
	drdma_conn_configure(conn, &defaults);
	drdma_debugfs_add(conn);
	return conn;
}
EXPORT_SYMBOL_GPL(drdma_conn_create);

/* For user space to know it by; before the connection has a path. Return: the copy. */
const char *drdma_conn_name(struct drdma_conn *conn, const char *name)
{
	strscpy(conn->name, name, sizeof(conn->name));
	return conn->name;
}
EXPORT_SYMBOL_GPL(drdma_conn_name);

static void conn_free(struct kref *kref)
{
	kfree(container_of(kref, struct drdma_conn, kref));
}

void drdma_conn_put(struct drdma_conn *conn)
{
	kref_put(&conn->kref, conn_free);
}

/* Closes the connection and removes its paths. */
void drdma_conn_destroy(struct drdma_conn *conn)
{
	struct drdma_path *path, *next;

	drdma_conn_close(conn);
	list_for_each_entry_safe(path, next, &conn->paths, node)
		drdma_path_remove(path);
	drdma_debugfs_remove(conn);
	drdma_conn_put(conn);
}
EXPORT_SYMBOL_GPL(drdma_conn_destroy);

/* The buffer sizes apply from the next session on. Does not sleep. */
void drdma_conn_configure(struct drdma_conn *conn, const struct drdma_params *params)
{
	struct drdma_params *now = &conn->params;

	spin_lock_bh(&conn->lock);
	now->send_buffer = params->send_buffer ?: DEFAULT_BUFFER;
	now->control_send_buffer = params->control_send_buffer;
	now->control_receive_buffer = params->control_receive_buffer;
	now->resend_after = params->resend_after ?: HZ / 16;
	now->heartbeat = params->heartbeat ?: 10 * HZ;
	now->linger = params->linger ?: HZ / 2;
	/* The paths' threads read these without the lock. */
	WRITE_ONCE(now->receive_buffer, params->receive_buffer ?: DEFAULT_BUFFER);
	WRITE_ONCE(now->connect_interval, params->connect_interval ?: 10 * HZ);
	WRITE_ONCE(now->timeout, params->timeout ?: 6 * HZ);
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(drdma_conn_configure);

void drdma_conn_set_state(struct drdma_conn *conn, enum drdma_conn_state state, int error)
{
	lockdep_assert_held(&conn->lock);
	WRITE_ONCE(conn->state, state);
	conn->error = error;
	trace_drbd_rdma_conn_state(conn);
	drdma_conn_set_wait(conn, DRDMA_WAIT_NONE);
	drdma_report_changes(conn);
	wake_up_all(&conn->state_wait);
	wake_up_all(&conn->read_wait);
	wake_up_all(&conn->write_wait);
}

/* Say what the data stream waits for, and account for the time. */
void drdma_conn_set_wait(struct drdma_conn *conn, enum drdma_wait wait)
{
	u64 now, waited;

	if (wait == conn->wait)
		return;
	now = ktime_get_ns();
	waited = conn->wait ? now - conn->waiting_since : 0;
	trace_drbd_rdma_stall(conn, wait, waited);
	conn->counters.waited_ns[conn->wait] += waited;
	conn->wait = wait;
	conn->waiting_since = now;
}

/* Only the data stream's rings follow the load. */
static int widen_control(struct drdma_conn *conn, int node)
{
	struct drdma_send_queue *queue = &conn->streams[DRDMA_CONTROL].out;
	struct drdma_rings rings;
	int err;

	err = drdma_rings_alloc(&rings, queue->limit, 0, node);
	if (!err)
		drdma_sendq_exchange_rings(queue, &rings);
	drdma_rings_free(&rings);
	return err;
}

/*
 * For the thread of conn->opener, before that link can carry a frame. Nobody
 * else touches the streams while the connection is opening.
 */
int drdma_conn_reset_streams(struct drdma_conn *conn, u32 data_window, int node)
{
	u32 windows[DRDMA_NR_STREAMS], buffers[DRDMA_NR_STREAMS];
	unsigned int i;
	int err;

	spin_lock_bh(&conn->lock);
	buffers[DRDMA_DATA] = conn->params.send_buffer;
	buffers[DRDMA_CONTROL] = conn->params.control_send_buffer ?: CONTROL_BUFFER;
	windows[DRDMA_DATA] = data_window;
	windows[DRDMA_CONTROL] = DIV_ROUND_UP(conn->params.control_receive_buffer, DRDMA_UNIT_SIZE);
	windows[DRDMA_CONTROL] = max(windows[DRDMA_CONTROL] ?: CONTROL_WINDOW, MIN_CONTROL_WINDOW);
	conn->rings_wanted = false;
	conn->rings_grown = false;
	conn->rings_denied = false;
	spin_unlock_bh(&conn->lock);

	for (i = 0; i < drdma_conn_nr_streams(conn); i++) {
		struct drdma_stream *stream = &conn->streams[i];

		drdma_sendq_destroy(&stream->out);
		err = drdma_sendq_init(&stream->out, buffers[i], node);
		if (err)
			return err;
		drdma_recvq_init(&stream->in, windows[i]);
	}
	return buffers[DRDMA_CONTROL] > DRDMA_IDLE_RING_SIZE ? widen_control(conn, node) : 0;
}

static void begin_session(struct drdma_conn *conn)
{
	u64 session = get_random_u64() ?: 1;

	spin_lock_bh(&conn->lock);
	conn->session = session;
	drdma_conn_set_state(conn, DRDMA_CONN_OPENING, 0);
	spin_unlock_bh(&conn->lock);
}

/**
 * drdma_conn_open() - start a session
 * @conn: a closed connection
 *
 * A socket dials once. Any other connection listens and dials on all its
 * paths, and is up with the first. Use drdma_conn_wait() for the outcome.
 *
 * Return: 0, -EDESTADDRREQ without a path, or another error.
 */
int drdma_conn_open(struct drdma_conn *conn)
{
	struct drdma_path *path;
	int err;

	drdma_paths_reap(conn);
	if (list_empty(&conn->paths))
		return -EDESTADDRREQ;
	if (conn->state != DRDMA_CONN_CLOSED)
		return -EALREADY;

	begin_session(conn);
	list_for_each_entry(path, &conn->paths, node) {
		err = drdma_path_start(path);
		if (err) {
			drdma_conn_close(conn);
			return err;
		}
	}
	return 0;
}
EXPORT_SYMBOL_GPL(drdma_conn_open);

/**
 * drdma_conn_accept() - start a new socket's session from a server's request
 * @conn: a new connection without a path
 * @request: as passed to the server's callback
 * @path_owner: for ops->path_changed(), which may be called before this returns
 *
 * Return: 0, or an error; then the callback may destroy @conn.
 */
int drdma_conn_accept(struct drdma_conn *conn, struct drdma_request *request, void *path_owner)
{
	struct drdma_path *path;

	conn->thread = request->thread;
	path = drdma_path_add(conn, request->cm_id->route.addr.dev_addr.net, &request->local.sa,
			      &request->peer.sa, path_owner);
	if (IS_ERR(path))
		return PTR_ERR(path);
	begin_session(conn);
	return drdma_path_start_passive(path, request);
}
EXPORT_SYMBOL_GPL(drdma_conn_accept);

/**
 * drdma_conn_wait() - wait for the outcome of opening
 * @conn: the connection
 * @timeout: in jiffies
 *
 * Return: 0 if the session came up, even if it has broken since; -ETIMEDOUT or
 * -EINTR if it is still opening; else the error of a socket's attempt.
 */
int drdma_conn_wait(struct drdma_conn *conn, long timeout)
{
	int err;

	timeout = wait_event_interruptible_timeout(conn->state_wait,
						   READ_ONCE(conn->state) != DRDMA_CONN_OPENING,
						   timeout);
	if (timeout <= 0)
		return timeout ? -EINTR : -ETIMEDOUT;

	spin_lock_bh(&conn->lock);
	if (conn->state == DRDMA_CONN_CLOSED)
		err = -ENOTCONN;
	else
		err = conn->was_up ? 0 : conn->error;
	spin_unlock_bh(&conn->lock);
	return err;
}
EXPORT_SYMBOL_GPL(drdma_conn_wait);

/*
 * Return: why a socket's dial failed, as a static string, or NULL if that is
 * routine; *@reason is the RDMA core's, or NULL. The engine does not log it, as it
 * cannot see that a failure repeats.
 */
const char *drdma_conn_cause(struct drdma_conn *conn, const char **reason)
{
	const char *cause;

	spin_lock_bh(&conn->lock);
	cause = conn->cause;
	*reason = conn->reason;
	spin_unlock_bh(&conn->lock);
	return cause;
}
EXPORT_SYMBOL_GPL(drdma_conn_cause);

/* Break a session that is up; the static string @cause is logged. Does not sleep. */
void drdma_conn_abort(struct drdma_conn *conn, const char *cause)
{
	spin_lock_bh(&conn->lock);
	if (conn->state == DRDMA_CONN_UP)
		drdma_session_end(conn, cause);
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(drdma_conn_abort);

static bool nothing_to_wait_for(struct drdma_conn *conn)
{
	bool done = true;
	unsigned int i;

	spin_lock_bh(&conn->lock);
	if (conn->state == DRDMA_CONN_UP)
		for (i = 0; i < drdma_conn_nr_streams(conn); i++)
			done &= drdma_sendq_all_acked(&conn->streams[i].out);
	spin_unlock_bh(&conn->lock);
	return done;
}

/*
 * End the session in order: the peer reads what was written and then the end
 * of the stream, unless that takes longer than the linger time. Unlike a
 * close, this may run beside readers and writers, and wakes them.
 */
void drdma_conn_shutdown(struct drdma_conn *conn)
{
	unsigned long linger;

	spin_lock_bh(&conn->lock);
	conn->closing = true;
	linger = conn->params.linger;
	if (conn->state == DRDMA_CONN_UP) {
		drdma_sendq_push(&conn->streams[DRDMA_CONTROL].out);
		drdma_sendq_end(&conn->streams[DRDMA_DATA].out);
		drdma_transmit(conn);
	}
	spin_unlock_bh(&conn->lock);

	wait_event_timeout(conn->write_wait, nothing_to_wait_for(conn), linger);

	spin_lock_bh(&conn->lock);
	drdma_session_cancel(conn);
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(drdma_conn_shutdown);

/* The handler of a queue pair that could not be destroyed may still be at it. */
static bool stop_delivering(struct drdma_conn *conn)
{
	bool stopped;

	spin_lock_bh(&conn->lock);
	conn->control_started = false;
	stopped = !conn->delivering;
	spin_unlock_bh(&conn->lock);
	return stopped;
}

/*
 * On return no written page is referenced or open to DMA, and no callback runs
 * or starts. It needs no answer from the peer, and may be repeated. Only a queue pair
 * that the device fails to destroy keeps the pages of its sends.
 */
void drdma_conn_close(struct drdma_conn *conn)
{
	struct drdma_in_frame *frame;
	struct drdma_path *path;
	unsigned int i;

	drdma_conn_shutdown(conn);
	list_for_each_entry(path, &conn->paths, node)
		drdma_path_stop(path);
	wait_event(conn->state_wait, stop_delivering(conn));
	timer_delete_sync(&conn->transmit_timer);

	spin_lock_bh(&conn->lock);
	drdma_conn_set_state(conn, DRDMA_CONN_CLOSED, 0);
	conn->was_up = false;
	conn->break_reported = false;
	conn->closing = false;
	spin_unlock_bh(&conn->lock);

	for (i = 0; i < DRDMA_NR_STREAMS; i++) {
		struct drdma_stream *stream = &conn->streams[i];

		while ((frame = drdma_recvq_discard(&stream->in)))
			drdma_buffer_free(drdma_buffer_of(frame));
		drdma_recvq_init(&stream->in, 0);
		drdma_sendq_destroy(&stream->out);
		drdma_stream_drop_spare(stream);
		stream->corked = false;
		stream->more = false;
	}
}
EXPORT_SYMBOL_GPL(drdma_conn_close);

/* Does not sleep. */
bool drdma_conn_is_up(struct drdma_conn *conn)
{
	return READ_ONCE(conn->state) == DRDMA_CONN_UP;
}
EXPORT_SYMBOL_GPL(drdma_conn_is_up);

/* Once a session has come up, true at exactly one of its ends. Does not sleep. */
bool drdma_conn_dialled(struct drdma_conn *conn)
{
	return READ_ONCE(conn->dialled);
}
EXPORT_SYMBOL_GPL(drdma_conn_dialled);

/* Once a session has come up: the name of its protocol. Does not sleep. */
const char *drdma_conn_protocol(struct drdma_conn *conn)
{
	return conn->terms.framing->name;
}
EXPORT_SYMBOL_GPL(drdma_conn_protocol);

void drdma_conn_levels_locked(struct drdma_conn *conn, struct drdma_levels *levels)
{
	struct drdma_stream *data = &conn->streams[DRDMA_DATA];

	*levels = (struct drdma_levels){ .limit = conn->params.send_buffer };
	if (!conn->was_up)
		return;
	levels->unread = data->in.unread;
	levels->queued = drdma_sendq_queued(&data->out);
	levels->limit = data->out.limit;
	levels->used = drdma_sendq_used(&data->out);
}

/* Does not sleep. */
void drdma_conn_levels(struct drdma_conn *conn, struct drdma_levels *levels)
{
	spin_lock_bh(&conn->lock);
	drdma_conn_levels_locked(conn, levels);
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(drdma_conn_levels);
