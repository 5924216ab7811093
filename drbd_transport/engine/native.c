// SPDX-License-Identifier: GPL-2.0-only
/*
 * The native framing: what a frame's footer says, and what follows from the peer's.
 *
 * After the hellos the dialler sends an empty frame, as iWARP demands, and the
 * other end answers it. Each end is up once it has the other's first frame.
 */
#include "connection.h"
#include "device.h"
#include "framing.h"
#include "geometry.h"
#include "link.h"
#include "receive.h"
#include "schedule.h"
#include "tend.h"
#include "write.h"

static void native_connected(struct drdma_link *link)
{
	if (link->dialled)
		drdma_schedule_question(link);
}

static void repeat_greeting(struct drdma_link *link, unsigned long pause)
{
	struct drdma_conn *conn = link->conn;

	wait_event_idle_timeout(conn->state_wait, READ_ONCE(link->state) > DRDMA_LINK_GREETING,
				pause);
	spin_lock_bh(&conn->lock);
	if (link->state == DRDMA_LINK_GREETING)
		drdma_schedule_question(link);
	spin_unlock_bh(&conn->lock);
}

/* Soft-iWARP overlooks a frame that arrives during rdma_accept(), until another follows. */
static void native_greet(struct drdma_link *link)
{
	if (!link->dialled)
		return;
	repeat_greeting(link, HZ / 10);
	repeat_greeting(link, HZ);
}

/*
 * New data frames fit every link, in whichever order those came up. Control keeps to
 * one unit, which any link takes.
 */
static void native_links_changed(struct drdma_conn *conn)
{
	struct drdma_stream *data = &conn->streams[DRDMA_DATA];
	struct drdma_link *link;

	data->out.max_units = DRDMA_MAX_UNITS;
	list_for_each_entry(link, &conn->links, session_node) {
		link->max_units = drdma_units_per_frame(link->peer.frame_size, link->send_sges);
		data->out.max_units = min(data->out.max_units, link->max_units);
		data->in.window = max(data->in.window, link->max_buffers - DRDMA_DATA_RESERVE);
	}
}

/* Frames are never split. Those from before a link joined may be too large for it. */
static const char *native_needs_session_end(const struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;
	struct drdma_link *other;
	u32 most = 0;

	list_for_each_entry(other, &conn->links, session_node)
		if (other != link)
			most = max(most, other->max_units);
	if (most && most < link->max_units &&
	    drdma_sendq_largest_frame(&conn->streams[DRDMA_DATA].out) > most)
		return "the remaining path cannot take the frames of the one that was lost";
	return NULL;
}

/* Ending pieces where the pages do lets the following ones be spliced. */
static size_t native_piece_size(const struct iov_iter *from, bool splice)
{
	struct drdma_unit unit;
	size_t len = splice ? drdma_next_in_page(from, &unit) : 0;

	return len ?: min_t(size_t, iov_iter_count(from), DRDMA_UNIT_SIZE);
}

static void native_append(struct drdma_conn *conn, enum drdma_stream_id id,
			  const struct drdma_unit *unit, struct iov_iter *from, size_t len)
{
	if (unit->page)
		drdma_sendq_add_unit(&conn->streams[id].out, unit);
	else
		drdma_sendq_add_bytes(&conn->streams[id].out, from, len);
}

/* Every frame carries the newest acks, grants and credits. */
static void begin_footer(struct drdma_link *link, struct drdma_footer *footer)
{
	unsigned int i;

	footer->flags = link->due_flags;
	link->due_flags = 0;
	link->frame_due = false;
	link->owes_ack = false;
	for (i = 0; i < DRDMA_NR_STREAMS; i++) {
		drdma_recvq_announce(&link->conn->streams[i].in, &footer->ack[i],
				     &footer->grant[i]);
		link->told_grant[i] = footer->grant[i];
	}
	drdma_credits_spend(&link->credits, footer);
	if (footer->stream != DRDMA_NO_STREAM || footer->flags & DRDMA_FLAG_ASK)
		drdma_health_await(&link->health, link->credits.sent, jiffies);
}

static size_t native_fill(struct drdma_link *link, enum drdma_stream_id id,
			  struct drdma_out_frame *frame, void *tail, struct ib_send_wr *wr)
{
	struct drdma_footer footer = { .stream = id };

	wr->opcode = IB_WR_SEND;
	begin_footer(link, &footer);
	if (frame) {
		drdma_sendq_take(&link->conn->streams[id].out, frame, link->bit, &footer, tail);
		footer.flags |= drdma_rtt_is_stale(&link->rtt) ? DRDMA_FLAG_ASK : 0;
	}
	/* A greeting would time the peer's set-up too. */
	if (footer.flags & DRDMA_FLAG_ASK && link->was_up)
		drdma_rtt_asked(&link->rtt, link->credits.sent);
	if (!frame)
		return drdma_frame_encode(tail, &footer, NULL, 0);
	return frame->nr_bytes + drdma_frame_encode(tail + frame->nr_bytes, &footer, frame->extents,
						    frame->nr_extents);
}

static u32 native_credits(const struct drdma_link *link)
{
	return drdma_credits_available(&link->credits);
}

static const char *decode(struct drdma_buffer *buffer, u32 len, struct drdma_footer *footer)
{
	u8 trailer[DRDMA_MAX_TRAILER_SIZE];
	u32 size = min_t(u32, len, sizeof(trailer));

	if (len > buffer->link->frame_size)
		return "the device reported a frame larger than its buffer";
	drdma_buffer_to_cpu(buffer, len);
	drdma_buffer_copy(buffer, trailer + sizeof(trailer) - size, len - size, size);
	return drdma_frame_decode(footer, &buffer->frame.layout, trailer + sizeof(trailer), len);
}

/* The peer's first frame */
static const char *greeted(struct drdma_link *link)
{
	if (!drdma_link_set_state(link, DRDMA_LINK_UP))
		return "the peer sent a frame before it was asked to";
	link->frame_due |= !link->dialled;
	return NULL;
}

static const char *apply_acks(struct drdma_conn *conn, const struct drdma_footer *footer)
{
	unsigned int i;

	for (i = 0; i < drdma_conn_nr_streams(conn); i++) {
		struct drdma_send_queue *queue = &conn->streams[i].out;
		u32 acked = queue->acked.seq;
		const char *fault;

		fault = drdma_sendq_acknowledge(queue, footer->ack[i], footer->grant[i]);
		if (fault)
			return fault;
		if (queue->acked.seq != acked)
			wake_up_all(&conn->write_wait);
	}
	return NULL;
}

static const char *enqueue(struct drdma_link *link, struct drdma_buffer *buffer,
			   const struct drdma_footer *footer)
{
	/* A duplicate, too, shows that the peer is waiting for an ack. */
	if (!link->owes_ack)
		link->ack_deadline = jiffies + DRDMA_ACK_DELAY;
	link->owes_ack = true;
	link->recent_frames++;
	if (drdma_device_is_short(link->device))
		drdma_shrink_receives(link);
	else if (footer->flags & DRDMA_FLAG_STARVED)
		drdma_want_receives(link, buffer->frame.layout.remaining);

	buffer->frame.seq = footer->seq;
	buffer->frame.ends_stream = footer->flags & DRDMA_FLAG_END;
	return drdma_buffer_enqueue(buffer, footer->stream);
}

static const char *native_accept(struct drdma_link *link, struct drdma_buffer *buffer,
				 const struct ib_wc *wc)
{
	struct drdma_footer footer;
	const char *fault;

	fault = decode(buffer, wc->byte_len, &footer) ?:
			drdma_credits_receive(&link->credits, &footer);
	if (!fault && link->state != DRDMA_LINK_UP)
		fault = greeted(link);
	if (!fault && link->conn->terms.joinable)
		fault = drdma_health_confirm(&link->health, footer.arrived, link->credits.sent,
					     jiffies);
	/*
	 * Acks come before the frame's own bytes: those may complete a request,
	 * whose owner is then free to change the pages that we sent.
	 */
	fault = fault ?: apply_acks(link->conn, &footer);
	if (fault)
		return fault;

	drdma_rtt_answered(&link->rtt, footer.arrived);
	if (footer.flags & DRDMA_FLAG_ASK) {
		link->frame_due = true;
		link->due_flags |= DRDMA_FLAG_ANSWER;
	}
	return footer.stream == DRDMA_NO_STREAM ? NULL : enqueue(link, buffer, &footer);
}

const struct drdma_framing drdma_native_framing = {
	.name = "native",
	.retains_frames = true,
	.connected = native_connected,
	.greet = native_greet,
	.tend = drdma_tend,
	.links_changed = native_links_changed,
	.needs_session_end = native_needs_session_end,
	.piece_size = native_piece_size,
	.append = native_append,
	.transmit = drdma_schedule_frames,
	.probe = drdma_schedule_question,
	.fill = native_fill,
	.credits = native_credits,
	.accept = native_accept,
};
