// SPDX-License-Identifier: GPL-2.0-only
/* A link's receive ring: arriving frames, and how many receives are posted. */
#include "allocation.h"
#include "connection.h"
#include "device.h"
#include "framing.h"
#include "handshake.h"
#include "link.h"
#include "queue_pair.h"
#include "receive.h"
#include "trace.h"

static void post(struct drdma_link *link, struct drdma_buffer *buffer)
{
	const struct ib_recv_wr *bad_wr;
	struct ib_recv_wr wr = {
		.wr_cqe = &buffer->cqe,
		.sg_list = buffer->sges,
		.num_sge = buffer->nr_sges,
	};
	int err;

	if (link->state == DRDMA_LINK_DEAD)
		return;
	drdma_buffer_to_device(buffer);
	err = ib_post_recv(link->qp, &wr, &bad_wr);
	trace_drbd_rdma_post_recv(link, link->receives_posted + !err, err);
	if (unlikely(err)) {
		drdma_qp_post_failed(link, err);
		return;
	}
	link->receives_posted++;
	link->credits.posted++;
}

/* Nobody needs the buffer's frame any more. Under conn->lock; then transmit. */
void drdma_buffer_recycle(struct drdma_buffer *buffer)
{
	struct drdma_link *link = buffer->link;

	buffer->held = false;
	if (!link) {
		drdma_buffer_free(buffer);
	} else if (link->credits.shrinking) {
		list_del(&buffer->link_node);
		drdma_buffer_count(buffer, -1);
		drdma_buffer_free(buffer);
	} else {
		post(link, buffer);
		if (link->framing->reposted)
			link->framing->reposted(link, buffer);
	}
}

/* Ask the peer to use up the receives above the minimum. Under conn->lock; then transmit. */
void drdma_shrink_receives(struct drdma_link *link)
{
	if (!link->credits.shrinking && drdma_credits_shrink(&link->credits))
		link->frame_due = true;
}

/*
 * Give a stream the frame in @buffer, unless it is a duplicate. Under conn->lock.
 * Return: NULL, or the rule that the peer broke.
 */
const char *drdma_buffer_enqueue(struct drdma_buffer *buffer, enum drdma_stream_id id)
{
	struct drdma_conn *conn = buffer->link->conn;
	int err;

	buffer->link->traffic.bytes_received += buffer->frame.layout.remaining;
	err = drdma_recvq_insert(&conn->streams[id].in, &buffer->frame);
	if (err)
		return err == -EEXIST ? NULL : "the peer sent a frame outside the stream's window";
	buffer->held = true;
	conn->counters.bytes_received += buffer->frame.layout.remaining;
	if (id == DRDMA_DATA)
		wake_up_all(&conn->read_wait);
	return NULL;
}

static bool takes_frames(const struct drdma_link *link)
{
	if (link->state != DRDMA_LINK_DEAD)
		return true;
	/* One that has left its path may see a later session. */
	return !link->framing->retains_frames && link->was_up && link->path &&
	       link->conn->state == DRDMA_CONN_UP;
}

static void receive_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct drdma_buffer *buffer = container_of(wc->wr_cqe, struct drdma_buffer, cqe);
	struct drdma_link *link = cq->cq_context;
	struct drdma_conn *conn = link->conn;
	const char *fault;

	spin_lock_bh(&conn->lock);
	drdma_qp_completed(link, wc, &link->receives_posted);
	conn->counters.receives_flushed += wc->status == IB_WC_WR_FLUSH_ERR;
	if (unlikely(link->state == DRDMA_LINK_DIALLING) && wc->status == IB_WC_SUCCESS)
		drdma_handshake_overtaken(link, wc);
	if (wc->status == IB_WC_SUCCESS && takes_frames(link)) {
		fault = link->framing->accept(link, buffer, wc);
		if (unlikely(fault))
			drdma_link_fail_locked(link, -EPROTO, fault);
		conn->counters.frames_received += !fault;
		link->traffic.frames_received += !fault;
		if (!buffer->held)
			drdma_buffer_recycle(buffer);
		drdma_deliver_control(conn);
		drdma_transmit(conn);
	}
	spin_unlock_bh(&conn->lock);
}

/* In the path's thread. Return: 0 or -ENOMEM. */
int drdma_buffers_add(struct drdma_link *link, unsigned int count, gfp_t gfp)
{
	while (count-- && READ_ONCE(link->state) != DRDMA_LINK_DEAD) {
		struct drdma_buffer *buffer = drdma_buffer_alloc(link, gfp);

		if (!buffer)
			return -ENOMEM;
		buffer->cqe.done = receive_done;

		spin_lock_bh(&link->conn->lock);
		list_add(&buffer->link_node, &link->buffers);
		drdma_buffer_count(buffer, 1);
		post(link, buffer);
		spin_unlock_bh(&link->conn->lock);
	}
	return 0;
}

/* On an error, drdma_buffers_destroy() frees what has been set up. */
int drdma_buffers_create(struct drdma_link *link)
{
	return drdma_buffers_add(link, DRDMA_MIN_RECEIVES, DRDMA_GFP);
}

/*
 * For a dead link that has left its path, but still has its queue pair. The
 * streams keep what they hold, which the device is done with.
 */
void drdma_buffers_leave_held(struct drdma_link *link)
{
	struct drdma_buffer *buffer, *next;

	spin_lock_bh(&link->conn->lock);
	list_for_each_entry_safe(buffer, next, &link->buffers, link_node) {
		if (!buffer->held)
			continue;
		list_del(&buffer->link_node);
		drdma_buffer_unmap(buffer);
	}
	spin_unlock_bh(&link->conn->lock);
}

/* After the queue pair and the completion queue are gone. */
void drdma_buffers_destroy(struct drdma_link *link)
{
	struct drdma_buffer *buffer;

	do {
		spin_lock_bh(&link->conn->lock);
		buffer = list_first_entry_or_null(&link->buffers, typeof(*buffer), link_node);
		if (buffer) {
			list_del(&buffer->link_node);
			if (buffer->held)
				drdma_buffer_unmap(buffer);
			else
				drdma_buffer_free(buffer);
		}
		spin_unlock_bh(&link->conn->lock);
		cond_resched();
	} while (buffer);
}
