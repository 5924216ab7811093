// SPDX-License-Identifier: GPL-2.0-only
/* Events of the fabric that the software providers cannot raise. */
#include "shortage.h"
#include "status.h"

#define DEEP 512
/* No receive is larger: 16 units, and a page for the rest of a frame */
#define LARGEST_RECEIVE (SZ_64K + PAGE_SIZE)

static void dispatch(struct kunit *test, struct drdma_tap *tap, enum ib_event_type type)
{
	struct ib_device *device = tapped_qp(test, tap)->device;
	struct ib_event event = { .device = device, .element.port_num = 1, .event = type };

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
	struct drdma_tap *tap;

	await_stillness(test, pair);
	tap = end_tap(test, &pair->a, 0);
	dispatch(test, tap, event->type);
	ASSERT_EVENTUALLY(test, atomic_read(&tap->flags_sent) & DRDMA_FLAG_ACK_REQ);
	assert_carries(test, &pair->a, &pair->b, SZ_64K);
}

/* Unread frames keep their receives, so the queue grows to its limit. */
static void deepen(struct kunit *test, struct pair *pair)
{
	u64 most = link_number(test, &pair->b, 0, "max-receives");
	size_t unread = 0;

	outwait_failed_mappings();
	while (link_number(test, &pair->b, 0, "receives") < most) {
		KUNIT_ASSERT_EQ(test, end_write(&pair->a, DRDMA_DATA, 1, 0, PATIENCE), 1);
		drdma_push(pair->a.conn, DRDMA_DATA);
		await_sent(test, &pair->a);
		KUNIT_ASSERT_LT(test, ++unread, 4 * DEEP);
	}
	assert_reads(test, &pair->b, unread);
}

/* A receive that is not unmapped is a warning in a debug build. */
static void fatal_event_ends_a_link_with_a_deep_receive_queue(struct kunit *test)
{
	struct drdma_params params = { .receive_buffer = (DEEP + 8) * LARGEST_RECEIVE };
	struct pair *pair = pair_connected(test, &params);
	u64 posted, flushed;

	deepen(test, pair);
	await_stillness(test, pair);
	posted = link_number(test, &pair->b, 0, "receives");
	flushed = end_counter(test, &pair->b, "received", "flushed");
	KUNIT_ASSERT_GE(test, posted, DEEP);
	dispatch(test, end_tap(test, &pair->b, 0), IB_EVENT_DEVICE_FATAL);
	ASSERT_EVENTUALLY(test, atomic_read(&pair->a.breaks) && atomic_read(&pair->b.breaks));
	pair_close(pair);
	KUNIT_EXPECT_EQ(test, end_counter(test, &pair->b, "received", "flushed"), flushed + posted);
	pair_connect(test, pair);
	assert_carries(test, &pair->a, &pair->b, SZ_64K);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(port_event_tests_a_link_and_keeps_it, port_event_gen_params),
	KUNIT_CASE_SLOW(fatal_event_ends_a_link_with_a_deep_receive_queue),
	{},
};

static struct kunit_suite suite = { .name = "drbd_rdma_fabric", .test_cases = cases };

kunit_test_suite(suite);
