// SPDX-License-Identifier: GPL-2.0-only
/* How sessions begin and end. */
#include "shortage.h"
#include "status.h"

static void orderly_end_follows_the_data(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);

	drdma_cork(pair->a.conn, DRDMA_DATA, true);
	drdma_cork(pair->a.conn, DRDMA_CONTROL, true);
	KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_DATA, 40001, 0, PATIENCE), 40001);
	KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_CONTROL, 16, 0, PATIENCE), 16);
	drdma_conn_close(pair->a.conn);
	KUNIT_EXPECT_EQ(test, atomic_read(&pair->a.breaks), 0);

	ASSERT_EVENTUALLY(test, atomic_read(&pair->b.breaks) == 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&pair->b.control_read), 16);
	assert_reads(test, &pair->b, 40001);
	KUNIT_EXPECT_EQ(test, end_read(&pair->b, pair->buffer, 1, 0, PATIENCE), 0);
	KUNIT_EXPECT_EQ(test, end_write(&pair->b, DRDMA_DATA, 1, 0, PATIENCE), -EPIPE);
}

static void abort_is_not_taken_for_an_orderly_end(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);

	KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_DATA, 10, 0, PATIENCE), 10);
	KUNIT_ASSERT_GT(test, end_read(&pair->b, pair->buffer, 10, DRDMA_READ_PEEK, PATIENCE), 0);
	drdma_conn_abort(pair->a.conn, NULL);
	ASSERT_EVENTUALLY(test, atomic_read(&pair->a.breaks) && atomic_read(&pair->b.breaks));
	assert_reads(test, &pair->b, 10);
	KUNIT_EXPECT_EQ(test, end_read(&pair->b, pair->buffer, 1, 0, PATIENCE), -ECONNRESET);
}

static long write_until_refused(void *end)
{
	ssize_t ret;

	do {
		ret = end_write(end, DRDMA_DATA, SZ_64K, 0, MAX_SCHEDULE_TIMEOUT);
	} while (ret > 0);
	return ret;
}

static long read_a_byte(void *end)
{
	u8 byte;

	return end_read(end, &byte, 1, 0, MAX_SCHEDULE_TIMEOUT);
}

static void lost_link_wakes_writer_and_reader(struct kunit *test)
{
	struct pair *pair = pair_connected(test, &tight_params);
	struct job *writer, *reader;

	write_until_stalled(test, &pair->a, 0);
	writer = job_start(test, write_until_refused, &pair->a);
	reader = job_start(test, read_a_byte, &pair->a);
	job_await_sleep(test, writer);
	job_await_sleep(test, reader);
	drdma_conn_abort(pair->b.conn, NULL);
	KUNIT_EXPECT_EQ(test, job_result(test, writer), -EPIPE);
	KUNIT_EXPECT_EQ(test, job_result(test, reader), -ECONNRESET);
}

static long open_and_wait(void *conn)
{
	return drdma_conn_open(conn) ?: drdma_conn_wait(conn, PATIENCE);
}

static void crossing_dials_leave_one_dialler(struct kunit *test)
{
	struct pair *pair = pair_create(test, DRDMA_SERVICE_DRBD9);
	struct job *a, *b;
	unsigned int round;

	for (round = 0; round < 15; round++) {
		a = job_start(test, open_and_wait, pair->a.conn);
		if (one_in(pair->rng, 2))
			fsleep(random_size(pair->rng, 30000));
		b = job_start(test, open_and_wait, pair->b.conn);
		KUNIT_ASSERT_EQ_MSG(test, job_result(test, a), 0, "round %u", round);
		KUNIT_ASSERT_EQ_MSG(test, job_result(test, b), 0, "round %u", round);
		KUNIT_ASSERT_NE(test, drdma_conn_is_active(pair->a.conn),
				drdma_conn_is_active(pair->b.conn));

		/* They are at the two ends of the same link. */
		KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_DATA, 99, 0, PATIENCE), 99);
		KUNIT_ASSERT_EQ(test, end_write(&pair->b, DRDMA_DATA, 99, 0, PATIENCE), 99);
		assert_reads(test, &pair->a, 99);
		assert_reads(test, &pair->b, 99);
		pair_close(pair);
	}
}

static void new_session_has_nothing_of_the_old(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);

	KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_DATA, 9000, 0, PATIENCE), 9000);
	assert_reads(test, &pair->b, 1);
	pair_close(pair);
	KUNIT_EXPECT_EQ(test, end_read(&pair->b, pair->buffer, 1, 0, 0), -ENOTCONN);

	pair_connect(test, pair);
	pair->b.read = pair->a.written[DRDMA_DATA];
	KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_DATA, 100, 0, PATIENCE), 100);
	assert_reads(test, &pair->b, 100);
}

static void other_service_is_refused(struct kunit *test)
{
	struct pair *pair = pair_create(test, DRDMA_SERVICE_SOCKET);

	KUNIT_ASSERT_EQ(test, drdma_conn_open(pair->a.conn), 0);
	KUNIT_EXPECT_EQ(test, open_and_wait(pair->b.conn), -ECONNREFUSED);
	KUNIT_EXPECT_EQ(test, drdma_conn_wait(pair->a.conn, MOMENT), -ETIMEDOUT);
}

static void close_is_safe_at_any_point_of_opening(struct kunit *test)
{
	struct pair *pair = pair_create(test, DRDMA_SERVICE_DRBD9);
	struct drdma_params params = { .linger = MOMENT };
	unsigned int round;

	pair_configure(pair, &params);
	for (round = 0; round < 15; round++) {
		KUNIT_ASSERT_EQ(test, drdma_conn_open(pair->a.conn), 0);
		KUNIT_ASSERT_EQ(test, drdma_conn_open(pair->b.conn), 0);
		fsleep(below(pair->rng, 100000));
		pair_close(pair);
		KUNIT_ASSERT_EQ(test, drdma_conn_wait(pair->a.conn, PATIENCE), -ENOTCONN);
	}
	pair_connect(test, pair);
}

static void stop_delaying_timers(void *unused)
{
	WRITE_ONCE(drdma_debug_kernel.timer_delay, 0);
}

/* The kernel warns when the connection is freed with a timer that is still set. */
static void close_stops_the_transmit_timer(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);

	await_stillness(test, pair);
	atomic_set(&drdma_debug_kernel.late_timers, 0);
	WRITE_ONCE(drdma_debug_kernel.timer_delay, PATIENCE);
	defer(test, stop_delaying_timers, NULL);
	drdma_cork(pair->a.conn, DRDMA_DATA, true);
	do {
		KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_DATA, 1, 0, PATIENCE), 1);
	} while (!atomic_read(&drdma_debug_kernel.late_timers));
	stop_delaying_timers(NULL);
	drdma_conn_abort(pair->a.conn, "the test is over");
	pair_close(pair);
}

/* Likewise for a listener that is waiting to bind again. */
static void close_stops_a_listener_without_its_address(struct kunit *test)
{
	struct pair *pair = pair_create(test, DRDMA_SERVICE_DRBD9);
	struct sockaddr_in absent = fresh_address();

	absent.sin_addr.s_addr = htonl(ntohl(absent.sin_addr.s_addr) + 100);
	end_add_path(test, &pair->a, &absent, &pair->b.address);
	KUNIT_ASSERT_EQ(test, drdma_conn_open(pair->a.conn), 0);
	ASSERT_EVENTUALLY(test, netlink_path_error(test, ntohs(absent.sin_port)));
	pair_close(pair);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(orderly_end_follows_the_data),
	KUNIT_CASE(abort_is_not_taken_for_an_orderly_end),
	KUNIT_CASE(lost_link_wakes_writer_and_reader),
	KUNIT_CASE(crossing_dials_leave_one_dialler),
	KUNIT_CASE(new_session_has_nothing_of_the_old),
	KUNIT_CASE(other_service_is_refused),
	KUNIT_CASE(close_stops_the_transmit_timer),
	KUNIT_CASE(close_stops_a_listener_without_its_address),
	KUNIT_CASE_SLOW(close_is_safe_at_any_point_of_opening),
	{},
};

static struct kunit_suite suite = { .name = "drbd_rdma_session", .test_cases = cases };

kunit_test_suite(suite);
