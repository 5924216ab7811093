/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_HISTORY_H
#define DRDMA_HISTORY_H

#include "link.h"

/* The least time from one attempt to connect to the next */
#define DRDMA_QUICK_RECONNECT (HZ / 5)

/* What a path has learnt from its links in this session. Times are jiffies. Under conn->lock. */
struct drdma_history {
	/* Of the last link that was up, once that is lost */
	bool lost;
	bool iwarp;
	enum ib_mtu mtu;
	unsigned long lost_at;
	unsigned long latency;

	unsigned int fruitless; /* links in a row that were given data, and delivered none */
	unsigned int flaps;
	unsigned long flapped_at;
};

void drdma_history_reset(struct drdma_history *history);
void drdma_history_link_lost(struct drdma_link *link);
unsigned long drdma_history_flapped(struct drdma_link *link);
unsigned long drdma_history_ack_timeout(const struct drdma_link *link);
unsigned long drdma_history_patience(const struct drdma_link *link, unsigned long last_step);
bool drdma_history_retry_interval(const struct drdma_link *link, unsigned long *interval);

#endif
