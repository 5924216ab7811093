// SPDX-License-Identifier: GPL-2.0-only
/*
 * Noticing a lost packet, or a lost link, sooner than the queue pair's timer. Under conn->lock.
 *
 * A responder reports a gap as soon as it gets a later packet. So if sends stop completing, a
 * probe is sent behind them, as TCP probes a lost tail. On iWARP, TCP does just that.
 */
#include "native.h"

/* After twice the usual latency. The second is for a burst of losses that took the first too. */
static const unsigned int probe_after_ms[] = { 10, 140, 420 };

/* Something has crossed the link, so the peer's queue pair is there. */
void drdma_loss_heard(struct drdma_link *link)
{
	native(link)->loss.doubted = false;
}

void drdma_loss_send_done(struct drdma_link *link, enum drdma_stream_id id)
{
	native(link)->loss.probes = 0;
	if (!drdma_endpoint_is_iwarp(&link->ep))
		drdma_loss_heard(link);
}

/* Unless it is heard from soon, replace the link. That is cheap only if the session outlives it. */
void drdma_loss_doubt(struct drdma_link *link)
{
	struct drdma_loss *loss = &native(link)->loss;

	if (loss->doubted || !link->session->resumable)
		return;
	loss->doubted = true;
	loss->doubt_ends = jiffies + 2 * drdma_resend_after(link) + 4 * drdma_send_latency(link);
}

static bool probe_is_due(struct drdma_link *link)
{
	unsigned int probes = native(link)->loss.probes;

	return probes < ARRAY_SIZE(probe_after_ms) &&
	       !drdma_transmit_by(link->session, link->sender.waiting_since +
							 2 * drdma_send_latency(link) +
							 msecs_to_jiffies(probe_after_ms[probes]));
}

/* After posting. The link may die of it. */
void drdma_loss_check(struct drdma_link *link)
{
	struct drdma_loss *loss = &native(link)->loss;
	unsigned int probes = loss->probes;

	if (loss->doubted && !drdma_transmit_by(link->session, loss->doubt_ends)) {
		drdma_link_fail(link, DRDMA_CAUSE_STALLED, -ETIMEDOUT, NULL);
		return;
	}
	if (!link->qp.sq.posted || drdma_endpoint_is_iwarp(&link->ep))
		return;
	while (probe_is_due(link))
		loss->probes++;
	if (loss->probes == probes)
		return;
	if (loss->probes > 1)
		drdma_link_follow_route(link);
	if (link->state == DRDMA_LINK_UP && drdma_has_spare_send(link))
		drdma_send_probe(link);
}
