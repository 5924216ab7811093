/* SPDX-License-Identifier: GPL-2.0-only */
/* The wire format as the peer speaks it: correctly, and only when a case tells it to. */
#ifndef DRDMA_TEST_SCRIPT_H
#define DRDMA_TEST_SCRIPT_H

#include "drbd_rdma_wire.h"
#include "peer.h"

/* Frame n of a stream, counted from 0, has the bytes from n * CHUNK on. */
#define CHUNK 200

/* A session's streams carry this many reference bytes each, one stream behind the other. */
#define STREAM_SIZE SZ_128K

struct script {
	struct peer *peer;
	const u8 *bytes; /* of the streams, in both directions */

	/* What it announces; a case may lower these before it connects. */
	u32 credits;
	u32 grant;
	bool names_join; /* its hello does, so its footers count the frames that arrive */

	/* Counted from 0, not from DRDMA_ORIGIN */
	u32 sent, received;
	u32 engine_credits;
	struct {
		u32 engine_ack, engine_grant;
		u32 frames; /* that have arrived */
		size_t len; /* of those */
	} streams[DRDMA_NR_STREAMS];
};

/* A big-endian field, by its distance from the end of a hello or a frame, and a new value */
struct patch {
	u8 from_end, size;
	u64 value;
};

#define PATCH(type, value, ...)                                                                    \
	{                                                                                          \
		sizeof(type) - offsetof(type, __VA_ARGS__), sizeof_field(type, __VA_ARGS__), value \
	}

void apply_patch(const struct patch *patch, void *end);

struct script *script_create(struct kunit *test, const u8 *bytes);
struct drdma_wire_hello script_hello(struct sockaddr_in address);
const struct drdma_wire_hello *script_engine_hello(struct kunit *test, struct script *script);
void script_greet(struct kunit *test, struct script *script, bool dialled);

struct script *script_poll(struct kunit *test, struct script *script);
u32 script_credits_left(struct kunit *test, struct script *script);
size_t script_build(struct script *script, enum drdma_stream_id id, u32 n, size_t len, u8 flags);
void script_post(struct kunit *test, struct script *script, size_t size);
void script_force(struct kunit *test, struct script *script, enum drdma_stream_id id, u32 n,
		  u8 flags);
void script_send(struct kunit *test, struct script *script, enum drdma_stream_id id, u32 n,
		 u8 flags);
void script_await_ack(struct kunit *test, struct script *script, enum drdma_stream_id id, u32 n);

#endif
