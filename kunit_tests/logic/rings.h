/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef DRDMA_TEST_RINGS_H
#define DRDMA_TEST_RINGS_H

#include <kunit/test.h>

#include "stream/sendbuf.h"

static inline void resize_rings(struct kunit *test, struct drdma_sendbuf *queue, u32 size)
{
	struct drdma_rings rings;

	KUNIT_ASSERT_EQ(test, drdma_rings_alloc(&rings, size, 0, NUMA_NO_NODE), 0);
	drdma_sendbuf_exchange_rings(queue, &rings);
	drdma_rings_free(&rings);
}

#endif
