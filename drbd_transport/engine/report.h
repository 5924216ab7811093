/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_REPORT_H
#define DRDMA_REPORT_H

#include "address.h"
#include "uapi/linux/drbd_rdma_netlink.h"

struct drdma_conn;
struct drdma_path;

struct drdma_failure {
	const char *cause; /* static; NULL if there has been none */
	const char *reason; /* static; the RDMA core's words for it, or NULL */
	int error;
	u64 at; /* jiffies_64 */
};

/*
 * What user space knows of a path, or of a server. A path's is under conn->lock,
 * and a server's under the lock of the list.
 */
struct drdma_report {
	struct drdma_path *path; /* NULL for a server */
	const union drdma_address *local;
	pid_t thread; /* DRBD's, behind a socket */
	u32 id; /* 0 while it is not listed */
	u64 generation;
	enum drdma_path_state state;
	struct drdma_failure failure;
	bool failure_is_news;
};

typedef int (*drdma_report_fn)(const struct drdma_report *report, void *data);

int drdma_report_add(struct drdma_report *report);
void drdma_report_remove(struct drdma_report *report);
void drdma_report_failure(struct drdma_report *report, const char *cause, const char *reason,
			  int error);
void drdma_report_changes(struct drdma_conn *conn);
void drdma_report_server_failure(struct drdma_report *report, const struct drdma_failure *failure);
int drdma_report_walk(unsigned long *id, drdma_report_fn visit, void *data);
void drdma_report_each_conn(void (*visit)(struct drdma_conn *conn));

#endif
