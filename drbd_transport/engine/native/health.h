/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_HEALTH_H
#define DRDMA_HEALTH_H

#include "wire/frame.h"

/* The counters number a link's frames, as credits do. Times are jiffies. Under conn->lock. */
struct drdma_health {
	u32 confirmed; /* the peer has had every frame before this one */
	u32 awaited; /* it owes us word of every frame before this one */
	unsigned long since; /* the last progress, or the start of the wait if that is later */
	unsigned long pace; /* how long progress usually takes */
};

static inline u32 drdma_health_backlog(const struct drdma_health *health)
{
	return health->awaited - health->confirmed;
}

void drdma_health_init(struct drdma_health *health, unsigned long now);
void drdma_health_await(struct drdma_health *health, u32 sent, unsigned long now);
const char *drdma_health_confirm(struct drdma_health *health, u16 arrived, u32 sent,
				 unsigned long now);
unsigned long drdma_health_stalls_at(const struct drdma_health *health, unsigned long least);

#endif
