// SPDX-License-Identifier: GPL-2.0-only
/* A link's send ring: its work requests, and all DMA handling of them. */
#include <linux/slab.h>

#include "connection.h"
#include "device.h"
#include "framing.h"
#include "link.h"
#include "queue_pair.h"
#include "send.h"

/* Control shares the queue pair, and is not to wait longer behind data. */
#define DRAIN_TIME msecs_to_jiffies(50)
#define MIN_DATA_DEPTH 2U
/* Slots that data leaves to control and to empty frames */
#define SLOT_RESERVE 4U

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
	unsigned int nr_mapped;
	void *tail;
	u64 tail_dma;
	unsigned long posted_at;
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
	enum drdma_stream_id stream;

	spin_lock_bh(&link->conn->lock);
	drdma_qp_completed(link, wc, &link->sends_posted);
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
	if (!frame)
		return;
	len = frame->nr_units * DRDMA_UNIT_SIZE + frame->nr_bytes;
	link->bytes_sent += len;
	if (frame->start.seq == conn->streams[stream].out.next)
		conn->counters.bytes_sent += len;
	else
		conn->counters.frames_resent++;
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
	ib_dma_sync_single_for_device(ib, slot->tail_dma, DRDMA_TAIL_SIZE, DMA_TO_DEVICE);

	/* Unsignalled, Soft-iWARP would let TCP read the pages after later completions. */
	slot->wr.send_flags = IB_SEND_SIGNALED;
	slot->wr.num_sge = slot->nr_mapped + !!tail->length;
	slot->wr.next = NULL;
	if (!slot->nr_mapped && tail->length <= link->max_inline) {
		/* The driver copies it with the CPU, from a kernel address. */
		slot->wr.send_flags |= IB_SEND_INLINE;
		tail->addr = (uintptr_t)slot->tail;
	}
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
	err = ib_post_send(link->qp, link->batch, &bad_wr);
	link->batch = NULL;
	link->batch_end = &link->batch;
	if (unlikely(err))
		drdma_qp_post_failed(link, err);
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
	link->batch_end = &link->batch;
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
