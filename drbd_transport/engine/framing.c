// SPDX-License-Identifier: GPL-2.0-only
/* Which protocol a peer speaks, and having that one transmit, now or by a deadline. */
#include "connection.h"
#include "framing.h"
#include "link.h"

/*
 * LINBIT's transport sends no private data, which the fabric may pad with zeros.
 * It needs immediate data, which iWARP lacks. And it reads by the page, so only
 * nodes with pages of its message size can be sure to send what it reads right.
 */
static bool is_linbit(struct rdma_cm_id *cm_id, const void *data, size_t len)
{
	return !(data && memchr_inv(data, 0, len)) && PAGE_SIZE == DRDMA_LINBIT_MESSAGE_SIZE &&
	       !rdma_protocol_iwarp(cm_id->device, cm_id->port_num);
}

/*
 * As drdma_hello_decode(), for a request or a reply. LINBIT's transport counts as
 * having sent a hello of version 0 that wins every crossing: it refuses requests
 * while its own is pending.
 */
enum drdma_refusal drdma_framing_read_hello(struct rdma_cm_id *cm_id, const void *data, size_t len,
					    struct drdma_hello *hello)
{
	if (!is_linbit(cm_id, data, len))
		return drdma_hello_decode(hello, data, len);
	*hello = (struct drdma_hello){
		.session = U64_MAX,
		.features = DRDMA_FEATURE_JOIN,
		.frame_size = DRDMA_LINBIT_MESSAGE_SIZE,
		.service = DRDMA_SERVICE_DRBD9,
	};
	return DRDMA_ACCEPTED;
}

const struct drdma_framing *drdma_framing_of(const struct drdma_hello *hello)
{
	return drdma_hello_is_implied(hello) ? &drdma_linbit_framing : &drdma_native_framing;
}

/* Under conn->lock, like all below */
static void report_levels(struct drdma_conn *conn)
{
	struct drdma_levels levels;

	if (!conn->ops->levels_changed)
		return;
	drdma_conn_levels_locked(conn, &levels);
	conn->ops->levels_changed(conn->owner, &levels);
}

/* Called after any change that bears on what can be sent. */
void drdma_transmit(struct drdma_conn *conn)
{
	enum drdma_wait wait;

	lockdep_assert_held(&conn->lock);
	if (conn->state != DRDMA_CONN_UP)
		return;
	wait = conn->terms.framing->transmit(conn);
	report_levels(conn);
	if (!wait && !drdma_sendq_has_room(&conn->streams[DRDMA_DATA].out))
		wait = conn->rings_denied ? DRDMA_WAIT_MEMORY : DRDMA_WAIT_SEND_BUFFER;
	if (conn->state == DRDMA_CONN_UP)
		drdma_conn_set_wait(conn, wait);
}

/*
 * Not timer_reduce(): a distant timer fires up to an eighth late, and would hold
 * back a near deadline that falls into that time.
 * Return: whether @deadline is still ahead; drdma_transmit() then runs by it.
 */
bool drdma_transmit_by(struct drdma_conn *conn, unsigned long deadline)
{
	struct timer_list *timer = &conn->transmit_timer;
	long distance = deadline - jiffies;
	unsigned long latest = deadline + distance / 8;

	if (distance <= 0)
		return false;
	if (!timer_pending(timer) ||
	    (deadline != timer->expires && time_before(latest, conn->timer_latest))) {
		mod_timer(timer, deadline);
		conn->timer_latest = latest;
	}
	return true;
}

/* For callers that drdma_transmit() may have called */
void drdma_transmit_soon(struct drdma_conn *conn)
{
	mod_timer(&conn->transmit_timer, jiffies);
	conn->timer_latest = jiffies;
}

/* Test a link that is in doubt. */
void drdma_probe(struct drdma_link *link)
{
	lockdep_assert_held(&link->conn->lock);
	link->framing->probe(link);
}

void drdma_transmit_timer(struct timer_list *timer)
{
	struct drdma_conn *conn = container_of(timer, struct drdma_conn, transmit_timer);

	spin_lock_bh(&conn->lock);
	drdma_transmit(conn);
	spin_unlock_bh(&conn->lock);
}
