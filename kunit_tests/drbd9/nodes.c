// SPDX-License-Identifier: GPL-2.0-only
/* The fixture of the suites that drive the DRBD 9 front end. */
#include <linux/module.h>

#include "nodes.h"

unsigned int drdma_test_seed = DEFAULT_SEED;
module_param_named(seed, drdma_test_seed, uint, 0444);
MODULE_PARM_DESC(seed, "Seed of the random splits");

const struct double_net_conf default_conf = {
	.max_buffers = 2048,
	.connect_int = 10,
	.timeout = 60,
	.ping_timeo = 20,
	.ko_count = 3,
};

struct sockaddr_in fresh_address(void)
{
	static u16 port = 21000;

	return loopback_address(port++);
}

struct node {
	struct kunit *test;
	struct drbd_double *core;
};

/* So every case also asserts the contract, and that the pages balance. */
static void destroy_node(void *data)
{
	struct node *node = data;

	double_destroy(node->core);
	KUNIT_EXPECT_NULL_MSG(node->test, node->core->breach, "%s", node->core->breach);
	double_free(node->core);
}

/* Return: an end with neither options nor a path. */
struct drbd_double *node_create(struct kunit *test)
{
	struct node *node = test_alloc(test, sizeof(*node));

	node->test = test;
	node->core = double_create();
	KUNIT_ASSERT_NOT_NULL(test, node->core);
	defer(test, destroy_node, node);
	return node->core;
}

static long connect(void *core)
{
	return double_connect(core);
}

/* After double_prepare(). */
struct job *node_start_connect(struct kunit *test, struct drbd_double *core)
{
	return job_start(test, connect, core);
}

struct drbd_transport_stats node_stats(struct drbd_double *core)
{
	struct drbd_transport_stats stats = { -1, -1, -1, -1 };

	CALL(core, stats, &stats);
	return stats;
}

static void configure(struct kunit *test, struct nodes *n, const struct double_net_conf *conf)
{
	KUNIT_ASSERT_EQ(test, double_configure(n->a, conf), 0);
	KUNIT_ASSERT_EQ(test, double_configure(n->b, conf), 0);
}

/* Configured, but without paths. */
struct nodes *nodes_create(struct kunit *test, const struct double_net_conf *conf)
{
	struct nodes *n = test_alloc(test, sizeof(*n));

	n->rng = test_rng(test);
	n->pattern = test_pattern(test, n->rng);
	n->address_a = fresh_address();
	n->address_b = fresh_address();
	n->a = node_create(test);
	n->b = node_create(test);
	configure(test, n, conf);
	return n;
}

void nodes_connect(struct kunit *test, struct nodes *n)
{
	struct job *a, *b;

	if (!n->a->nr_paths) {
		KUNIT_ASSERT_EQ(test, double_add_path(n->a, &n->address_a, &n->address_b), 0);
		KUNIT_ASSERT_EQ(test, double_add_path(n->b, &n->address_b, &n->address_a), 0);
	}
	KUNIT_ASSERT_EQ(test, double_prepare(n->a), 0);
	KUNIT_ASSERT_EQ(test, double_prepare(n->b), 0);
	a = node_start_connect(test, n->a);
	b = node_start_connect(test, n->b);
	KUNIT_ASSERT_EQ(test, job_result(test, a), 0);
	KUNIT_ASSERT_EQ(test, job_result(test, b), 0);
	CALL(n->b, set_rcvtimeo, DATA_STREAM, PATIENCE);
	n->sent = 0;
	n->received = 0;
}

struct nodes *nodes_connected(struct kunit *test, const struct double_net_conf *conf)
{
	struct nodes *n = nodes_create(test, conf);

	nodes_connect(test, n);
	return n;
}

void nodes_reconnect(struct kunit *test, struct nodes *n, const struct double_net_conf *conf)
{
	configure(test, n, conf);
	double_disconnect(n->a);
	double_disconnect(n->b);
	nodes_connect(test, n);
}

/* The data stream's next bytes, as from DRBD's send buffer */
int send_small(struct nodes *n, size_t len, unsigned int flags)
{
	size_t offset = n->sent % PATTERN_SIZE;

	n->sent += len;
	return CALL(n->a, send_page, DATA_STREAM, n->pattern, offset, len, flags);
}

/* The data stream's next bytes, as a bio */
int send_payload(struct nodes *n, size_t len, unsigned int flags)
{
	size_t first = min(len, pattern_run(n->sent));
	struct bio_vec bvecs[2];
	struct bio bio;

	bio_init(&bio, NULL, bvecs, ARRAY_SIZE(bvecs), REQ_OP_WRITE);
	__bio_add_page(&bio, n->pattern, first, n->sent % PATTERN_SIZE);
	if (len > first)
		__bio_add_page(&bio, n->pattern, len - first, 0);
	n->sent += len;
	return double_send_payload(n->a, &bio, flags & MSG_SPLICE_PAGES);
}

/* @bytes are the next of the data stream. */
void assert_stream(struct kunit *test, struct nodes *n, const void *bytes, size_t len)
{
	KUNIT_ASSERT_TRUE_MSG(test, is_pattern(n->pattern, n->received, bytes, len),
			      "wrong bytes among the %zu at %zu", len, n->received);
	n->received += len;
}

void assert_recv(struct kunit *test, struct nodes *n, size_t len)
{
	void *bytes = NULL;

	KUNIT_ASSERT_EQ(test, CALL(n->b, recv, DATA_STREAM, &bytes, len, 0), len);
	assert_stream(test, n, bytes, len);
}

MODULE_DESCRIPTION("KUnit tests of drbd_transport_rdma against a double of DRBD 9");
MODULE_LICENSE("GPL");
