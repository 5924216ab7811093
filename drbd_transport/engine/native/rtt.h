/* SPDX-License-Identifier: GPL-2.0-only */
/* A link's round-trip time, for show: from a frame that asks for an answer until that has come. */
#ifndef DRDMA_RTT_H
#define DRDMA_RTT_H

#include <linux/jiffies.h>
#include <linux/timekeeping.h>

struct drdma_rtt {
	u64 ns; /* smoothed; 0 until there is a sample */
	u64 asked_ns; /* 0 unless a frame is being timed */
	unsigned long asked_at; /* jiffies */
	u16 awaited; /* the peer's count of frames once it has that one */
};

/* Return true if the next frame should ask for an answer, just for this. */
static inline bool drdma_rtt_is_stale(const struct drdma_rtt *rtt)
{
	return !rtt->asked_ns && (!rtt->ns || jiffies - rtt->asked_at > HZ);
}

/* The frame before @sent asks. */
static inline void drdma_rtt_asked(struct drdma_rtt *rtt, u32 sent)
{
	if (rtt->asked_ns)
		return;
	rtt->asked_ns = ktime_get_ns();
	rtt->asked_at = jiffies;
	rtt->awaited = sent;
}

static inline void drdma_rtt_answered(struct drdma_rtt *rtt, u16 arrived)
{
	u64 sample;

	if (!rtt->asked_ns || (s16)(arrived - rtt->awaited) < 0)
		return;
	sample = ktime_get_ns() - rtt->asked_ns;
	rtt->ns = rtt->ns ? (3 * rtt->ns + sample) / 4 : sample;
	rtt->asked_ns = 0;
}

#endif
