// SPDX-License-Identifier: GPL-2.0-only
/*
 * Fitting memory to the load, in a path's thread: receives, sends, and the data
 * stream's rings. The least of each is enough to make progress.
 */
#include "native.h"

/* A link with fewer frames in this time gives back what it has grown by. */
#define IDLE_TIME (5 * HZ)
#define IDLE_FRAMES 16
/* Growing only adds speed, so do not fight for the memory. */
#define GFP_GROW (GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN)
#define PAUSE_AFTER_FAILURE HZ
/* Of DRDMA_PING_FRAMES: two bare headers, and then nothing for a second */
#define PING_BYTES 32
#define PING_GAP (HZ / 2)

static bool may_be_ping(const struct drdma_link *link, u32 len)
{
	/* With this one. If they are all that the peer may send, no other follows. */
	u32 unread = link->qp.rq.nr_buffers - drdma_credits_waiting(&native(link)->credits);

	return len <= PING_BYTES && unread <= DRDMA_PING_FRAMES &&
	       native(link)->tune.times_starved < DRDMA_PING_FRAMES;
}

/* Ask the peer to use up the receives above the minimum. Under conn->lock; then transmit. */
void drdma_shrink_receives(struct drdma_link *link)
{
	if (!native(link)->credits.shrinking && drdma_credits_shrink(&native(link)->credits))
		drdma_owe_frame(link, false);
}

/*
 * A frame of @len bytes has come; if @starved, with the peer's last credit. Pings that cross
 * do that too, and must not keep an idle link growing and shrinking. Under conn->lock.
 */
void drdma_autotune_received(struct drdma_link *link, u32 len, bool starved)
{
	struct drdma_autotune *tune = &native(link)->tune;
	struct drdma_qp *qp = &link->qp;

	tune->recent_frames++;
	if (drdma_device_is_short(qp->user.device)) {
		drdma_shrink_receives(link);
		return;
	}
	if (!starved)
		return;
	if (jiffies - tune->starved_at > PING_GAP)
		tune->times_starved = 0;
	tune->starved_at = jiffies;

	if (may_be_ping(link, len)) {
		tune->times_starved++;
	} else if (qp->rq.nr_buffers < qp->attr.max_buffers && drdma_qp_may_grow(qp)) {
		WRITE_ONCE(tune->starved, true);
		wake_up_all(&link->conn->state_wait);
	}
}

static bool wants_more(const struct drdma_link *link)
{
	return READ_ONCE(native(link)->tune.starved) || READ_ONCE(link->sender.wants_sends) ||
	       READ_ONCE(link->session->rings.wanted);
}

static int double_receives(struct drdma_link *link)
{
	unsigned int have = READ_ONCE(link->qp.rq.nr_buffers);
	unsigned int count = min(have, link->qp.attr.max_buffers - have);

	while (count-- && drdma_qp_may_grow(&link->qp)) {
		if (drdma_recv_grow(link, 1, GFP_GROW))
			return -ENOMEM;
		spin_lock_bh(&link->conn->lock);
		drdma_credits_add_posted(&native(link)->credits, 1);
		spin_unlock_bh(&link->conn->lock);
	}
	return 0;
}

/* Return: 0 or -ENOMEM. */
static int grow_queues(struct drdma_link *link)
{
	bool receives = READ_ONCE(native(link)->tune.starved);
	bool sends = READ_ONCE(link->sender.wants_sends);
	bool rings = READ_ONCE(link->session->rings.wanted);
	int err = 0;

	if (receives && !drdma_device_is_short(link->qp.user.device))
		err = double_receives(link);
	if (sends)
		err = drdma_send_grow(link, GFP_GROW) ?: err;
	if (rings)
		err = drdma_rings_grow(link) ?: err;

	spin_lock_bh(&link->conn->lock);
	native(link)->tune.starved &= !receives;
	drdma_transmit(link->conn);
	spin_unlock_bh(&link->conn->lock);
	return err;
}

static void shrink_if_idle(struct drdma_link *link)
{
	struct drdma_stream *streams = link->session->streams;
	struct drdma_autotune *tune = &native(link)->tune;
	bool sends_little;
	u32 written;

	spin_lock_bh(&link->conn->lock);
	written = streams[DRDMA_DATA].out.tail.seq + streams[DRDMA_CONTROL].out.tail.seq;
	sends_little = written - tune->frames_written < IDLE_FRAMES;
	tune->frames_written = written;
	if (sends_little)
		drdma_send_shrink(link);
	/* The request takes a credit, and a ping that is under way leaves none to spare. */
	if (tune->recent_frames < IDLE_FRAMES && !(sends_little && link->qp.sq.posted))
		drdma_shrink_receives(link);
	tune->recent_frames = 0;
	drdma_transmit(link->conn);
	spin_unlock_bh(&link->conn->lock);

	if (sends_little)
		drdma_rings_shrink(link);
}

static bool has_grown(const struct drdma_link *link)
{
	return READ_ONCE(link->qp.rq.nr_buffers) > DRDMA_MIN_RECEIVES ||
	       link->qp.sq.nr_sends > DRDMA_MIN_SENDS || READ_ONCE(link->session->rings.grown);
}

static bool has_work(const struct drdma_link *link, bool had_grown)
{
	return wants_more(link) || drdma_link_is_dead(link) || (!had_grown && has_grown(link));
}

/* Until the link dies. One that has nothing to give back sleeps without a timer. */
void drdma_autotune(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;

	while (drdma_link_wait(link, DRDMA_LINK_UP)) {
		bool grown = has_grown(link);

		if (!wait_event_idle_timeout(conn->state_wait, has_work(link, grown),
					     grown ? IDLE_TIME : MAX_SCHEDULE_TIMEOUT))
			shrink_if_idle(link);
		else if (wants_more(link) && grow_queues(link))
			wait_event_idle_timeout(conn->state_wait, drdma_link_is_dead(link),
						PAUSE_AFTER_FAILURE);
	}
}
