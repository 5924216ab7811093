// SPDX-License-Identifier: GPL-2.0-only
/* A link's send ring: what goes out when, and its work requests. */
#include <linux/slab.h>

#include "connection.h"
#include "device.h"
#include "link.h"
#include "queue_pair.h"
#include "receive.h"
#include "send.h"

/* The longest that a partial frame waits for more bytes */
#define HOLD_TIME msecs_to_jiffies(10)
/* Control shares the queue pair, and is not to wait longer behind data. */
#define DRAIN_TIME msecs_to_jiffies(50)
#define MIN_DATA_DEPTH 2U
/* Slots that data leaves to control and to empty frames */
#define SLOT_RESERVE 4U

/*
 * One work request. Its small bytes and trailer are copied to @tail, which
 * stays mapped; the units are mapped for as long as it is posted.
 */
struct drdma_send_slot {
	struct list_head node; /* empty while in use */
	struct ib_cqe cqe;
	struct ib_send_wr wr;
	struct ib_sge sges[DRDMA_MAX_UNITS + 1];
	unsigned int nr_mapped;
	void *tail;
	u64 tail_dma;
	struct drdma_out_frame *frame;
	unsigned long posted_at;
	u8 stream;
	bool partial;
};

/* Work requests for one doorbell */
struct batch {
	struct ib_send_wr *first;
	struct ib_send_wr **end;
};

static void unmap_units(struct drdma_link *link, struct drdma_send_slot *slot)
{
	while (slot->nr_mapped)
		ib_dma_unmap_page(link->device->ib, slot->sges[--slot->nr_mapped].addr,
				  DRDMA_UNIT_SIZE, DMA_TO_DEVICE);
}

static void release_slot(struct drdma_link *link, struct drdma_send_slot *slot)
{
	struct drdma_conn *conn = link->conn;

	unmap_units(link, slot);
	if (slot->frame) {
		slot->frame->sends--;
		if (drdma_sendq_reclaim(&conn->streams[slot->stream].out))
			wake_up_all(&conn->write_wait);
	}
	link->data_posted -= slot->stream == DRDMA_DATA;
	link->partials_posted -= slot->partial;
	list_add(&slot->node, &link->free_slots);
}

static void adapt_depth(struct drdma_link *link, unsigned long latency)
{
	if (latency > DRAIN_TIME && link->data_depth > MIN_DATA_DEPTH)
		link->data_depth--;
	else if (latency <= DRAIN_TIME / 2 && link->data_depth < link->nr_slots - SLOT_RESERVE)
		link->data_depth++;
}

static void send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct drdma_send_slot *slot = container_of(wc->wr_cqe, struct drdma_send_slot, cqe);
	struct drdma_link *link = cq->cq_context;

	spin_lock_bh(&link->conn->lock);
	drdma_qp_completed(link, wc, &link->sends_posted);
	/* Small frames are quick on any link, and say nothing about large ones. */
	if (slot->stream == DRDMA_DATA && !slot->partial)
		adapt_depth(link, jiffies - slot->posted_at);
	release_slot(link, slot);
	drdma_transmit(link);
	spin_unlock_bh(&link->conn->lock);
}

static bool map_units(struct drdma_link *link, struct drdma_send_slot *slot)
{
	struct drdma_send_queue *queue = &link->conn->streams[slot->stream].out;
	struct ib_device *ib = link->device->ib;

	while (slot->nr_mapped < slot->frame->nr_units) {
		struct drdma_unit *unit =
			drdma_sendq_unit(queue, slot->frame->start.unit + slot->nr_mapped);
		u64 dma = ib_dma_map_page(ib, unit->page, unit->offset, DRDMA_UNIT_SIZE,
					  DMA_TO_DEVICE);

		if (ib_dma_mapping_error(ib, dma)) {
			unmap_units(link, slot);
			return false;
		}
		slot->sges[slot->nr_mapped].addr = dma;
		slot->sges[slot->nr_mapped++].length = DRDMA_UNIT_SIZE;
	}
	return true;
}

/* Every frame carries the newest acks, grants and credits. Return: the tail's size. */
static size_t fill_tail(struct drdma_link *link, struct drdma_send_slot *slot)
{
	struct drdma_footer footer = { .stream = slot->stream, .flags = link->due_flags };
	struct drdma_out_frame *frame = slot->frame;
	struct drdma_conn *conn = link->conn;
	unsigned int i;

	link->due_flags = 0;
	link->frame_due = false;
	link->owes_ack = false;
	for (i = 0; i < DRDMA_NR_STREAMS; i++)
		drdma_recvq_announce(&conn->streams[i].in, &footer.ack[i], &footer.grant[i]);
	drdma_credits_spend(&link->credits, &footer);
	conn->counters.frames_sent++;
	if (!frame)
		return drdma_frame_encode(slot->tail, &footer, NULL, 0);

	drdma_sendq_take(&conn->streams[slot->stream].out, &footer, slot->tail);
	conn->counters.bytes_sent += frame->nr_units * DRDMA_UNIT_SIZE + frame->nr_bytes;
	return frame->nr_bytes + drdma_frame_encode(slot->tail + frame->nr_bytes, &footer,
						    frame->extents, frame->nr_extents);
}

/*
 * Needs a free slot and a credit. @frame is NULL for an empty frame.
 * Return: false, with nothing spent, if its pages cannot be mapped now.
 */
static bool add_to_batch(struct drdma_link *link, struct batch *batch, enum drdma_stream_id stream,
			 struct drdma_out_frame *frame, bool partial)
{
	struct drdma_send_slot *slot = list_first_entry(&link->free_slots, typeof(*slot), node);
	struct ib_device *ib = link->device->ib;
	struct ib_sge *tail;

	slot->stream = stream;
	slot->frame = frame;
	if (frame && !map_units(link, slot))
		return false;
	list_del_init(&slot->node);
	slot->partial = partial;
	slot->posted_at = jiffies;
	link->data_posted += stream == DRDMA_DATA;
	link->partials_posted += partial;

	tail = &slot->sges[frame ? frame->nr_units : 0];
	ib_dma_sync_single_for_cpu(ib, slot->tail_dma, DRDMA_TAIL_SIZE, DMA_TO_DEVICE);
	tail->length = fill_tail(link, slot);
	tail->addr = slot->tail_dma;
	ib_dma_sync_single_for_device(ib, slot->tail_dma, DRDMA_TAIL_SIZE, DMA_TO_DEVICE);

	/* Unsignalled, Soft-iWARP would let TCP read the pages after later completions. */
	slot->wr.send_flags = IB_SEND_SIGNALED;
	slot->wr.num_sge = slot->nr_mapped + 1;
	slot->wr.next = NULL;
	if (!slot->nr_mapped && tail->length <= link->max_inline) {
		/* The driver copies it with the CPU, from a kernel address. */
		slot->wr.send_flags |= IB_SEND_INLINE;
		tail->addr = (uintptr_t)slot->tail;
	}
	*batch->end = &slot->wr;
	batch->end = &slot->wr.next;
	link->sends_posted++;
	return true;
}

static bool can_send(const struct drdma_link *link, enum drdma_stream_id stream)
{
	return !list_empty(&link->free_slots) && drdma_credits_allow(&link->credits, stream);
}

/* Return: whether @deadline is still ahead; the timer then fires no later. */
static bool wait_until(struct drdma_link *link, unsigned long deadline)
{
	if (time_after_eq(jiffies, deadline))
		return false;
	timer_reduce(&link->hold_timer, deadline);
	return true;
}

/*
 * DRBD uncorks whenever its sender is idle, so corking alone batches little.
 * Data therefore also waits while an earlier partial frame is on its way.
 */
static bool should_fill(struct drdma_link *link, enum drdma_stream_id id,
			const struct drdma_out_frame *frame)
{
	const struct drdma_stream *stream = &link->conn->streams[id];

	return !frame->pushed &&
	       (stream->corked || stream->more || (id == DRDMA_DATA && link->partials_posted)) &&
	       wait_until(link, frame->opened + HOLD_TIME);
}

static void batch_stream(struct drdma_link *link, struct batch *batch, enum drdma_stream_id id)
{
	struct drdma_send_queue *queue = &link->conn->streams[id].out;
	struct drdma_out_frame *frame;

	while ((frame = drdma_sendq_peek(queue)) && can_send(link, id)) {
		bool partial = drdma_sendq_is_partial(queue, frame);

		if (id == DRDMA_DATA && link->data_posted >= link->data_depth)
			break;
		if (partial && should_fill(link, id, frame))
			break;
		if (!add_to_batch(link, batch, id, frame, partial && id == DRDMA_DATA)) {
			/* Bounce buffers have run out. Have receives make room, and try again. */
			WRITE_ONCE(link->device->mapping_failed_at, jiffies);
			drdma_shrink_receives(link);
			timer_reduce(&link->hold_timer, jiffies + HOLD_TIME);
			break;
		}
	}
}

static bool empty_frame_due(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;

	return link->frame_due || drdma_credits_frame_due(&link->credits) ||
	       drdma_recvq_grant_due(&conn->streams[DRDMA_DATA].in) ||
	       drdma_recvq_grant_due(&conn->streams[DRDMA_CONTROL].in) ||
	       (link->owes_ack && !wait_until(link, link->ack_deadline));
}

static void report_levels(struct drdma_conn *conn)
{
	struct drdma_levels levels;

	if (!conn->ops->levels_changed)
		return;
	drdma_conn_levels_locked(conn, &levels);
	conn->ops->levels_changed(conn->owner, &levels);
}

/* Post whatever can and should go now. Called after any change that bears on that. */
void drdma_transmit(struct drdma_link *link)
{
	struct batch batch = { .end = &batch.first };
	const struct ib_send_wr *bad_wr;
	int err;

	lockdep_assert_held(&link->conn->lock);
	if (link->state != DRDMA_LINK_UP && link->state != DRDMA_LINK_GREETING)
		return;

	batch_stream(link, &batch, DRDMA_CONTROL);
	/* Refilling from half empty, not at each completion, makes for longer chains. */
	if (link->data_posted <= link->data_depth / 2)
		batch_stream(link, &batch, DRDMA_DATA);
	while (can_send(link, DRDMA_NO_STREAM) && empty_frame_due(link))
		add_to_batch(link, &batch, DRDMA_NO_STREAM, NULL, false);
	report_levels(link->conn);
	if (!batch.first)
		return;

	link->conn->counters.doorbells++;
	err = ib_post_send(link->qp, batch.first, &bad_wr);
	if (unlikely(err))
		drdma_qp_post_failed(link, err);
}

/* Have a frame with @flags go out as soon as one can. Under conn->lock. */
void drdma_send_now(struct drdma_link *link, u8 flags)
{
	link->frame_due = true;
	link->due_flags |= flags;
	drdma_transmit(link);
}

void drdma_hold_expired(struct timer_list *timer)
{
	struct drdma_link *link = container_of(timer, struct drdma_link, hold_timer);

	spin_lock_bh(&link->conn->lock);
	drdma_transmit(link);
	spin_unlock_bh(&link->conn->lock);
}

static int init_slot(struct drdma_link *link, struct drdma_send_slot *slot)
{
	struct ib_device *ib = link->device->ib;
	unsigned int i;
	void *tail;

	tail = kzalloc_node(DRDMA_TAIL_SIZE, GFP_KERNEL, ibdev_to_node(ib));
	if (!tail)
		return -ENOMEM;
	slot->tail_dma = ib_dma_map_single(ib, tail, DRDMA_TAIL_SIZE, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(ib, slot->tail_dma)) {
		kfree(tail);
		return -ENOMEM;
	}
	slot->tail = tail;
	slot->cqe.done = send_done;
	slot->wr.wr_cqe = &slot->cqe;
	slot->wr.sg_list = slot->sges;
	slot->wr.opcode = IB_WR_SEND;
	for (i = 0; i < ARRAY_SIZE(slot->sges); i++)
		slot->sges[i].lkey = link->device->pd->local_dma_lkey;
	list_add(&slot->node, &link->free_slots);
	return 0;
}

/* On an error, drdma_slots_destroy() frees what has been set up. */
int drdma_slots_create(struct drdma_link *link)
{
	unsigned int i;
	int err = 0;

	link->data_depth = MIN_DATA_DEPTH;
	link->slots = kvzalloc_node(array_size(link->nr_slots, sizeof(*link->slots)), GFP_KERNEL,
				    ibdev_to_node(link->device->ib));
	if (!link->slots)
		return -ENOMEM;
	for (i = 0; i < link->nr_slots && !err; i++)
		err = init_slot(link, &link->slots[i]);
	return err;
}

/* After the queue pair and the completion queue are gone. */
void drdma_slots_destroy(struct drdma_link *link)
{
	unsigned int i;

	for (i = 0; link->slots && i < link->nr_slots && link->slots[i].tail; i++) {
		struct drdma_send_slot *slot = &link->slots[i];

		spin_lock_bh(&link->conn->lock);
		if (list_empty(&slot->node))
			release_slot(link, slot);
		spin_unlock_bh(&link->conn->lock);
		ib_dma_unmap_single(link->device->ib, slot->tail_dma, DRDMA_TAIL_SIZE,
				    DMA_TO_DEVICE);
		kfree(slot->tail);
	}
	kvfree(link->slots);
}
