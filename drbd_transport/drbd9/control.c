// SPDX-License-Identifier: GPL-2.0-only
/* What DRBD 9 is told unasked: control packets, silence, the loss of the link. */
#include "transport.h"

static void ping_timer_expired(struct timer_list *timer)
{
	struct rdma_transport *rdma = container_of(timer, struct rdma_transport, ping_timer);

	/* If it is pending again, a packet arrived just now. */
	if (!timer_pending(timer))
		drbd_control_event(&rdma->base, TIMEOUT);
}

static void restart_ping_timer(struct rdma_transport *rdma)
{
	lockdep_assert_held(&rdma->ping_lock);
	if (rdma->connected && rdma->control_timeout != MAX_SCHEDULE_TIMEOUT)
		mod_timer(&rdma->ping_timer, jiffies + rdma->control_timeout);
	else
		timer_delete(&rdma->ping_timer);
}

void rdma_tr_control_init(struct rdma_transport *rdma)
{
	spin_lock_init(&rdma->ping_lock);
	timer_setup(&rdma->ping_timer, ping_timer_expired, 0);
	WRITE_ONCE(rdma->control_timeout, MAX_SCHEDULE_TIMEOUT);
}

void rdma_tr_control_start(struct rdma_transport *rdma)
{
	rdma->packet_len = 0;
	rdma->garbled = false;

	/* The last session may have left the short timeout of a ping. DRBD sets a new one. */
	spin_lock_bh(&rdma->ping_lock);
	rdma->control_timeout = MAX_SCHEDULE_TIMEOUT;
	WRITE_ONCE(rdma->connected, true);
	spin_unlock_bh(&rdma->ping_lock);

	drdma_start_control(conn_of(rdma));
}

/* DRBD's ping work may still call set_rcvtimeo(); that then starts no timer. */
void rdma_tr_control_stop(struct rdma_transport *rdma)
{
	spin_lock_bh(&rdma->ping_lock);
	WRITE_ONCE(rdma->connected, false);
	spin_unlock_bh(&rdma->ping_lock);
	timer_delete_sync(&rdma->ping_timer);
}

void rdma_tr_set_rcvtimeo(struct drbd_transport *transport, enum drbd_stream stream, long timeout)
{
	struct rdma_transport *rdma = to_rdma(transport);

	if (stream == DATA_STREAM) {
		WRITE_ONCE(rdma->data_timeout, timeout);
		return;
	}
	spin_lock_bh(&rdma->ping_lock);
	WRITE_ONCE(rdma->control_timeout, timeout);
	restart_ping_timer(rdma);
	spin_unlock_bh(&rdma->ping_lock);
}

long rdma_tr_get_rcvtimeo(struct drbd_transport *transport, enum drbd_stream stream)
{
	struct rdma_transport *rdma = to_rdma(transport);

	return stream == DATA_STREAM ? READ_ONCE(rdma->data_timeout) :
				       READ_ONCE(rdma->control_timeout);
}

/* Before connect() has returned, the receiver finds out by reading. */
void rdma_tr_broken(void *owner)
{
	struct rdma_transport *rdma = owner;

	if (READ_ONCE(rdma->connected))
		drbd_control_event(&rdma->base, CLOSED_BY_PEER);
}

/*
 * Return: the size of the packet of which @len bytes are at hand; while its
 * header is incomplete, a lower bound above @len; SIZE_MAX if it is none.
 */
static size_t packet_size(const void *bytes, size_t len)
{
	union {
		__be32 magic;
		struct p_header80 v80;
		struct p_header95 v95;
		struct p_header100 v100;
	} header = {};
	size_t header_size, body_size;

	if (len < sizeof(header.magic))
		return sizeof(header.magic);
	memcpy(&header, bytes, min(len, sizeof(header)));

	/* DRBD declares these big-endian fields as plain integers. */
	if (be32_to_cpu(header.magic) == DRBD_MAGIC_100) {
		header_size = sizeof(header.v100);
		body_size = be32_to_cpu((__force __be32)header.v100.length);
	} else if (be32_to_cpu(header.magic) >> 16 == DRBD_MAGIC_BIG) {
		header_size = sizeof(header.v95);
		body_size = be32_to_cpu((__force __be32)header.v95.length);
	} else if (be32_to_cpu(header.magic) == DRBD_MAGIC) {
		header_size = sizeof(header.v80);
		body_size = be16_to_cpu((__force __be16)header.v80.length);
	} else {
		return SIZE_MAX;
	}
	if (len < header_size)
		return header_size;
	return body_size > MAX_CONTROL_PACKET - header_size ? SIZE_MAX : header_size + body_size;
}

/* DRBD leaves bytes over only when it is dropping the connection. */
static void deliver(struct rdma_transport *rdma, const void *bytes, size_t len)
{
	struct drbd_const_buffer buffer = { .buffer = bytes, .avail = len };

	drbd_control_data_ready(&rdma->base, &buffer);
}

static size_t deliver_whole_packets(struct rdma_transport *rdma, const void *bytes, size_t len)
{
	size_t size, whole = 0;

	while ((size = packet_size(bytes + whole, len - whole)) <= len - whole)
		whole += size;
	if (whole)
		deliver(rdma, bytes, whole);
	return whole;
}

static size_t reassemble(struct rdma_transport *rdma, const void *bytes, size_t len)
{
	size_t size = packet_size(rdma->packet, rdma->packet_len);

	len = min(len, size - rdma->packet_len);
	memcpy(rdma->packet + rdma->packet_len, bytes, len);
	rdma->packet_len += len;

	size = packet_size(rdma->packet, rdma->packet_len);
	if (size == SIZE_MAX) {
		rdma->garbled = true;
		drdma_conn_abort(conn_of(rdma), "the peer sent control bytes that are no packet");
	} else if (size == rdma->packet_len) {
		deliver(rdma, rdma->packet, size);
		rdma->packet_len = 0;
	}
	return len;
}

/* DRBD's own area for split packets is smaller than some, so give it only whole ones. */
void rdma_tr_control_data(void *owner, const void *bytes, size_t len)
{
	struct rdma_transport *rdma = owner;

	spin_lock_bh(&rdma->ping_lock);
	restart_ping_timer(rdma);
	spin_unlock_bh(&rdma->ping_lock);

	while (len && !rdma->garbled) {
		size_t used = rdma->packet_len ? 0 : deliver_whole_packets(rdma, bytes, len);

		if (!used)
			used = reassemble(rdma, bytes, len);
		bytes += used;
		len -= used;
	}
}
