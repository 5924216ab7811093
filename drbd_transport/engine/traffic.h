/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_TRAFFIC_H
#define DRDMA_TRAFFIC_H

#include <linux/types.h>

/* What a link has carried. The bytes are the streams', with those that came twice. */
struct drdma_traffic {
	u64 bytes_sent;
	u64 bytes_received;
	u64 frames_sent;
	u64 frames_received;
	u64 frames_resent;
	u64 doorbells;
	u64 completions;
};

static inline void drdma_traffic_add(struct drdma_traffic *sum, const struct drdma_traffic *more)
{
	sum->bytes_sent += more->bytes_sent;
	sum->bytes_received += more->bytes_received;
	sum->frames_sent += more->frames_sent;
	sum->frames_received += more->frames_received;
	sum->frames_resent += more->frames_resent;
	sum->doorbells += more->doorbells;
	sum->completions += more->completions;
}

#endif
