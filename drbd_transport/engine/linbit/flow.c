// SPDX-License-Identifier: GPL-2.0-only
/* Message numbers and credits, as LINBIT's transport counts them. */
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/minmax.h>

#include "flow.h"

/* Far above what its largest sndbuf-size gives, and far below an overflow */
#define MAX_CREDITS BIT(24)

/* @seq is a frame's number in the engine's streams. */
u32 drdma_linbit_immediate(enum drdma_stream_id stream, u32 seq)
{
	return stream << DRDMA_LINBIT_KIND_SHIFT |
	       ((seq - DRDMA_ORIGIN + DRDMA_LINBIT_FIRST_NUMBER) & DRDMA_LINBIT_NUMBER);
}

/* Return: the frame number closest to @near that @immediate stands for. */
u32 drdma_linbit_seq(u32 immediate, u32 near)
{
	return near + sign_extend32(immediate - drdma_linbit_immediate(DRDMA_DATA, near),
				    DRDMA_LINBIT_KIND_SHIFT - 1);
}

/* Each end starts with one control credit. */
void drdma_linbit_flow_init(struct drdma_linbit_flow *flow)
{
	*flow = (struct drdma_linbit_flow){
		.available[DRDMA_CONTROL] = 1,
		.window[DRDMA_CONTROL] = 1,
		.peer_has[DRDMA_CONTROL] = 1,
	};
}

/* That many receives are now posted for @stream, in all. */
void drdma_linbit_open_window(struct drdma_linbit_flow *flow, enum drdma_stream_id stream,
			      u32 window)
{
	flow->ungranted[stream] += window - flow->window[stream];
	flow->window[stream] = window;
}

/* A message has arrived at @stream's expense. Return: NULL, or the rule that the peer broke. */
const char *drdma_linbit_charge(struct drdma_linbit_flow *flow, u32 stream)
{
	if (stream >= DRDMA_NR_STREAMS)
		return "the peer sent a message of an unknown stream";
	if (!flow->peer_has[stream])
		return "the peer sent a message without a credit";
	flow->peer_has[stream]--;
	return NULL;
}

/* The caller charges for it. Return: NULL, or the rule that the peer broke. */
const char *drdma_linbit_take_grant(struct drdma_linbit_flow *flow,
				    const struct drdma_linbit_wire_grant *wire)
{
	unsigned int i;

	for (i = 0; i < DRDMA_NR_STREAMS; i++) {
		u32 credits = be32_to_cpu(wire->credits[i]);

		if (credits > MAX_CREDITS - flow->available[i])
			return "the peer granted an impossible number of credits";
		flow->available[i] += credits;
	}
	flow->heard = true;
	return NULL;
}

bool drdma_linbit_may_grant(const struct drdma_linbit_flow *flow)
{
	return flow->heard && (flow->available[DRDMA_DATA] || flow->available[DRDMA_CONTROL]);
}

/*
 * A grant costs a credit too, so giving back single ones would answer each grant
 * with another, for ever. That is done only if the peer is stuck without.
 */
bool drdma_linbit_grant_due(const struct drdma_linbit_flow *flow)
{
	unsigned int i;

	for (i = 0; i < DRDMA_NR_STREAMS; i++)
		if (flow->ungranted[i] >= max(flow->window[i] / 4, 2U) ||
		    (flow->peer_has[i] < 2 && flow->peer_has[i] + flow->ungranted[i] >= 2))
			return true;
	return false;
}

/* Data pays if it can: the peer may not give back control credits until other traffic flows. */
void drdma_linbit_make_grant(struct drdma_linbit_flow *flow, struct drdma_linbit_wire_grant *wire)
{
	enum drdma_stream_id payer = flow->available[DRDMA_DATA] ? DRDMA_DATA : DRDMA_CONTROL;
	unsigned int i;

	flow->available[payer]--;
	wire->magic = cpu_to_be32(DRDMA_LINBIT_MAGIC);
	wire->payer = cpu_to_be32(payer);
	for (i = 0; i < DRDMA_NR_STREAMS; i++) {
		wire->credits[i] = cpu_to_be32(flow->ungranted[i]);
		flow->peer_has[i] += flow->ungranted[i];
		flow->ungranted[i] = 0;
	}
}
