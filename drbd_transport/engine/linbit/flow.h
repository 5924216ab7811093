/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_LINBIT_FLOW_H
#define DRDMA_LINBIT_FLOW_H

#include "wire.h"
#include "wire/frame.h"

/* The receives of a link, for both streams. More would overflow an older peer's send queue. */
#define DRDMA_LINBIT_RECEIVES 128U
/* The fewest for one stream */
#define DRDMA_LINBIT_MIN_WINDOW 8U

/* Under conn->lock. Each credit of a window is the peer's, ungranted, or in use. */
struct drdma_linbit_flow {
	u32 available[DRDMA_NR_STREAMS]; /* ours */
	u32 window[DRDMA_NR_STREAMS];
	u32 peer_has[DRDMA_NR_STREAMS];
	u32 ungranted[DRDMA_NR_STREAMS];
	bool heard; /* a grant has arrived, so the peer's end is ready */
};

/* The last credit is kept for a grant. */
static inline bool drdma_linbit_allows(const struct drdma_linbit_flow *flow,
				       enum drdma_stream_id stream)
{
	return flow->available[stream] > 1;
}

static inline void drdma_linbit_spend(struct drdma_linbit_flow *flow, enum drdma_stream_id stream)
{
	flow->available[stream]--;
}

/* A receive of @stream's is posted again. The next grant has its credit. */
static inline void drdma_linbit_return(struct drdma_linbit_flow *flow, enum drdma_stream_id stream)
{
	flow->ungranted[stream]++;
}

u32 drdma_linbit_immediate(enum drdma_stream_id stream, u32 seq);
u32 drdma_linbit_seq(u32 immediate, u32 near);

void drdma_linbit_flow_init(struct drdma_linbit_flow *flow);
void drdma_linbit_open_window(struct drdma_linbit_flow *flow, enum drdma_stream_id stream,
			      u32 window);
const char *drdma_linbit_charge(struct drdma_linbit_flow *flow, u32 stream);
const char *drdma_linbit_take_grant(struct drdma_linbit_flow *flow,
				    const struct drdma_linbit_wire_grant *wire);
bool drdma_linbit_may_grant(const struct drdma_linbit_flow *flow);
bool drdma_linbit_grant_due(const struct drdma_linbit_flow *flow);
void drdma_linbit_make_grant(struct drdma_linbit_flow *flow, struct drdma_linbit_wire_grant *wire);

#endif
