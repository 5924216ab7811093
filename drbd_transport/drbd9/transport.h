/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_DRBD9_TRANSPORT_H
#define DRDMA_DRBD9_TRANSPORT_H

#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/timer.h>

#include "compat.h"
#include "drbd_rdma.h"
#include "drbd_rdma_compat.h"

/* DRBD's largest control packet has 48 bytes. */
#define MAX_CONTROL_PACKET 256

struct rdma_transport {
	struct drbd_transport base; /* DRBD allocates us, and needs it first */
	struct drdma_conn __rcu *conn; /* NULL without memory, or once destroyed */
	const char *name; /* @conn's; DRBD frees its log_prefix when the resource is renamed */
	long send_timeout;

	/* The receiver thread's */
	long data_timeout;
	u8 scratch[DRBD_SOCKET_BUFFER_SIZE] __aligned(8); /* what recv() points its caller to */
	size_t scratch_len;
	bool reported_end;
	u64 throttled_until; /* jiffies_64; drbd_alloc_pages() has lately slept at max-buffers */

	spinlock_t ping_lock; /* guards the next three */
	struct timer_list ping_timer;
	long control_timeout;
	bool connected;

	/* For ops->control_data(), whose calls never overlap */
	u8 packet[MAX_CONTROL_PACKET] __aligned(8);
	size_t packet_len;
	bool garbled;
};

static inline struct rdma_transport *to_rdma(struct drbd_transport *transport)
{
	return container_of(transport, struct rdma_transport, base);
}

/*
 * For callers that DRBD orders against free(DESTROY_TRANSPORT) by a mutex or by
 * being the receiver thread, and for the engine's callbacks.
 */
static inline struct drdma_conn *conn_of(struct rdma_transport *rdma)
{
	return rcu_dereference_protected(rdma->conn, true);
}

/* control.c */
void rdma_tr_control_init(struct rdma_transport *rdma);
void rdma_tr_control_start(struct rdma_transport *rdma);
void rdma_tr_control_stop(struct rdma_transport *rdma);
void rdma_tr_control_data(void *owner, const void *bytes, size_t len);
void rdma_tr_broken(void *owner);
void rdma_tr_set_rcvtimeo(struct drbd_transport *transport, enum drbd_stream stream, long timeout);
long rdma_tr_get_rcvtimeo(struct drbd_transport *transport, enum drbd_stream stream);

/* io.c */
int rdma_tr_send_page(struct drbd_transport *transport, enum drbd_stream stream, struct page *page,
		      int offset, size_t size, unsigned int msg_flags);
int rdma_tr_send_bio(struct drbd_transport *transport, struct bio *bio, unsigned int msg_flags);
int rdma_tr_send_zc_bio(struct drbd_transport *transport, struct bio *bio);
bool rdma_tr_hint(struct drbd_transport *transport, enum drbd_stream stream,
		  enum drbd_tr_hints hint);
int rdma_tr_recv(struct drbd_transport *transport, enum drbd_stream stream, void **buf, size_t size,
		 int flags);
int rdma_tr_receive_result(struct rdma_transport *rdma, ssize_t ret);

/* payload.c has this, or the rdma_tr_recv_bio() of compat.h */
struct drbd_page_chain_head;
int rdma_tr_recv_pages(struct drbd_transport *transport, struct drbd_page_chain_head *chain,
		       size_t size);

#endif
