/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_SEND_H
#define DRDMA_SEND_H

#include "send_queue.h"

/* Of an idle link: two for data, and four that data leaves to control and empty frames */
#define DRDMA_MIN_SEND_SLOTS 6U
/* The pause after a frame could not be mapped */
#define DRDMA_MAPPING_RETRY msecs_to_jiffies(10)

struct drdma_link;

int drdma_slots_create(struct drdma_link *link);
int drdma_slots_add(struct drdma_link *link, unsigned int count, gfp_t gfp);
void drdma_slots_shrink(struct drdma_link *link);
int drdma_slots_node(const struct drdma_link *link);
void drdma_slots_destroy(struct drdma_link *link);
bool drdma_send_add(struct drdma_link *link, enum drdma_stream_id stream,
		    struct drdma_out_frame *frame);
void drdma_send_post(struct drdma_link *link);

#endif
