/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_COUNTERS_H
#define DRDMA_COUNTERS_H

#include <linux/types.h>

#include "uapi/linux/drbd_rdma_netlink.h"

/* The bytes are the streams', with those that were sent or received twice. */
enum drdma_counter {
	DRDMA_BYTES_SENT,
	DRDMA_BYTES_RESENT,
	DRDMA_BYTES_RECEIVED,
	DRDMA_BYTES_DROPPED,
	DRDMA_FRAMES_SENT,
	DRDMA_FRAMES_RESENT,
	DRDMA_FRAMES_RECEIVED,
	DRDMA_DOORBELLS,
	DRDMA_SEND_COMPLETIONS,
	DRDMA_RECV_COMPLETIONS,
	DRDMA_RECEIVES_FLUSHED,
	DRDMA_CONNECTS,
	DRDMA_PAGES_SPLICED,
	DRDMA_PAGES_HANDED_OVER,
	DRDMA_COPIED_SENDING,
	DRDMA_COPIED_RECEIVING,
	DRDMA_WAITED_NS, /* plus an enum drdma_wait */
	DRDMA_NR_COUNTERS = DRDMA_WAITED_NS + DRDMA_WAIT_MEMORY + 1,
};

/* Under conn->lock. A link's go to its path when it ends, and a path's to its connection. */
struct drdma_counters {
	u64 value[DRDMA_NR_COUNTERS];
};

static inline void drdma_count(struct drdma_counters *counters, enum drdma_counter which, u64 n)
{
	counters->value[which] += n;
}

static inline void drdma_counters_add(struct drdma_counters *sum, const struct drdma_counters *more)
{
	unsigned int i;

	for (i = 0; i < DRDMA_NR_COUNTERS; i++)
		sum->value[i] += more->value[i];
}

#endif
