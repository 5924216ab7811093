// SPDX-License-Identifier: GPL-2.0-only
/*
 * The sending half of a stream: written bytes, packed into frames and kept
 * until the peer has them. A link is only a bit here. The caller does the locking.
 */
#include <linux/jiffies.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "allocation.h"
#include "drbd_rdma_compat.h"
#include "send_queue.h"

#define MIN_LIMIT SZ_32K
#define MAX_LIMIT SZ_128M

static struct drdma_out_frame *frame_at(const struct drdma_send_queue *queue, u32 seq)
{
	return &queue->rings.frames[seq & (queue->rings.nr_frames - 1)];
}

static struct drdma_position frame_end(const struct drdma_out_frame *frame)
{
	return (struct drdma_position){
		.seq = frame->start.seq + 1,
		.unit = frame->start.unit + frame->nr_units,
		.byte = frame->start.byte + frame->nr_bytes,
	};
}

static u32 bytes_between(const struct drdma_position *from, const struct drdma_position *to)
{
	return (to->unit - from->unit) * DRDMA_UNIT_SIZE + (to->byte - from->byte);
}

/* Harmless on zeroed rings. */
void drdma_rings_free(struct drdma_rings *rings)
{
	kvfree(rings->frames);
	kvfree(rings->units);
	kvfree(rings->bytes);
	memset(rings, 0, sizeof(*rings));
}
EXPORT_SYMBOL_IF_KUNIT(drdma_rings_free);

/*
 * For @size bytes of a stream. Of those, the headers between units may be small bytes,
 * or @nr_bytes, a power of two, if that is more. A full frame has nearly a unit's worth
 * at the least, and as many again are for those that went out partial.
 * Return: 0, or -ENOMEM with @rings zeroed.
 */
int drdma_rings_alloc(struct drdma_rings *rings, u32 size, u32 nr_bytes, int node)
{
	size = roundup_pow_of_two(size);
	rings->nr_frames = max_t(u32, 2 * size / DRDMA_UNIT_SIZE, 64);
	rings->nr_units = size / DRDMA_UNIT_SIZE;
	rings->nr_bytes = max3(nr_bytes, size / 64, (u32)SZ_16K);
	rings->frames = kvmalloc_node(rings->nr_frames * sizeof(*rings->frames), DRDMA_GFP, node);
	rings->units = kvmalloc_node(rings->nr_units * sizeof(*rings->units), DRDMA_GFP, node);
	rings->bytes = kvmalloc_node(rings->nr_bytes, DRDMA_GFP, node);
	if (rings->frames && rings->units && rings->bytes)
		return 0;
	drdma_rings_free(rings);
	return -ENOMEM;
}
EXPORT_SYMBOL_IF_KUNIT(drdma_rings_alloc);

/* A large @limit can be reached only with larger rings than the queue starts with. */
int drdma_sendq_init(struct drdma_send_queue *queue, u32 limit, int node)
{
	const struct drdma_position origin = { DRDMA_ORIGIN, DRDMA_ORIGIN, DRDMA_ORIGIN };

	*queue = (struct drdma_send_queue){
		.limit = clamp_t(u32, limit, MIN_LIMIT, MAX_LIMIT),
		.max_units = 1,
		.byte_room = 1,
		.acked = origin,
		.asked = origin,
		.tail = origin,
		.carried = DRDMA_ORIGIN,
		.next = DRDMA_ORIGIN,
		.grant = DRDMA_ORIGIN,
	};
	return drdma_rings_alloc(&queue->rings, min(queue->limit, DRDMA_IDLE_RING_SIZE), 0, node);
}
EXPORT_SYMBOL_IF_KUNIT(drdma_sendq_init);

/* Move into @rings, which get the old ones. They may be smaller only if the queue is empty. */
void drdma_sendq_exchange_rings(struct drdma_send_queue *queue, struct drdma_rings *rings)
{
	struct drdma_rings *old = rings, *new = &queue->rings;
	u32 i, len;

	swap(*old, *new);
	for (i = queue->acked.seq; i != queue->tail.seq; i++)
		new->frames[i & (new->nr_frames - 1)] = old->frames[i & (old->nr_frames - 1)];
	for (i = queue->acked.unit; i != queue->tail.unit; i++)
		new->units[i & (new->nr_units - 1)] = old->units[i & (old->nr_units - 1)];
	/* The larger ring wraps only where the smaller does. */
	for (i = queue->acked.byte; i != queue->tail.byte; i += len) {
		u32 from = i & (old->nr_bytes - 1);

		len = min(queue->tail.byte - i, old->nr_bytes - from);
		memcpy(new->bytes + (i & (new->nr_bytes - 1)), old->bytes + from, len);
	}
}
EXPORT_SYMBOL_IF_KUNIT(drdma_sendq_exchange_rings);

static void release_units(struct drdma_send_queue *queue, u32 end)
{
	while (queue->acked.unit != end)
		put_page(drdma_sendq_unit(queue, queue->acked.unit++)->page);
}

/* Harmless on a zeroed queue. */
void drdma_sendq_destroy(struct drdma_send_queue *queue)
{
	release_units(queue, queue->tail.unit);
	drdma_rings_free(&queue->rings);
	memset(queue, 0, sizeof(*queue));
}
EXPORT_SYMBOL_IF_KUNIT(drdma_sendq_destroy);

u32 drdma_sendq_queued(const struct drdma_send_queue *queue)
{
	return bytes_between(&queue->acked, &queue->tail);
}
EXPORT_SYMBOL_IF_KUNIT(drdma_sendq_queued);

static u32 share_of_limit(const struct drdma_send_queue *queue, u32 taken, u32 ring_size)
{
	return (u64)queue->limit * taken >> ilog2(ring_size);
}

/* Return: what is queued, or more if a ring is fuller than that, in proportion. */
u32 drdma_sendq_used(const struct drdma_send_queue *queue)
{
	const struct drdma_position *from = &queue->acked, *to = &queue->tail;
	u32 frames = share_of_limit(queue, to->seq - from->seq, queue->rings.nr_frames);
	u32 units = share_of_limit(queue, to->unit - from->unit, queue->rings.nr_units);
	u32 bytes = share_of_limit(queue, to->byte - from->byte, queue->rings.nr_bytes);

	return max(drdma_sendq_queued(queue), max3(frames, units, bytes));
}

/* Return: the most units in an unacknowledged frame. */
u32 drdma_sendq_largest_frame(const struct drdma_send_queue *queue)
{
	u32 seq, most = 0;

	for (seq = queue->acked.seq; seq != queue->tail.seq; seq++)
		most = max_t(u32, most, frame_at(queue, seq)->nr_units);
	return most;
}

/* The ring of small bytes takes as much memory as it holds, so it grows in steps. */
u32 drdma_sendq_bytes_wanted(const struct drdma_send_queue *queue)
{
	u32 size = queue->rings.nr_bytes;

	if (queue->tail.byte - queue->acked.byte < size / 2 || size >= queue->limit)
		return size;
	return min_t(u32, 4 * size, roundup_pow_of_two(queue->limit));
}

/* Is there room for a unit, and for small bytes? One frame is kept for the end mark. */
bool drdma_sendq_has_room(const struct drdma_send_queue *queue)
{
	return drdma_sendq_queued(queue) + DRDMA_UNIT_SIZE <= queue->limit &&
	       queue->tail.unit - queue->acked.unit < queue->rings.nr_units &&
	       queue->tail.byte - queue->acked.byte + queue->byte_room <= queue->rings.nr_bytes &&
	       queue->tail.seq - queue->acked.seq < queue->rings.nr_frames - 1;
}
EXPORT_SYMBOL_IF_KUNIT(drdma_sendq_has_room);

/* Is any of the rings? */
bool drdma_sendq_is_half_full(const struct drdma_send_queue *queue)
{
	return queue->tail.unit - queue->acked.unit >= queue->rings.nr_units / 2 ||
	       queue->tail.byte - queue->acked.byte >= queue->rings.nr_bytes / 2 ||
	       queue->tail.seq - queue->acked.seq >= queue->rings.nr_frames / 2;
}

/* Could @frame still grow? */
bool drdma_sendq_is_partial(const struct drdma_send_queue *queue,
			    const struct drdma_out_frame *frame)
{
	return frame->start.seq + 1 == queue->tail.seq && queue->next != queue->tail.seq &&
	       frame->nr_units < queue->max_units && frame->nr_bytes < DRDMA_MAX_SMALL_BYTES &&
	       !frame->ends_stream && !frame->is_message;
}

static struct drdma_out_frame *last_unsent(const struct drdma_send_queue *queue)
{
	return queue->next == queue->tail.seq ? NULL : frame_at(queue, queue->tail.seq - 1);
}

static struct drdma_out_frame *new_frame(struct drdma_send_queue *queue)
{
	struct drdma_out_frame *frame = frame_at(queue, queue->tail.seq);

	*frame = (struct drdma_out_frame){ .start = queue->tail, .opened = jiffies };
	queue->tail.seq++;
	return frame;
}

static struct drdma_out_frame *open_frame(struct drdma_send_queue *queue)
{
	struct drdma_out_frame *frame = last_unsent(queue);

	return frame && drdma_sendq_is_partial(queue, frame) ? frame : new_frame(queue);
}

static void add_extent(struct drdma_out_frame *frame, u16 kind, u16 count)
{
	unsigned int n = frame->nr_extents;

	if (n && (frame->extents[n - 1] & DRDMA_EXTENT_UNITS) == kind)
		frame->extents[n - 1] += count;
	else
		frame->extents[frame->nr_extents++] = kind | count;
}

static void store_unit(struct drdma_send_queue *queue, struct drdma_out_frame *frame,
		       const struct drdma_unit *unit)
{
	*drdma_sendq_unit(queue, queue->tail.unit++) = *unit;
	frame->nr_units++;
	add_extent(frame, DRDMA_EXTENT_UNITS, 1);
}

/* Return: how many of @len bytes fitted in one piece. */
static size_t store_bytes(struct drdma_send_queue *queue, struct drdma_out_frame *frame,
			  struct iov_iter *from, size_t len)
{
	u32 index = queue->tail.byte & (queue->rings.nr_bytes - 1);
	u32 room = queue->rings.nr_bytes - max(index, queue->tail.byte - queue->acked.byte);

	/* The hardened variant takes vmalloc's lock, which must not nest in the caller's. */
	len = _copy_from_iter(queue->rings.bytes + index, min_t(size_t, len, room), from);
	queue->tail.byte += len;
	frame->nr_bytes += len;
	add_extent(frame, 0, len);
	return len;
}

/* Needs room. Takes over the caller's reference on the page. */
void drdma_sendq_add_unit(struct drdma_send_queue *queue, const struct drdma_unit *unit)
{
	store_unit(queue, open_frame(queue), unit);
}
EXPORT_SYMBOL_IF_KUNIT(drdma_sendq_add_unit);

/*
 * Needs room, and @len bytes of kernel memory in @from.
 * Return: how many were copied; at least one.
 */
size_t drdma_sendq_add_bytes(struct drdma_send_queue *queue, struct iov_iter *from, size_t len)
{
	struct drdma_out_frame *frame = open_frame(queue);

	len = min_t(size_t, len, DRDMA_MAX_SMALL_BYTES - frame->nr_bytes);
	return store_bytes(queue, frame, from, len);
}
EXPORT_SYMBOL_IF_KUNIT(drdma_sendq_add_bytes);

/* From now on, room means room for a whole message, and a frame holds only one. */
void drdma_sendq_keep_messages(struct drdma_send_queue *queue)
{
	queue->byte_room = DRDMA_UNIT_SIZE;
}

/*
 * Needs room. Add @unit if it has a page, else all @len bytes, up to a unit's worth.
 * They are never split, and join an unsent message only if they @may_share it.
 */
void drdma_sendq_add_message(struct drdma_send_queue *queue, const struct drdma_unit *unit,
			     struct iov_iter *from, size_t len, bool may_share)
{
	struct drdma_out_frame *frame = may_share ? last_unsent(queue) : NULL;

	if (!frame || frame->nr_units || frame->nr_bytes + len > DRDMA_UNIT_SIZE)
		frame = new_frame(queue);
	frame->is_message = true;
	if (unit->page) {
		store_unit(queue, frame, unit);
		return;
	}
	/* The ring wraps once at most. */
	len -= store_bytes(queue, frame, from, len);
	if (len)
		store_bytes(queue, frame, from, len);
}

/* What has been written is not to wait for more. */
void drdma_sendq_push(struct drdma_send_queue *queue)
{
	struct drdma_out_frame *frame = last_unsent(queue);

	if (frame)
		frame->pushed = true;
}

/* Nothing may be added afterwards. */
void drdma_sendq_end(struct drdma_send_queue *queue)
{
	if (!queue->ended)
		open_frame(queue)->ends_stream = true;
	queue->ended = true;
}
EXPORT_SYMBOL_IF_KUNIT(drdma_sendq_end);

/* @seq is from acked to next. Return: its frame, if there is one within the peer's window. */
struct drdma_out_frame *drdma_sendq_frame(const struct drdma_send_queue *queue, u32 seq)
{
	if (seq == queue->tail.seq || !drdma_before(seq, queue->grant))
		return NULL;
	return frame_at(queue, seq);
}

/* Return: the first frame that may be sent and that none of the @usable links has had. */
struct drdma_out_frame *drdma_sendq_peek(struct drdma_send_queue *queue, u32 usable)
{
	while (queue->carried != queue->next && frame_at(queue, queue->carried)->carriers & usable)
		queue->carried++;
	return drdma_sendq_frame(queue, queue->carried);
}
EXPORT_SYMBOL_IF_KUNIT(drdma_sendq_peek);

/* A link has ceased to be usable. The bits in @dead are free for other links afterwards. */
void drdma_sendq_rewind(struct drdma_send_queue *queue, u32 dead)
{
	u32 seq;

	for (seq = queue->acked.seq; dead && seq != queue->next; seq++)
		frame_at(queue, seq)->carriers &= ~dead;
	queue->carried = queue->acked.seq;
}
EXPORT_SYMBOL_IF_KUNIT(drdma_sendq_rewind);

/* The peer delays its acks, and cannot know when they hold up the writer. */
static bool needs_ack(const struct drdma_send_queue *queue, const struct drdma_position *end)
{
	return bytes_between(&queue->asked, end) >= queue->limit / 4 ||
	       end->unit - queue->asked.unit >= queue->rings.nr_units / 4 ||
	       end->byte - queue->asked.byte >= queue->rings.nr_bytes / 4 ||
	       end->seq - queue->asked.seq >= queue->rings.nr_frames / 4;
}

/*
 * Count @frame as sent on the link @carrier, copy its small bytes to @bytes, and
 * fill in its part of @footer. Its pages are the queue's only until the ack.
 */
void drdma_sendq_take(struct drdma_send_queue *queue, struct drdma_out_frame *frame, u32 carrier,
		      struct drdma_footer *footer, void *bytes)
{
	struct drdma_position end = frame_end(frame);
	u32 index = frame->start.byte & (queue->rings.nr_bytes - 1);
	u32 before_wrap = min_t(u32, frame->nr_bytes, queue->rings.nr_bytes - index);

	memcpy(bytes, queue->rings.bytes + index, before_wrap);
	memcpy(bytes + before_wrap, queue->rings.bytes, frame->nr_bytes - before_wrap);
	frame->carriers |= carrier;

	footer->seq = frame->start.seq;
	if (frame->ends_stream)
		footer->flags |= DRDMA_FLAG_END;
	if (frame->start.seq != queue->next) {
		footer->flags |= DRDMA_FLAG_ASK;
		return;
	}
	queue->next++;
	if (queue->ended || needs_ack(queue, &end)) {
		footer->flags |= DRDMA_FLAG_ASK;
		queue->asked = end;
	}
}
EXPORT_SYMBOL_IF_KUNIT(drdma_sendq_take);

/*
 * Old values are ignored, since frames on different links overtake each other.
 * Return: NULL, or the rule that the peer broke.
 */
const char *drdma_sendq_acknowledge(struct drdma_send_queue *queue, u32 ack, u32 grant)
{
	if (drdma_before(queue->acked.seq, ack)) {
		struct drdma_position end;

		if (ack - queue->acked.seq > queue->next - queue->acked.seq)
			return "the peer acknowledged a frame that was never sent";
		end = frame_end(frame_at(queue, ack - 1));
		release_units(queue, end.unit);
		queue->acked = end;
		if (drdma_before(queue->asked.seq, ack))
			queue->asked = end;
		if (drdma_before(queue->carried, ack))
			queue->carried = ack;
	}
	if (drdma_before(queue->grant, grant))
		queue->grant = grant;
	return NULL;
}
EXPORT_SYMBOL_IF_KUNIT(drdma_sendq_acknowledge);
