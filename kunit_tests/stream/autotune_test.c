// SPDX-License-Identifier: GPL-2.0-only
/* A link's memory follows the load, and a sender can tell what it is waiting for. */
#include "shortage.h"
#include "status.h"

#define PING_SIZE 16
#define LEAST_RINGS SZ_256K

static u64 receives_of(struct kunit *test, struct end *end)
{
	return link_number(test, end, 0, "receives");
}

/* With nobody reading, a's rings hold @size bytes and no more. Then b reads them. */
static void assert_rings_hold(struct kunit *test, struct pair *pair, u32 size)
{
	struct end *a = &pair->a, *b = &pair->b;

	ASSERT_EVENTUALLY(test,
			  end_write(a, DRDMA_DATA, SZ_1M, DRDMA_WRITE_SPLICE, MOMENT) == -EAGAIN &&
				  end_stats(a).queued == size);
	while (b->read < a->written[DRDMA_DATA])
		assert_reads(test, b, min_t(size_t, a->written[DRDMA_DATA] - b->read, SZ_1M));
}

static void assert_rings_are_least(struct kunit *test, struct pair *pair)
{
	KUNIT_ASSERT_TRUE(test, end_has_rings(test, &pair->a, "least"));
	fail_next(test, &drdma_debug_kernel.kvmalloc_failures, INT_MAX);
	assert_rings_hold(test, pair, LEAST_RINGS);
	atomic_set(&drdma_debug_kernel.kvmalloc_failures, 0);
}

static void rings_and_spare_page_are_given_back(struct kunit *test)
{
	struct drdma_params params = { .receive_buffer = SZ_1M };
	struct pair *pair = pair_connected(test, &params);
	struct end *a = &pair->a;
	struct page *spare;

	assert_rings_are_least(test, pair);
	assert_rings_hold(test, pair, SZ_4M);
	KUNIT_EXPECT_TRUE(test, end_has_rings(test, a, "grown"));
	ASSERT_EVENTUALLY(test, link_number(test, a, 0, "slots") > LEAST_SLOTS);

	drdma_debug_kernel.fragment_page = NULL;
	KUNIT_ASSERT_EQ(test, end_write(a, DRDMA_DATA, SZ_4K, 0, PATIENCE), SZ_4K);
	spare = drdma_debug_kernel.fragment_page;
	KUNIT_ASSERT_NOT_NULL(test, spare);
	get_page(spare);
	defer(test, put_test_pages, spare);
	assert_reads(test, &pair->b, SZ_4K);
	await_stillness(test, pair);
	KUNIT_EXPECT_GT(test, page_count(spare), 1);

	ASSERT_EVENTUALLY(test, end_has_rings(test, a, "least"));
	ASSERT_EVENTUALLY(test, page_count(spare) == 1);
	ASSERT_EVENTUALLY(test, link_number(test, a, 0, "slots") == LEAST_SLOTS);
	assert_rings_are_least(test, pair);
	assert_carries(test, a, &pair->b, SZ_1M);
}

/* A copied unit makes the writer wish for rings. */
static void carry_a_copy(struct kunit *test, struct end *from, struct end *to)
{
	KUNIT_ASSERT_EQ(test, end_write(from, DRDMA_DATA, SZ_4K, 0, PATIENCE), SZ_4K);
	assert_reads(test, to, SZ_4K);
}

static void growing_pauses_after_a_failure(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);
	unsigned long began = jiffies;

	fail_next(test, &drdma_debug_kernel.kvmalloc_failures, 1);
	while (end_has_rings(test, &pair->a, "least") && jiffies - began < PATIENCE)
		carry_a_copy(test, &pair->a, &pair->b);
	KUNIT_EXPECT_TRUE(test, end_has_rings(test, &pair->a, "grown"));
	KUNIT_EXPECT_GE(test, jiffies - began, HZ);
}

/* Have b read a frame of @len bytes that claims to have taken a's last credit. */
static void starve(struct kunit *test, struct pair *pair, struct drdma_tap *tap, size_t len)
{
	outwait_failed_mappings();
	await_stillness(test, pair);
	atomic_set(&tap->flags_to_add, DRDMA_FLAG_STARVED);
	assert_carries(test, &pair->a, &pair->b, len);
	KUNIT_ASSERT_EQ(test, atomic_read(&tap->flags_to_add), 0);
}

static void grow_receives(struct kunit *test, struct pair *pair, struct drdma_tap *tap, size_t len)
{
	starve(test, pair, tap, len);
	ASSERT_EVENTUALLY(test, receives_of(test, &pair->b) > LEAST_RECEIVES);
}

static void receives_grow_for_many_small_frames_but_not_for_pings(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);
	struct drdma_tap *tap = end_tap(test, &pair->a, 0);
	unsigned long deadline;
	unsigned int beat;

	for (beat = 0; beat < 3; beat++) {
		/* An end's own ping, and its answer to the one that crossed it */
		starve(test, pair, tap, PING_SIZE);
		starve(test, pair, tap, PING_SIZE);
		ssleep(1);
		KUNIT_ASSERT_EQ(test, receives_of(test, &pair->b), LEAST_RECEIVES);
	}
	for (deadline = jiffies + PATIENCE; receives_of(test, &pair->b) <= LEAST_RECEIVES;) {
		poll_pause(test, deadline, "the receives grow");
		starve(test, pair, tap, PING_SIZE);
	}
}

static void receives_grow_at_once_for_more_than_a_ping(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);

	grow_receives(test, pair, end_tap(test, &pair->a, 0), 64);
}

static void slots_do_not_grow_to_use_up_credits(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);

	grow_receives(test, pair, end_tap(test, &pair->a, 0), SZ_4K);
	ASSERT_EVENTUALLY(test, receives_of(test, &pair->b) == LEAST_RECEIVES);

	/* An earlier wish for slots is met no later than this one. */
	await_stillness(test, pair);
	carry_a_copy(test, &pair->a, &pair->b);
	ASSERT_EVENTUALLY(test, end_has_rings(test, &pair->a, "grown"));
	KUNIT_EXPECT_EQ(test, link_number(test, &pair->a, 0, "slots"), LEAST_SLOTS);
}

static u64 wait_of_a(struct kunit *test, struct pair *pair, int type)
{
	return netlink_conn_number(test, port_of(&pair->a, 0), type);
}

static void unread_data_makes_the_sender_wait_for_the_peer(struct kunit *test)
{
	struct drdma_params params = { .send_buffer = SZ_256K, .receive_buffer = 1 };
	struct pair *pair = pair_connected(test, &params);
	size_t len = write_until_stalled(test, &pair->a, DRDMA_WRITE_SPLICE);

	ASSERT_EVENTUALLY(test, wait_of_a(test, pair, DRDMA_A_CONN_WAIT) == DRDMA_WAIT_PEER);
	assert_reads(test, &pair->b, len);
	ASSERT_EVENTUALLY(test, wait_of_a(test, pair, DRDMA_A_CONN_WAIT) == DRDMA_WAIT_NONE);
	KUNIT_EXPECT_GE(test, wait_of_a(test, pair, DRDMA_A_CONN_WAITED_PEER_NS),
			jiffies_to_nsecs(MOMENT));
	KUNIT_EXPECT_EQ(test, wait_of_a(test, pair, DRDMA_A_CONN_WAITED_MEMORY_NS), 0);
}

/* Return: what a sender with @send_buffer and credits to spare waits for if no send completes. */
static u64 wait_on_a_silent_link(struct kunit *test, u32 send_buffer)
{
	struct drdma_params params = { .send_buffer = send_buffer, .linger = MOMENT };
	struct pair *pair = pair_connected(test, &params);
	struct drdma_tap *tap = end_tap(test, &pair->a, 0);

	grow_receives(test, pair, tap, SZ_4K);
	ASSERT_EVENTUALLY(test, link_number(test, &pair->a, 0, "credits") > LEAST_RECEIVES);
	await_stillness(test, pair);
	WRITE_ONCE(tap->muted, true);
	write_until_stalled(test, &pair->a, DRDMA_WRITE_SPLICE);
	return wait_of_a(test, pair, DRDMA_A_CONN_WAIT);
}

static void own_queue_is_told_from_the_send_buffer(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, wait_on_a_silent_link(test, SZ_256K), DRDMA_WAIT_QUEUE);
	KUNIT_EXPECT_EQ(test, wait_on_a_silent_link(test, SZ_32K), DRDMA_WAIT_SEND_BUFFER);
}

static void carry_despite_a_failed_mapping(struct kunit *test, struct end *from, struct end *to)
{
	fail_next(test, &drdma_debug_kernel.send_mapping_failures, 1);
	carry_a_copy(test, from, to);
	note_failed_mapping();
	KUNIT_ASSERT_EQ(test, atomic_read(&drdma_debug_kernel.send_mapping_failures), 0);
}

static void end_hold(void *hold)
{
	complete_all(hold);
}

/* The peer's wish may be older than the shortage. b's thread is held until both are there. */
static void receives_do_not_grow_while_mappings_are_short(struct kunit *test)
{
	struct completion *hold = test_alloc(test, sizeof(*hold));
	struct pair *pair = pair_create(test, DRDMA_SERVICE_DRBD9);

	init_completion(hold);
	pair->b.hold = hold;
	defer(test, end_hold, hold);
	pair_connect(test, pair);
	starve(test, pair, end_tap(test, &pair->a, 0), 64);
	carry_despite_a_failed_mapping(test, &pair->b, &pair->a);
	end_hold(hold);

	/* The wish for receives is dealt with no later than that for rings. */
	ASSERT_EVENTUALLY(test, end_has_rings(test, &pair->b, "grown"));
	KUNIT_EXPECT_EQ(test, receives_of(test, &pair->b), LEAST_RECEIVES);
}

static void failed_mapping_is_a_wait_for_memory(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);

	carry_despite_a_failed_mapping(test, &pair->a, &pair->b);
	KUNIT_EXPECT_GT(test, wait_of_a(test, pair, DRDMA_A_CONN_WAITED_MEMORY_NS), 0);
}

/* Those in which a mapping fails come last, so that no other has to wait that out. */
static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(rings_and_spare_page_are_given_back),
	KUNIT_CASE_SLOW(growing_pauses_after_a_failure),
	KUNIT_CASE_SLOW(receives_grow_for_many_small_frames_but_not_for_pings),
	KUNIT_CASE(receives_grow_at_once_for_more_than_a_ping),
	KUNIT_CASE_SLOW(slots_do_not_grow_to_use_up_credits),
	KUNIT_CASE(unread_data_makes_the_sender_wait_for_the_peer),
	KUNIT_CASE_SLOW(own_queue_is_told_from_the_send_buffer),
	KUNIT_CASE(receives_do_not_grow_while_mappings_are_short),
	KUNIT_CASE(failed_mapping_is_a_wait_for_memory),
	{},
};

static struct kunit_suite suite = { .name = "drbd_rdma_autotune", .test_cases = cases };

kunit_test_suite(suite);
