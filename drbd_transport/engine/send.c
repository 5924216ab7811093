// SPDX-License-Identifier: GPL-2.0-only
/* A link's send ring: its work requests, and all DMA handling of them. */
#include <linux/slab.h>

#include "allocation.h"
#include "bounce.h"
#include "connection.h"
#include "device.h"
#include "framing.h"
#include "link.h"
#include "queue_pair.h"
#include "send.h"
#include "trace.h"

/* Control shares the queue pair, and is not to wait longer behind data. */
#define DRAIN_TIME msecs_to_jiffies(50)
#define MIN_DATA_DEPTH 2U
#define SLOT_RESERVE (DRDMA_MIN_SEND_SLOTS - MIN_DATA_DEPTH)

/*
 * One work request. Its small bytes and trailer are copied to @tail, which
 * stays mapped. The units are mapped and referenced for as long as it is posted,
 * so that a stalled link does not keep the stream from freeing the frame.
 */
struct drdma_send_slot {
	struct list_head node; /* empty while in use */
	struct ib_cqe cqe;
	struct ib_send_wr wr;
	struct ib_sge sges[DRDMA_MAX_UNITS + 1];
	struct page *pages[DRDMA_MAX_UNITS];
	void *tail;
	u64 tail_dma;
	unsigned long posted_at;
	unsigned int nr_mapped;
	u8 stream;
	bool partial;
};

static void unmap_units(struct drdma_link *link, struct drdma_send_slot *slot)
{
	while (slot->nr_mapped) {
		ib_dma_unmap_page(link->device->ib, slot->sges[--slot->nr_mapped].addr,
				  DRDMA_UNIT_SIZE, DMA_TO_DEVICE);
		put_page(slot->pages[slot->nr_mapped]);
	}
}

static void release_slot(struct drdma_link *link, struct drdma_send_slot *slot)
{
	unmap_units(link, slot);
	link->data_posted -= slot->stream == DRDMA_DATA;
	link->partials_posted -= slot->partial;
	list_add(&slot->node, &link->free_slots);
}

static void want_slots(struct drdma_link *link)
{
	if (link->slots_wanted || link->nr_slots == link->max_slots ||
	    drdma_device_is_short(link->device) || !drdma_bounce_allows_growth(link))
		return;
	WRITE_ONCE(link->slots_wanted, true);
	wake_up_all(&link->conn->state_wait);
}

static void adapt_depth(struct drdma_link *link, unsigned long latency)
{
	if (latency > DRAIN_TIME && link->data_depth > MIN_DATA_DEPTH)
		link->data_depth--;
	else if (latency <= DRAIN_TIME / 2 && link->data_depth < link->nr_slots - SLOT_RESERVE)
		link->data_depth++;
	else if (latency <= DRAIN_TIME / 2)
		want_slots(link);
}

static void send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct drdma_send_slot *slot = container_of(wc->wr_cqe, struct drdma_send_slot, cqe);
	struct drdma_link *link = cq->cq_context;
	enum drdma_stream_id stream;

	spin_lock_bh(&link->conn->lock);
	drdma_qp_completed(link, wc, &link->sends_posted);
	link->conn->counters.send_completions++;
	/* Small frames are quick on any link, and say nothing about large ones. */
	if (slot->stream == DRDMA_DATA && !slot->partial)
		adapt_depth(link, jiffies - slot->posted_at);
	stream = slot->stream;
	release_slot(link, slot);
	if (link->framing->sent && link->state != DRDMA_LINK_DEAD && wc->status == IB_WC_SUCCESS)
		link->framing->sent(link, stream);
	drdma_transmit(link->conn);
	spin_unlock_bh(&link->conn->lock);
}

static bool map_units(struct drdma_link *link, struct drdma_send_slot *slot,
		      const struct drdma_out_frame *frame)
{
	struct drdma_send_queue *queue = &link->conn->streams[slot->stream].out;
	struct ib_device *ib = link->device->ib;

	while (slot->nr_mapped < frame->nr_units) {
		struct drdma_unit *unit = drdma_sendq_unit(queue,
							   frame->start.unit + slot->nr_mapped);
		u64 dma = ib_dma_map_page(ib, unit->page, unit->offset, DRDMA_UNIT_SIZE,
					  DMA_TO_DEVICE);

		if (ib_dma_mapping_error(ib, dma)) {
			unmap_units(link, slot);
			return false;
		}
		get_page(unit->page);
		slot->pages[slot->nr_mapped] = unit->page;
		slot->sges[slot->nr_mapped].addr = dma;
		slot->sges[slot->nr_mapped++].length = DRDMA_UNIT_SIZE;
	}
	return true;
}

static void count_frame(struct drdma_link *link, enum drdma_stream_id stream,
			const struct drdma_out_frame *frame)
{
	struct drdma_conn *conn = link->conn;
	u32 len;

	conn->counters.frames_sent++;
	link->traffic.frames_sent++;
	if (!frame)
		return;
	len = frame->nr_units * DRDMA_UNIT_SIZE + frame->nr_bytes;
	link->traffic.bytes_sent += len;
	if (frame->start.seq == conn->streams[stream].out.next) {
		conn->counters.bytes_sent += len;
	} else {
		conn->counters.frames_resent++;
		link->traffic.frames_resent++;
	}
}

/*
 * Add to the link's batch, which is posted before conn->lock is dropped. Needs a
 * free slot and a credit. @frame is NULL for an empty frame.
 * Return: false, with nothing spent, if its pages cannot be mapped now.
 */
bool drdma_send_add(struct drdma_link *link, enum drdma_stream_id stream,
		    struct drdma_out_frame *frame)
{
	struct drdma_send_slot *slot = list_first_entry(&link->free_slots, typeof(*slot), node);
	struct ib_device *ib = link->device->ib;
	struct ib_sge *tail;

	slot->stream = stream;
	if (frame && !map_units(link, slot, frame))
		return false;
	list_del_init(&slot->node);
	/* A run of empty frames is no load: the peer is giving its receives back. */
	if (frame && list_empty(&link->free_slots))
		want_slots(link);
	slot->partial = stream == DRDMA_DATA &&
			drdma_sendq_is_partial(&link->conn->streams[stream].out, frame);
	slot->posted_at = jiffies;
	link->data_posted += stream == DRDMA_DATA;
	link->partials_posted += slot->partial;
	count_frame(link, stream, frame);

	tail = &slot->sges[slot->nr_mapped];
	ib_dma_sync_single_for_cpu(ib, slot->tail_dma, DRDMA_TAIL_SIZE, DMA_TO_DEVICE);
	tail->length = link->framing->fill(link, stream, frame, slot->tail, &slot->wr);
	tail->addr = slot->tail_dma;
	ib_dma_sync_single_for_device(ib, slot->tail_dma, tail->length, DMA_TO_DEVICE);

	/* Unsignalled, Soft-iWARP would let TCP read the pages after later completions. */
	slot->wr.send_flags = IB_SEND_SIGNALED;
	slot->wr.num_sge = slot->nr_mapped + !!tail->length;
	slot->wr.next = NULL;
	trace_drbd_rdma_post_send(link, stream, frame);
	*link->batch_end = &slot->wr;
	link->batch_end = &slot->wr.next;
	link->sends_posted++;
	return true;
}

/* One doorbell for the whole batch */
void drdma_send_post(struct drdma_link *link)
{
	const struct ib_send_wr *bad_wr;
	int err;

	if (!link->batch)
		return;
	link->conn->counters.doorbells++;
	link->traffic.doorbells++;
	err = ib_post_send(link->qp, link->batch, &bad_wr);
	trace_drbd_rdma_doorbell(link, link->sends_posted, err);
	link->batch = NULL;
	link->batch_end = &link->batch;
	if (unlikely(err))
		drdma_qp_post_failed(link, err);
}

/* The most that one has mapped */
static long slot_bytes(const struct drdma_link *link)
{
	return link->send_sges * DRDMA_UNIT_SIZE;
}

static struct drdma_send_slot *alloc_slot(struct drdma_link *link, gfp_t gfp)
{
	struct ib_device *ib = link->device->ib;
	struct drdma_send_slot *slot;
	unsigned int i;

	slot = kzalloc_node(sizeof(*slot), gfp, link->node);
	if (!slot)
		return NULL;
	slot->tail = kzalloc_node(DRDMA_TAIL_SIZE, gfp, link->node);
	if (!slot->tail)
		goto err_free;
	slot->tail_dma = ib_dma_map_single(ib, slot->tail, DRDMA_TAIL_SIZE, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(ib, slot->tail_dma))
		goto err_free;
	slot->cqe.done = send_done;
	slot->wr.wr_cqe = &slot->cqe;
	slot->wr.sg_list = slot->sges;
	for (i = 0; i < ARRAY_SIZE(slot->sges); i++)
		slot->sges[i].lkey = link->device->pd->local_dma_lkey;
	drdma_bounce_charge(link, slot_bytes(link));
	return slot;

err_free:
	kfree(slot->tail);
	kfree(slot);
	return NULL;
}

/* In the path's thread. Return: 0 or -ENOMEM. */
int drdma_slots_add(struct drdma_link *link, unsigned int count, gfp_t gfp)
{
	while (count--) {
		struct drdma_send_slot *slot = alloc_slot(link, gfp);

		if (!slot)
			return -ENOMEM;
		spin_lock_bh(&link->conn->lock);
		link->slots[link->nr_slots++] = slot;
		list_add_tail(&slot->node, &link->free_slots);
		spin_unlock_bh(&link->conn->lock);
	}
	return 0;
}

/* On an error, drdma_slots_destroy() frees what has been set up. */
int drdma_slots_create(struct drdma_link *link)
{
	link->data_depth = MIN_DATA_DEPTH;
	link->batch_end = &link->batch;
	return drdma_slots_add(link, DRDMA_MIN_SEND_SLOTS, DRDMA_GFP);
}

static void free_last_slot(struct drdma_link *link)
{
	struct drdma_send_slot *slot = link->slots[--link->nr_slots];

	if (list_empty(&slot->node))
		release_slot(link, slot);
	list_del(&slot->node);
	ib_dma_unmap_single(link->device->ib, slot->tail_dma, DRDMA_TAIL_SIZE, DMA_TO_DEVICE);
	drdma_bounce_charge(link, -slot_bytes(link));
	kfree(slot->tail);
	kfree(slot);
}

/* Back to the least, unless a send is under way. In the path's thread, under conn->lock. */
void drdma_slots_shrink(struct drdma_link *link)
{
	if (link->sends_posted)
		return;
	while (link->nr_slots > DRDMA_MIN_SEND_SLOTS)
		free_last_slot(link);
	link->data_depth = MIN_DATA_DEPTH;
}

/* Return: the NUMA node of the newest slot, which is the likeliest to be misplaced. */
int drdma_slots_node(const struct drdma_link *link)
{
	return page_to_nid(virt_to_page(link->slots[link->nr_slots - 1]->tail));
}

/* After the queue pair and the completion queue are gone. */
void drdma_slots_destroy(struct drdma_link *link)
{
	while (link->nr_slots) {
		spin_lock_bh(&link->conn->lock);
		free_last_slot(link);
		spin_unlock_bh(&link->conn->lock);
	}
}
