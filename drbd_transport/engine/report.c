// SPDX-License-Identifier: GPL-2.0-only
/* The list of paths and servers that user space sees, and when it is told of a change. */
#include <linux/xarray.h>

#include "connection.h"
#include "link.h"
#include "netlink.h"
#include "path.h"
#include "report.h"
#include "session.h"
#include "trace.h"

/* Keeps what is listed alive. Precedes conn->lock; CM handlers take it. */
static DEFINE_MUTEX(reports_lock);
static DEFINE_XARRAY_ALLOC1(reports);

static enum drdma_path_state state_of(const struct drdma_path *path)
{
	const struct drdma_link *link = path->link;
	const struct drdma_conn *conn = path->conn;

	if (conn->state == DRDMA_CONN_UP && link && link->state == DRDMA_LINK_UP) {
		if (!(conn->usable_links & link->bit))
			return DRDMA_PATH_STALLED;
		return conn->sending_links & link->bit ? DRDMA_PATH_UP : DRDMA_PATH_STANDBY;
	}
	if (conn->state == DRDMA_CONN_OPENING || drdma_session_wants_links(conn))
		return DRDMA_PATH_CONNECTING;
	return DRDMA_PATH_DOWN;
}

static void announce(struct drdma_report *report, enum drdma_command event)
{
	report->generation++;
	report->failure_is_news = false;
	drdma_netlink_announce(report, event);
}

/* May sleep. Return: 0 or -ENOMEM. */
int drdma_report_add(struct drdma_report *report)
{
	struct drdma_path *path = report->path;
	static u32 next_id;
	int err;
	u32 id;

	mutex_lock(&reports_lock);
	err = xa_alloc_cyclic(&reports, &id, report, xa_limit_32b, &next_id, GFP_NOIO);
	if (err >= 0 && path) {
		spin_lock_bh(&path->conn->lock);
		report->id = id;
		report->state = state_of(path);
		announce(report, DRDMA_CMD_PATH_CREATED);
		spin_unlock_bh(&path->conn->lock);
	} else if (err >= 0) {
		report->id = id;
		report->state = DRDMA_PATH_LISTENING;
		announce(report, DRDMA_CMD_PATH_CREATED);
	}
	mutex_unlock(&reports_lock);
	return min(err, 0);
}

/* May sleep. Harmless if it is not listed. A path has left its connection's list. */
void drdma_report_remove(struct drdma_report *report)
{
	struct drdma_path *path = report->path;

	if (!report->id)
		return;
	mutex_lock(&reports_lock);
	xa_erase(&reports, report->id);
	report->state = DRDMA_PATH_DOWN;
	if (path) {
		spin_lock_bh(&path->conn->lock);
		announce(report, DRDMA_CMD_PATH_DESTROYED);
		spin_unlock_bh(&path->conn->lock);
	} else {
		announce(report, DRDMA_CMD_PATH_DESTROYED);
	}
	mutex_unlock(&reports_lock);
}

/* Under the report's lock. A cause that repeats while nothing has come up is no news. */
void drdma_report_failure(struct drdma_report *report, const char *cause, const char *reason,
			  int error)
{
	report->failure_is_news |= cause != report->failure.cause ||
				   reason != report->failure.reason;
	report->failure = (struct drdma_failure){ cause, reason, error, get_jiffies_64() };
}

/* After anything that bears on the state of a path. */
void drdma_report_changes(struct drdma_conn *conn)
{
	struct drdma_path *path;

	lockdep_assert_held(&conn->lock);
	list_for_each_entry(path, &conn->paths, node) {
		struct drdma_report *report = &path->report;
		enum drdma_path_state state = state_of(path);

		if (state == report->state && !report->failure_is_news)
			continue;
		report->state = state;
		trace_drbd_rdma_path_state(report);
		announce(report, DRDMA_CMD_PATH_CHANGED);
	}
}

/* May sleep. */
void drdma_report_server_failure(struct drdma_report *report, const struct drdma_failure *failure)
{
	mutex_lock(&reports_lock);
	drdma_report_failure(report, failure->cause, failure->reason, failure->error);
	if (report->failure_is_news)
		announce(report, DRDMA_CMD_PATH_CHANGED);
	mutex_unlock(&reports_lock);
}

static int visit_locked(const struct drdma_report *report, drdma_report_fn visit, void *data)
{
	int err;

	if (!report->path)
		return visit(report, data);
	spin_lock_bh(&report->path->conn->lock);
	err = visit(report, data);
	spin_unlock_bh(&report->path->conn->lock);
	return err;
}

/*
 * Have @visit, which must not sleep, see those from *@id on, under their locks.
 * Return: 0, or its first error; *@id is then where to go on.
 */
int drdma_report_walk(unsigned long *id, drdma_report_fn visit, void *data)
{
	struct drdma_report *report;
	int err = 0;

	mutex_lock(&reports_lock);
	while (!err && (report = xa_find(&reports, id, ULONG_MAX, XA_PRESENT))) {
		err = visit_locked(report, visit, data);
		*id += !err;
	}
	mutex_unlock(&reports_lock);
	return err;
}

/* Call @visit under conn->lock, at least once for each connection that has a path. */
void drdma_report_each_conn(void (*visit)(struct drdma_conn *conn))
{
	struct drdma_report *report;
	unsigned long id;

	mutex_lock(&reports_lock);
	xa_for_each(&reports, id, report)
	{
		if (!report->path)
			continue;
		spin_lock_bh(&report->path->conn->lock);
		visit(report->path->conn);
		spin_unlock_bh(&report->path->conn->lock);
		cond_resched();
	}
	mutex_unlock(&reports_lock);
}
