// SPDX-License-Identifier: GPL-2.0-only
/*
 * The framing of LINBIT's transport: one frame of the engine is one message.
 *
 * Its receiver is no byte stream, so each write starts a message. It has no acks
 * and cannot drop a duplicate, so a completed send stands for the ack, nothing is
 * sent twice, and a link that dies with messages under way ends the session.
 */
#include <linux/sizes.h>

#include "allocation.h"
#include "connection.h"
#include "framing.h"
#include "link.h"
#include "receive.h"
#include "send.h"
#include "session.h"
#include "tend.h"

/* The streams have no window on the wire. This only has to exceed all links' credits. */
#define STREAM_WINDOW SZ_64K
#define CONTROL_RECEIVES 16U
/* In all, where each takes a place in swiotlb */
#define BOUNCED_RECEIVES 32U

static_assert(DRDMA_LINBIT_MESSAGE_SIZE == DRDMA_UNIT_SIZE);
static_assert(DRDMA_LINBIT_MESSAGE_SIZE <= DRDMA_TAIL_SIZE);

static void add_grant(struct drdma_link *link)
{
	if ((link->frame_due || drdma_linbit_grant_due(&link->linbit)) &&
	    drdma_linbit_may_grant(&link->linbit) && !list_empty(&link->free_slots))
		drdma_send_add(link, DRDMA_NO_STREAM, NULL);
}

/* Also for a link that is not up yet */
static void send_grant(struct drdma_link *link)
{
	if (link->state == DRDMA_LINK_DEAD)
		return;
	add_grant(link);
	drdma_send_post(link);
}

static void linbit_probe(struct drdma_link *link)
{
	link->frame_due = true;
	send_grant(link);
}

static void linbit_connected(struct drdma_link *link)
{
	drdma_linbit_flow_init(&link->linbit);
}

/*
 * A dial has posted native receives before it knew the peer. They serve as well.
 * Receives and slots do not grow later, as messages are too small for the least of them.
 */
static void linbit_greet(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;
	u32 control, data;
	int err;

	spin_lock_bh(&conn->lock);
	control = conn->params.control_receive_buffer / DRDMA_LINBIT_MESSAGE_SIZE;
	data = conn->params.receive_buffer / DRDMA_LINBIT_MESSAGE_SIZE;
	control = max(control ?: CONTROL_RECEIVES, DRDMA_LINBIT_MIN_WINDOW);
	link->max_buffers = min(link->receive_depth,
				link->bounces ? BOUNCED_RECEIVES : DRDMA_LINBIT_RECEIVES);
	control = min(control, link->max_buffers / 2);
	data = min(max(data, DRDMA_LINBIT_MIN_WINDOW), link->max_buffers - control);
	link->receive_sges = 1;
	link->frame_size = DRDMA_LINBIT_MESSAGE_SIZE;
	spin_unlock_bh(&conn->lock);

	err = drdma_buffers_add(link, control + data - DRDMA_MIN_RECEIVES, DRDMA_GFP);
	err = err ?: drdma_slots_add(link, link->max_slots - link->nr_slots, DRDMA_GFP);
	if (!err && !link->joins)
		err = drdma_grow_rings(link);

	spin_lock_bh(&conn->lock);
	if (err)
		drdma_link_fail_locked(link, err, "the queues could not be filled");
	drdma_linbit_open_window(&link->linbit, DRDMA_DATA, data);
	drdma_linbit_open_window(&link->linbit, DRDMA_CONTROL, control);
	send_grant(link);
	spin_unlock_bh(&conn->lock);
}

static void linbit_settle(struct drdma_link *link)
{
	unsigned int i;

	for (i = 0; i < DRDMA_NR_STREAMS; i++) {
		struct drdma_stream *stream = &link->conn->streams[i];

		drdma_sendq_keep_messages(&stream->out);
		drdma_sendq_acknowledge(&stream->out, DRDMA_ORIGIN, DRDMA_ORIGIN + STREAM_WINDOW);
		drdma_recvq_init(&stream->in, STREAM_WINDOW);
	}
}

/* Return: the bit of the one link that has messages of the stream under way, or 0. */
static u32 carrier_of(const struct drdma_send_queue *queue)
{
	if (queue->acked.seq == queue->next)
		return 0;
	return drdma_sendq_frame(queue, queue->acked.seq)->carriers;
}

static const char *linbit_needs_session_end(const struct drdma_link *link)
{
	struct drdma_stream *streams = link->conn->streams;

	if (link->error == -EPROTO)
		return "LINBIT's protocol cannot repeat a message that another path refused";
	if (link->bit &
	    (carrier_of(&streams[DRDMA_DATA].out) | carrier_of(&streams[DRDMA_CONTROL].out)))
		return "LINBIT's protocol cannot repeat what another path had under way";
	return NULL;
}

/* Payload has to come in whole messages and one tail, however it lies in memory. */
static size_t linbit_piece_size(const struct iov_iter *from, bool splice)
{
	return min_t(size_t, iov_iter_count(from), DRDMA_LINBIT_MESSAGE_SIZE);
}

/* Control packets may share a message, and need to: the peer takes three at a time. */
static void linbit_append(struct drdma_conn *conn, enum drdma_stream_id id,
			  const struct drdma_unit *unit, struct iov_iter *from, size_t len)
{
	drdma_sendq_add_message(&conn->streams[id].out, unit, from, len, id == DRDMA_CONTROL);
}

/*
 * A stream keeps to one link while it has any message under way, so its sends
 * complete in order. The frame that ends a stream is empty and never goes out:
 * closing waits out its linger time, or until the peer disconnects. The peer
 * would throw away what it has not read by then.
 * Return: what holds the rest back.
 */
static enum drdma_wait add_messages(struct drdma_link *link, enum drdma_stream_id id)
{
	struct drdma_send_queue *queue = &link->conn->streams[id].out;
	struct drdma_out_frame *frame;

	if (carrier_of(queue) & ~link->bit)
		return DRDMA_WAIT_NONE;
	while ((frame = drdma_sendq_frame(queue, queue->next)) && !frame->ends_stream) {
		if (!drdma_linbit_allows(&link->linbit, id))
			return DRDMA_WAIT_PEER;
		if (list_empty(&link->free_slots) ||
		    (id == DRDMA_DATA && link->data_posted >= link->data_depth))
			return DRDMA_WAIT_QUEUE;
		if (!drdma_send_add(link, id, frame)) {
			drdma_transmit_by(link->conn, jiffies + DRDMA_MAPPING_RETRY);
			return DRDMA_WAIT_MEMORY;
		}
	}
	return DRDMA_WAIT_NONE;
}

/* The peer gives up on a message that no path has room for, and may not say so. */
static bool has_lasting_gap(struct drdma_conn *conn, struct drdma_stream *stream)
{
	return !list_empty(&stream->in.early) &&
	       !drdma_transmit_by(conn, stream->gapless_at + conn->params.timeout);
}

static enum drdma_wait linbit_transmit(struct drdma_conn *conn)
{
	enum drdma_wait wait = DRDMA_WAIT_NONE;
	struct drdma_link *link, *next;

	if (has_lasting_gap(conn, &conn->streams[DRDMA_DATA]) ||
	    has_lasting_gap(conn, &conn->streams[DRDMA_CONTROL])) {
		drdma_session_end(conn, "a message of the peer has never arrived");
		return wait;
	}

	/* Oldest first. A failed post takes its link off the list, or ends the session. */
	list_for_each_entry_safe_reverse(link, next, &conn->links, session_node) {
		add_grant(link);
		add_messages(link, DRDMA_CONTROL);
		wait = add_messages(link, DRDMA_DATA) ?: wait;
		drdma_send_post(link);
		if (conn->state != DRDMA_CONN_UP)
			break;
	}
	return wait;
}

static size_t linbit_fill(struct drdma_link *link, enum drdma_stream_id id,
			  struct drdma_out_frame *frame, void *tail, struct ib_send_wr *wr)
{
	struct drdma_footer footer = {};

	wr->opcode = IB_WR_SEND_WITH_IMM;
	if (!frame) {
		wr->ex.imm_data = cpu_to_be32(DRDMA_LINBIT_GRANT << DRDMA_LINBIT_KIND_SHIFT);
		link->frame_due = false;
		drdma_linbit_make_grant(&link->linbit, tail);
		return sizeof(struct drdma_linbit_wire_grant);
	}
	link->linbit.available[id]--;
	drdma_sendq_take(&link->conn->streams[id].out, frame, link->bit, &footer, tail);
	wr->ex.imm_data = cpu_to_be32(drdma_linbit_immediate(id, footer.seq));
	return frame->nr_bytes;
}

static void linbit_sent(struct drdma_link *link, enum drdma_stream_id id)
{
	struct drdma_send_queue *queue;

	if (id == DRDMA_NO_STREAM) {
		/* drdma_transmit() does this for a link that is up. */
		if (!link->was_up)
			send_grant(link);
		return;
	}
	queue = &link->conn->streams[id].out;
	drdma_sendq_acknowledge(queue, queue->acked.seq + 1, queue->acked.seq + STREAM_WINDOW);
	wake_up_all(&link->conn->write_wait);
}

static u32 linbit_credits(const struct drdma_link *link)
{
	return link->linbit.available[DRDMA_DATA];
}

/* A joining link is up at once. See accept_message() for the first. */
static const char *accept_grant(struct drdma_link *link, struct drdma_buffer *buffer, u32 len)
{
	static const char rdma2[] = "the peer runs LINBIT's rdma2; give it 'transport rdma'";
	struct drdma_linbit_wire_grant wire;
	const char *fault;

	if (len < sizeof(wire))
		return "the peer sent a grant that is cut short";
	drdma_buffer_copy(buffer, &wire, 0, sizeof(wire));
	if (!link->linbit.heard && len == DRDMA_LINBIT_RDMA2_GRANT_SIZE &&
	    be32_to_cpu(wire.credits[0]) == DRDMA_LINBIT_RDMA2_PAYER) {
		drdma_link_fail_locked(link, -EPROTONOSUPPORT, rdma2);
		return rdma2;
	}
	fault = drdma_linbit_charge(&link->linbit, be32_to_cpu(wire.payer)) ?:
			drdma_linbit_take_grant(&link->linbit, &wire);
	if (fault)
		return fault;
	buffer->payer = be32_to_cpu(wire.payer);
	if (link->joins)
		drdma_link_set_state(link, DRDMA_LINK_UP);
	return NULL;
}

/*
 * The peer resolves conflicts if it dialled the first path that it sees connected.
 * Its first message of a stream shows that to be settled, so only that starts the
 * session, and lets other paths join.
 */
static const char *accept_message(struct drdma_link *link, struct drdma_buffer *buffer, u32 len,
				  u32 immediate)
{
	u32 id = immediate >> DRDMA_LINBIT_KIND_SHIFT, ack, grant;
	struct drdma_stream *stream;
	const char *fault;

	fault = drdma_linbit_charge(&link->linbit, id);
	if (fault)
		return fault;
	buffer->payer = id;
	drdma_link_set_state(link, DRDMA_LINK_UP);

	stream = &link->conn->streams[id];
	drdma_recvq_announce(&stream->in, &ack, &grant);
	if (list_empty(&stream->in.early))
		stream->gapless_at = jiffies;
	drdma_layout_init(&buffer->frame.layout, len);
	buffer->frame.seq = drdma_linbit_seq(immediate, ack);
	buffer->frame.ends_stream = false;
	fault = drdma_buffer_enqueue(buffer, id);
	if (stream->in.next != ack)
		stream->gapless_at = jiffies;
	return fault;
}

static const char *linbit_accept(struct drdma_link *link, struct drdma_buffer *buffer,
				 const struct ib_wc *wc)
{
	u32 immediate = be32_to_cpu(wc->ex.imm_data);

	/* Not by the opcode, which differs among drivers. */
	if (!(wc->wc_flags & IB_WC_WITH_IMM))
		return "the peer sent no greeting, and then no message of LINBIT's protocol";
	if (wc->byte_len > DRDMA_LINBIT_MESSAGE_SIZE)
		return "the peer's pages are larger than 4 KiB";
	drdma_buffer_to_cpu(buffer, wc->byte_len);
	if (immediate >> DRDMA_LINBIT_KIND_SHIFT == DRDMA_LINBIT_GRANT)
		return accept_grant(link, buffer, wc->byte_len);
	return accept_message(link, buffer, wc->byte_len, immediate);
}

static void linbit_reposted(struct drdma_link *link, const struct drdma_buffer *buffer)
{
	link->linbit.ungranted[buffer->payer]++;
	if (!link->was_up)
		send_grant(link);
}

const struct drdma_framing drdma_linbit_framing = {
	.name = "linbit",
	.connected = linbit_connected,
	.greet = linbit_greet,
	.tend = drdma_tend_rings,
	.settle = linbit_settle,
	.needs_session_end = linbit_needs_session_end,
	.piece_size = linbit_piece_size,
	.append = linbit_append,
	.transmit = linbit_transmit,
	.probe = linbit_probe,
	.fill = linbit_fill,
	.sent = linbit_sent,
	.credits = linbit_credits,
	.accept = linbit_accept,
	.reposted = linbit_reposted,
};
