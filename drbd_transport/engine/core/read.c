// SPDX-License-Identifier: GPL-2.0-only
/*
 * Taking bytes out of the streams: data is read, control is delivered.
 *
 * The first ready frame of a stream is its reader's, so its bytes are used
 * without the lock.
 */
#include <linux/highmem.h>

#include "drbd_rdma_compat.h"
#include "link.h"
#include "wire/geometry.h"

static struct drdma_rx *first_rx(struct drdma_recvbuf *buf)
{
	struct drdma_in_frame *frame = drdma_recvbuf_peek(buf);

	return frame ? container_of(frame, struct drdma_rx, frame) : NULL;
}

/* Under conn->lock. Return: whether that was the end of the frame. */
static bool consume(struct drdma_recvbuf *buf, struct drdma_rx *rx, u32 len)
{
	drdma_recvbuf_count_read(buf, len);
	if (rx->frame.layout.remaining)
		return false;
	drdma_recvbuf_pop(buf);
	drdma_recv_release(rx);
	return true;
}

static void consume_data(struct drdma_conn *conn, struct drdma_rx *rx, u32 len)
{
	if (consume(&conn->session->streams[DRDMA_DATA].in, rx, len))
		drdma_transmit(conn);
}

/* Return: the first frame, NULL at the end of the stream, or an error pointer. */
static struct drdma_rx *poll_data(struct drdma_conn *conn)
{
	struct drdma_rx *rx = ERR_PTR(-ENOTCONN);

	spin_lock_bh(&conn->lock);
	if (drdma_conn_was_up(conn)) {
		struct drdma_recvbuf *buf = &conn->session->streams[DRDMA_DATA].in;

		rx = first_rx(buf);
		if (!rx && !buf->ended)
			rx = ERR_PTR(conn->error ?: -EAGAIN);
	}
	spin_unlock_bh(&conn->lock);
	return rx;
}

static struct drdma_rx *wait_for_data(struct drdma_conn *conn, long *timeout)
{
	struct drdma_rx *rx = poll_data(conn);

	if (rx != ERR_PTR(-EAGAIN) || !*timeout)
		return rx;
	*timeout = wait_event_interruptible_timeout(conn->read_wait,
						    (rx = poll_data(conn)) != ERR_PTR(-EAGAIN),
						    *timeout);
	return *timeout < 0 ? ERR_PTR(-EINTR) : rx;
}

static u32 copy_out(const struct drdma_rx *rx, struct drdma_layout *layout, struct iov_iter *to)
{
	u32 copied = 0;

	while (layout->remaining && iov_iter_count(to)) {
		unsigned int index;
		u32 offset, len;

		len = drdma_next_in_receive(PAGE_SIZE, layout, &index, &offset);
		len = copy_page_to_iter(rx->buffer.pages[index], offset, len, to);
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
		struct drdma_rx *rx = wait_for_data(conn, &timeout);
		u32 len;

		if (IS_ERR_OR_NULL(rx))
			return total ?: PTR_ERR(rx);
		if (flags & DRDMA_READ_PEEK && rx->frame.layout.remaining) {
			struct drdma_layout layout = rx->frame.layout;

			return copy_out(rx, &layout, to);
		}

		len = copy_out(rx, &rx->frame.layout, to);
		spin_lock_bh(&conn->lock);
		drdma_count(&conn->counters, DRDMA_COPIED_RECEIVING, len);
		consume_data(conn, rx, len);
		spin_unlock_bh(&conn->lock);
		total += len;
		if (total && !(flags & DRDMA_READ_ALL))
			timeout = 0;
	}
	return total;
}
EXPORT_SYMBOL_GPL(drdma_read);

/* Return: false unless the stream's next bytes were exactly a page, now in *@page. */
static bool hand_over(struct drdma_conn *conn, struct drdma_rx *rx, struct page **page)
{
	struct page *nearer;
	unsigned int index;
	bool exchanged;
	u32 offset;

	if (!rx->buffer.exchangeable ||
	    drdma_next_in_receive(PAGE_SIZE, &rx->frame.layout, &index, &offset) != PAGE_SIZE)
		return false;
	nearer = drdma_buffer_nearer_page(&rx->buffer, *page);
	if (nearer) {
		put_page(*page);
		*page = nearer;
	}
	spin_lock_bh(&conn->lock);
	exchanged = drdma_buffer_exchange(&rx->buffer, index, page);
	if (exchanged) {
		drdma_layout_advance(&rx->frame.layout, PAGE_SIZE);
		drdma_count(&conn->counters, DRDMA_PAGES_HANDED_OVER, 1);
		consume_data(conn, rx, PAGE_SIZE);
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
		struct drdma_rx *rx = wait_for_data(conn, &timeout);

		if (IS_ERR_OR_NULL(rx))
			return PTR_ERR(rx);
		if (hand_over(conn, rx, page))
			return len;
	}
	bvec.bv_page = *page;
	iov_iter_bvec(&to, ITER_DEST, &bvec, 1, len);
	return drdma_read(conn, &to, DRDMA_READ_ALL, timeout);
}
EXPORT_SYMBOL_GPL(drdma_read_page);

static void deliver_frame(struct drdma_conn *conn, struct drdma_rx *rx)
{
	struct drdma_layout *layout = &rx->frame.layout;

	while (layout->remaining) {
		unsigned int index;
		u32 offset, len;
		void *bytes;

		len = drdma_next_in_receive(PAGE_SIZE, layout, &index, &offset);
		bytes = kmap_local_page(rx->buffer.pages[index]);
		conn->ops->control_data(conn->owner, bytes + offset, len);
		kunmap_local(bytes);
		drdma_layout_advance(layout, len);
	}
}

/* Under conn->lock, which it drops around the front end. The caller then transmits. */
void drdma_deliver_control(struct drdma_conn *conn)
{
	struct drdma_session *session = conn->session;
	struct drdma_recvbuf *buf = &session->streams[DRDMA_CONTROL].in;
	struct drdma_rx *rx;

	if (!session->delivery.started || session->delivery.busy)
		return;
	session->delivery.busy = true;
	while ((rx = first_rx(buf))) {
		u32 len = rx->frame.layout.remaining;

		spin_unlock_bh(&conn->lock);
		deliver_frame(conn, rx);
		spin_lock_bh(&conn->lock);
		consume(buf, rx, len);
	}
	session->delivery.busy = false;
	if (session->closing)
		wake_up_all(&conn->state_wait);
}

/* A session's control bytes are kept back until this is called, after it came up. */
void drdma_start_control(struct drdma_conn *conn)
{
	spin_lock_bh(&conn->lock);
	if (conn->session) {
		conn->session->delivery.started = true;
		drdma_deliver_control(conn);
		drdma_transmit(conn);
	}
	spin_unlock_bh(&conn->lock);
}
EXPORT_SYMBOL_GPL(drdma_start_control);

/* Return: false while the handler of a queue pair that could not be destroyed still delivers. */
bool drdma_stop_control(struct drdma_conn *conn)
{
	bool stopped;

	spin_lock_bh(&conn->lock);
	conn->session->delivery.started = false;
	stopped = !conn->session->delivery.busy;
	spin_unlock_bh(&conn->lock);
	return stopped;
}
