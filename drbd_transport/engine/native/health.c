// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whether a link is making progress, by the peer's count of its frames.
 *
 * Nothing else tells: on iWARP a send completes when TCP has it, frames may
 * still arrive on a link that is cut in one direction, and the streams' acks
 * stop for all links when one has lost a frame.
 */
#include <linux/kernel.h>
#include <linux/minmax.h>

#include "health.h"

void drdma_health_init(struct drdma_health *health, unsigned long now)
{
	*health = (struct drdma_health){
		.confirmed = DRDMA_ORIGIN,
		.awaited = DRDMA_ORIGIN,
		.since = now,
	};
}

/* The frame before @sent is one that the peer has to answer. */
void drdma_health_await(struct drdma_health *health, u32 sent, unsigned long now)
{
	if (!drdma_health_backlog(health))
		health->since = now;
	health->awaited = sent;
}

/* Return: NULL, or the rule that the peer broke. */
const char *drdma_health_confirm(struct drdma_health *health, u16 arrived, u32 sent,
				 unsigned long now)
{
	u32 backlog = drdma_health_backlog(health);
	u16 progress = arrived - health->confirmed;

	if (progress > sent - health->confirmed)
		return "the peer counted a frame that was never sent";
	if (!progress)
		return NULL;

	if (backlog)
		health->pace = (3 * health->pace + (now - health->since)) / 4;
	health->since = now;
	health->confirmed += progress;
	if (progress >= backlog)
		health->awaited = health->confirmed;
	return NULL;
}

/*
 * A slow link is given longer, or all its frames would be sent twice.
 * Return: when a link with a backlog counts as stalled.
 */
unsigned long drdma_health_stalls_at(const struct drdma_health *health, unsigned long least)
{
	return health->since + clamp(4 * health->pace, least, 8 * least);
}
