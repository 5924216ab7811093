/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_PATH_H
#define DRDMA_PATH_H

#include <linux/completion.h>

#include "listener.h"
#include "report.h"
#include "traffic.h"
#include "vector.h"

struct drdma_path {
	struct list_head node;
	struct drdma_conn *conn;
	void *owner;
	struct net *net;
	union drdma_address local;
	union drdma_address peer;
	bool disowned; /* @owner and @net are gone */

	/* Changed by start and stop only */
	struct drdma_acceptor acceptor;
	struct completion thread_exited;
	bool running;

	/* Under conn->lock */
	struct drdma_link *link; /* the one that the thread works on */
	struct drdma_link *incoming; /* accepted by the listener, next to be @link */
	bool stopping;
	struct drdma_report report;
	struct drdma_traffic past_traffic; /* of the links before @link */
	u64 connects;

	/* Under the devices' lock */
	struct drdma_device *device;
	struct drdma_vector_claim claim;

	/* The thread's */
	const char *logged_cause;
	const char *logged_reason;
	bool tried_joining; /* in this session */
};

bool drdma_path_wants_link(const struct drdma_path *path);
void drdma_path_cancel_links(struct drdma_path *path);
int drdma_path_start(struct drdma_path *path);
int drdma_path_start_passive(struct drdma_path *path, struct drdma_request *request);
void drdma_path_stop(struct drdma_path *path);
void drdma_paths_reap(struct drdma_conn *conn);

/* request.c */
enum drdma_refusal drdma_path_offer(struct drdma_acceptor *acceptor, struct drdma_request *request);

#endif
