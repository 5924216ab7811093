/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_CONNECTION_H
#define DRDMA_CONNECTION_H

#include <linux/kref.h>
#include <linux/mm.h>
#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/wait.h>

#include "drbd_rdma.h"
#include "receive_queue.h"
#include "send_queue.h"
#include "uapi/linux/drbd_rdma_netlink.h"

struct drdma_framing;
struct drdma_link;

enum drdma_conn_state {
	DRDMA_CONN_CLOSED,
	DRDMA_CONN_OPENING,
	DRDMA_CONN_UP,
	DRDMA_CONN_BROKEN, /* over, but what was received can still be read */
};

struct drdma_stream {
	struct drdma_send_queue out;
	struct drdma_receive_queue in;
	struct page_frag spare; /* the writer's, for the units that it copies */
	unsigned long gapless_at; /* jiffies; kept where a lost frame may never come again */
	bool corked;
	bool more; /* the writer is in the middle of something */
};

/* Since the connection was created */
struct drdma_counters {
	u64 bytes_sent;
	u64 bytes_received;
	u64 frames_sent;
	u64 frames_resent;
	u64 frames_received;
	u64 doorbells;
	u64 pages_spliced;
	u64 pages_handed_over;
	u64 receives_flushed;
	u64 send_completions;
	u64 copied_sending;
	u64 copied_receiving;
	u64 waited_ns[DRDMA_WAIT_MEMORY + 1];
};

/* What the hellos of a session's first link have settled */
struct drdma_terms {
	const struct drdma_framing *framing;
	u64 peer_session;
	u32 least_frame_size; /* that a joining link has to receive */
	bool joinable;
};

struct drdma_conn {
	struct kref kref; /* the front end's, and one for each abandoned link */
	const struct drdma_conn_ops *ops;
	void *owner;
	struct list_head debugfs_node;
	u32 id;
	pid_t thread; /* DRBD's, behind a socket */
	char name[128]; /* the resource's, if the front end knows it */

	/*
	 * Guards all below, and the state, credits and rings of the links. Taken
	 * with bottom halves off. Changing @paths also needs the front end's
	 * serialization, and either suffices for reading it.
	 */
	spinlock_t lock;
	struct list_head paths;
	struct drdma_params params;
	enum drdma_conn_state state;
	int error; /* why it is broken */
	const char *cause; /* in words, if that was a socket's attempt */
	const char *reason; /* and the RDMA core's for it */
	u64 session;
	struct drdma_terms terms;
	bool was_up; /* the streams are in use */
	bool dialled; /* the session's first link was ours to dial */
	bool break_reported;
	bool closing;
	bool control_started;
	bool delivering; /* someone is in ops->control_data() */

	struct drdma_link *opener; /* the one link that may start the session */
	struct drdma_link *next_opener; /* accepted by a listener, and waiting for that turn */
	struct list_head links; /* those that are up; there are some while the session is */
	u32 link_bits; /* theirs */
	u32 usable_links; /* those that are not stalled, or else all */
	u32 sending_links; /* those of them that the policy gives data to */
	enum drdma_policy policy;
	struct timer_list transmit_timer;
	unsigned long timer_latest; /* by when it will have fired */
	struct drdma_stream streams[DRDMA_NR_STREAMS];
	bool rings_wanted; /* larger ones for the data stream */
	bool rings_grown;
	bool rings_denied; /* for want of memory */
	enum drdma_wait wait;
	u64 waiting_since; /* ns */
	struct drdma_counters counters;

	wait_queue_head_t state_wait; /* any change of a connection's or link's state */
	wait_queue_head_t read_wait;
	wait_queue_head_t write_wait;
};

static inline bool drdma_conn_is_socket(const struct drdma_conn *conn)
{
	return conn->ops->service == DRDMA_SERVICE_SOCKET;
}

static inline unsigned int drdma_conn_nr_streams(const struct drdma_conn *conn)
{
	return drdma_conn_is_socket(conn) ? 1 : DRDMA_NR_STREAMS;
}

static inline u32 drdma_conn_features(const struct drdma_conn *conn)
{
	return drdma_conn_is_socket(conn) ? 0 : DRDMA_FEATURE_JOIN | DRDMA_FEATURE_MIXED_FRAMES;
}

static inline void drdma_stream_drop_spare(struct drdma_stream *stream)
{
	if (stream->spare.page)
		put_page(stream->spare.page);
	stream->spare.page = NULL;
}

void drdma_conn_put(struct drdma_conn *conn);
void drdma_conn_set_state(struct drdma_conn *conn, enum drdma_conn_state state, int error);
int drdma_conn_reset_streams(struct drdma_conn *conn, u32 data_window, int node);
void drdma_conn_set_wait(struct drdma_conn *conn, enum drdma_wait wait);
void drdma_conn_levels_locked(struct drdma_conn *conn, struct drdma_levels *levels);

#endif
