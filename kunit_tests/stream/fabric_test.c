// SPDX-License-Identifier: GPL-2.0-only
/* Events of the fabric that the software providers cannot raise. */
#include "../../drbd_transport/engine/device.h"
#include "pair.h"

#define DEEP 512

/* While it is up */
static struct drdma_link *link_of(struct end *end)
{
	return list_first_entry(&end->conn->links, struct drdma_link, session_node);
}

static void dispatch(struct drdma_link *link, enum ib_event_type type)
{
	struct ib_event event = { .device = link->device->ib,
				  .element.port_num = 1,
				  .event = type };

	ib_dispatch_event(&event);
}

/* The core passes on no GID change but a real one, so that is left to a selftest. */
static const struct port_event {
	const char *name;
	enum ib_event_type type;
} port_events[] = {
	{ "port down", IB_EVENT_PORT_ERR },
	{ "port up", IB_EVENT_PORT_ACTIVE },
	{ "client reregister", IB_EVENT_CLIENT_REREGISTER },
	{ "LID change", IB_EVENT_LID_CHANGE },
};

KUNIT_ARRAY_PARAM_DESC(port_event, port_events, name);

static void port_event_tests_a_link_and_keeps_it(struct kunit *test)
{
	const struct port_event *event = test->param_value;
	struct pair *pair = pair_connected(test, NULL);
	struct drdma_link *link = link_of(&pair->a);
	u32 awaited;

	ASSERT_EVENTUALLY(test, end_is_quiet(&pair->a) && end_is_quiet(&pair->b));
	awaited = READ_ONCE(link->health.awaited);
	dispatch(link, event->type);
	ASSERT_EVENTUALLY(test, READ_ONCE(link->health.awaited) != awaited);
	assert_carries(test, &pair->a, &pair->b, SZ_64K);
}

/* Unread frames keep their receives, so the queue grows to its limit. */
static void deepen(struct kunit *test, struct pair *pair)
{
	struct drdma_send_queue *queue = &pair->a.conn->streams[DRDMA_DATA].out;
	struct drdma_link *link = link_of(&pair->b);
	size_t unread = 0;

	while (READ_ONCE(link->nr_buffers) < link->max_buffers) {
		KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_DATA, 1, 0, PATIENCE), 1);
		ASSERT_EVENTUALLY(test, READ_ONCE(queue->next) == queue->tail.seq);
		KUNIT_ASSERT_LT(test, ++unread, 4 * DEEP);
	}
	assert_reads(test, &pair->b, unread);
	ASSERT_EVENTUALLY(test, READ_ONCE(link->receives_posted) >= DEEP);
}

/* A receive that is not unmapped is a warning in a debug build. */
static void fatal_event_ends_a_link_with_a_deep_receive_queue(struct kunit *test)
{
	struct drdma_params params = { .receive_buffer = (DEEP + 8) * DRDMA_MAX_FRAME_SIZE };
	struct pair *pair = pair_connected(test, &params);
	struct drdma_counters *counters = &pair->b.conn->counters;
	u64 expected;

	deepen(test, pair);
	ASSERT_EVENTUALLY(test, pair_is_still(pair));
	expected = counters->receives_flushed + link_of(&pair->b)->receives_posted;
	KUNIT_ASSERT_GE(test, link_of(&pair->b)->receives_posted, DEEP);
	dispatch(link_of(&pair->b), IB_EVENT_DEVICE_FATAL);
	ASSERT_EVENTUALLY(test, atomic_read(&pair->a.breaks) && atomic_read(&pair->b.breaks));
	pair_close(pair);
	KUNIT_EXPECT_EQ(test, counters->receives_flushed, expected);
	pair_connect(test, pair);
	assert_carries(test, &pair->a, &pair->b, SZ_64K);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM_ATTR(port_event_tests_a_link_and_keeps_it, port_event_gen_params,
			      { .speed = KUNIT_SPEED_SLOW }),
	KUNIT_CASE_SLOW(fatal_event_ends_a_link_with_a_deep_receive_queue),
	{},
};

static struct kunit_suite suite = { .name = "drbd_rdma_fabric", .test_cases = cases };

kunit_test_suite(suite);
