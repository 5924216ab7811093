// SPDX-License-Identifier: GPL-2.0-only
/* The control stream and the ping timer. The double checks each delivery. */
#include "nodes.h"

#define PING_SIZE 16
#define LARGEST_BODY 32

enum header {
	HEADER_80,
	HEADER_95,
	HEADER_100,
	NR_HEADERS
};

/* The body, and the fields that say nothing about the size, are left as they are. */
static size_t put_packet(u8 *to, enum header header, u8 body_size)
{
	switch (header) {
	case HEADER_80:
		memcpy(to, "\x83\x74\x02\x67", 4);
		to[6] = 0;
		to[7] = body_size;
		return 8 + body_size;
	case HEADER_95:
		memcpy(to, "\x83\x5a", 2);
		memset(to + 4, 0, 3);
		to[7] = body_size;
		return 8 + body_size;
	default:
		memcpy(to, "\x86\x20\xec\x20", 4);
		memset(to + 8, 0, 3);
		to[11] = body_size;
		return 16 + body_size;
	}
}

/* In a frame of its own, unless credits are short. */
static void send_control(struct kunit *test, struct nodes *n, size_t offset, size_t len)
{
	KUNIT_ASSERT_EQ(test, CALL(n->a, send_page, CONTROL_STREAM, n->pattern, offset, len, 0), 0);
	CALL(n->a, hint, CONTROL_STREAM, NODELAY);
}

static void send_ping(struct kunit *test, struct nodes *n)
{
	send_control(test, n, 0, put_packet(page_address(n->pattern), HEADER_100, 0));
}

static void await_delivered(struct kunit *test, struct nodes *n, size_t len)
{
	ASSERT_EVENTUALLY(test, atomic_read_acquire(&n->b->control_len) >= len);
	KUNIT_ASSERT_EQ(test, atomic_read(&n->b->control_len), len);
}

static void packets_arrive_whole_and_in_order(struct kunit *test)
{
	struct nodes *n = nodes_connected(test, &default_conf);
	u8 *packets = page_address(n->pattern);
	size_t total = 0, sent, len;

	while (total < sizeof(n->b->control) - PING_SIZE - LARGEST_BODY)
		total += put_packet(packets + total, below(n->rng, NR_HEADERS),
				    below(n->rng, LARGEST_BODY + 1));
	for (sent = 0; sent < total; sent += len) {
		len = random_size(n->rng, min_t(size_t, total - sent, sent < SZ_4K ? 60 : SZ_4K));
		send_control(test, n, sent, len);
	}
	await_delivered(test, n, total);
	KUNIT_EXPECT_EQ(test, memcmp(n->b->control, packets, total), 0);
}

/* Control goes first, so once a later data byte is there, the transport has seen it. */
static void await_arrival(struct kunit *test, struct nodes *n)
{
	KUNIT_ASSERT_EQ(test, send_small(n, 1, 0), 0);
	ASSERT_EVENTUALLY(test, node_stats(n->b).unread_received == n->sent);
}

static void half_a_packet_is_kept_back_and_dies_with_its_session(struct kunit *test)
{
	struct nodes *n = nodes_connected(test, &default_conf);

	send_control(test, n, 0, put_packet(page_address(n->pattern), HEADER_100, 32) - 1);
	await_arrival(test, n);
	nodes_reconnect(test, n, &default_conf);
	KUNIT_EXPECT_EQ(test, atomic_read(&n->b->control_len), 0);
	send_ping(test, n);
	await_delivered(test, n, PING_SIZE);
}

static void nothing_is_delivered_before_connect(struct kunit *test)
{
	struct nodes *n = nodes_connected(test, &default_conf);

	double_disconnect(n->a);
	double_disconnect(n->b);
	KUNIT_ASSERT_EQ(test, double_prepare(n->a), 0);
	KUNIT_ASSERT_EQ(test, double_prepare(n->b), 0);
	KUNIT_ASSERT_EQ(test, job_result(test, node_start_connect(test, n->a)), 0);
	send_ping(test, n);
	await_arrival(test, n);
	KUNIT_EXPECT_EQ(test, atomic_read(&n->b->control_len), 0);

	KUNIT_ASSERT_EQ(test, job_result(test, node_start_connect(test, n->b)), 0);
	await_delivered(test, n, PING_SIZE);
}

static void garbage_breaks_the_connection(struct kunit *test)
{
	static const char *const garbage[] = {
		"has no magic number",
		"\x86\x20\xec\x20\0\0\0\0\xff\xff\xff\xf8\0\0\0\0", /* a size that wraps */
		"\x83\x74\x02\x67\0\0\x10\0 and more", /* too large for the control stream */
	};
	struct nodes *n = nodes_create(test, &default_conf);
	u8 *bytes = page_address(n->pattern);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(garbage); i++) {
		nodes_reconnect(test, n, &default_conf);
		put_packet(bytes, HEADER_100, 0);
		memcpy(bytes + PING_SIZE, garbage[i], PING_SIZE);
		put_packet(bytes + 2 * PING_SIZE, HEADER_100, 0);
		send_control(test, n, 0, 3 * PING_SIZE);
		ASSERT_EVENTUALLY(test, atomic_read(&n->b->closes) == i + 1);
		KUNIT_EXPECT_FALSE(test, CALL(n->b, stream_ok, CONTROL_STREAM));
		await_delivered(test, n, (i + 1) * PING_SIZE);
	}
}

static void ping_timer_fires_once_per_start(struct kunit *test)
{
	struct nodes *n = nodes_connected(test, &default_conf);
	unsigned long start = jiffies;

	CALL(n->b, set_rcvtimeo, CONTROL_STREAM, MOMENT);
	KUNIT_EXPECT_EQ(test, CALL(n->b, get_rcvtimeo, CONTROL_STREAM), MOMENT);
	ASSERT_EVENTUALLY(test, atomic_read(&n->b->timeouts));
	KUNIT_EXPECT_GE(test, n->b->last_timeout - start, MOMENT);

	/* Data is no sign of life on the control stream. */
	await_arrival(test, n);
	schedule_timeout_uninterruptible(3 * MOMENT);
	KUNIT_EXPECT_EQ(test, atomic_read(&n->b->timeouts), 1);

	send_ping(test, n);
	ASSERT_EVENTUALLY(test, atomic_read(&n->b->timeouts) == 2);
}

static void control_bytes_postpone_the_ping_timer(struct kunit *test)
{
	struct nodes *n = nodes_connected(test, &default_conf);
	unsigned long earliest;

	n->b->last_timeout = jiffies;
	CALL(n->b, set_rcvtimeo, CONTROL_STREAM, 5 * MOMENT);
	schedule_timeout_uninterruptible(3 * MOMENT);
	earliest = jiffies + 5 * MOMENT;
	send_ping(test, n);
	ASSERT_EVENTUALLY(test, time_after_eq(READ_ONCE(n->b->last_timeout), earliest));
}

/* As DRBD does on the answer to its ping */
static void timeout_can_be_set_from_a_delivery(struct kunit *test)
{
	struct nodes *n = nodes_connected(test, &default_conf);

	CALL(n->b, set_rcvtimeo, CONTROL_STREAM, 10 * PATIENCE);
	WRITE_ONCE(n->b->timeout_on_packet, MOMENT);
	send_ping(test, n);
	ASSERT_EVENTUALLY(test, atomic_read(&n->b->timeouts) == 1);
}

/* The double takes any event after free() for a breach. */
static void ping_timer_never_fires_after_free(struct kunit *test)
{
	struct nodes *n = nodes_connected(test, &default_conf);

	CALL(n->a, set_rcvtimeo, CONTROL_STREAM, 5 * MOMENT);
	double_disconnect(n->a);
	double_destroy(n->b);
	CALL(n->b, set_rcvtimeo, CONTROL_STREAM, 1);
	schedule_timeout_uninterruptible(7 * MOMENT);
	CALL(n->a, set_rcvtimeo, CONTROL_STREAM, 1);
	schedule_timeout_uninterruptible(MOMENT);
	KUNIT_EXPECT_NULL(test, n->a->breach);
	KUNIT_EXPECT_EQ(test, atomic_read(&n->b->timeouts), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(packets_arrive_whole_and_in_order),
	KUNIT_CASE(half_a_packet_is_kept_back_and_dies_with_its_session),
	KUNIT_CASE(nothing_is_delivered_before_connect),
	KUNIT_CASE(garbage_breaks_the_connection),
	KUNIT_CASE(ping_timer_fires_once_per_start),
	KUNIT_CASE(control_bytes_postpone_the_ping_timer),
	KUNIT_CASE(timeout_can_be_set_from_a_delivery),
	KUNIT_CASE(ping_timer_never_fires_after_free),
	{},
};

static struct kunit_suite suite = { .name = "drbd_transport_rdma_control", .test_cases = cases };

kunit_test_suite(suite);
