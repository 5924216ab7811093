// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which native frames go out when, and on which link. All of it runs under conn->lock.
 *
 * Within the time that DRBD gives a ping, a dead link looks like a slow one. So
 * sending again is no verdict: a stalled link is only avoided until it moves.
 */
#include "connection.h"
#include "device.h"
#include "framing.h"
#include "link.h"
#include "receive.h"
#include "report.h"
#include "schedule.h"
#include "send.h"
#include "session.h"

/* The longest that a partial frame waits for more bytes */
#define HOLD_TIME msecs_to_jiffies(10)

static bool has_choice(const struct drdma_conn *conn)
{
	return !list_is_singular(&conn->links);
}

static bool is_usable(const struct drdma_link *link)
{
	return link->conn->usable_links & link->bit;
}

static bool is_sending(const struct drdma_link *link)
{
	return link->conn->sending_links & link->bit;
}

static bool can_send(const struct drdma_link *link, enum drdma_stream_id id)
{
	return !list_empty(&link->free_slots) && drdma_credits_allow(&link->credits, id);
}

static void ask(struct drdma_link *link)
{
	link->frame_due = true;
	link->due_flags |= DRDMA_FLAG_ASK;
}

/* Return: whether the link still has time; drdma_transmit() then runs when that is up. */
static bool wait_for_progress(struct drdma_link *link)
{
	unsigned long least = max(link->conn->params.resend_after, 2 * DRDMA_ACK_DELAY);

	return !drdma_health_backlog(&link->health) ||
	       drdma_transmit_by(link->conn, drdma_health_stalls_at(&link->health, least));
}

/* A link that the peer owes no answer may be dead all the same. */
static void test_if_doubtful(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;

	if (drdma_health_backlog(&link->health))
		return;
	if (!can_send(link, DRDMA_CONTROL)) {
		/* Its own grants have used it up, so the question may never go out. */
		drdma_health_await(&link->health, link->credits.sent, jiffies);
		ask(link);
	} else if (!drdma_transmit_by(conn, link->health.since + conn->params.heartbeat)) {
		ask(link);
	}
}

/*
 * If no link moves, the fault may be the peer's, and DRBD's timeouts decide.
 * Giving one up may end the session.
 * Return: the bits of the links that are to carry frames.
 */
static u32 judge_links(struct drdma_conn *conn)
{
	struct drdma_link *link, *next;
	u32 moving = 0;

	list_for_each_entry(link, &conn->links, session_node) {
		test_if_doubtful(link);
		if (wait_for_progress(link))
			moving |= link->bit;
	}
	if (!moving)
		return conn->link_bits;

	list_for_each_entry_safe(link, next, &conn->links, session_node) {
		if (!(moving & link->bit) &&
		    !drdma_transmit_by(conn, link->health.since + conn->params.timeout))
			drdma_link_fail_locked(link, -ETIMEDOUT, "nothing got through in time");
		if (conn->state != DRDMA_CONN_UP)
			break;
	}
	return moving;
}

/* Among equals the first, which is the one that has waited longest for data. */
static struct drdma_link *less_busy(struct drdma_link *best, struct drdma_link *link)
{
	if (best && drdma_health_backlog(&best->health) <= drdma_health_backlog(&link->health))
		return best;
	return link;
}

/*
 * DRBD uncorks whenever its sender is idle, so corking alone batches little.
 * Data therefore also waits while an earlier partial frame is on its way.
 */
static bool should_fill(struct drdma_link *link, enum drdma_stream_id id,
			const struct drdma_out_frame *frame)
{
	const struct drdma_stream *stream = &link->conn->streams[id];

	return drdma_sendq_is_partial(&stream->out, frame) && !frame->pushed &&
	       (stream->corked || stream->more || (id == DRDMA_DATA && link->partials_posted)) &&
	       drdma_transmit_by(link->conn, frame->opened + HOLD_TIME);
}

static bool add_frame(struct drdma_link *link, enum drdma_stream_id id,
		      struct drdma_out_frame *frame)
{
	if (drdma_send_add(link, id, frame))
		return true;
	/* Bounce buffers have run out. Have receives make room, and try again. */
	WRITE_ONCE(link->device->mapping_failed_at, jiffies);
	drdma_shrink_receives(link);
	drdma_transmit_by(link->conn, jiffies + DRDMA_MAPPING_RETRY);
	return false;
}

/*
 * A link carries all unacknowledged control or none. So no control frame waits
 * behind a gap, where it would keep a receive that the missing one needs.
 */
static void add_control_to(struct drdma_link *link)
{
	struct drdma_send_queue *queue = &link->conn->streams[DRDMA_CONTROL].out;
	struct drdma_out_frame *frame;

	while ((frame = drdma_sendq_frame(queue, link->next_control)) &&
	       can_send(link, DRDMA_CONTROL) && !should_fill(link, DRDMA_CONTROL, frame) &&
	       add_frame(link, DRDMA_CONTROL, frame))
		link->next_control++;
}

/* Control keeps to one link while any is under way; once overdue, it takes all. */
static void add_control(struct drdma_conn *conn)
{
	struct drdma_send_queue *queue = &conn->streams[DRDMA_CONTROL].out;
	struct drdma_out_frame *oldest = drdma_sendq_frame(queue, queue->acked.seq);
	struct drdma_link *link, *best = NULL;
	bool overdue;

	if (!oldest)
		return;
	overdue = has_choice(conn) &&
		  !drdma_transmit_by(conn, oldest->opened + conn->params.resend_after);
	list_for_each_entry(link, &conn->links, session_node) {
		if (!(overdue ? is_usable(link) : is_sending(link)))
			continue;
		if (overdue)
			add_control_to(link);
		else if (!best || link->next_control == best->next_control)
			best = less_busy(best, link);
		else if (drdma_before(best->next_control, link->next_control))
			best = link;
	}
	if (best)
		add_control_to(best);
}

/* Is it from before a link with smaller frames joined? */
static bool is_oversized(const struct drdma_conn *conn, const struct drdma_out_frame *frame)
{
	return frame->nr_units > conn->streams[DRDMA_DATA].out.max_units;
}

/* An oversized frame takes any link that it fits, whatever the policy. */
static bool would_take(const struct drdma_link *link, const struct drdma_out_frame *frame)
{
	if (is_oversized(link->conn, frame))
		return is_usable(link) && frame->nr_units <= link->max_units;
	return link->wants_data;
}

static struct drdma_link *link_for_data(struct drdma_conn *conn,
					const struct drdma_out_frame *frame, bool oldest)
{
	struct drdma_link *link, *best = NULL;

	list_for_each_entry(link, &conn->links, session_node)
		if (would_take(link, frame) && link->data_posted < link->data_depth &&
		    !list_empty(&link->free_slots) &&
		    drdma_credits_allow_data(&link->credits, oldest))
			best = less_busy(best, link);
	return best;
}

/* The oldest unacknowledged frame has found no link. */
static void ask_for_credits(struct drdma_conn *conn)
{
	const struct drdma_send_queue *queue = &conn->streams[DRDMA_DATA].out;
	struct drdma_link *link;
	unsigned long pause;

	/*
	 * If frames behind a gap hold all the receives they may, the one that fills it
	 * needs every other credit, and the peer does not grant a single one unasked.
	 * Or the grant was lost with its link, and one that stands by has to take over.
	 */
	if (queue->acked.seq != queue->next)
		pause = HOLD_TIME;
	else if (conn->sending_links != conn->usable_links)
		pause = max(conn->params.resend_after, HOLD_TIME);
	else
		return;

	list_for_each_entry(link, &conn->links, session_node)
		if (is_usable(link) && !drdma_credits_allow_data(&link->credits, true) &&
		    !drdma_health_backlog(&link->health) &&
		    !drdma_transmit_by(conn, link->health.since + pause))
			ask(link);
}

static enum drdma_wait why_no_link(struct drdma_conn *conn, bool oldest)
{
	struct drdma_link *link;

	list_for_each_entry(link, &conn->links, session_node)
		if (is_sending(link) && drdma_credits_allow_data(&link->credits, oldest))
			return DRDMA_WAIT_QUEUE;
	return DRDMA_WAIT_PEER;
}

/* First what no usable link has carried, then what is new. Return: what holds the rest back. */
static enum drdma_wait add_data(struct drdma_conn *conn)
{
	struct drdma_send_queue *queue = &conn->streams[DRDMA_DATA].out;
	struct drdma_out_frame *frame;
	bool unmapped = false;

	while ((frame = drdma_sendq_peek(queue, conn->usable_links))) {
		bool oldest = frame->start.seq == queue->acked.seq;
		struct drdma_link *link = link_for_data(conn, frame, oldest);

		if (!link && oldest)
			ask_for_credits(conn);
		if (!link)
			return unmapped ? DRDMA_WAIT_MEMORY : why_no_link(conn, oldest);
		if (should_fill(link, DRDMA_DATA, frame))
			return DRDMA_WAIT_NONE;
		unmapped = !add_frame(link, DRDMA_DATA, frame);
		if (unmapped && is_oversized(conn, frame))
			return DRDMA_WAIT_MEMORY;
		if (unmapped)
			link->wants_data = false;
		else
			list_move_tail(&link->session_node, &conn->links);
	}
	return queue->next == queue->tail.seq ? DRDMA_WAIT_NONE : DRDMA_WAIT_PEER;
}

/* Each link tells the grants for itself, as what another has told may be lost. */
static bool empty_frame_due(struct drdma_link *link)
{
	struct drdma_conn *conn = link->conn;
	unsigned int i;

	for (i = 0; i < DRDMA_NR_STREAMS; i++)
		if (drdma_recvq_grant_due(&conn->streams[i].in, link->told_grant[i]))
			return true;
	return link->frame_due || drdma_credits_frame_due(&link->credits) ||
	       (link->owes_ack && !drdma_transmit_by(conn, link->ack_deadline));
}

static void finish_batch(struct drdma_link *link)
{
	while (can_send(link, DRDMA_NO_STREAM) && empty_frame_due(link))
		drdma_send_add(link, DRDMA_NO_STREAM, NULL);
	drdma_send_post(link);
}

static void begin_batch(struct drdma_link *link)
{
	u32 acked = link->conn->streams[DRDMA_CONTROL].out.acked.seq;

	if (drdma_before(link->next_control, acked))
		link->next_control = acked;
	/* Refilling from half empty, not at each completion, makes for longer chains. */
	link->wants_data = is_sending(link) && link->data_posted <= link->data_depth / 2;
}

/* Post whatever can and should go now, in a session that is up. */
enum drdma_wait drdma_schedule_frames(struct drdma_conn *conn)
{
	struct drdma_link *link, *next;
	enum drdma_wait wait;
	u32 usable;

	usable = has_choice(conn) ? judge_links(conn) : conn->link_bits;
	if (conn->state != DRDMA_CONN_UP)
		return DRDMA_WAIT_NONE;
	if (conn->usable_links & ~usable)
		drdma_sendq_rewind(&conn->streams[DRDMA_DATA].out, 0);
	if (conn->usable_links != usable) {
		drdma_session_set_usable(conn, usable);
		drdma_report_changes(conn);
	}

	list_for_each_entry(link, &conn->links, session_node)
		begin_batch(link);
	add_control(conn);
	wait = add_data(conn);
	/* A failed post takes its link off the list, or ends the session. */
	list_for_each_entry_safe(link, next, &conn->links, session_node) {
		finish_batch(link);
		if (conn->state != DRDMA_CONN_UP)
			break;
		/* The link may only now have a backlog. */
		if (link->state == DRDMA_LINK_UP && has_choice(conn))
			wait_for_progress(link);
	}
	return wait;
}

/* Send a frame that the peer has to answer: a greeting, or a test of a doubtful link. */
void drdma_schedule_question(struct drdma_link *link)
{
	if (link->state == DRDMA_LINK_UP) {
		ask(link);
		drdma_transmit(link->conn);
	} else if (link->state == DRDMA_LINK_GREETING) {
		ask(link);
		finish_batch(link);
	}
}
