/* SPDX-License-Identifier: GPL-2.0-only */
/* One end of a queue pair that sends whatever it is given. It knows no protocol. */
#ifndef DRDMA_TEST_PEER_H
#define DRDMA_TEST_PEER_H

#include <rdma/rdma_cm.h>

#include "../loopback.h"

/* Each receive is posted once, so these are all that a peer can ever take. */
#define PEER_RECEIVES 32
#define PEER_RECEIVE_SIZE SZ_8K
#define PEER_SEND_SIZE SZ_128K

struct peer {
	void *out; /* what peer_send() sends */
	u8 private_data[U8_MAX]; /* of the other end's request, reply or rejection */
	u8 private_len;
	struct ib_wc received; /* what peer_receive() last returned */

	struct rdma_cm_id *listener, *cm_id;
	unsigned long events; /* a bit for each type that rdma_cm has reported */
	struct ib_pd *pd;
	struct ib_cq *send_cq, *receive_cq;
	struct ib_qp *qp;
	u64 dma; /* of @out, which the receives follow */
};

struct peer *peer_create(struct kunit *test);
void peer_destroy(struct kunit *test, struct peer *peer);

bool loopback_is_iwarp(struct kunit *test);
bool peer_connect(struct kunit *test, struct peer *peer, struct sockaddr_in from,
		  struct sockaddr_in to, const void *private_data, u8 len);
void peer_listen(struct kunit *test, struct peer *peer, struct sockaddr_in address);
void peer_accept(struct kunit *test, struct peer *peer, const void *private_data, u8 len);
void peer_reject(struct kunit *test, struct peer *peer);
bool peer_was_requested(struct peer *peer);
bool peer_was_dropped(struct peer *peer);
void peer_disconnect(struct peer *peer);

void peer_send(struct kunit *test, struct peer *peer, size_t len);
void peer_send_immediate(struct kunit *test, struct peer *peer, size_t len, u32 immediate);
const void *peer_receive(struct peer *peer, size_t *len);

#endif
