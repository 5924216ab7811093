// SPDX-License-Identifier: GPL-2.0-only
/* A peer that sends no hello. Every case ends with a native session on the same path. */
#include <net/net_namespace.h>

#include "../show.h"
#include "../tap.h"
#include "linbit.h"

/* Together they stay below PEER_RECEIVES. */
#define DATA_CREDITS 24
#define CONTROL_CREDITS 3
/* The most that the engine posts for such a peer */
#define MOST_RECEIVES 128

static int init(struct kunit *test)
{
	if (loopback_is_iwarp(test))
		kunit_skip(test, "iWARP cannot carry LINBIT's protocol");
	/* Without a hello, nothing would tell the victim from a bystander on its port. */
	return scene_create(test, false);
}

static void exchange_grants(struct kunit *test, struct linbit *linbit)
{
	linbit_grant(test, linbit, DATA_CREDITS, CONTROL_CREDITS);
	ASSERT_EVENTUALLY(test, linbit_poll(test, linbit)->grants);
}

static u32 receives_of_victim(struct kunit *test)
{
	struct scene *scene = test->priv;
	const char *text = show(test, scene->victim.conn);

	return number_of(test, path_line_of(test, text, &scene->victim_address), "max-receives");
}

/* Data message 1 has been sent and read: the first CHUNK bytes. */
static struct linbit *connected(struct kunit *test)
{
	struct scene *scene = test->priv;
	struct linbit *linbit = linbit_create(test, scene->script->peer);

	scene_open(test);
	scene_shake_hands(test, NULL, 0);
	exchange_grants(test, linbit);
	KUNIT_ASSERT_FALSE(test, drdma_conn_is_up(scene->victim.conn));
	linbit_send(test, linbit, DRDMA_DATA, 1, 0, CHUNK);
	KUNIT_ASSERT_EQ(test, drdma_conn_wait(scene->victim.conn, PATIENCE), 0);
	drdma_start_control(scene->victim.conn);
	assert_gets(test, &scene->victim, DRDMA_DATA, CHUNK);
	KUNIT_ASSERT_LE(test, receives_of_victim(test), MOST_RECEIVES);
	return linbit;
}

static bool victim_has_link(struct kunit *test, const struct sockaddr_in *local)
{
	struct scene *scene = test->priv;
	const char *text = show(test, scene->victim.conn);

	return value_is(test, path_line_of(test, text, local), "link", "up");
}

/* A second path. It goes again when the victim's session is over. */
static struct linbit *joined(struct kunit *test, struct drdma_path **path)
{
	struct linbit *linbit = linbit_create(test, peer_create(test));
	struct sockaddr_in here = fresh_address(), there = fresh_address();
	struct scene *scene = test->priv;

	peer_listen(test, linbit->peer, there);
	*path = drdma_path_add(scene->victim.conn, &init_net, (struct sockaddr *)&here,
			       (struct sockaddr *)&there, NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, *path);
	peer_accept(test, linbit->peer, NULL, 0);
	exchange_grants(test, linbit);
	ASSERT_EVENTUALLY(test, victim_has_link(test, &here));
	return linbit;
}

static const struct role {
	const char *name;
	bool listens;
} roles[] = { { "peer dials", false }, { "peer listens", true } };

KUNIT_ARRAY_PARAM_DESC(roles, roles, name);

/* Three times as many as the window, of any size, and read in other pieces */
static void messages_read_as_a_byte_stream(struct kunit *test)
{
	const struct role *role = test->param_value;
	struct rnd_state *rng = test_rng(test);
	struct scene *scene = test->priv;
	size_t position = CHUNK, len;
	struct linbit *linbit;
	u32 number, window;

	scene->peer_listens = role->listens;
	linbit = connected(test);
	KUNIT_EXPECT_STREQ(test, drdma_conn_protocol(scene->victim.conn), "linbit");
	KUNIT_EXPECT_EQ(test, drdma_conn_is_active(scene->victim.conn), role->listens);
	window = receives_of_victim(test);
	for (number = 2; number < 3 * window; number++, position += len) {
		len = number % 64 ? below(rng, 400) : SZ_4K;
		linbit_send(test, linbit, DRDMA_DATA, number, position, len);
		if (one_in(rng, 4))
			end_read(test, &scene->victim,
				 below(rng, position + len - scene->victim.read + 1), PATIENCE);
	}
	assert_gets(test, &scene->victim, DRDMA_DATA, position);
	for (number = 0; number < 20; number++)
		linbit_send(test, linbit, DRDMA_CONTROL, number + 1, number * 16, 16);
	assert_gets(test, &scene->victim, DRDMA_CONTROL, 20 * 16);
	scene_finish(test, NULL);
}

/* The payloads start at no page boundary. */
static void each_write_starts_a_message(struct kunit *test)
{
	static const size_t writes[] = { 40, 3 * SZ_4K + 512, 16, 16, 4095, SZ_4K, 40, 512 };
	static const size_t sizes[] = {
		40, SZ_4K, SZ_4K, SZ_4K, 512, 16, 16, 4095, SZ_4K, 40, 512
	};
	struct linbit *linbit = connected(test);
	struct scene *scene = test->priv;
	unsigned int i;

	drdma_cork(scene->victim.conn, DRDMA_DATA, true);
	for (i = 0; i < ARRAY_SIZE(writes); i++)
		KUNIT_ASSERT_EQ(test,
				end_write(&scene->victim, DRDMA_DATA, writes[i],
					  DRDMA_WRITE_SPLICE | DRDMA_WRITE_MORE, PATIENCE),
				writes[i]);
	ASSERT_EVENTUALLY(test, linbit_poll(test, linbit)->streams[DRDMA_DATA].len ==
					scene->victim.written[DRDMA_DATA]);
	KUNIT_EXPECT_MEMEQ(test, linbit->streams[DRDMA_DATA].sizes, sizes, sizeof(sizes));
	scene_finish(test, NULL);
}

static void waiting_control_shares_a_message_but_is_never_split(struct kunit *test)
{
	static const size_t sizes[] = { 1500, 1500, 1500, 3000, 1500 };
	struct linbit *linbit = connected(test);
	struct scene *scene = test->priv;
	unsigned int i;

	for (i = 0; i < 6; i++)
		KUNIT_ASSERT_EQ(test, end_write(&scene->victim, DRDMA_CONTROL, 1500, 0, 0), 1500);
	ASSERT_EVENTUALLY(test, linbit_poll(test, linbit)->streams[DRDMA_CONTROL].messages == 3);
	linbit_grant(test, linbit, 0, 3);
	ASSERT_EVENTUALLY(test, linbit_poll(test, linbit)->streams[DRDMA_CONTROL].len == 9000);
	KUNIT_EXPECT_MEMEQ(test, linbit->streams[DRDMA_CONTROL].sizes, sizes, sizeof(sizes));
	scene_finish(test, NULL);
}

static void grants_are_paid_back_but_not_answered(struct kunit *test)
{
	struct linbit *linbit = connected(test);
	struct scene *scene = test->priv;
	unsigned int i;

	for (i = 0; i < 2 * MOST_RECEIVES; i++) {
		ASSERT_EVENTUALLY(test, linbit_poll(test, linbit)->credits[DRDMA_DATA]);
		linbit_grant(test, linbit, 0, 0);
	}
	KUNIT_EXPECT_LT(test, linbit->grants, MOST_RECEIVES / 8);
	KUNIT_EXPECT_TRUE(test, drdma_conn_is_up(scene->victim.conn));
	scene_finish(test, NULL);
}

/* The peer repeats on one path what may have been lost on the other. */
static void duplicates_are_dropped_and_an_idle_path_may_go(struct kunit *test)
{
	struct linbit *first = connected(test), *second;
	struct scene *scene = test->priv;
	struct drdma_path *path;
	unsigned int i;

	second = joined(test, &path);
	linbit_send(test, first, DRDMA_DATA, 3, 2 * CHUNK, CHUNK);
	linbit_send(test, second, DRDMA_DATA, 2, CHUNK, CHUNK);
	peer_disconnect(second->peer);
	ASSERT_EVENTUALLY(test, log_lines());
	drdma_path_remove(path);
	/* More than the window, so their credits have to come back. */
	for (i = 0; i < MOST_RECEIVES; i++)
		linbit_send(test, first, DRDMA_DATA, 1 + i % 3, i % 3 * CHUNK, CHUNK);
	linbit_send(test, first, DRDMA_DATA, 4, 3 * CHUNK, CHUNK);
	assert_gets(test, &scene->victim, DRDMA_DATA, 4 * CHUNK);
	scene_finish(test, "link lost");
}

static void path_lost_with_a_message_under_way_ends_the_session(struct kunit *test)
{
	struct linbit *first = connected(test), *second;
	struct scene *scene = test->priv;
	struct drdma_conn *conn = scene->victim.conn;
	struct drdma_path *path;
	struct drdma_tap *tap;

	second = joined(test, &path);
	tap = tap_between(test, &scene->victim_address, &scene->peer_address);
	WRITE_ONCE(tap->muted, true);
	KUNIT_ASSERT_EQ(test, end_write(&scene->victim, DRDMA_DATA, CHUNK, 0, 0), CHUNK);
	KUNIT_EXPECT_TRUE(test, drdma_path_is_needed(scene->victim.path));
	peer_disconnect(first->peer);
	ASSERT_EVENTUALLY(test, atomic_read(&scene->victim.breaks) && log_lines() == 2);
	KUNIT_EXPECT_EQ(test, linbit_poll(test, second)->streams[DRDMA_DATA].messages, 0);
	drdma_conn_close(conn);
	drdma_path_remove(path);
}

static void lasting_gap_ends_the_session(struct kunit *test)
{
	struct drdma_params params = { .timeout = HZ, .linger = 1 };
	struct linbit *linbit = connected(test);
	struct scene *scene = test->priv;

	drdma_conn_configure(scene->victim.conn, &params);
	linbit_send(test, linbit, DRDMA_DATA, 3, 2 * CHUNK, CHUNK);
	KUNIT_EXPECT_EQ(test, end_read(test, &scene->victim, 1, PATIENCE), -ECONNRESET);
	scene_finish(test, "never arrived");
}

/* It has no farewell, and disconnects right behind its last packet. */
static void last_message_is_read_after_a_disconnect(struct kunit *test)
{
	struct linbit *linbit = connected(test);
	struct scene *scene = test->priv;

	linbit_send(test, linbit, DRDMA_DATA, 2, CHUNK, CHUNK);
	peer_disconnect(linbit->peer);
	ASSERT_EVENTUALLY(test, atomic_read(&scene->victim.breaks));
	assert_gets(test, &scene->victim, DRDMA_DATA, 2 * CHUNK);
	scene_finish(test, "link lost");
}

static const struct bad_message {
	const char *name;
	u32 immediate;
	size_t len;
	u32 words[4];
	const char *cause;
} bad_messages[] = {
	{ "stream 3", KIND(3) | 2, 16, {}, "unknown stream" },
	{ "short grant", GRANT, 15, {}, "cut short" },
	{ "unknown payer", GRANT, 16, { 0, 1, 1, 2 }, "unknown stream" },
	{ "endless grant", GRANT, 16, { 0, U32_MAX }, "impossible number" },
	{ "far ahead", KIND(DRDMA_DATA) | SZ_1M, 16, {}, "outside the stream's window" },
	{ "large page", KIND(DRDMA_DATA) | 2, SZ_4K + 1, {}, "larger than 4 KiB" },
	{ "plain send", 0, 16, {}, "no message of LINBIT's protocol" },
};

KUNIT_ARRAY_PARAM_DESC(bad_messages, bad_messages, name);

static void bad_message_costs_the_link(struct kunit *test)
{
	const struct bad_message *bad = test->param_value;
	struct linbit *linbit = connected(test);
	struct scene *scene = test->priv;

	cpu_to_be32_array(linbit->peer->out, bad->words, ARRAY_SIZE(bad->words));
	if (bad->immediate)
		peer_send_immediate(test, linbit->peer, bad->len, bad->immediate);
	else
		peer_send(test, linbit->peer, bad->len);
	KUNIT_EXPECT_EQ(test, end_read(test, &scene->victim, 1, PATIENCE), -ECONNRESET);
	scene_finish(test, bad->cause);
}

/* Nobody reads, so only the first message's credit comes back. */
static void message_without_a_credit_costs_the_link(struct kunit *test)
{
	struct linbit *linbit = connected(test);
	struct scene *scene = test->priv;
	u32 number;

	for (number = 2; drdma_conn_is_up(scene->victim.conn); number++) {
		KUNIT_ASSERT_LT(test, number, 2 * MOST_RECEIVES);
		linbit_force(test, linbit, DRDMA_DATA, number, CHUNK + number - 2, 1);
		schedule_timeout_uninterruptible(1);
	}
	scene_finish(test, "without a credit");
}

static void rdma2_is_named_and_not_dialled_again(struct kunit *test)
{
	static const u8 grant[] = "RWIN\0\0\0\2\0\0\0\x40\0\0\0\x40\0\0\0\x40";
	const struct role *role = test->param_value;
	struct scene *scene = test->priv;
	struct peer *peer = scene->script->peer, *next = peer_create(test);

	scene->peer_listens = role->listens;
	scene_set_deadline(scene, 2 * HZ);
	scene_open(test);
	scene_shake_hands(test, NULL, 0);
	memcpy(peer->out, grant, sizeof(grant) - 1);
	peer_send_immediate(test, peer, sizeof(grant) - 1, GRANT);
	ASSERT_EVENTUALLY(test, peer_was_dropped(peer));

	peer_destroy(test, peer);
	peer_listen(test, next, scene->peer_address);
	ssleep(3);
	KUNIT_EXPECT_FALSE(test, peer_was_requested(next));
	peer_destroy(test, next);
	scene_finish(test, "the peer runs LINBIT's rdma2");
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM_ATTR(rdma2_is_named_and_not_dialled_again, roles_gen_params,
			      { .speed = KUNIT_SPEED_SLOW }),
	KUNIT_CASE_PARAM(messages_read_as_a_byte_stream, roles_gen_params),
	KUNIT_CASE(each_write_starts_a_message),
	KUNIT_CASE(waiting_control_shares_a_message_but_is_never_split),
	KUNIT_CASE(grants_are_paid_back_but_not_answered),
	KUNIT_CASE(duplicates_are_dropped_and_an_idle_path_may_go),
	KUNIT_CASE_SLOW(path_lost_with_a_message_under_way_ends_the_session),
	KUNIT_CASE_SLOW(lasting_gap_ends_the_session),
	KUNIT_CASE(last_message_is_read_after_a_disconnect),
	KUNIT_CASE_PARAM(bad_message_costs_the_link, bad_messages_gen_params),
	KUNIT_CASE_SLOW(message_without_a_credit_costs_the_link),
	{},
};

static struct kunit_suite suite = {
	.name = "drbd_rdma_peer_linbit",
	.suite_init = log_attach,
	.suite_exit = log_detach,
	.init = init,
	.test_cases = cases,
};

kunit_test_suite(suite);
