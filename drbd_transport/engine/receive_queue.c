// SPDX-License-Identifier: GPL-2.0-only
/*
 * The receiving half of a stream: frames put in order, once each, within a
 * window. It knows no link. The caller does the locking.
 */
#include <linux/errno.h>
#include <linux/kernel.h>

#include "drbd_rdma_compat.h"
#include "receive_queue.h"

void drdma_recvq_init(struct drdma_receive_queue *queue, u32 window)
{
	*queue = (struct drdma_receive_queue){
		.ready = LIST_HEAD_INIT(queue->ready),
		.early = LIST_HEAD_INIT(queue->early),
		.window = window,
		.consumed = DRDMA_ORIGIN,
		.next = DRDMA_ORIGIN,
		.announced_grant = DRDMA_ORIGIN,
	};
}
EXPORT_SYMBOL_IF_KUNIT(drdma_recvq_init);

/*
 * Return: 0 if the queue has taken @frame, -EEXIST for a duplicate, or -ERANGE
 * if it is beyond the grant or the end of the stream.
 */
int drdma_recvq_insert(struct drdma_receive_queue *queue, struct drdma_in_frame *frame)
{
	struct drdma_in_frame *other, *following;

	if (drdma_before(frame->seq, queue->next))
		return -EEXIST;
	if (frame->seq - queue->next >= queue->announced_grant - queue->next || queue->ended)
		return -ERANGE;

	list_for_each_entry_reverse(other, &queue->early, node) {
		if (other->seq == frame->seq)
			return -EEXIST;
		if (drdma_before(other->seq, frame->seq))
			break;
	}
	if ((!list_is_head(&other->node, &queue->early) && other->ends_stream) ||
	    (frame->ends_stream && !list_is_last(&other->node, &queue->early)))
		return -ERANGE;
	list_add(&frame->node, &other->node);

	list_for_each_entry_safe(other, following, &queue->early, node) {
		if (other->seq != queue->next)
			break;
		list_move_tail(&other->node, &queue->ready);
		queue->next++;
		queue->unread += other->layout.remaining;
		queue->ended = other->ends_stream;
	}
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(drdma_recvq_insert);

/* The reader is done with the frame that drdma_recvq_peek() returned. */
void drdma_recvq_pop(struct drdma_receive_queue *queue)
{
	list_del(queue->ready.next);
	queue->consumed++;
}
EXPORT_SYMBOL_IF_KUNIT(drdma_recvq_pop);

/* For closing: take out any one frame. Return: NULL once the queue is empty. */
struct drdma_in_frame *drdma_recvq_discard(struct drdma_receive_queue *queue)
{
	struct drdma_in_frame *frame;

	list_splice_init(&queue->early, &queue->ready);
	frame = drdma_recvq_peek(queue);
	if (frame)
		list_del(&frame->node);
	return frame;
}

/* Is a peer that was @told this grant so short that the next cannot wait for other traffic? */
bool drdma_recvq_grant_due(const struct drdma_receive_queue *queue, u32 told)
{
	return queue->consumed + queue->window - told > queue->window / 4 &&
	       !drdma_before(queue->next + queue->window / 2, told);
}
EXPORT_SYMBOL_IF_KUNIT(drdma_recvq_grant_due);

/* Give the values for a footer that is about to be sent. */
void drdma_recvq_announce(struct drdma_receive_queue *queue, u32 *ack, u32 *grant)
{
	queue->announced_grant = queue->consumed + queue->window;
	*ack = queue->next;
	*grant = queue->announced_grant;
}
EXPORT_SYMBOL_IF_KUNIT(drdma_recvq_announce);
