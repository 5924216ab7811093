// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fitting memory to the load, in a path's thread: receives, send slots, and the
 * data stream's rings. The least of each is enough to make progress.
 */
#include "bounce.h"
#include "connection.h"
#include "device.h"
#include "framing.h"
#include "link.h"
#include "receive.h"
#include "send.h"
#include "tend.h"

/* A link with fewer frames in this time gives back what it has grown by. */
#define IDLE_TIME (5 * HZ)
#define IDLE_FRAMES 16
/* Growing only adds speed, so do not fight for the memory. */
#define GFP_GROW (GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN)
#define PAUSE_AFTER_FAILURE HZ
/* DRBD sends at most a ping and an answer, two bare headers, and then nothing for a second. */
#define PING_FRAMES 2
#define PING_BYTES 32
#define PING_GAP (HZ / 2)

static bool may_be_ping(const struct drdma_link *link, u32 len)
{
	/* With this one. If they are all that the peer may send, no other follows. */
	u32 unread = link->nr_buffers - drdma_credits_waiting(&link->credits);

	return len <= PING_BYTES && unread <= PING_FRAMES && link->times_starved < PING_FRAMES;
}

/*
 * A frame of @len bytes has taken the peer's last credit. Pings that cross do that
 * too, and must not keep an idle link growing and shrinking. Under conn->lock.
 */
void drdma_want_receives(struct drdma_link *link, u32 len)
{
	if (jiffies - link->starved_at > PING_GAP)
		link->times_starved = 0;
	link->starved_at = jiffies;

	if (may_be_ping(link, len)) {
		link->times_starved++;
	} else if (link->nr_buffers < link->max_buffers && drdma_bounce_allows_growth(link)) {
		WRITE_ONCE(link->starved, true);
		wake_up_all(&link->conn->state_wait);
	}
}

/* A writer is busy. Under conn->lock. */
void drdma_want_rings(struct drdma_conn *conn)
{
	const struct drdma_send_queue *queue = &conn->streams[DRDMA_DATA].out;

	if (conn->rings_wanted ||
	    (conn->rings_grown && drdma_sendq_bytes_wanted(queue) == queue->rings.nr_bytes))
		return;
	WRITE_ONCE(conn->rings_wanted, true);
	wake_up_all(&conn->state_wait);
}

/*
 * Give the data stream rings for all of its buffer, and for as many small bytes
 * as it wants. Return: 0 or -ENOMEM.
 */
int drdma_grow_rings(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;
	struct drdma_send_queue *queue = &conn->streams[DRDMA_DATA].out;
	struct drdma_rings rings;
	u32 nr_bytes;
	int err;

	spin_lock_bh(&conn->lock);
	nr_bytes = drdma_sendq_bytes_wanted(queue);
	spin_unlock_bh(&conn->lock);
	err = drdma_rings_alloc(&rings, queue->limit, nr_bytes, link->node);

	spin_lock_bh(&conn->lock);
	/* The thread of another path may have been quicker. */
	if (!err && (!conn->rings_grown || rings.nr_bytes > queue->rings.nr_bytes)) {
		drdma_sendq_exchange_rings(queue, &rings);
		WRITE_ONCE(conn->rings_grown, true);
		wake_up_all(&conn->write_wait);
		wake_up_all(&conn->state_wait);
	}
	conn->rings_denied = err && (!conn->rings_grown || nr_bytes > queue->rings.nr_bytes);
	WRITE_ONCE(conn->rings_wanted, false);
	drdma_transmit(conn);
	spin_unlock_bh(&conn->lock);
	drdma_rings_free(&rings);
	return err;
}

/* A writer that is under way counts on its room, and on its spare page. */
static void shrink_rings(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;
	struct drdma_stream *data = &conn->streams[DRDMA_DATA];
	struct drdma_stream *control = &conn->streams[DRDMA_CONTROL];
	u32 size = min(data->out.limit, DRDMA_IDLE_RING_SIZE);
	struct drdma_rings rings;

	if (!READ_ONCE(conn->rings_grown) || drdma_rings_alloc(&rings, size, 0, link->node))
		return;

	spin_lock_bh(&conn->lock);
	if (!data->more && !control->more && drdma_sendq_all_acked(&data->out)) {
		drdma_sendq_exchange_rings(&data->out, &rings);
		drdma_stream_drop_spare(data);
		drdma_stream_drop_spare(control);
		WRITE_ONCE(conn->rings_grown, false);
	}
	spin_unlock_bh(&conn->lock);
	drdma_rings_free(&rings);
}

static bool wants_more(const struct drdma_link *link)
{
	return READ_ONCE(link->starved) || READ_ONCE(link->slots_wanted) ||
	       READ_ONCE(link->conn->rings_wanted);
}

static int add_within_share(struct drdma_link *link, unsigned int count,
			    int (*add)(struct drdma_link *link, unsigned int count, gfp_t gfp))
{
	int err = 0;

	while (!err && count-- && drdma_bounce_allows_growth(link))
		err = add(link, 1, GFP_GROW);
	return err;
}

/* Receives are doubled. Slots are small, and go to their limit at once. Return: 0 or -ENOMEM. */
static int grow(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;
	bool receives = READ_ONCE(link->starved), slots = READ_ONCE(link->slots_wanted);
	bool rings = READ_ONCE(conn->rings_wanted);
	unsigned int have = READ_ONCE(link->nr_buffers);
	int err = 0;

	if (receives && !drdma_device_is_short(link->device))
		err = add_within_share(link, min(have, link->max_buffers - have),
				       drdma_buffers_add);
	if (slots && add_within_share(link, link->max_slots - link->nr_slots, drdma_slots_add))
		err = -ENOMEM;
	if (rings)
		err = drdma_grow_rings(link) ?: err;

	spin_lock_bh(&conn->lock);
	link->starved &= !receives;
	link->slots_wanted &= !slots;
	drdma_transmit(conn);
	spin_unlock_bh(&conn->lock);
	return err;
}

static bool is_dead(const struct drdma_link *link)
{
	return READ_ONCE(link->state) == DRDMA_LINK_DEAD;
}

static void pause_after_failure(struct drdma_link *link)
{
	wait_event_idle_timeout(link->conn->state_wait, is_dead(link), PAUSE_AFTER_FAILURE);
}

static void shrink_if_idle(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;
	bool sends_little;
	u32 written;

	spin_lock_bh(&conn->lock);
	written = conn->streams[DRDMA_DATA].out.tail.seq +
		  conn->streams[DRDMA_CONTROL].out.tail.seq;
	sends_little = written - link->frames_written < IDLE_FRAMES;
	link->frames_written = written;
	if (sends_little)
		drdma_slots_shrink(link);
	if (link->recent_frames < IDLE_FRAMES)
		drdma_shrink_receives(link);
	link->recent_frames = 0;
	drdma_transmit(conn);
	spin_unlock_bh(&conn->lock);

	if (sends_little)
		shrink_rings(link);
}

static bool has_grown(const struct drdma_link *link)
{
	return READ_ONCE(link->nr_buffers) > DRDMA_MIN_RECEIVES ||
	       link->nr_slots > DRDMA_MIN_SEND_SLOTS || READ_ONCE(link->conn->rings_grown);
}

static bool has_work(const struct drdma_link *link, bool had_grown)
{
	return wants_more(link) || is_dead(link) || (!had_grown && has_grown(link));
}

/* Until the link dies. One that has nothing to give back sleeps without a timer. */
void drdma_tend(struct drdma_link *link)
{
	while (drdma_link_wait(link, DRDMA_LINK_UP)) {
		bool grown = has_grown(link);

		if (!wait_event_idle_timeout(link->conn->state_wait, has_work(link, grown),
					     grown ? IDLE_TIME : MAX_SCHEDULE_TIMEOUT))
			shrink_if_idle(link);
		else if (wants_more(link) && grow(link))
			pause_after_failure(link);
	}
}

/* Instead of drdma_tend(), for a link whose receives and slots are fixed. */
void drdma_tend_rings(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;

	while (drdma_link_wait(link, DRDMA_LINK_UP)) {
		wait_event_idle(conn->state_wait, READ_ONCE(conn->rings_wanted) || is_dead(link));
		if (!is_dead(link) && drdma_grow_rings(link))
			pause_after_failure(link);
	}
}
