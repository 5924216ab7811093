// SPDX-License-Identifier: GPL-2.0-only
/* Peers that stop. That breaks no rule, so the link stays and nothing is logged. */
#include "scene.h"

static void reader_times_out_with_the_bytes_so_far(struct kunit *test)
{
	struct script *script = scene_connected(test);
	struct scene *scene = test->priv;
	unsigned long began;

	script_send(test, script, DRDMA_DATA, 0, 0);
	script_await_ack(test, script, DRDMA_DATA, 0);
	began = jiffies;
	KUNIT_EXPECT_EQ(test, end_read(test, &scene->victim, 2 * CHUNK, MOMENT), CHUNK);
	KUNIT_EXPECT_GE(test, jiffies - began, MOMENT);
	KUNIT_EXPECT_EQ(test, end_read(test, &scene->victim, CHUNK, MOMENT), -EAGAIN);
	KUNIT_EXPECT_TRUE(test, drdma_conn_is_up(scene->victim.conn));
	scene_finish(test, NULL);
}

static const struct miser {
	const char *name;
	u32 credits, grant;
	size_t gets; /* of the bytes that are written */
} misers[] = {
	{ "no ack", PEER_RECEIVES, PEER_RECEIVES, SEND_BUFFER },
	{ "no grant", PEER_RECEIVES, 0, 0 },
	{ "no credits", DRDMA_FIRST_CREDITS, PEER_RECEIVES, 0 },
};

KUNIT_ARRAY_PARAM_DESC(misers, misers, name);

static void writer_times_out_with_a_full_buffer(struct kunit *test)
{
	const struct miser *miser = test->param_value;
	struct scene *scene = test->priv;
	struct script *script = scene->script;
	struct end *victim = &scene->victim;
	struct drdma_queue_stats stats;

	script->credits = miser->credits;
	script->grant = miser->grant;
	scene_connected(test);
	KUNIT_ASSERT_EQ(test,
			end_write(victim, DRDMA_DATA, 2 * SEND_BUFFER, DRDMA_WRITE_SPLICE, MOMENT),
			SEND_BUFFER);
	ASSERT_EVENTUALLY(test, script_poll(test, script)->streams[DRDMA_DATA].len >= miser->gets);
	KUNIT_EXPECT_EQ(test, end_write(victim, DRDMA_DATA, 1, 0, MOMENT), -EAGAIN);
	KUNIT_EXPECT_EQ(test, script_poll(test, script)->streams[DRDMA_DATA].len, miser->gets);

	/* A completed SEND is no ack, so the pages are held until the close. */
	drdma_conn_stats(victim->conn, &stats);
	KUNIT_EXPECT_EQ(test, stats.queued, SEND_BUFFER);
	KUNIT_EXPECT_GT(test, page_count(scene->pattern), 1);
	KUNIT_EXPECT_TRUE(test, drdma_conn_is_up(victim->conn));
	scene_finish(test, NULL);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(reader_times_out_with_the_bytes_so_far),
	KUNIT_CASE_PARAM(writer_times_out_with_a_full_buffer, misers_gen_params),
	{},
};

static struct kunit_suite suite = {
	.name = "drbd_rdma_peer_stalls",
	.suite_init = log_attach,
	.suite_exit = log_detach,
	.init = scene_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
