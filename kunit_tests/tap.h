/* SPDX-License-Identifier: GPL-2.0-only */
/* A tap on a path's queue pair, for as long as a case lasts. */
#ifndef DRDMA_TEST_TAP_H
#define DRDMA_TEST_TAP_H

#include "../drbd_transport/debug/tap.h"
#include "support.h"

static inline void remove_tap(void *tap)
{
	drdma_tap_detach(tap);
}

/* The path has to be up. */
static inline struct drdma_tap *tap_between(struct kunit *test, const struct sockaddr_in *local,
					    const struct sockaddr_in *peer)
{
	struct drdma_tap *tap = test_alloc(test, sizeof(*tap));

	KUNIT_ASSERT_EQ(test, drdma_tap_attach(tap, local->sin_port, peer->sin_port), 0);
	defer(test, remove_tap, tap);
	return tap;
}

static inline struct ib_qp *tapped_qp(struct kunit *test, struct drdma_tap *tap)
{
	struct ib_qp *qp = READ_ONCE(tap->qp);

	KUNIT_ASSERT_NOT_NULL_MSG(test, qp, "the link has ended");
	return qp;
}

#endif
