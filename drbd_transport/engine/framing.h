/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_FRAMING_H
#define DRDMA_FRAMING_H

#include "buffer.h"
#include "send_queue.h"
#include "uapi/linux/drbd_rdma_netlink.h"

struct drdma_conn;
struct drdma_hello;
struct rdma_cm_id;
struct timer_list;

/**
 * struct drdma_framing - a protocol that carries the streams over links
 * @name: for the log and debugfs
 * @retains_frames: its peer keeps frames until they are acknowledged, and sends
 *	again what a link has lost. If not, whatever has arrived has to be taken.
 * @connected: the link's queue pair is connected, or about to be accepted
 * @greet: in the path's thread, without the lock: go on until the link can come up
 * @tend: likewise, from then until it dies
 * @settle: optional; the link starts a session
 * @links_changed: optional; one has come up or died, and the session has some
 * @needs_session_end: NULL, or why the session cannot outlive the link
 * @piece_size: without the lock: how many of a write's next bytes belong together
 * @append: queue those: @unit if it has a page, else from @from. There is room.
 * @transmit: post whatever can and should go now. Returns what holds data back.
 * @probe: send something on the link, so that it fails if the peer is gone
 * @fill: pay for a send, write its tail, and complete @wr. @frame is NULL if it
 *	has no stream. Returns the size of the tail.
 * @sent: optional; a send has succeeded on a living link
 * @credits: how many sends of data the peer has receives for
 * @accept: take a receive. Returns NULL, or the rule that the peer broke.
 * @reposted: optional; the buffer that @accept had is posted again
 *
 * All run under conn->lock, unless they say otherwise. A session's links share one.
 */
struct drdma_framing {
	const char *name;
	bool retains_frames;

	void (*connected)(struct drdma_link *link);
	void (*greet)(struct drdma_link *link);
	void (*tend)(struct drdma_link *link);
	void (*settle)(struct drdma_link *link);
	void (*links_changed)(struct drdma_conn *conn);
	const char *(*needs_session_end)(const struct drdma_link *link);

	size_t (*piece_size)(const struct iov_iter *from, bool splice);
	void (*append)(struct drdma_conn *conn, enum drdma_stream_id id,
		       const struct drdma_unit *unit, struct iov_iter *from, size_t len);
	enum drdma_wait (*transmit)(struct drdma_conn *conn);
	void (*probe)(struct drdma_link *link);
	size_t (*fill)(struct drdma_link *link, enum drdma_stream_id id,
		       struct drdma_out_frame *frame, void *tail, struct ib_send_wr *wr);
	void (*sent)(struct drdma_link *link, enum drdma_stream_id id);
	u32 (*credits)(const struct drdma_link *link);

	const char *(*accept)(struct drdma_link *link, struct drdma_buffer *buffer,
			      const struct ib_wc *wc);
	void (*reposted)(struct drdma_link *link, const struct drdma_buffer *buffer);
};

extern const struct drdma_framing drdma_native_framing;
extern const struct drdma_framing drdma_linbit_framing;

enum drdma_refusal drdma_framing_read_hello(struct rdma_cm_id *cm_id, const void *data, size_t len,
					    struct drdma_hello *hello);
const struct drdma_framing *drdma_framing_of(const struct drdma_hello *hello);

void drdma_transmit(struct drdma_conn *conn);
bool drdma_transmit_by(struct drdma_conn *conn, unsigned long deadline);
void drdma_transmit_soon(struct drdma_conn *conn);
void drdma_transmit_timer(struct timer_list *timer);
void drdma_probe(struct drdma_link *link);

#endif
