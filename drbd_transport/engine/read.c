// SPDX-License-Identifier: GPL-2.0-only
/*
 * Taking bytes out of the streams: data is read, control is delivered.
 *
 * The first ready frame of a stream is its reader's, so its bytes are used
 * without the lock.
 */
#include <linux/highmem.h>

#include "connection.h"
#include "drbd_rdma_compat.h"
#include "framing.h"
#include "geometry.h"
#include "receive.h"

/* Under conn->lock. Return: whether that was the end of the frame. */
static bool consume(struct drdma_receive_queue *queue, struct drdma_buffer *buffer, u32 len)
{
	queue->unread -= len;
	if (buffer->frame.layout.remaining)
		return false;
	drdma_recvq_pop(queue);
	drdma_buffer_recycle(buffer);
	return true;
}

static void consume_data(struct drdma_conn *conn, struct drdma_buffer *buffer, u32 len)
{
	if (consume(&conn->streams[DRDMA_DATA].in, buffer, len))
		drdma_transmit(conn);
}

/* Return: the first frame, NULL at the end of the stream, or an error pointer. */
static struct drdma_buffer *poll_data(struct drdma_conn *conn)
{
	struct drdma_receive_queue *queue = &conn->streams[DRDMA_DATA].in;
	struct drdma_buffer *buffer;

	spin_lock_bh(&conn->lock);
	if (!conn->was_up)
		buffer = ERR_PTR(-ENOTCONN);
	else if (drdma_recvq_peek(queue))
		buffer = drdma_buffer_of(drdma_recvq_peek(queue));
	else if (queue->ended)
		buffer = NULL;
	else
		buffer = ERR_PTR(conn->error ?: -EAGAIN);
	spin_unlock_bh(&conn->lock);
	return buffer;
}

static struct drdma_buffer *wait_for_data(struct drdma_conn *conn, long *timeout)
{
	struct drdma_buffer *buffer = poll_data(conn);

	if (buffer != ERR_PTR(-EAGAIN) || !*timeout)
		return buffer;
	*timeout = wait_event_interruptible_timeout(conn->read_wait,
						    (buffer = poll_data(conn)) != ERR_PTR(-EAGAIN),
						    *timeout);
	return *timeout < 0 ? ERR_PTR(-EINTR) : buffer;
}

static u32 copy_out(const struct drdma_buffer *buffer, struct drdma_layout *layout,
		    struct iov_iter *to)
{
	u32 copied = 0;

	while (layout->remaining && iov_iter_count(to)) {
		unsigned int index;
		u32 offset, len;

		len = drdma_next_in_receive(PAGE_SIZE, layout, &index, &offset);
		len = copy_page_to_iter(buffer->pages[index], offset, len, to);
		drdma_layout_advance(layout, len);
		copied += len;
	}
	return copied;
}

/**
 * drdma_read() - copy from the data stream
 * @conn: the connection
 * @to: a kvec or bvec iterator
 * @flags: DRDMA_READ_*
 * @timeout: the jiffies to wait, in all
 *
 * Return: the bytes read; or if there are none, 0 at the end of the stream,
 * -EAGAIN, -EINTR, -ECONNRESET or -ENOTCONN.
 */
ssize_t drdma_read(struct drdma_conn *conn, struct iov_iter *to, unsigned int flags, long timeout)
{
	ssize_t total = 0;

	if (!iov_iter_is_bvec(to) && !iov_iter_is_kvec(to))
		return -EINVAL;

	while (iov_iter_count(to)) {
		struct drdma_buffer *buffer = wait_for_data(conn, &timeout);
		u32 len;

		if (IS_ERR_OR_NULL(buffer))
			return total ?: PTR_ERR(buffer);
		if (flags & DRDMA_READ_PEEK && buffer->frame.layout.remaining) {
			struct drdma_layout layout = buffer->frame.layout;

			return copy_out(buffer, &layout, to);
		}

		len = copy_out(buffer, &buffer->frame.layout, to);
		spin_lock_bh(&conn->lock);
		conn->counters.copied_receiving += len;
		consume_data(conn, buffer, len);
		spin_unlock_bh(&conn->lock);
		total += len;
		if (total && !(flags & DRDMA_READ_ALL))
			timeout = 0;
	}
	return total;
}
EXPORT_SYMBOL_GPL(drdma_read);

static bool hand_over(struct drdma_conn *conn, struct drdma_buffer *buffer, struct page **page)
{
	struct page *nearer = drdma_buffer_nearer_page(buffer, *page);
	bool exchanged;

	if (nearer) {
		put_page(*page);
		*page = nearer;
	}
	spin_lock_bh(&conn->lock);
	exchanged = drdma_buffer_exchange(buffer, page);
	if (exchanged) {
		drdma_layout_advance(&buffer->frame.layout, PAGE_SIZE);
		conn->counters.pages_handed_over++;
		consume_data(conn, buffer, PAGE_SIZE);
	}
	spin_unlock_bh(&conn->lock);
	return exchanged;
}

/**
 * drdma_read_page() - read from the data stream into a page, or in its stead
 * @conn: the connection
 * @page: a page, possibly compound, on which the caller has the only reference
 * @len: the bytes wanted at its start
 * @timeout: the jiffies to wait, in all
 *
 * If the bytes arrived as exactly one page, the engine takes the caller's and
 * stores that one in @page instead. Otherwise it copies. Even on an error, @page
 * may be another than before.
 *
 * Return: as drdma_read() with DRDMA_READ_ALL.
 */
ssize_t drdma_read_page(struct drdma_conn *conn, struct page **page, size_t len, long timeout)
{
	struct bio_vec bvec = { .bv_len = len };
	struct iov_iter to;

	if (len == PAGE_SIZE && !PageCompound(*page)) {
		struct drdma_buffer *buffer = wait_for_data(conn, &timeout);

		if (IS_ERR_OR_NULL(buffer))
			return PTR_ERR(buffer);
		if (drdma_buffer_has_whole_page(buffer) && hand_over(conn, buffer, page))
			return len;
	}
	bvec.bv_page = *page;
	iov_iter_bvec(&to, ITER_DEST, &bvec, 1, len);
	return drdma_read(conn, &to, DRDMA_READ_ALL, timeout);
}
EXPORT_SYMBOL_GPL(drdma_read_page);

static void deliver_frame(struct drdma_conn *conn, struct drdma_buffer *buffer)
{
	struct drdma_layout *layout = &buffer->frame.layout;

	while (layout->remaining) {
		unsigned int index;
		u32 offset, len;
		void *bytes;

		len = drdma_next_in_receive(PAGE_SIZE, layout, &index, &offset);
		bytes = kmap_local_page(buffer->pages[index]);
		conn->ops->control_data(conn->owner, bytes + offset, len);
		kunmap_local(bytes);
		drdma_layout_advance(layout, len);
	}
}

/* Under conn->lock, which it drops around the front end. The caller then transmits. */
void drdma_deliver_control(struct drdma_conn *conn)
{
	struct drdma_receive_queue *queue = &conn->streams[DRDMA_CONTROL].in;
	struct drdma_in_frame *frame;

	if (!conn->control_started || conn->delivering)
		return;
	conn->delivering = true;
	while ((frame = drdma_recvq_peek(queue))) {
		u32 len = frame->layout.remaining;

		spin_unlock_bh(&conn->lock);
		deliver_frame(conn, drdma_buffer_of(frame));
		spin_lock_bh(&conn->lock);
		consume(queue, drdma_buffer_of(frame), len);
	}
	conn->delivering = false;
	if (conn->closing)
		wake_up_all(&conn->state_wait);
}

/* A session's control bytes are kept back until this is called, after it came up. */
void drdma_start_control(struct drdma_conn *conn)
{
	spin_lock_bh(&conn->lock);
	conn->control_started = true;
	drdma_deliver_control(conn);
	drdma_transmit(conn);
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(drdma_start_control);
