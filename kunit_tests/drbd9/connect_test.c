// SPDX-License-Identifier: GPL-2.0-only
/* Connecting, disconnecting, paths, and the net options. */
#include <linux/kprobes.h>
#include <linux/seq_file.h>

#include "drbd_rdma.h"
#include "nodes.h"

static bool resolves_conflicts(struct drbd_double *core)
{
	return test_bit(RESOLVE_CONFLICTS, &core->transport->flags);
}

static bool is_established(struct drbd_double *core, unsigned int path)
{
	return test_bit(TR_ESTABLISHED, &core->paths[path]->flags);
}

static void exactly_one_end_resolves_conflicts(struct kunit *test)
{
	struct nodes *n = nodes_create(test, &default_conf);
	unsigned int round;

	for (round = 0; round < 4; round++) {
		/* Whatever an earlier session has left */
		assign_bit(RESOLVE_CONFLICTS, &n->a->transport->flags, round % 2);
		assign_bit(RESOLVE_CONFLICTS, &n->b->transport->flags, round % 2);
		nodes_reconnect(test, n, &default_conf);
		KUNIT_EXPECT_NE(test, resolves_conflicts(n->a), resolves_conflicts(n->b));
	}
}

static void path_changes_are_reported(struct kunit *test)
{
	struct nodes *n = nodes_connected(test, &default_conf);

	ASSERT_EVENTUALLY(test, atomic_read(&n->a->paths_up) && atomic_read(&n->b->paths_up));
	KUNIT_EXPECT_TRUE(test, is_established(n->a, 0) && is_established(n->b, 0));
	KUNIT_EXPECT_FALSE(test, double_remove_last_path(n->a));

	double_disconnect(n->a);
	KUNIT_EXPECT_EQ(test, atomic_read(&n->a->paths_up), 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&n->a->paths_down), 1);
	KUNIT_EXPECT_TRUE(test, double_remove_last_path(n->a));
	ASSERT_EVENTUALLY(test, atomic_read(&n->b->paths_down) == 1);
	KUNIT_EXPECT_FALSE(test, is_established(n->b, 0));
}

/* Nobody listens at the far end of either first path. */
static void path_added_while_connecting_is_used(struct kunit *test)
{
	struct nodes *n = nodes_create(test, &default_conf);
	struct sockaddr_in nowhere = fresh_address(), spare = fresh_address();
	struct job *a, *b;

	KUNIT_ASSERT_EQ(test, double_add_path(n->a, &spare, &nowhere), 0);
	KUNIT_ASSERT_EQ(test, double_add_path(n->b, &n->address_b, &nowhere), 0);
	KUNIT_ASSERT_EQ(test, double_prepare(n->a), 0);
	KUNIT_ASSERT_EQ(test, double_prepare(n->b), 0);
	a = node_start_connect(test, n->a);
	b = node_start_connect(test, n->b);
	job_await_sleep(test, a);

	KUNIT_ASSERT_EQ(test, double_add_path(n->a, &n->address_a, &n->address_b), 0);
	KUNIT_ASSERT_EQ(test, job_result(test, a), 0);
	KUNIT_ASSERT_EQ(test, job_result(test, b), 0);
	ASSERT_EVENTUALLY(test, is_established(n->a, 1));
	KUNIT_EXPECT_FALSE(test, is_established(n->a, 0));
}

static void only_the_peer_is_told_of_a_close(struct kunit *test)
{
	struct nodes *n = nodes_connected(test, &default_conf);

	KUNIT_EXPECT_TRUE(test, CALL(n->b, stream_ok, DATA_STREAM));
	KUNIT_EXPECT_TRUE(test, CALL(n->b, stream_ok, CONTROL_STREAM));
	double_disconnect(n->a);
	ASSERT_EVENTUALLY(test, atomic_read(&n->b->closes) == 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&n->a->closes), 0);
	KUNIT_EXPECT_FALSE(test, CALL(n->b, stream_ok, DATA_STREAM));
	/* DRBD's last flush does not ask first. */
	KUNIT_EXPECT_LT(test, CALL(n->b, send_page, DATA_STREAM, n->pattern, 0, 8, MSG_DONTWAIT),
			0);
}

static void signal_aborts_connect_only_if_the_core_says_so(struct kunit *test)
{
	struct nodes *n = nodes_create(test, &default_conf);
	struct job *job;

	KUNIT_ASSERT_EQ(test, double_add_path(n->a, &n->address_a, &n->address_b), 0);
	KUNIT_ASSERT_EQ(test, double_add_path(n->b, &n->address_b, &n->address_a), 0);
	KUNIT_ASSERT_EQ(test, double_prepare(n->a), 0);
	job = node_start_connect(test, n->a);
	job_await_sleep(test, job);
	job_signal(job);
	ASSERT_EVENTUALLY(test, !signal_pending(job->task));
	job_await_sleep(test, job);

	WRITE_ONCE(n->a->disconnecting, true);
	job_signal(job);
	KUNIT_EXPECT_EQ(test, job_result(test, job), -EAGAIN);
	WRITE_ONCE(n->a->disconnecting, false);
	nodes_reconnect(test, n, &default_conf);
}

static void connecting_needs_a_path(struct kunit *test)
{
	struct nodes *n = nodes_create(test, &default_conf);

	KUNIT_EXPECT_EQ(test, double_prepare(n->a), -EDESTADDRREQ);
	double_disconnect(n->a);
	n->address_a.sin_family = AF_UNIX;
	KUNIT_EXPECT_EQ(test, double_add_path(n->a, &n->address_a, &n->address_b), -EAFNOSUPPORT);
	KUNIT_EXPECT_EQ(test, double_prepare(n->a), -EDESTADDRREQ);
}

static void free_can_be_repeated(struct kunit *test)
{
	struct nodes *n = nodes_create(test, &default_conf);

	nodes_reconnect(test, n, &default_conf);
	double_disconnect(n->a);
	double_disconnect(n->a);
	nodes_reconnect(test, n, &default_conf);
	KUNIT_ASSERT_EQ(test, send_small(n, 16, 0), 0);
	assert_recv(test, n, 16);
}

/* The core's work items and debugfs files can outlast the transport. */
static void ops_are_safe_after_destroy(struct kunit *test)
{
	struct nodes *n = nodes_connected(test, &default_conf);
	struct seq_file file = { .buf = test_alloc(test, SZ_4K), .size = SZ_4K };

	CALL(n->a, debugfs_show, &file);
	KUNIT_EXPECT_GT(test, file.count, 0);
	double_destroy(n->a);

	file.count = 0;
	CALL(n->a, debugfs_show, &file);
	KUNIT_EXPECT_EQ(test, file.count, 0);
	KUNIT_EXPECT_FALSE(test, CALL(n->a, stream_ok, CONTROL_STREAM));
	KUNIT_EXPECT_EQ(test, node_stats(n->a).send_buffer_used, 0);
	KUNIT_EXPECT_LT(test, send_small(n, 16, 0), 0);
	KUNIT_EXPECT_LT(test, send_payload(n, SZ_4K, MSG_SPLICE_PAGES), 0);
	CALL(n->a, hint, CONTROL_STREAM, NODELAY);
	CALL(n->a, set_rcvtimeo, CONTROL_STREAM, 1);
}

static void tls_is_refused(struct kunit *test)
{
	struct drbd_double *core = node_create(test);
	struct double_net_conf conf = default_conf;

	conf.tls = true;
	conf.sndbuf_size = SZ_64K;
	KUNIT_EXPECT_EQ(test, double_configure(core, &conf), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, double_configure(core, &default_conf), 0);
	KUNIT_EXPECT_EQ(test, double_configure(core, &conf), -EOPNOTSUPP);
	KUNIT_EXPECT_NE(test, node_stats(core).send_buffer_size, SZ_64K);
}

/* Shortened only once connected, since `timeout` also bounds the fabric's retries. */
static void shorten_timeout(struct kunit *test, struct nodes *n, struct double_net_conf conf)
{
	conf.timeout = 2;
	KUNIT_ASSERT_EQ(test, double_configure(n->a, &conf), 0);
}

static void stalled_peer_is_given_up_after_ko_count_timeouts(struct kunit *test)
{
	struct double_net_conf conf = default_conf;
	unsigned long start;
	struct nodes *n;

	conf.sndbuf_size = SZ_64K;
	conf.rcvbuf_size = SZ_64K;
	n = nodes_connected(test, &conf);
	shorten_timeout(test, n, conf);

	start = jiffies;
	KUNIT_EXPECT_EQ(test, send_payload(n, SZ_1M, MSG_SPLICE_PAGES), -EAGAIN);
	KUNIT_EXPECT_EQ(test, n->a->send_timeouts, conf.ko_count);
	KUNIT_EXPECT_GE(test, jiffies - start, conf.ko_count * (HZ / 5));

	/* Half a packet is out, so the stream must not go on. */
	KUNIT_EXPECT_FALSE(test, CALL(n->a, stream_ok, DATA_STREAM));
	ASSERT_EVENTUALLY(test, atomic_read(&n->a->closes) == 1);
	double_disconnect(n->a);
	ASSERT_EVENTUALLY(test, page_count(n->pattern) == 1);
}

static void buffer_sizes_are_honoured_and_can_change(struct kunit *test)
{
	struct double_net_conf conf = default_conf;
	struct nodes *n;

	conf.sndbuf_size = SZ_128K;
	conf.rcvbuf_size = SZ_512K;
	n = nodes_connected(test, &conf);
	KUNIT_EXPECT_EQ(test, node_stats(n->a).send_buffer_size, SZ_128K);
	shorten_timeout(test, n, conf);
	KUNIT_EXPECT_EQ(test, send_payload(n, SZ_1M, MSG_SPLICE_PAGES), -EAGAIN);
	KUNIT_EXPECT_LE(test, node_stats(n->a).send_buffer_used, SZ_128K);
	KUNIT_EXPECT_GT(test, node_stats(n->a).send_buffer_used, 0);
	KUNIT_EXPECT_LE(test, node_stats(n->b).unread_received, SZ_512K);

	/* More than the default, so that it is the option that lets all this in. */
	conf.sndbuf_size = SZ_1M;
	conf.rcvbuf_size = SZ_16M;
	nodes_reconnect(test, n, &conf);
	KUNIT_EXPECT_EQ(test, node_stats(n->a).send_buffer_size, SZ_1M);
	n->a->send_timeouts = 0;
	while (n->sent < SZ_4M + SZ_1M)
		KUNIT_ASSERT_EQ(test, send_payload(n, SZ_1M, MSG_SPLICE_PAGES), 0);
	ASSERT_EVENTUALLY(test, node_stats(n->b).unread_received == n->sent);
	ASSERT_EVENTUALLY(test, !node_stats(n->a).unacked_send);
}

struct spy {
	struct kprobe probe;
	struct drdma_params params;
};

static int copy_params(struct kprobe *probe, struct pt_regs *regs)
{
	struct spy *spy = container_of(probe, struct spy, probe);

	spy->params = *(struct drdma_params *)regs_get_kernel_argument(regs, 1);
	return 0;
}

static void remove_probe(void *probe)
{
	unregister_kprobe(probe);
}

/* Return: what is last passed to drdma_conn_configure(), from now on. */
static const struct drdma_params *spy_on_params(struct kunit *test)
{
	struct spy *spy = test_alloc(test, sizeof(*spy));

	spy->probe.symbol_name = "drdma_conn_configure";
	spy->probe.pre_handler = copy_params;
	KUNIT_ASSERT_EQ(test, register_kprobe(&spy->probe), 0);
	defer(test, remove_probe, &spy->probe);
	return &spy->params;
}

/* From outside, these would show only in how long things take. */
static void options_reach_the_engine(struct kunit *test)
{
	struct drbd_double *core = node_create(test);
	const struct drdma_params *params = spy_on_params(test);
	struct double_net_conf conf = default_conf;

	conf.connect_int = 7;
	conf.ping_int = 4;
	conf.timeout = 30;
	conf.ping_timeo = 10;
	KUNIT_ASSERT_EQ(test, double_configure(core, &conf), 0);
	KUNIT_EXPECT_EQ(test, params->connect_interval, 7 * HZ);
	KUNIT_EXPECT_EQ(test, params->timeout, 6 * HZ);
	KUNIT_EXPECT_EQ(test, params->linger, HZ);
	KUNIT_EXPECT_EQ(test, params->resend_after, HZ / 8);
	KUNIT_EXPECT_EQ(test, params->heartbeat, 4 * HZ);

	conf.ping_timeo = 300;
	KUNIT_ASSERT_EQ(test, double_configure(core, &conf), 0);
	KUNIT_EXPECT_EQ(test, params->resend_after, 3 * HZ / 8);
	conf.timeout = 90;
	KUNIT_ASSERT_EQ(test, double_configure(core, &conf), 0);
	KUNIT_EXPECT_EQ(test, params->timeout, 9 * HZ);
}

static void paths_go_with_their_namespace(struct kunit *test)
{
	struct nodes *n = nodes_connected(test, &default_conf);

	double_disconnect(n->a);
	double_disconnect(n->b);
	double_exit_namespace(n->a);
	double_exit_namespace(n->b);
	KUNIT_ASSERT_EQ(test, double_prepare(n->a), -EDESTADDRREQ);
	double_disconnect(n->a);
	nodes_connect(test, n);
}

static void control_buffers_follow_their_options(struct kunit *test)
{
	struct double_net_conf conf = default_conf;
	struct seq_file text = { .size = PAGE_SIZE - 1 };
	struct nodes *n;

	conf.rdma_ctrl_sndbuf_size = SZ_128K;
	conf.rdma_ctrl_rcvbuf_size = SZ_1M;
	n = nodes_connected(test, &conf);
	text.buf = test_alloc(test, PAGE_SIZE);
	CALL(n->a, debugfs_show, &text);
	KUNIT_EXPECT_NOT_NULL(test, strstr(text.buf,
					   "control send-buffer:131072 max-unread-frames:256\n"));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(paths_go_with_their_namespace),
	KUNIT_CASE(control_buffers_follow_their_options),
	KUNIT_CASE(exactly_one_end_resolves_conflicts),
	KUNIT_CASE(path_changes_are_reported),
	KUNIT_CASE(path_added_while_connecting_is_used),
	KUNIT_CASE(only_the_peer_is_told_of_a_close),
	KUNIT_CASE(signal_aborts_connect_only_if_the_core_says_so),
	KUNIT_CASE(connecting_needs_a_path),
	KUNIT_CASE(free_can_be_repeated),
	KUNIT_CASE(ops_are_safe_after_destroy),
	KUNIT_CASE(tls_is_refused),
	KUNIT_CASE(stalled_peer_is_given_up_after_ko_count_timeouts),
	KUNIT_CASE_SLOW(buffer_sizes_are_honoured_and_can_change),
	KUNIT_CASE(options_reach_the_engine),
	{},
};

static struct kunit_suite suite = { .name = "drbd_transport_rdma_connect", .test_cases = cases };

kunit_test_suite(suite);
