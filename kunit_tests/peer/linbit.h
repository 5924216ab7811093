/* SPDX-License-Identifier: GPL-2.0-only */
/* The peer in the part of LINBIT's transport, on one link. */
#ifndef DRDMA_TEST_LINBIT_H
#define DRDMA_TEST_LINBIT_H

#include "scene.h"

#define GRANT 0x80000000
#define KIND(id) ((u32)(id) << 30)

struct linbit {
	struct peer *peer;
	u32 credits[DRDMA_NR_STREAMS];
	u32 engine_credits[DRDMA_NR_STREAMS];
	u32 grants; /* that the engine has sent */

	/* What the engine has sent on this link */
	struct {
		u32 messages;
		size_t len;
		size_t sizes[PEER_RECEIVES];
	} streams[DRDMA_NR_STREAMS];
};

struct linbit *linbit_create(struct kunit *test, struct peer *peer);
struct linbit *linbit_poll(struct kunit *test, struct linbit *linbit);
void linbit_grant(struct kunit *test, struct linbit *linbit, u32 data, u32 control);
void linbit_force(struct kunit *test, struct linbit *linbit, enum drdma_stream_id id, u32 number,
		  size_t position, size_t len);
void linbit_send(struct kunit *test, struct linbit *linbit, enum drdma_stream_id id, u32 number,
		 size_t position, size_t len);

#endif
