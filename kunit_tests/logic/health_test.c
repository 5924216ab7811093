// SPDX-License-Identifier: GPL-2.0-only
/* Telling a stalled link from a slow one. */
#include "native/health.h"
#include "../support.h"

#define LEAST 16UL
/* So that the clock wraps too */
#define START (-100UL)

static void wait_starts_with_the_first_awaited_frame(struct kunit *test)
{
	struct drdma_health health;

	drdma_health_init(&health, START);
	drdma_health_await(&health, DRDMA_ORIGIN + 1, START + 90);
	drdma_health_await(&health, DRDMA_ORIGIN + 2, START + 99);
	KUNIT_EXPECT_EQ(test, drdma_health_backlog(&health), 2);
	KUNIT_EXPECT_EQ(test, drdma_health_stalls_at(&health, LEAST), START + 90 + LEAST);

	/* A frame from the peer that counts nothing new is no progress. */
	KUNIT_EXPECT_NULL(test, drdma_health_confirm(&health, 0xff00, DRDMA_ORIGIN + 3, 0));
	KUNIT_EXPECT_EQ(test, drdma_health_stalls_at(&health, LEAST), START + 90 + LEAST);

	KUNIT_EXPECT_NULL(test, drdma_health_confirm(&health, 0xff01, DRDMA_ORIGIN + 3, 1));
	KUNIT_EXPECT_EQ(test, drdma_health_stalls_at(&health, LEAST), 1 + LEAST);
	KUNIT_EXPECT_NULL(test, drdma_health_confirm(&health, 0xff03, DRDMA_ORIGIN + 3, 2));
	KUNIT_EXPECT_EQ(test, drdma_health_backlog(&health), 0);
}

static void impossible_count_is_refused(struct kunit *test)
{
	struct drdma_health health;

	drdma_health_init(&health, START);
	KUNIT_EXPECT_NOT_NULL(test, drdma_health_confirm(&health, 0xff03, DRDMA_ORIGIN + 2, 0));
	KUNIT_EXPECT_NOT_NULL(test, drdma_health_confirm(&health, 0xfeff, DRDMA_ORIGIN + 2, 0));
}

/* The counter on the wire wraps several times. */
static void slow_link_gets_longer_but_not_for_ever(struct kunit *test)
{
	struct rnd_state *rng = test_rng(test);
	unsigned long now = START;
	struct drdma_health health;
	u32 sent = DRDMA_ORIGIN;
	unsigned int round;

	drdma_health_init(&health, now);
	for (round = 0; round < 1000; round++) {
		sent += 1 + below(rng, 500);
		drdma_health_await(&health, sent, now);
		now += 3 * LEAST + below(rng, 2 * LEAST);
		if (round > 3)
			KUNIT_ASSERT_TRUE(test,
					  time_before(now, drdma_health_stalls_at(&health, LEAST)));
		KUNIT_ASSERT_NULL(test, drdma_health_confirm(&health, sent, sent, now));
		KUNIT_ASSERT_EQ(test, drdma_health_backlog(&health), 0);
	}
	KUNIT_EXPECT_EQ(test, drdma_health_stalls_at(&health, LEAST), now + 8 * LEAST);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(wait_starts_with_the_first_awaited_frame),
	KUNIT_CASE(impossible_count_is_refused),
	KUNIT_CASE(slow_link_gets_longer_but_not_for_ever),
	{},
};

static struct kunit_suite suite = { .name = "drbd_rdma_health", .test_cases = cases };

kunit_test_suite(suite);
