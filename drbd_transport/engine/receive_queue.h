/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_RECEIVE_QUEUE_H
#define DRDMA_RECEIVE_QUEUE_H

#include <linux/list.h>

#include "frame.h"

struct drdma_in_frame {
	struct list_head node;
	u32 seq;
	bool ends_stream;
	struct drdma_layout layout; /* once the frame is ready, only the reader's */
};

/* Always: consumed <= next <= announced_grant. */
struct drdma_receive_queue {
	struct list_head ready; /* in order, for the reader */
	struct list_head early; /* behind a gap, sorted */
	u32 window; /* frames that the queue may hold */
	u32 consumed;
	u32 next; /* the first frame that is missing */
	u32 announced_grant;
	u32 unread; /* bytes in @ready; the reader lowers it */
	bool ended;
};

static inline struct drdma_in_frame *drdma_recvq_peek(struct drdma_receive_queue *queue)
{
	return list_first_entry_or_null(&queue->ready, struct drdma_in_frame, node);
}

void drdma_recvq_init(struct drdma_receive_queue *queue, u32 window);
int drdma_recvq_insert(struct drdma_receive_queue *queue, struct drdma_in_frame *frame);
void drdma_recvq_pop(struct drdma_receive_queue *queue);
struct drdma_in_frame *drdma_recvq_discard(struct drdma_receive_queue *queue);
bool drdma_recvq_grant_due(const struct drdma_receive_queue *queue, u32 told);
void drdma_recvq_announce(struct drdma_receive_queue *queue, u32 *ack, u32 *grant);

#endif
