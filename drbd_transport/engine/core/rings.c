// SPDX-License-Identifier: GPL-2.0-only
/* The memory of the streams' send buffers. A path's thread allocates it. */
#include "link.h"

#define CONTROL_BUFFER SZ_32K
#define CONTROL_WINDOW 64U
#define MIN_CONTROL_WINDOW 8U

/*
 * For the session's opener, before it can carry a frame. Nobody else touches the
 * streams while the connection is opening. Return: 0 or -ENOMEM.
 */
int drdma_rings_create(struct drdma_link *link)
{
	struct drdma_stream *streams = link->session->streams;
	struct drdma_sendbuf *control = &streams[DRDMA_CONTROL].out;
	struct drdma_conn *conn = link->conn;
	u32 window, buffers[DRDMA_NR_STREAMS];
	struct drdma_rings rings;
	unsigned int i;
	int err = 0;

	spin_lock_bh(&conn->lock);
	buffers[DRDMA_DATA] = conn->params.send_buffer;
	buffers[DRDMA_CONTROL] = conn->params.control_send_buffer ?: CONTROL_BUFFER;
	window = DIV_ROUND_UP(conn->params.control_receive_buffer, DRDMA_UNIT_SIZE);
	window = max(window ?: CONTROL_WINDOW, MIN_CONTROL_WINDOW);
	link->session->rings = (struct drdma_ring_state){};
	spin_unlock_bh(&conn->lock);

	for (i = 0; !err && i < conn->options.nr_streams; i++) {
		drdma_sendbuf_destroy(&streams[i].out);
		err = drdma_sendbuf_init(&streams[i].out, buffers[i], link->qp.numa_node);
		drdma_recvbuf_init(&streams[i].in, i == DRDMA_CONTROL ? window : 0);
	}
	if (err || control->limit <= DRDMA_IDLE_RING_SIZE)
		return err;

	/* Only the data stream's rings follow the load. */
	err = drdma_rings_alloc(&rings, control->limit, 0, link->qp.numa_node);
	if (!err)
		drdma_sendbuf_exchange_rings(control, &rings);
	drdma_rings_free(&rings);
	return err;
}

/* A writer is busy. Under conn->lock. */
void drdma_rings_want(struct drdma_session *session)
{
	const struct drdma_sendbuf *buf = &session->streams[DRDMA_DATA].out;

	if (session->rings.wanted ||
	    (session->rings.grown && drdma_sendbuf_bytes_wanted(buf) == buf->rings.nr_bytes))
		return;
	WRITE_ONCE(session->rings.wanted, true);
	wake_up_all(&session->conn->state_wait);
}

/*
 * Give the data stream rings for all of its buffer, and for as many small bytes
 * as it wants. Return: 0 or -ENOMEM.
 */
int drdma_rings_grow(struct drdma_link *link)
{
	struct drdma_sendbuf *buf = &link->session->streams[DRDMA_DATA].out;
	struct drdma_ring_state *state = &link->session->rings;
	struct drdma_conn *conn = link->conn;
	struct drdma_rings rings;
	u32 nr_bytes;
	int err;

	spin_lock_bh(&conn->lock);
	nr_bytes = drdma_sendbuf_bytes_wanted(buf);
	spin_unlock_bh(&conn->lock);
	err = drdma_rings_alloc(&rings, buf->limit, nr_bytes, link->qp.numa_node);

	spin_lock_bh(&conn->lock);
	/* The thread of another path may have been quicker. */
	if (!err && (!state->grown || rings.nr_bytes > buf->rings.nr_bytes)) {
		drdma_sendbuf_exchange_rings(buf, &rings);
		WRITE_ONCE(state->grown, true);
		wake_up_all(&conn->write_wait);
		wake_up_all(&conn->state_wait);
	}
	state->denied = err && (!state->grown || nr_bytes > buf->rings.nr_bytes);
	WRITE_ONCE(state->wanted, false);
	drdma_transmit(conn);
	spin_unlock_bh(&conn->lock);
	drdma_rings_free(&rings);
	return err;
}

/* A writer that is under way counts on its room, and on its spare page. */
void drdma_rings_shrink(struct drdma_link *link)
{
	struct drdma_session *session = link->session;
	struct drdma_sendbuf *buf = &session->streams[DRDMA_DATA].out;
	struct drdma_rings rings;

	if (!READ_ONCE(session->rings.grown) ||
	    drdma_rings_alloc(&rings, min(buf->limit, DRDMA_IDLE_RING_SIZE), 0, link->qp.numa_node))
		return;

	spin_lock_bh(&link->conn->lock);
	if (!session->writers[DRDMA_DATA].more && !session->writers[DRDMA_CONTROL].more &&
	    drdma_sendbuf_all_acked(buf)) {
		drdma_sendbuf_exchange_rings(buf, &rings);
		drdma_writers_drop_spares(session);
		WRITE_ONCE(session->rings.grown, false);
	}
	spin_unlock_bh(&link->conn->lock);
	drdma_rings_free(&rings);
}
