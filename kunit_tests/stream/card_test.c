// SPDX-License-Identifier: GPL-2.0-only
/* Limits and faults of real cards, imposed on the software providers. */
#include "card.h"
#include "shortage.h"
#include "status.h"

#define NEVER (100 * PATIENCE)
/* By Documentation/limits.rst */
#define SWIOTLB_SHARE SZ_16M
#define LEAST_BOUNCED (120 * SZ_1K)

static const struct order {
	const char *name;
	const char *first, *second;
} orders[] = {
	{ "large frames first", "mlx5", "least" },
	{ "small frames first", "least", "mlx5" },
};

KUNIT_ARRAY_PARAM_DESC(order, orders, name);

/* Only b's card differs, so it has to take smaller frames and to send them. */
static void add_path_on(struct kunit *test, struct pair *pair, const char *card)
{
	struct sockaddr_in a = fresh_address(), b = fresh_address();

	KUNIT_ASSERT_EQ(test, drdma_card_assign(card, b.sin_port, a.sin_port), 0);
	end_add_path(test, &pair->a, &a, &b);
	end_add_path(test, &pair->b, &b, &a);
	await_links(test, pair, 2);
}

static void unlike_cards_share_a_session_in_any_order(struct kunit *test)
{
	const struct order *order = test->param_value;
	struct pair *pair = pair_on_cards(test, "mlx5", order->first, NULL);
	unsigned int path;

	pair_connect(test, pair);
	add_path_on(test, pair, order->second);
	assert_carries(test, &pair->a, &pair->b, SZ_512K);
	assert_carries(test, &pair->b, &pair->a, SZ_512K);
	for (path = 0; path < 2; path++) {
		KUNIT_EXPECT_GT(test, link_number(test, &pair->a, path, "bytes-sent"), 0);
		KUNIT_EXPECT_GT(test, link_number(test, &pair->b, path, "bytes-sent"), 0);
	}

	end_remove_path(&pair->a, 0);
	assert_carries(test, &pair->a, &pair->b, SZ_128K);
	assert_carries(test, &pair->b, &pair->a, SZ_128K);
}

/* Return: the bytes that a has queued in large frames, before a small card joined. */
static size_t join_behind_large_frames(struct kunit *test, struct pair *pair)
{
	size_t len;

	pair_connect(test, pair);
	len = write_until_stalled(test, &pair->a, DRDMA_WRITE_SPLICE);
	add_path_on(test, pair, "least");
	return len;
}

static const struct drdma_params backlog_params = {
	.send_buffer = SZ_512K,
	.receive_buffer = 1,
	.timeout = NEVER,
	.linger = MOMENT,
};

static void frames_from_before_a_join_keep_to_the_link_that_they_fit(struct kunit *test)
{
	struct pair *pair = pair_on_cards(test, "mlx5", "mlx5", &backlog_params);
	size_t len = join_behind_large_frames(test, pair);

	KUNIT_EXPECT_TRUE(test, drdma_path_is_needed(pair->a.paths[0].path));
	assert_reads(test, &pair->b, len);
	ASSERT_EVENTUALLY(test, !drdma_path_is_needed(pair->a.paths[0].path));
	KUNIT_EXPECT_EQ(test, atomic_read(&pair->a.paths_down), 0);
}

static void frames_that_fit_no_link_end_the_session(struct kunit *test)
{
	struct pair *pair = pair_on_cards(test, "mlx5", "mlx5", &backlog_params);

	join_behind_large_frames(test, pair);
	end_remove_path(&pair->b, 0);
	ASSERT_EVENTUALLY(test, atomic_read(&pair->a.breaks) && atomic_read(&pair->b.breaks));
}

/* The scheduler is walking the links when it gives up the first, and with it the other. */
static void giving_up_a_link_can_end_the_session(struct kunit *test)
{
	struct drdma_params params = { .timeout = 3 * HZ, .linger = MOMENT };
	struct pair *pair = pair_on_cards(test, "mlx5", "mlx5", &params);
	struct end *a = &pair->a;

	pair_connect(test, pair);
	await_stillness(test, pair);
	WRITE_ONCE(end_tap(test, a, 0)->muted, true);
	KUNIT_ASSERT_EQ(test, end_write(a, DRDMA_DATA, SZ_16K, DRDMA_WRITE_SPLICE, PATIENCE),
			SZ_16K);
	add_path_on(test, pair, "least");
	KUNIT_ASSERT_EQ(test, end_write(a, DRDMA_DATA, 10, 0, PATIENCE), 10);
	ASSERT_EVENTUALLY(test, atomic_read(&a->breaks));
}

static bool has_failed_with(struct kunit *test, struct end *end, const char *words)
{
	const char *error = netlink_path_error(test, port_of(end, 0));

	return error && strstr(error, words);
}

static void dialler_learns_that_the_listeners_card_is_unfit(struct kunit *test)
{
	struct pair *pair = pair_on_cards(test, "mlx5", "unfit", NULL);

	KUNIT_ASSERT_EQ(test, drdma_conn_open(pair->b.conn), 0);
	ASSERT_EVENTUALLY(test, has_failed_with(test, &pair->b, "limits are too low"));
	KUNIT_ASSERT_EQ(test, drdma_conn_open(pair->a.conn), 0);
	ASSERT_EVENTUALLY(test, has_failed_with(test, &pair->a, "the listener's RDMA device"));
}

static void close_does_not_wait_for_a_stalled_accept(struct kunit *test)
{
	struct drdma_params params = { .linger = MOMENT };
	struct pair *pair = pair_create(test, DRDMA_SERVICE_DRBD9);
	atomic_t *stalls = &drdma_debug_kernel.accept_stalls;
	unsigned long began;

	pair_configure(pair, &params);
	pair_connect(test, pair);
	if (!rdma_protocol_iwarp(tapped_qp(test, end_tap(test, &pair->a, 0))->device, 1))
		kunit_skip(test, "only iWARP's accept waits for the peer");
	pair_close(pair);
	fail_next(test, stalls, 1);
	KUNIT_ASSERT_EQ(test, drdma_conn_open(pair->a.conn), 0);
	KUNIT_ASSERT_EQ(test, drdma_conn_open(pair->b.conn), 0);
	ASSERT_EVENTUALLY(test, !atomic_read(stalls));
	began = jiffies;
	pair_close(pair);
	KUNIT_EXPECT_LT(test, jiffies - began, 8 * HZ);
	pair_connect(test, pair);
}

static int mapped_bytes(void)
{
	return atomic_read(&drdma_debug_kernel.mapped_bytes);
}

static void queue_pair_that_cannot_be_destroyed_keeps_its_memory(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);
	struct drdma_tap *tap = end_tap(test, &pair->b, 0);
	atomic_t *failures = &drdma_debug_kernel.qp_destroy_failures;
	u64 frame_size = link_number(test, &pair->b, 0, "frame-size");

	/* The stream has one of the link's buffers, and can still be read. */
	KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_DATA, 100, 0, PATIENCE), 100);
	await_stillness(test, pair);
	fail_next(test, failures, INT_MAX);
	drdma_conn_abort(pair->a.conn, NULL);
	ASSERT_EVENTUALLY(test, atomic_read(failures) < INT_MAX - 2);
	assert_reads(test, &pair->b, 50);
	pair_close(pair);
	KUNIT_EXPECT_GE(test, mapped_bytes(), (2 * LEAST_RECEIVES - 1) * frame_size);

	pair->b.read = pair->a.written[DRDMA_DATA];
	pair_connect(test, pair);
	assert_carries(test, &pair->a, &pair->b, SZ_64K);
	KUNIT_EXPECT_NOT_NULL(test, READ_ONCE(tap->qp));
	atomic_set(failures, 0);
	pair_close(pair);
	ASSERT_EVENTUALLY(test, !mapped_bytes());
}

/* Unread frames keep their receives, so by their buffers these would map 24 MiB. */
static void bounced_links_keep_to_a_share_of_the_pool(struct kunit *test)
{
	struct drdma_params params = { .send_buffer = SZ_32K, .linger = MOMENT };
	struct pair *pairs[6];
	unsigned int i, frames;

	outwait_failed_mappings();
	for (i = 0; i < ARRAY_SIZE(pairs); i++) {
		pairs[i] = pair_on_cards(test, "swiotlb", "swiotlb", &params);
		pair_connect(test, pairs[i]);
		for (frames = 0; frames < 200 && mapped_bytes() < SWIOTLB_SHARE - SZ_1M; frames++) {
			KUNIT_ASSERT_EQ(test, end_write(&pairs[i]->a, DRDMA_DATA, 64, 0, PATIENCE),
					64);
			await_sent(test, &pairs[i]->a);
		}
	}
	KUNIT_EXPECT_GE(test, mapped_bytes(), SWIOTLB_SHARE - SZ_1M);

	/* The last can grow no further, and yet carries data. */
	for (frames = 0; frames < 200; frames++) {
		end_write(&pairs[i - 1]->a, DRDMA_DATA, SZ_8K, DRDMA_WRITE_SPLICE, 1);
		schedule_timeout_uninterruptible(1);
	}
	KUNIT_EXPECT_LE(test, mapped_bytes(), SWIOTLB_SHARE + 2 * LEAST_BOUNCED);
	assert_carries(test, &pairs[i - 1]->a, &pairs[i - 1]->b, SZ_256K);
}

static const struct writes {
	const char *name;
	const char *card;
	size_t size;
} writes[] = {
	{ "of 2 KiB", "mlx5", SZ_2K },
	{ "of 32 bytes", "mlx5", 32 },
	{ "of units, on a card with few SGEs", "least", SZ_4K },
};

KUNIT_ARRAY_PARAM_DESC(writes, writes, name);

/* With protocol A, DRBD goes Ahead only once enough is queued. */
static void send_buffer_can_be_filled_by_any_writes(struct kunit *test)
{
	struct drdma_params params = { .send_buffer = SZ_512K, .receive_buffer = 1, .linger = 1 };
	const struct writes *kind = test->param_value;
	struct pair *pair = pair_on_cards(test, kind->card, kind->card, &params);
	struct end *a = &pair->a;

	pair_connect(test, pair);
	while (end_stats(a).queued <= SZ_512K - SZ_4K)
		KUNIT_ASSERT_GT_MSG(test,
				    end_write(a, DRDMA_DATA, kind->size, DRDMA_WRITE_SPLICE,
					      PATIENCE),
				    0, "with %u bytes queued", end_stats(a).queued);
	assert_reads(test, &pair->b, a->written[DRDMA_DATA]);
}

static void buffer_that_cannot_grow_counts_as_used(struct kunit *test)
{
	struct drdma_params params = { .receive_buffer = 1, .linger = 1 };
	struct pair *pair = pair_connected(test, &params);
	struct drdma_queue_stats stats;

	fail_next(test, &drdma_debug_kernel.kvmalloc_failures, INT_MAX);
	while (end_write(&pair->a, DRDMA_DATA, 512, 0, 2 * MOMENT) > 0)
		;
	stats = end_stats(&pair->a);
	KUNIT_EXPECT_LT(test, stats.queued, stats.limit / 2);
	KUNIT_EXPECT_GT(test, stats.used, stats.limit / 2);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(unlike_cards_share_a_session_in_any_order, order_gen_params),
	KUNIT_CASE(frames_from_before_a_join_keep_to_the_link_that_they_fit),
	KUNIT_CASE_SLOW(frames_that_fit_no_link_end_the_session),
	KUNIT_CASE_SLOW(giving_up_a_link_can_end_the_session),
	KUNIT_CASE(dialler_learns_that_the_listeners_card_is_unfit),
	KUNIT_CASE(close_does_not_wait_for_a_stalled_accept),
	KUNIT_CASE_SLOW(queue_pair_that_cannot_be_destroyed_keeps_its_memory),
	KUNIT_CASE_SLOW(bounced_links_keep_to_a_share_of_the_pool),
	KUNIT_CASE_PARAM(send_buffer_can_be_filled_by_any_writes, writes_gen_params),
	KUNIT_CASE(buffer_that_cannot_grow_counts_as_used),
	{},
};

static struct kunit_suite suite = { .name = "drbd_rdma_card", .test_cases = cases };

kunit_test_suite(suite);
