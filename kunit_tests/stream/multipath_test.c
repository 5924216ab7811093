// SPDX-License-Identifier: GPL-2.0-only
/* Sessions of several paths, which here differ in their ports alone. */
#include "../../drbd_transport/debug/fault.h"
#include "../../drbd_transport/engine/path.h"
#include "../../drbd_transport/engine/settings.h"
#include "pair.h"

static struct drdma_path *last_path(struct end *end)
{
	return list_last_entry(&end->conn->paths, struct drdma_path, node);
}

static void assert_unbroken(struct kunit *test, struct pair *pair)
{
	KUNIT_ASSERT_TRUE(test, drdma_conn_is_up(pair->a.conn) && drdma_conn_is_up(pair->b.conn));
}

static struct pair *striped_pair(struct kunit *test, unsigned int paths,
				 const struct drdma_params *params)
{
	struct pair *pair = pair_create(test, DRDMA_SERVICE_DRBD9);
	unsigned int i;

	for (i = 1; i < paths; i++)
		pair_add_path(test, pair);
	pair_configure(pair, params);
	pair_connect(test, pair);
	await_links(test, pair, paths);
	return pair;
}

static void unmute(void *unused)
{
	WRITE_ONCE(drdma_muted_qp, NULL);
}

/* The link must stay until the case ends, or until unmute(). */
static void mute(struct kunit *test, struct drdma_path *path)
{
	WRITE_ONCE(drdma_muted_qp, path->link->qp);
	defer(test, unmute, NULL);
}

static void eight_paths_all_carry_data(struct kunit *test)
{
	struct pair *pair = striped_pair(test, 8, NULL);
	struct drdma_path *path;

	assert_carries(test, &pair->a, &pair->b, SZ_4M);
	list_for_each_entry(path, &pair->a.conn->paths, node)
		KUNIT_EXPECT_GE(test, path->link->traffic.bytes_sent, SZ_64K);
	KUNIT_EXPECT_NE(test, drdma_conn_dialled(pair->a.conn), drdma_conn_dialled(pair->b.conn));

	drdma_conn_close(pair->a.conn);
	KUNIT_EXPECT_EQ(test, end_read(&pair->b, pair->buffer, 1, 0, PATIENCE), 0);
	ASSERT_EVENTUALLY(test, atomic_read(&pair->b.breaks));
	drdma_conn_close(pair->b.conn);
	KUNIT_EXPECT_EQ(test, atomic_read(&pair->b.breaks), 1);
}

static void paths_come_and_go_with_frames_under_way(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);
	struct drdma_path *first;
	unsigned int round;

	for (round = 0; round < 4; round++) {
		struct end *remover = round % 2 ? &pair->a : &pair->b;
		struct end *other = round % 2 ? &pair->b : &pair->a;

		first = list_first_entry(&remover->conn->paths, struct drdma_path, node);
		KUNIT_ASSERT_TRUE(test, drdma_path_is_needed(first));
		pair_add_path(test, pair);
		await_links(test, pair, 2);
		ASSERT_EVENTUALLY(test, !drdma_path_is_needed(first));

		KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_DATA, SZ_512K, 0, PATIENCE),
				SZ_512K);
		drdma_path_remove(first);
		assert_reads(test, &pair->b, SZ_512K);
		drdma_path_remove(list_first_entry(&other->conn->paths, struct drdma_path, node));
		assert_unbroken(test, pair);
	}
}

static const struct buffers {
	const char *name;
	u32 send, receive;
} buffers[] = {
	{ "default buffers" },
	/* Much more is written than is buffered, so the silent link must hold nothing back. */
	{ "tight buffers", 1, 1 },
	/* Frames behind the gap take every receive that they can. */
	{ "few receives", SZ_1M, 1 },
};

KUNIT_ARRAY_PARAM_DESC(buffers, buffers, name);

static void silent_path_is_avoided_but_not_given_up(struct kunit *test)
{
	const struct buffers *sizes = test->param_value;
	struct drdma_params params = { sizes->send, sizes->receive, .timeout = 100 * PATIENCE };
	struct pair *pair = striped_pair(test, 2, &params);

	mute(test, last_path(&pair->a));
	assert_carries(test, &pair->a, &pair->b, SZ_1M);
	KUNIT_EXPECT_GT(test, pair->a.conn->counters.frames_resent, 0);
	/* This way it is acks and grants that vanish. */
	assert_carries(test, &pair->b, &pair->a, SZ_1M);
	await_links(test, pair, 2);
}

static void set_policy(struct kunit *test, struct end *end, enum drdma_policy policy)
{
	struct drdma_settings change = { .given = BIT(DRDMA_A_SETTING_POLICY), .policy = policy };
	const char *cause;

	KUNIT_ASSERT_EQ(test,
			drdma_settings_change(ntohs(end->address.sin_port), 0, &change, &cause), 0);
}

static u64 sent_on(struct drdma_path *path)
{
	return READ_ONCE(path->link->traffic.bytes_sent);
}

static void standby_path_carries_data_only_when_the_first_fails(struct kunit *test)
{
	struct drdma_params params = { .timeout = 100 * PATIENCE, .resend_after = 2 * HZ };
	struct pair *pair = striped_pair(test, 2, &params);
	struct drdma_path *second = last_path(&pair->a), *first = list_prev_entry(second, node);

	set_policy(test, &pair->a, DRDMA_POLICY_STANDBY);
	KUNIT_EXPECT_EQ(test, second->report.state, DRDMA_PATH_STANDBY);
	KUNIT_EXPECT_FALSE(test, drdma_path_is_needed(first));
	assert_carries(test, &pair->a, &pair->b, SZ_512K);
	KUNIT_EXPECT_EQ(test, sent_on(second), 0);

	set_policy(test, &pair->a, DRDMA_POLICY_STRIPE);
	assert_carries(test, &pair->a, &pair->b, SZ_512K);
	KUNIT_EXPECT_GT(test, sent_on(second), 0);

	set_policy(test, &pair->a, DRDMA_POLICY_STANDBY);
	mute(test, first);
	assert_carries(test, &pair->a, &pair->b, SZ_512K);
	KUNIT_EXPECT_EQ(test, first->report.state, DRDMA_PATH_STALLED);
	KUNIT_EXPECT_EQ(test, second->report.state, DRDMA_PATH_UP);
	assert_unbroken(test, pair);
}

/* The sender has nothing under way that could be overdue. */
static void standby_path_takes_over_when_a_grant_is_lost(struct kunit *test)
{
	struct drdma_params params = { .send_buffer = SZ_256K,
				       .receive_buffer = 1,
				       .timeout = 100 * PATIENCE,
				       .heartbeat = 100 * PATIENCE,
				       .resend_after = 2 * HZ };
	struct pair *pair = striped_pair(test, 2, &params);
	struct drdma_path *first = list_prev_entry(last_path(&pair->a), node);
	size_t len;

	set_policy(test, &pair->a, DRDMA_POLICY_STANDBY);
	len = write_until_stalled(test, &pair->a, DRDMA_WRITE_SPLICE);
	ASSERT_EVENTUALLY(test, !drdma_health_backlog(&first->link->health));
	mute(test, list_prev_entry(last_path(&pair->b), node));
	assert_reads(test, &pair->b, len);
	KUNIT_EXPECT_GT(test, sent_on(last_path(&pair->a)), 0);
}

static void set_data_depth(struct drdma_link *link, unsigned int depth)
{
	spin_lock_bh(&link->conn->lock);
	link->data_depth = depth;
	spin_unlock_bh(&link->conn->lock);
}

/* Fix @receiver's receives at the fewest, and have it tell @sender of them all. */
static void grant_everything(struct kunit *test, struct pair *pair, struct drdma_link *sender,
			     struct drdma_link *receiver)
{
	unsigned int tries;

	for (tries = 0; tries < 10; tries++) {
		spin_lock_bh(&receiver->conn->lock);
		receiver->max_buffers = DRDMA_MIN_RECEIVES;
		receiver->frame_due = true;
		spin_unlock_bh(&receiver->conn->lock);
		drdma_push(receiver->conn, DRDMA_DATA);
		ASSERT_EVENTUALLY(test, pair_is_still(pair));
		if (drdma_credits_available(&sender->credits) == DRDMA_MIN_RECEIVES)
			return;
	}
	KUNIT_FAIL_AND_ABORT(test, "the sender keeps spending credits");
}

/* Two frames are lost, two wait behind them, and reading the first frees a single receive. */
static void gap_is_filled_when_receives_cannot_grow(struct kunit *test)
{
	struct drdma_params params = { .timeout = 100 * PATIENCE,
				       .heartbeat = 100 * PATIENCE,
				       .resend_after = 2 * HZ };
	struct pair *pair = striped_pair(test, 2, &params);
	struct drdma_send_queue *queue = &pair->a.conn->streams[DRDMA_DATA].out;
	struct drdma_link *lossy = last_path(&pair->a)->link, *sound;
	unsigned int i;

	sound = list_prev_entry(lossy->path, node)->link;
	grant_everything(test, pair, lossy, last_path(&pair->b)->link);
	grant_everything(test, pair, sound, list_prev_entry(last_path(&pair->b), node)->link);
	mute(test, lossy->path);
	for (i = 0; i < 4; i++) {
		set_data_depth(lossy, i < 2 ? 4 : 0);
		set_data_depth(sound, i < 2 ? 0 : 4);
		KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_DATA, 10, 0, PATIENCE), 10);
		ASSERT_EVENTUALLY(test, READ_ONCE(queue->next) == queue->tail.seq);
	}
	ASSERT_EVENTUALLY(test, READ_ONCE(queue->acked.seq) != DRDMA_ORIGIN);
	assert_reads(test, &pair->b, 40);
}

/* Nothing that the reader sends on it asks for an answer. */
static void path_that_swallows_grants_is_not_relied_on(struct kunit *test)
{
	struct drdma_params params = { 1, 1, .timeout = 100 * PATIENCE,
				       .heartbeat = 100 * PATIENCE };
	struct pair *pair = striped_pair(test, 2, &params);

	ASSERT_EVENTUALLY(test, end_is_quiet(&pair->b));
	mute(test, last_path(&pair->b));
	assert_carries(test, &pair->a, &pair->b, SZ_1M);
	ASSERT_EVENTUALLY(test, drdma_path_is_needed(list_prev_entry(last_path(&pair->b), node)));
}

/* Once a distant timer is due, the wheel may still take an eighth of its time to fire it. */
static void late_timer_does_not_hold_back_a_near_deadline(struct kunit *test)
{
	struct pair *pair = pair_connected(test, NULL);
	struct drdma_conn *conn = pair->a.conn;

	ASSERT_EVENTUALLY(test, end_is_quiet(&pair->a) && !timer_pending(&conn->transmit_timer));
	spin_lock_bh(&conn->lock);
	conn->timer_latest = jiffies + 100 * PATIENCE;
	mod_timer(&conn->transmit_timer, conn->timer_latest);
	conn->transmit_timer.expires = jiffies - 1;
	spin_unlock_bh(&conn->lock);

	drdma_cork(conn, DRDMA_DATA, true);
	KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_DATA, 1, 0, PATIENCE), 1);
	assert_reads(test, &pair->b, 1);
}

/* The link has been so slow that it will not count as stalled within the test's patience. */
static void overdue_control_takes_every_path(struct kunit *test)
{
	struct drdma_params params = { .timeout = 100 * PATIENCE, .resend_after = PATIENCE / 7 };
	struct pair *pair = striped_pair(test, 3, &params);
	struct drdma_conn *conn = pair->a.conn;
	struct drdma_link *link;

	ASSERT_EVENTUALLY(test, end_is_quiet(&pair->a));
	spin_lock_bh(&conn->lock);
	link = list_first_entry(&conn->links, struct drdma_link, session_node);
	link->health.pace = PATIENCE;
	spin_unlock_bh(&conn->lock);
	mute(test, link->path);

	KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_CONTROL, 16, 0, PATIENCE), 16);
	ASSERT_EVENTUALLY(test, atomic_read(&pair->b.control_read) == 16);
	ASSERT_EVENTUALLY(test, end_is_quiet(&pair->b));
	KUNIT_EXPECT_EQ(test, conn->counters.frames_resent, 2);
	KUNIT_EXPECT_EQ(test, atomic_read(&pair->b.control_read), 16);
}

static void idle_silent_path_is_given_up_and_rejoins(struct kunit *test)
{
	struct drdma_params params = { .timeout = 2 * HZ, .heartbeat = MOMENT };
	struct pair *pair = striped_pair(test, 2, &params);

	mute(test, last_path(&pair->a));
	ASSERT_EVENTUALLY(test, end_links(&pair->a) == 1);
	unmute(NULL);
	await_links(test, pair, 2);
	assert_carries(test, &pair->a, &pair->b, SZ_256K);
	assert_unbroken(test, pair);
}

static void links_die_at_random_under_load(struct kunit *test)
{
	struct pair *pair = striped_pair(test, 3, NULL);
	unsigned int round, skip;

	for (round = 0; round < 10; round++) {
		struct end *end = one_in(pair->rng, 2) ? &pair->a : &pair->b;
		size_t len = min_t(size_t, random_size(pair->rng, SZ_1M),
				   pattern_run(pair->a.written[DRDMA_DATA]));
		struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
		struct drdma_path *path = last_path(end);

		for (skip = below(pair->rng, 3); skip; skip--)
			path = list_prev_entry(path, node);
		KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_DATA, len, 0, PATIENCE), len);
		KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_CONTROL, 99, 0, PATIENCE), 99);
		KUNIT_ASSERT_EQ(test, ib_modify_qp(path->link->qp, &attr, IB_QP_STATE), 0);
		ASSERT_EVENTUALLY(test, atomic_read(&pair->a.paths_down) > round);
		ASSERT_EVENTUALLY(test, atomic_read(&pair->b.paths_down) > round);
		assert_reads(test, &pair->b, len);
		await_links(test, pair, 3);
	}
	ASSERT_EVENTUALLY(test, atomic_read_acquire(&pair->b.control_read) == 990);
	KUNIT_EXPECT_FALSE(test, pair->b.control_differs);
	assert_unbroken(test, pair);
}

/* Each end of the new path is in a session, with another peer than the far end's. */
static void path_of_another_session_cannot_join(struct kunit *test)
{
	struct pair *other = pair_connected(test, NULL), *pair = pair_connected(test, NULL);
	struct sockaddr_in here = fresh_address(), there = fresh_address();

	end_add_path(test, &pair->a, &here, &there);
	ASSERT_EVENTUALLY(test, READ_ONCE(last_path(&pair->a)->logged_cause));
	end_add_path(test, &other->b, &there, &here);
	ASSERT_EVENTUALLY(test, READ_ONCE(last_path(&other->b)->logged_cause));
	KUNIT_EXPECT_STREQ(test, last_path(&other->b)->logged_cause,
			   "the link belongs to no current session");
	KUNIT_EXPECT_EQ(test, end_links(&pair->a), 1);
	assert_carries(test, &pair->a, &pair->b, SZ_256K);
}

static void paths_have_a_limit(struct kunit *test)
{
	struct pair *pair = pair_create(test, DRDMA_SERVICE_DRBD9);
	struct sockaddr *address = (struct sockaddr *)&pair->a.address;
	unsigned int i;

	for (i = 1; i < DRDMA_MAX_PATHS; i++)
		pair_add_path(test, pair);
	KUNIT_EXPECT_PTR_EQ(test, drdma_path_add(pair->a.conn, &init_net, address, address, NULL),
			    ERR_PTR(-E2BIG));
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(eight_paths_all_carry_data),
	KUNIT_CASE_SLOW(paths_come_and_go_with_frames_under_way),
	KUNIT_CASE_PARAM_ATTR(silent_path_is_avoided_but_not_given_up, buffers_gen_params,
			      { .speed = KUNIT_SPEED_SLOW }),
	KUNIT_CASE_SLOW(standby_path_carries_data_only_when_the_first_fails),
	KUNIT_CASE_SLOW(standby_path_takes_over_when_a_grant_is_lost),
	KUNIT_CASE_SLOW(gap_is_filled_when_receives_cannot_grow),
	KUNIT_CASE_SLOW(path_that_swallows_grants_is_not_relied_on),
	KUNIT_CASE_SLOW(late_timer_does_not_hold_back_a_near_deadline),
	KUNIT_CASE_SLOW(overdue_control_takes_every_path),
	KUNIT_CASE_SLOW(idle_silent_path_is_given_up_and_rejoins),
	KUNIT_CASE_SLOW(links_die_at_random_under_load),
	KUNIT_CASE_SLOW(path_of_another_session_cannot_join),
	KUNIT_CASE(paths_have_a_limit),
	{},
};

static struct kunit_suite suite = { .name = "drbd_rdma_multipath", .test_cases = cases };

kunit_test_suite(suite);
